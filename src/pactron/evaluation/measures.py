"""Every measure of one card on one set of rows: discrimination, calibration, and what comes of acting on it.

In calibration, `mass[label, i]` is the share of rows with a class and `risks[i]`.
"""

import math
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Array, Bools, Floats, Ints
from pactron.core.printed import total_at_zero
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.strategy import Cutoff
from pactron.core.validation import Band, Calibration, NetBenefit, PairedTest, ThresholdRates, Validation
from pactron.evaluation.calibration import in_full
from pactron.evaluation.in_use import between, limits_in_use, with_limits
from pactron.evaluation.population import stored
from pactron.evaluation.rate_bounds import (
    auc_lower,
    benefit_lower,
    paired_test,
    rate_lower,
    rate_upper,
    share_lower,
    shared,
    unseen_nats,
)
from pactron.evaluation.risk import ScoreTotals, has_risks, model_risks
from pactron.evaluation.risk_groups import summarise_follow_up
from pactron.evaluation.scored_rows import Grid, Score, ScoredRows, Tally, grid_of, ratio, rows_by_score
from pactron.evaluation.strategy import cutoffs

_EPSILON = float(np.finfo(np.float64).eps)  # Keeps the loss finite where a risk of 0 or 1 proves wrong.

DECISION_RISKS = (0.001, 0.002, 0.005, *(percent / 100 for percent in (*range(1, 10), *range(10, 100, 5))))


def brier(risks: Floats, mass: Floats) -> float | None:
    return ratio((mass[0] * risks**2 + mass[1] * (1 - risks) ** 2).sum(), mass.sum())


def log_loss(risks: Floats, mass: Floats) -> float | None:
    """In nats a row."""
    return ratio(-(mass * np.log(np.array([1 - risks, risks]).clip(_EPSILON))).sum(), mass.sum())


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


def calibration_of(
    rows: ScoredRows, risks: Floats | None, confidence: float, *, curve: bool = False
) -> Calibration:
    """Without the bands. `risks` are by score."""
    if risks is None:
        return Calibration(None, None, ())
    mass = rows.weighed.answered * rows.weighed.class_weights(rows.population.prevalence)[:, None]
    certain = int(rows.tally.answered[:, (risks == 0) | (risks == 1)].sum())
    found = Calibration(*slope_and_intercept(risks, mass), (), certain)
    return in_full(found, rows, risks, confidence, curve=curve)


def bands(
    rows: ScoredRows, grid: Grid, risks: Floats | None, prevalence: float | None, nats: float | None
) -> tuple[Band, ...]:
    """The risk in each of the grid's bands. All of their bounds hold together."""
    tally = rows.tally
    mass = rows.weighed.counts * rows.weighed.class_weights(prevalence)[:, None]
    ends: list[Score | None] = [None, *grid.band_limits, None]
    places = [tally.scored.start, *map(tally.place, grid.band_limits), tally.scored.stop]
    one_each = len(grid.scores) == len(grid.band_limits) + 1
    found = []
    for index, (start, stop) in enumerate(pairwise(places)):
        inside = mass[:, start:stop]
        negatives, positives = map(int, tally.below[:, stop] - tally.below[:, start])
        observed = ratio(inside[1].sum(), inside.sum())
        if rows.follow_up is not None:
            inside = tally.counts[:, start:stop]
            observed = rows.take((rows.ranks >= start) & (rows.ranks < stop)).life_table.risk
        bounds: tuple[float, ...] = ()
        if nats is not None:
            bounds = _risk_bounds(rows.mixed, start, stop, prevalence, shared(nats, len(places) - 1))
        found.append(
            Band(
                ends[index],
                ends[index + 1],
                grid.scores[index] if one_each else None,
                negatives + positives,
                positives,
                None if risks is None else ratio((inside * risks[start:stop]).sum(), inside.sum()),
                observed,
                *bounds,
            )
        )
    return tuple(found)


def _risk_bounds(
    tally: Tally, start: int, stop: int, prevalence: float | None, nats: float
) -> tuple[float, float]:
    negatives, positives = tally.below[:, stop] - tally.below[:, start]
    if prevalence is None:
        rows, each = negatives + positives, shared(nats, 2)
        most = positives + (0 if tally.censored is None else tally.censored[start:stop].sum())
        return rate_lower(positives, rows, each, tally.spare), rate_upper(most, rows, each, tally.spare)
    # Bayes' rule, from both ends of the share of each class that falls in the band.
    (least_well, least_ill), (most_well, most_ill) = (
        (
            (1 - prevalence) * bound(negatives, tally.negatives, shared(nats, 4), tally.spare),
            prevalence * bound(positives, tally.positives, shared(nats, 4), tally.spare),
        )
        for bound in (rate_lower, rate_upper)
    )
    return share_lower(least_ill, most_well), 1 - share_lower(least_well, most_ill)


