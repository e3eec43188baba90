"""Labelled rows by their score: what every measure starts from."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from pactron.assessment.sampling import one_per_group
from pactron.core.arrays import Array, Bools, Floats, Ints
from pactron.core.decimals import EXACT
from pactron.core.sample import Sample
from pactron.core.scoring import Scores

_DENSE_RANGE = 1 << 16


@dataclass(frozen=True, eq=False)
class Tally:
    """`counts[label, i]` rows of a class have the i-th of the rising scores `values`."""

    values: Scores
    counts: Floats

    @cached_property
    def below(self) -> Floats:
        """`below[label, i]` rows of a class have one of the i lowest scores."""
        return np.column_stack([np.zeros(2), self.counts.cumsum(axis=1)])

    @property
    def negatives(self) -> int:
        return int(self.below[0, -1])

    @property
    def positives(self) -> int:
        return int(self.below[1, -1])

    @property
    def rows(self) -> int:
        return self.negatives + self.positives

    def place(self, limit: int | Decimal) -> int:
        """How many of `values` are at most `limit`."""
        whole = math.floor(EXACT.scaleb(Decimal(limit), self.values.digits))
        return bisect_right(self.values.whole, whole, key=int)

    def confusion(self, place: int) -> tuple[int, int, int, int]:
        """Rows cleared, false alarms, rows missed and rows caught, if the `place` lowest scores mean no."""
        cleared, missed = map(int, self.below[:, place])
        return cleared, self.negatives - cleared, missed, self.positives - missed

    def among(self, marked: Bools) -> tuple[int, int]:
        """The negative and the positive rows whose score is marked."""
        negatives, positives = self.counts @ marked
        return int(negatives), int(positives)

    def class_weights(self, prevalence: float | None) -> Floats:
        """The share of the population that one row of each class stands for. A prevalence needs both."""
        if prevalence is None:
            return np.full(2, 1 / self.rows)
        return np.array([(1 - prevalence) / self.negatives, prevalence / self.positives])


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """`ranks` indexes the rising scores `values`. With `groups`, `drawn` marks one row of each."""

    values: Scores
    ranks: Ints
    positive: Bools
    counts: Ints | None = None
    groups: Ints | None = None
    drawn: Bools | None = None

    @cached_property
    def tally(self) -> Tally:
        return self._tally(self.counts)

    @cached_property
    def independent(self) -> Tally:
        """The rows that bounds rest on."""
        return self.tally if self.drawn is None else self._tally(self.drawn)

    def _tally(self, counts: Array | None) -> Tally:
        totals = np.bincount(2 * self.ranks + self.positive, counts, 2 * len(self.values.whole))
        return Tally(self.values, totals.astype(np.float64).reshape(-1, 2).T)

    def take(self, rows: Bools) -> "ScoredRows":
        counts, groups, drawn = (
            None if side is None else side[rows] for side in (self.counts, self.groups, self.drawn)
        )
        return ScoredRows(self.values, self.ranks[rows], self.positive[rows], counts, groups, drawn)  # type: ignore[arg-type]


def scored_rows(scores: Scores, sample: Sample, seed: int) -> ScoredRows:
    """`seed` draws the row of each group that the certificate counts."""
    drawn = None
    if sample.groups is not None:
        drawn = np.zeros(sample.table.rows, np.bool_)
        drawn[one_per_group(sample.table, sample.labels, sample.groups, seed, counts=sample.counts)] = True
    return ScoredRows(*ranked(scores), sample.labels.codes == 1, sample.counts, sample.groups, drawn)


def ranked(scores: Scores) -> tuple[Scores, Ints]:
    """Rising scores that include all of these, and each row's place among them."""
    whole = scores.whole
    least, most = int(whole.min()), int(whole.max())
    if whole.dtype != object and most - least < _DENSE_RANGE:
        return Scores(np.arange(least, most + 1), scores.digits), whole - least
    distinct, ranks = np.unique(whole, return_inverse=True)
    return Scores(distinct, scores.digits), ranks


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
