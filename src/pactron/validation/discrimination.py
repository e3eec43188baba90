"""How well scores rank the two classes: the area under the ROC curve, and DeLong's interval for it."""

import math
from statistics import NormalDist

import numpy as np

from pactron.core.arrays import Array, Bools, Floats, Ints
from pactron.validation.bounds import auc_lower
from pactron.validation.rows import ScoredRows, Tally, ratio


def auc(tally: Tally) -> float | None:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    beaten = tally.below[0, :-1] + tally.counts[0] / 2
    area = ratio((tally.counts[1] * beaten).sum(), tally.negatives * tally.positives)
    return area and min(area, 1.0)


def certified_auc(tally: Tally, nats: float) -> float:
    return auc_lower(auc(tally), min(tally.negatives, tally.positives), nats)


def ks(tally: Tally) -> float | None:
    """The Kolmogorov-Smirnov statistic: the widest gap between the two classes' distributions of scores."""
    if not (tally.negatives and tally.positives):
        return None
    return float(np.abs(tally.below[0] / tally.negatives - tally.below[1] / tally.positives).max())


def auc_interval(rows: ScoredRows, confidence: float) -> tuple[float, float] | None:
    tally, area = rows.tally, auc(rows.tally)
    if area is None:
        return None
    if rows.groups is None:  # Rows of one class and score are alike, so the tally will do.
        positive = np.repeat([False, True], tally.counts.shape[1])
        variance = _variance(_influence(tally, area).ravel(), positive, tally.counts.ravel(), None)
    else:
        variance = _variance(_row_influence(rows, area), rows.positive, rows.counts, rows.groups)
    return _interval(area, variance, confidence, 0.0)


def auc_gain_interval(ours: ScoredRows, theirs: ScoredRows, confidence: float) -> tuple[float, float] | None:
    """For the difference between two scores of the same rows."""
    our_area, their_area = auc(ours.tally), auc(theirs.tally)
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
    return np.asarray(_influence(rows.tally, area)[rows.positive.astype(np.intp), rows.ranks])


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