def threshold_rates(
    rows: ScoredRows,
    grid: Grid,
    in_use: Mapping[Score, tuple[str, ...]],
    prevalence: float | None,
    nats: float | None,
) -> tuple[ThresholdRates, ...]:
    """All bounds on sensitivity and specificity hold together, and so do all on the predictive values."""
    each = None if nats is None else shared(nats, 2 * len(grid.thresholds))
    fixed = [_rates(rows, limit, prevalence, each) for limit in grid.thresholds]

    def another(limit: Score) -> ThresholdRates:
        row = _rates(rows, limit, prevalence, None)
        return row if nats is None else between(row, fixed)

    return with_limits(fixed, grid.scores, in_use, another)


def _rates(rows: ScoredRows, limit: Score, prevalence: float | None, nats: float | None) -> ThresholdRates:
    tally, place = rows.weighed, rows.weighed.place(limit)
    (negatives, positives), (well, ill) = tally.sizes, tally.class_weights(prevalence)
    cleared, alarms, missed, caught = tally.parts(place)
    _, false_positives, _, true_positives = rows.known.confusion(place)
    return ThresholdRates(
        limit,
        true_positives,
        false_positives,
        ratio(caught, positives),
        ratio(cleared, negatives),
        ratio(ill * caught, ill * caught + well * alarms),
        ratio(well * cleared, well * cleared + ill * missed),
        *((None,) * 4 if nats is None else _rate_bounds(rows, place, prevalence, nats)),
    )


def _rate_bounds(
    rows: ScoredRows, place: int, prevalence: float | None, nats: float
) -> tuple[float, float, float, float]:
    tally = rows.independent
    cleared, alarms, missed, caught = tally.confusion(place)
    sensitivity = rate_lower(caught, caught + missed, nats, tally.spare)
    specificity = rate_lower(cleared, cleared + alarms, nats, tally.spare)
    if prevalence is None:
        cleared, alarms, missed, caught = rows.mixed.confusion(place)
        positive = rate_lower(caught, caught + alarms, nats, tally.spare)
        negative = rate_lower(cleared, cleared + missed, nats, tally.spare)
    else:
        positive = share_lower(prevalence * sensitivity, (1 - prevalence) * (1 - specificity))
        negative = share_lower((1 - prevalence) * specificity, prevalence * (1 - sensitivity))
    return sensitivity, specificity, positive, negative


def net_benefit(
    rows: ScoredRows,
    grid: Grid,
    risks: Floats | None,
    prevalence: float | None,
    nats: float | None,
    *,
    over_all: bool = False,
) -> tuple[NetBenefit, ...]:
    """All bounds on the net benefit hold together, and so do all on the gain.

    With `over_all`, the gain is over treating everyone, as earlier releases stored it.
    """
    tally = rows.weighed
    well, ill = map(float, tally.class_weights(prevalence))
    negatives, positives = map(float, tally.sizes)
    # The bound on a gain is the lesser of two, and is false only if the one against the truly better
    # alternative is. That alternative changes once, at the prevalence, so one rule at most is used with both.
    scores = len(grid.scores) or len(DECISION_RISKS)
    rules = 2 - over_all if risks is None else min(scores + 2 * (not over_all), len(DECISION_RISKS))
    found = []
    for risk in DECISION_RISKS:
        # A typed table's risks need not rise with the score, so the treated are not those above a threshold.
        treated = np.arange(tally.counts.shape[1]) >= tally.place(0) if risks is None else risks >= risk
        treated[: tally.scored.start], treated[tally.scored.stop :] = False, True
        (alarms, caught), price = map(float, tally.counts @ treated), risk / (1 - risk)
        card, everyone = ill * caught - price * well * alarms, ill * positives - price * well * negatives
        lower = gain_lower = None
        if nats is not None:
            lower, gain_lower = benefit_bounds(
                rows.mixed, treated, price, prevalence, shared(nats, 2 * rules)
            )
            gain_lower = gain_lower if over_all else min(gain_lower, lower)
        gain = None if over_all else card - max(everyone, 0.0)
        found.append(NetBenefit(risk, card, everyone, lower, gain_lower, gain))
    return tuple(found)


