"""The risks of a card by a horizon: Cox's model on its score, or Fine and Gray's where events compete."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pactron.base.arrays import Bools, Floats, Ints
from pactron.core.disclosure import LEAST_ROWS
from pactron.core.labels import FollowUp
from pactron.core.scales import Cox, round_times
from pactron.evaluation.censoring import LifeTable, before, from_the_end

_WIDEST = 60  # In log hazard, across the scores. Only a score that orders the events perfectly asks for more.
_MOST_STEPS, _CONVERGED = 60, 1e-20
_STORED_STEPS = 20
_JUMP = 0.01  # Of the hazard by the horizon.


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Rows in cells of one time and one score. A cell has so many `rows`, `events` and `competing` events."""

    table: LifeTable
    places: Ints
    scores: Floats
    rows: Floats
    events: Floats
    competing: Floats

    @classmethod
    def of(cls, scores: Floats, follow_up: FollowUp, positive: Bools, counts: Ints | None) -> Self:
        """Cells come in one order, so no sum owes its last digits to the order of the rows."""
        table, (distinct, ranks) = (
            LifeTable.of(follow_up, positive, counts),
            np.unique(scores, return_inverse=True),
        )
        keys, cells = np.unique(table.places * len(distinct) + ranks, return_inverse=True)
        mass = np.ones(len(cells)) if counts is None else counts
        sums = (
            np.bincount(cells, mass * kind).astype(np.float64)
            for kind in (True, positive, follow_up.competing)
        )
        return cls(table, keys // len(distinct), distinct[keys % len(distinct)], *sums)

    @cached_property
    def followed(self) -> Floats:
        """The chance of not being censored, just before each time."""
        return before(self.table.followed)

    def at_risk(self, values: Floats | float = 1.0) -> Floats:
        """At each time, the sum of the cells' `values` over the rows at risk.

        After a competing event a row stays, in proportion to its chance of still being followed.
        """
        left = np.bincount(self.places, self.competing * values) / self.followed.clip(1e-300)
        followed = from_the_end(np.bincount(self.places, self.rows * values))
        return np.asarray(followed + self.followed * (left.cumsum() - left))

    @cached_property
    def hazards(self) -> Floats:
        """Nelson and Aalen's, at each time."""
        return np.asarray(self.table.events / self.at_risk().clip(1))

    def best_slope(self, penalty: float) -> tuple[float, float]:
        """That of the best partial likelihood, less `penalty` / 2 × slope², and its information.

        It is never negative. Newton's steps are kept within a bracket, as the best may be infinite.
        """
        scores, events = self.scores - self.scores.max(), self.table.events
        slope, low, high = 0.0, 0.0, _WIDEST / (-float(scores.min()) or math.inf)
        for _ in range(_MOST_STEPS):
            relative = np.exp(slope * scores)
            total, first, second = (self.at_risk(relative * scores**power) for power in range(3))
            mean, square = first / total.clip(1e-300), second / total.clip(1e-300)
            pull = float(self.events @ scores - events @ mean - penalty * slope)
            information = max(float(events @ (square - mean**2)) + penalty, 1e-300)
            low, high = (slope, high) if pull > 0 else (low, slope)
            if low == high or pull**2 < _CONVERGED * information:
                break
            slope = stepped if low < (stepped := slope + pull / information) < high else (low + high) / 2
        return slope, information

    def fit(self, penalty: float, horizon: float) -> Cox:
        slope, top = self.best_slope(penalty)[0], float(self.scores.max())
        # Breslow's steps, raised where many events are tied, so that no terms give Kaplan and Meier's risk.
        shares = np.minimum(self.hazards, 1 - 0.5 / (1 + self.at_risk()))
        steps = (
            -np.log1p(-shares)
            * self.at_risk()
            / self.at_risk(np.exp(slope * (self.scores - top))).clip(1e-300)
        )
        baseline = steps.cumsum()
        times = self._stored_times(baseline, horizon)
        so_far = (
            np.append(0.0, baseline)[np.searchsorted(self.table.times, times, side="right")] / baseline[-1]
        )
        return Cox(slope, math.log(baseline[-1]) - slope * top, tuple(times), tuple(so_far.round(6).tolist()))

    def _stored_times(self, baseline: Floats, horizon: float) -> list[float]:
        """Even steps of time and of hazard, and both sides of each time at which many events are tied.

        The steps are rounded, so as not to tell single rows' times.
        """
        steps = np.arange(_STORED_STEPS) / _STORED_STEPS
        by_hazard = self.table.times[np.searchsorted(baseline, baseline[-1] * steps[1:])]
        rounded = {float(f"{time:.2g}") for time in (*(horizon * steps), *by_hazard)}
        is_jump = (np.diff(baseline, prepend=0) >= _JUMP * baseline[-1]) & (self.table.events >= LEAST_ROWS)
        jumps = self.table.times[is_jump].tolist()
        sides = {*jumps, *(float(f"{time * (1 - 1e-9):.12g}") for time in jumps)}
        return sorted({*(time for time in rounded | sides if time < horizon), *round_times(horizon)})
