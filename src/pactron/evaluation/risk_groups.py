"""The follow-up of scored rows: how it ended, and the risk over time in groups of the score."""

import math
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.numbers import whole_if_possible
from pactron.core.scales import LEAST_RISK
from pactron.core.survival import FollowUpSummary, RiskGroup
from pactron.evaluation.censoring import censoring_bands, equal_parts, observed_risk
from pactron.evaluation.cox import RiskSets
from pactron.evaluation.scored_rows import Score, ScoredRows, ratio

_GROUPS = 4
_LEAST_INFORMATION = 1e-3  # With less, the risks order the events perfectly, and no slope is best.
_STEPS = 40  # Of time. Finer steps would tell when single rows had their events.


def summarise_follow_up(rows: ScoredRows, risks: Floats | None, confidence: float) -> FollowUpSummary | None:
    """The groups are about quarters of these rows. Related rows get no intervals."""
    if (follow_up := rows.follow_up) is None:
        return None
    table, times = rows.life_table, np.linspace(0, follow_up.horizon, _STEPS + 1)
    limits = _quartiles(rows)
    ends: list[Score | None] = [None, *limits, None]
    places = [rows.tally.scored.start, *map(rows.tally.place, limits), rows.tally.scored.stop]
    groups = (
        _group(rows.take((rows.ranks >= start) & (rows.ranks < stop)), risks, scores, times, confidence)
        for (start, stop), scores in zip(pairwise(places), pairwise(ends), strict=True)
        if rows.tally.counts[:, start:stop].any()
    )
    bands = censoring_bands(follow_up, rows.positive, rows.counts, rows.ranks)
    by_band = [rows.take(bands == band).life_table for band in np.unique(bands)]
    risk, interval = observed_risk(by_band, confidence)
    return FollowUpSummary(
        follow_up.horizon,
        int(table.events.sum()),
        int(table.competing.sum()),
        int(table.censored.sum()),
        risk,
        interval if rows.groups is None else None,
        len(by_band) > 1,
        tuple(times.tolist()),
        tuple(groups),
        *(() if risks is None else _hazard_slope(rows, risks, confidence)),
    )


def _hazard_slope(
    rows: ScoredRows, risks: Floats, confidence: float
) -> tuple[float | None, tuple[float, float] | None]:
    """Related rows and competing events get no interval, as the information does not give theirs."""
    scored = rows.tally.scored
    rows = rows.take((rows.ranks >= scored.start) & (rows.ranks < scored.stop))
    lines = np.log(-np.log1p(-risks.clip(LEAST_RISK, 1 - LEAST_RISK)))[rows.ranks]
    if rows.follow_up is None or not rows.tally.positives or lines.min() == lines.max():
        return None, None
    sides = (RiskSets.of(side * lines, rows.follow_up, rows.positive, rows.counts) for side in (1, -1))
    slope, information = next(sides).best_slope(0.0)
    if not slope:
        against, information = next(sides).best_slope(0.0)
        slope = -against
    if information < _LEAST_INFORMATION:
        return None, None
    reach = -NormalDist().inv_cdf((1 - confidence) / 2) / math.sqrt(information)
    has_interval = rows.groups is None and not rows.follow_up.competing.any()
    return slope, (slope - reach, slope + reach) if has_interval else None


def _quartiles(rows: ScoredRows) -> list[Score]:
    sizes = rows.tally.answered.sum(axis=0)
    if not len(seen := np.flatnonzero(sizes)):
        return []
    parts = equal_parts(np.arange(len(seen)), sizes[seen], _GROUPS)
    return [whole_if_possible(rows.values.decimal(int(place))) for place in seen[:-1][np.diff(parts) > 0]]


def _group(
    rows: ScoredRows,
    risks: Floats | None,
    scores: tuple[Score | None, Score | None],
    times: Floats,
    confidence: float,
) -> RiskGroup:
    table = rows.life_table
    so_far = np.append(0.0, table.risks)[np.searchsorted(table.times, times, side="right")]
    at_risk = np.append(table.at_risk, 0)[np.searchsorted(table.times, times)]
    sizes = rows.tally.counts.sum(axis=0)
    return RiskGroup(
        *scores,
        rows.tally.rows,
        rows.tally.positives,
        None if risks is None else ratio(sizes @ risks, sizes.sum()),
        tuple(
            float(risk) if left or table.reaches_horizon else None
            for risk, left in zip(so_far, at_risk, strict=True)
        ),
        tuple(map(int, at_risk)),
        observed_risk([table], confidence)[1] if rows.groups is None else None,
    )