def benefit_bounds(
    tally: Tally, treated: Bools, price: float, prevalence: float | None, nats: float
) -> tuple[float, float]:
    """On the net benefit, and on the gain over treating everyone. `treated` marks scores."""
    cleared, alarms, missed, caught = tally.split(treated)
    if prevalence is None:
        (well, negatives), (ill, positives) = (1.0, tally.rows), (1.0, tally.rows)
    else:
        (well, negatives), (ill, positives) = (1 - prevalence, tally.negatives), (prevalence, tally.positives)
    lower, upper = (partial(bound, nats=nats, spare=tally.spare) for bound in (rate_lower, rate_upper))
    return (
        benefit_lower(ill * lower(caught, positives), well * upper(alarms, negatives), price),
        benefit_lower(price * well * lower(cleared, negatives), ill * upper(missed, positives), 1),
    )


def as_mixed(rows: ScoredRows, nats: float | None) -> float | None:
    """For a bound that counts errors on both classes together, which a given prevalence withholds."""
    return nats if rows.population.prevalence is None else None


def against_constants(tally: Tally, nats: float | None) -> tuple[PairedTest, PairedTest]:
    """The card's own rule against always answering no, and always answering yes."""
    cleared, alarms, missed, caught = tally.confusion(tally.place(0))
    return paired_test(caught, alarms, tally.rows, nats, tally.spare), paired_test(
        cleared, missed, tally.rows, nats, tally.spare
    )


def auc(tally: Tally) -> float | None:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    beaten = tally.below[0, :-1] + tally.counts[0] / 2
    area = ratio((tally.counts[1] * beaten).sum(), tally.sizes.prod())
    return area and min(area, 1.0)


def certified_auc(tally: Tally, nats: float) -> float | None:
    """None by a horizon, where no one class of a censored row is the worst for all of its pairs."""
    if tally.censored is not None:
        return None
    return auc_lower(auc(tally), min(tally.negatives, tally.positives), nats, tally.spare)


def ks(tally: Tally) -> float | None:
    """The Kolmogorov-Smirnov statistic: the widest gap between the two classes' distributions of scores."""
    if not tally.sizes.all():
        return None
    gaps = tally.below[0] / tally.sizes[0] - tally.below[1] / tally.sizes[1]
    # Rows without an answer open a gap the wrong way round, which is no merit.
    return float((gaps if tally.margin else np.abs(gaps)).max())


def auc_interval(rows: ScoredRows, confidence: float) -> tuple[float, float] | None:
    tally, area = rows.tally, auc(rows.weighed)
    if area is None:
        return None
    if (
        rows.groups is None and rows.weights is None
    ):  # Rows of one class and score are alike, so the tally will do.
        positive = np.repeat([False, True], tally.counts.shape[1])
        variance = _variance(_influence(tally, area).ravel(), positive, tally.counts.ravel(), None)
    else:
        variance = _variance(_row_influence(rows, area), rows.positive, rows.counts, rows.groups)
    return _interval(area, variance, confidence, 0.0)


def auc_gain_interval(ours: ScoredRows, theirs: ScoredRows, confidence: float) -> tuple[float, float] | None:
    """For the difference between two scores of the same rows."""
    our_area, their_area = auc(ours.weighed), auc(theirs.weighed)
    if our_area is None or their_area is None:
        return None
    influence = _row_influence(ours, our_area) - _row_influence(theirs, their_area)
    variance = _variance(influence, ours.positive, ours.counts, ours.groups)
    return _interval(our_area - their_area, variance, confidence, -1.0)


def _influence(tally: Tally, area: float) -> Floats:
    """By class and score, how far one row moves the area: its mean over its pairs, less the area, per row."""
    sizes = tally.below[:, -1:]
    negatives_below, positives_below = (tally.below[:, :-1] + tally.counts / 2) / sizes
    return np.asarray((np.array([1 - positives_below, negatives_below]) - area) / sizes)


def _row_influence(rows: ScoredRows, area: float) -> Floats:
    influence = np.asarray(_influence(rows.weighed, area)[rows.positive.astype(np.intp), rows.ranks])
    return influence if rows.weights is None else influence * rows.weights


def _variance(influence: Floats, positive: Bools, counts: Array | None, groups: Ints | None) -> float | None:
    """DeLong's. With groups, the influence of a group's rows is added up first, as Obuchowski does."""
    counts = np.ones(len(influence)) if counts is None else counts
    sizes = np.bincount(positive, counts, 2)
    if sizes.min() < 2:
        return None
    if groups is None:
        return float((np.bincount(positive, counts * influence**2, 2) * sizes / (sizes - 1)).sum())
    units = int(np.count_nonzero(np.bincount(groups, counts)))
    return ratio((np.bincount(groups, counts * influence) ** 2).sum() * units, units - 1)


