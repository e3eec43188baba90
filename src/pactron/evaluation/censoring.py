"""Estimates from rows of which some left before the horizon. See docs/internals/censoring.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from pactron.base.arrays import Array, Bools, Floats, Ints
from pactron.core.labels import FollowUp

_BANDS = 5
_TREND = 1.96  # Standard errors. With a stronger trend, censoring is taken to depend on the score.


def from_the_end(amounts: Array) -> Floats:
    """For each place along the last axis, the sum from there on."""
    return np.asarray(amounts[..., ::-1].cumsum(axis=-1)[..., ::-1], np.float64)


def before(after: Floats) -> Floats:
    """A chance that starts at 1, just before each time, from its values just after."""
    return np.append(1.0, after[:-1])


@dataclass(frozen=True, eq=False)
class LifeTable:
    """The rows that end at each of the distinct `times`, in all and by how. `places` has each row's time.

    An event comes before a censoring at the same time.
    """

    times: Floats
    places: Ints
    ending: Floats
    events: Floats
    competing: Floats
    censored: Floats

    @classmethod
    def of(cls, follow_up: FollowUp, positive: Bools, counts: Ints | None) -> Self:
        times, places = np.unique(follow_up.times, return_inverse=True)
        mass = np.ones(len(places)) if counts is None else counts
        kinds = (True, positive, follow_up.competing, follow_up.censored)
        return cls(times, places, *(np.bincount(places, mass * kind).astype(np.float64) for kind in kinds))

    @cached_property
    def at_risk(self) -> Floats:
        return from_the_end(self.ending)

    @cached_property
    def followed(self) -> Floats:
        """Kaplan and Meier's chance of not being censored, just after each time."""
        return np.cumprod(1 - self.censored / (self.at_risk - self.events - self.competing).clip(1))

    @property
    def reaches_horizon(self) -> bool:
        """Otherwise the last rows were censored, and nothing is known of what came after."""
        return bool(self.ending.any() and self.followed[-1] > 0)

    @cached_property
    def _event_free(self) -> Floats:
        """The chance of no event of any kind, just before each time."""
        return before(np.cumprod(1 - (self.events + self.competing) / self.at_risk.clip(1)))

    @cached_property
    def risks(self) -> Floats:
        """Aalen and Johansen's risk by each time. Without competing events it is Kaplan and Meier's."""
        return np.cumsum(self._event_free * self.events / self.at_risk.clip(1)).clip(0, 1)

    @property
    def risk(self) -> float | None:
        """By the horizon."""
        return float(self.risks[-1]) if self.reaches_horizon else None

    @property
    def variance(self) -> float:
        """Of the risk, by the delta method. Without competing events it is Greenwood's."""
        rows, ended, later = self.at_risk.clip(1), self.events + self.competing, self.risks[-1] - self.risks
        parts = (
            later**2 * ended / (rows * (rows - ended).clip(1))
            + self._event_free**2 * self.events * (rows - self.events) / rows**3
            - 2 * later * self._event_free * self.events / rows**2
        )
        return max(float(parts.sum()), 0.0)


def observed_risk(
    tables: Sequence[LifeTable], confidence: float
) -> tuple[float | None, tuple[float, float] | None]:
    """The risk by the horizon in all these rows together, and its interval on the scale of the log hazard."""
    if not all(table.reaches_horizon for table in tables):
        return None, None
    rows, risks, variances = np.array([(each.at_risk[0], each.risks[-1], each.variance) for each in tables]).T
    shares = rows / rows.sum()
    if not 0 < (risk := min(float(shares @ risks), 1.0)) < 1:
        return risk, None
    error = math.sqrt(shares**2 @ variances + shares @ (risks - risk) ** 2 / rows.sum())
    hazard = -math.log1p(-risk)
    reach = -NormalDist().inv_cdf((1 - confidence) / 2) * error / (1 - risk) / hazard
    low, high = (-math.expm1(-hazard * math.exp(min(side * reach, 100))) for side in (-1, 1))
    return risk, (low, high)


def plain_weights(follow_up: FollowUp, positive: Bools, counts: Ints | None) -> Floats:
    """A row whose outcome is known stands in for the like rows that were censored earlier.

    All are 0 where the rows do not reach the horizon, so that they give no estimate.
    """
    table = LifeTable.of(follow_up, positive, counts)
    if not table.reaches_horizon:
        return np.zeros(len(positive))
    return np.asarray(~follow_up.censored / before(table.followed)[table.places])


def censoring_weights(follow_up: FollowUp, positive: Bools, counts: Ints | None, ranks: Ints) -> Floats:
    """`plain_weights`, within each of the `censoring_bands`."""
    bands, weights = censoring_bands(follow_up, positive, counts, ranks), np.empty(len(positive))
    for band in np.unique(bands):
        rows = bands == band
        weights[rows] = plain_weights(
            follow_up.take(rows), positive[rows], None if counts is None else counts[rows]
        )
    return weights


def censoring_bands(follow_up: FollowUp, positive: Bools, counts: Ints | None, ranks: Ints) -> Ints:
    """Each row's fifth of the scores, by their `ranks`, or 0 for all where censoring owes them nothing.

    A fifth in which nobody reaches the horizon joins the nearest in which someone does.
    """
    mass = np.ones(len(ranks)) if counts is None else counts
    bands, table = equal_parts(ranks, mass, _BANDS), LifeTable.of(follow_up, positive, counts)
    reached = np.flatnonzero(np.bincount(bands, mass * (follow_up.times >= follow_up.horizon), _BANDS))
    if not len(reached) or abs(_trend_in_censoring(table, follow_up, positive, mass, bands)) < _TREND:
        return np.zeros_like(bands)
    return np.asarray(reached[np.abs(np.arange(_BANDS)[:, None] - reached).argmin(axis=1)][bands])


def equal_parts(ranks: Ints, mass: Array, parts: int) -> Ints:
    """Each row's part, when the rows are cut by their ranks into about equal parts. Ties stay together."""
    sizes = np.bincount(ranks, mass)
    part_of_rank = (sizes.cumsum() - sizes / 2) * parts // max(sizes.sum(), 1)
    return np.asarray(part_of_rank.clip(0, parts - 1)[ranks], np.int64)


def _trend_in_censoring(
    table: LifeTable, follow_up: FollowUp, positive: Bools, mass: Array, bands: Ints
) -> float:
    """The log-rank test for a trend, with censoring as the event."""
    ended = positive | follow_up.competing
    rows, first, second = (
        from_the_end(np.bincount(table.places, mass * bands**power))
        - np.bincount(table.places, mass * bands**power * ended)
        for power in range(3)
    )
    mean = first / rows.clip(1)
    variance = table.censored @ (
        (second / rows.clip(1) - mean**2) * (rows - table.censored) / (rows - 1).clip(1)
    )
    excess = mass @ (bands * follow_up.censored) - table.censored @ mean
    return float(excess / math.sqrt(variance)) if variance > 1e-9 else 0.0
