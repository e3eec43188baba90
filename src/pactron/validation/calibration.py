"""How well risks match outcomes. `mass[label, i]` is the share of rows with a class and `risks[i]`."""

from itertools import pairwise

import numpy as np

from pactron.assessment.curve import ScoreTotals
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
    seen = mass.any(axis=0)
    centre = float(logits[seen] @ mass.sum(axis=0)[seen] / mass.sum())
    totals = ScoreTotals(centre, logits[seen] - centre, *mass[:, seen])
    intercept = totals.fit(0.0, slope=1.0)[0].offset
    if negative.max() <= positive.min() or positive.max() <= negative.min():
        return None, intercept
    return totals.free_slope(), intercept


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
