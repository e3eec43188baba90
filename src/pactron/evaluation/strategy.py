"""The cut-off table: whom a card approves at each threshold, in all, by group, and beside a rival."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Bools, Floats
from pactron.core.strategy import LEAST_GROUP, Approval, Cutoff, Part, SwapSets
from pactron.core.validation import ThresholdRates, own_row
from pactron.evaluation.scored_rows import Score, ScoredRows, Tally, ratio

# A column, one of its levels, and the rows that have it.
Group = tuple[str, str | None, ScoredRows]


def cutoffs(rows: ScoredRows, thresholds: Sequence[ThresholdRates]) -> tuple[Cutoff, ...]:
    """One for each of the `thresholds`."""
    tally = rows.at_prevalence().weighed
    return tuple(
        Cutoff(
            row.above,
            approved,
            bad_rate,
            row.sensitivity,
            None
            if row.sensitivity is None or row.specificity is None
            else row.sensitivity + row.specificity - 1,
            row.in_use,
        )
        for row in thresholds
        for approved, bad_rate in [_approved(tally, row.above)]
        if approved is not None
    )


def _approved(tally: Tally, limit: Score) -> tuple[float | None, float | None]:
    """The share that is approved, and its bad rate."""
    good, bad = tally.below[:, tally.place(limit)] - tally.below[:, tally.scored.start]
    return ratio(good + bad, tally.sizes.sum()), ratio(bad, good + bad)


def broken_down(
    table: Sequence[Cutoff], groups: Sequence[Group], swaps: tuple[SwapSets, ...]
) -> tuple[Cutoff, ...]:
    """With each cut-off's approvals in the `groups`, and the `swaps` at the card's own."""
    columns = [list(of_column) for _, of_column in groupby(groups, key=lambda group: group[0])]
    own = own_row(table)
    return tuple(
        replace(
            cutoff,
            groups=tuple(each for column in columns for each in _approvals(cutoff.above, column)),
            swaps=swaps if cutoff is own else (),
        )
        for cutoff in table
    )


def _approvals(limit: Score, groups: Sequence[Group]) -> Iterator[Approval]:
    """`groups` are those of one column."""
    sizes = np.array([rows.weighed.sizes.sum() for *_, rows in groups])
    named = sizes * [level is not None for _, level, _ in groups]
    rates = [_approved(rows.weighed, limit) for *_, rows in groups]
    large = named >= min(LEAST_GROUP * sizes.sum(), named.max())
    highest = max(approved or 0 for (approved, _), counts in zip(rates, large, strict=True) if counts)
    for (column, level, _), (approved, bad_rate) in zip(groups, rates, strict=True):
        yield Approval(
            column, level, approved, bad_rate, None if approved is None else ratio(approved, highest)
        )


def swap_sets(ours: ScoredRows, theirs: ScoredRows, they_decline: Bools | None) -> tuple[SwapSets, ...]:
    """At the rival's own cut, if it has one, and at the card's approval rate, unless it only says yes or no.

    Both are the same rows, with the weights of the population.
    """
    mass = np.array([~ours.positive, ours.positive], np.float64) * (1 if ours.mass is None else ours.mass)
    mass /= mass.sum()
    we_approve = (ours.ranks >= ours.tally.scored.start) & (ours.ranks < ours.tally.place(0))
    sizes = np.bincount(theirs.ranks, mass.sum(axis=0))
    found = (
        [] if they_decline is None else [_swaps(mass, we_approve, np.where(they_decline, 0.0, 1.0), False)]
    )
    if they_decline is None or np.count_nonzero(sizes) > 2:
        # The rows that tie at the rival's cut are each approved in part, as if lots were drawn.
        room = (mass @ we_approve).sum() - (sizes.cumsum() - sizes)
        shares = np.divide(room, sizes, out=np.zeros_like(sizes), where=sizes > 0).clip(0, 1).round(9)
        found.append(_swaps(mass, we_approve, shares[theirs.ranks], True))
    return tuple(found)


def _swaps(mass: Floats, we: Bools, they: Floats, equal: bool) -> SwapSets:
    sets = (we, they, we * they, we * (1 - they), ~we * they, ~we * (1 - they))
    totals = (mass @ each for each in sets)
    return SwapSets(equal, *(Part(float(good + bad), ratio(bad, good + bad)) for good, bad in totals))