def _interval(
    centre: float, variance: float | None, confidence: float, least: float
) -> tuple[float, float] | None:
    if variance is None:
        return None
    reach = -NormalDist().inv_cdf((1 - confidence) / 2) * math.sqrt(variance)
    return max(least, centre - reach), min(1.0, centre + reach)


def validate_holdout(
    model: ModelRecord,
    held_out: Sample,
    sampling: Sampling,
    *,
    certified: bool,
    like: Validation | None = None,
) -> Validation | None:
    """For rows that the caller kept from the fit. None for more than two classes."""
    if len(model.cards) > 1:
        return None
    rows = rows_by_score(model, held_out, sampling)
    return measure(model, rows, sampling, unseen_nats(sampling) if certified else None, like)


def risks_by_score(model: ModelRecord, rows: ScoredRows) -> Floats | None:
    return model_risks(model, rows.values) if has_risks(model) else None


class MainMeasures(NamedTuple):
    """Those of a `Validation` that take no time to speak of. The counts are of rows whose class is known."""

    auc: float | None
    log_loss: float | None
    thresholds: tuple[ThresholdRates, ...]
    strategy: tuple[Cutoff, ...]
    negatives: int
    positives: int


def main_measures(model: ModelRecord, rows: ScoredRows) -> MainMeasures:
    risks, weighed, known = risks_by_score(model, rows), rows.weighed, rows.known
    loss = None if risks is None else log_loss(risks, weighed.answered * weighed.class_weights(None)[:, None])
    thresholds = threshold_rates(rows, grid_of(model), limits_in_use(model.zones), None, None)
    return MainMeasures(
        auc(weighed), loss, thresholds, cutoffs(rows, thresholds), known.negatives, known.positives
    )


def measure(
    model: ModelRecord,
    rows: ScoredRows,
    sampling: Sampling,
    nats: float | None,
    like: Validation | None = None,
) -> Validation:
    """Each claim fails with a chance of at most exp(−`nats`). Without `nats` there are only estimates.

    To check a stored validation, this can be `like` it: with its limits in use, and as its release had it.
    """
    tally, weighed, grid, risks = rows.tally, rows.weighed, grid_of(model), risks_by_score(model, rows)
    earlier = like is not None and all(row.gain is None for row in like.net_benefit)
    in_use = (
        limits_in_use(model.zones)
        if like is None
        else {row.above: row.in_use for row in like.thresholds if row.in_use}
    )
    # One class cannot be mixed to a prevalence.
    prevalence = sampling.prevalence if weighed.sizes.all() else None
    mass = weighed.answered * weighed.class_weights(prevalence)[:, None]
    calibration = calibration_of(rows, risks, sampling.confidence, curve=True)
    if earlier:
        calibration = Calibration(calibration.slope, calibration.intercept, (), calibration.certain_rows)
    area = auc(weighed)
    # Nor do its bounds at the mix in these rows say anything at the prevalence that was asked for.
    mixed_nats = nats if prevalence == sampling.prevalence else None
    thresholds = threshold_rates(rows, grid, in_use, prevalence, mixed_nats)
    return Validation(
        rows=tally.rows,
        positives=tally.positives,
        independent_rows=rows.independent.rows,
        confidence=None if nats is None else sampling.confidence,
        prevalence=prevalence,
        auc=area,
        auc_interval=auc_interval(rows, sampling.confidence),
        auc_lower=None if nats is None else certified_auc(rows.independent, nats),
        gini=None if area is None else 2 * area - 1,
        ks=ks(weighed),
        brier=None if risks is None else brier(risks, mass),
        log_loss=None if risks is None else log_loss(risks, mass),
        calibration=replace(calibration, bands=bands(rows, grid, risks, prevalence, mixed_nats)),
        thresholds=thresholds,
        net_benefit=net_benefit(rows, grid, risks, prevalence, mixed_nats, over_all=earlier),
        against_constants=against_constants(rows.mixed, as_mixed(rows, nats)),
        credit_scale=model.credit_scale,
        total_at_zero=total_at_zero(model),
        population=stored(rows.population),
        unanswered=int(tally.unanswered.sum()) or None,
        follow_up=summarise_follow_up(rows, risks, sampling.confidence),
        strategy=() if earlier else cutoffs(rows, thresholds),
    )
