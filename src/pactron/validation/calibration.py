"""How well risks match outcomes. `mass[label, i]` is the share of rows with a class and `risks[i]`."""

from itertools import pairwise

import numpy as np

from pactron.core.arrays import Floats
from pactron.core.validation import Band
from pactron.validation.bounds import rate_lower, rate_upper, share_lower, shared
from pactron.validation.grid import Grid, Score
from pactron.validation.rows import ScoredRows, Tally, ratio

_EPSILON = float(np.finfo(np.float64).eps)  # Keeps the loss finite where a risk of 0 or 1 proves wrong.


def brier(risks: Floats, mass: Floats) -> float:
    return float((mass[0] * risks**2 + mass[1] * (1 - risks) ** 2).sum())


def log_loss(risks: Floats, mass: Floats) -> float:
    """In nats a row."""
    return float(-(mass * np.log(np.array([1 - risks, risks]).clip(_EPSILON))).sum())


def slope_and_intercept(risks: Floats, mass: Floats) -> tuple[float | None, float | None]:
    """Risks of 0 and 1 have no log odds, and are left out. No slope fits where the risks part the classes."""
    usable = (risks > 0) & (risks < 1)
    distinct, places = np.unique(risks[usable], return_inverse=True)
    mass = np.array([np.bincount(places, of_class[usable], len(distinct)) for of_class in mass])
    logits = np.log(distinct) - np.log1p(-distinct)
    negative, positive = logits[mass[0] > 0], logits[mass[1] > 0]
    if not (len(negative) and len(positive)):
        return None, None
    ones = np.ones(len(logits))
    intercept = float(_logistic_fit(ones[:, None], logits, mass)[0])
    if negative.max() <= positive.min() or positive.max() <= negative.min():
        return None, intercept
    centred = logits - logits.mean()
    return float(_logistic_fit(np.column_stack([ones, centred]), 0 * ones, mass)[1]), intercept


def _logistic_fit(design: Floats, offset: Floats, mass: Floats) -> Floats:
    """Newton's method, with each step halved until it lowers the loss."""

    def losses(weights: Floats) -> Floats:
        logits = design @ weights + offset
        return np.logaddexp(0, [logits, -logits])

    weights = np.zeros(design.shape[1])
    for _ in range(100):
        current = losses(weights)
        spared, risk = np.exp(-current)
        curvature = design.T @ (design * (mass.sum(axis=0) * risk * spared)[:, None])
        step = np.linalg.lstsq(curvature, design.T @ (mass[1] * spared - mass[0] * risk))[0]
        while (mass * losses(weights + step)).sum() > (mass * current).sum() * (1 + 1e-12):
            step /= 2
        weights += step
        if np.abs(step).max() < 1e-10:
            break
    return weights


def bands(
    rows: ScoredRows, grid: Grid, risks: Floats | None, prevalence: float | None, nats: float | None
) -> tuple[Band, ...]:
    """The risk in each of the grid's bands. All of their bounds hold together."""
    tally = rows.tally
    mass = tally.counts * tally.class_weights(prevalence)[:, None]
    ends: list[Score | None] = [None, *grid.band_limits, None]
    places = [0, *map(tally.place, grid.band_limits), mass.shape[1]]
    one_each = len(grid.scores) == len(grid.band_limits) + 1
    found = []
    for index, (start, stop) in enumerate(pairwise(places)):
        inside = mass[:, start:stop]
        negatives, positives = map(int, tally.below[:, stop] - tally.below[:, start])
        bounds: tuple[float, ...] = ()
        if nats is not None:
            bounds = _risk_bounds(rows.independent, start, stop, prevalence, shared(nats, len(places) - 1))
        found.append(
            Band(
                ends[index],
                ends[index + 1],
                grid.scores[index] if one_each else None,
                negatives + positives,
                positives,
                None if risks is None else ratio((inside * risks[start:stop]).sum(), inside.sum()),
                ratio(inside[1].sum(), inside.sum()),
                *bounds,
            )
        )
    return tuple(found)


def _risk_bounds(
    tally: Tally, start: int, stop: int, prevalence: float | None, nats: float
) -> tuple[float, float]:
    negatives, positives = tally.below[:, stop] - tally.below[:, start]
    if prevalence is None:
        each = shared(nats, 2)
        return rate_lower(positives, negatives + positives, each), rate_upper(
            positives, negatives + positives, each
        )
    # Bayes' rule, from both ends of the share of each class that falls in the band.
    (least_well, least_ill), (most_well, most_ill) = (
        (
            (1 - prevalence) * bound(negatives, tally.negatives, shared(nats, 4)),
            prevalence * bound(positives, tally.positives, shared(nats, 4)),
        )
        for bound in (rate_lower, rate_upper)
    )
    return share_lower(least_ill, most_well), 1 - share_lower(least_well, most_ill)
