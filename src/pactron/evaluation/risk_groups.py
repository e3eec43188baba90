"""The follow-up of scored rows: how it ended, and the risk over time in groups of the score."""

from itertools import pairwise

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.numbers import whole_if_possible
from pactron.core.survival import FollowUpSummary, RiskGroup
from pactron.evaluation.censoring import censoring_bands, equal_parts, observed_risk
from pactron.evaluation.scored_rows import Score, ScoredRows, ratio

_GROUPS = 4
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
    )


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
