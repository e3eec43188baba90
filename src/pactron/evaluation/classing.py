"""The bins in which a column is described. No label has a say in them, so they flatter no column."""

from bisect import bisect_right
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pactron.base.arrays import Ints
from pactron.base.messages import counted
from pactron.base.numbers import ordered_text, parse_ordered
from pactron.candidates.cuts import Distribution, Rounding, choose_cuts
from pactron.candidates.levels import band_order
from pactron.core.columns import NumberColumn, TextColumn
from pactron.core.description import BinKind
from pactron.core.disclosure import LEAST_ROWS
from pactron.core.scoring import is_code
from pactron.wording.quoting import MISSING, cell_text

_FEW_VALUES = 5
_MOST_LEVELS = 20
_RARE = 0.01  # Of the rows.


class Slot(NamedTuple):
    kind: BinKind
    label: str
    above: str | None = None
    up_to: str | None = None


class Classing(NamedTuple):
    """`places` has each row's place among the `slots`, of which some may be empty."""

    slots: list[Slot]
    places: Ints
    categorical: bool


_MISSING = Slot("missing", MISSING)


def least_in_bin(rows: int) -> float:
    return max(LEAST_ROWS, _RARE * rows)


def class_levels(column: TextColumn, counts: Ints, order: Sequence[str] = ()) -> Classing:
    """Levels come in their own order, or else by name. Rare ones are pooled."""
    rows = dict(zip(column.levels, column.rows_by_level(counts), strict=True))
    present = sorted((level for level in rows if rows[level]), key=lambda level: (-rows[level], level))
    least = 0 if column.kind == "yesno" else least_in_bin(int(counts.sum()))
    named = [level for level in present[:_MOST_LEVELS] if rows[level] >= least]
    if len(named) == len(present) - 1 and rows[present[-1]] >= LEAST_ROWS:
        named = present
    ranks = {level: rank for rank, level in enumerate(order or column.order or band_order(named) or ())}
    named.sort(key=lambda level: (ranks.get(level, len(ranks)), level.casefold(), level))
    place_of = {level: place for place, level in enumerate(named)}
    places = np.array([*(place_of.get(level, len(named)) for level in column.levels), len(named) + 1])
    other = Slot("other", f"({counted(len(present) - len(named), 'other level')})")
    slots = [*(Slot("level", cell_text(level)) for level in named), other, _MISSING]
    return Classing(slots, places[column.codes], categorical=True)


def class_numbers(
    column: NumberColumn, counts: Ints, most: int, codes: Sequence[str] = (), given: Sequence[str] = ()
) -> Classing:
    """At `most` so many ranges, unless their cuts are `given`; then each special code, and missing cells."""
    coded = [is_code(column, [parse_ordered(code)]) for code in codes]
    amounts = column.without(np.logical_or.reduce(coded)) if coded else column
    spread = Distribution.of(amounts, np.zeros(len(column), np.bool_), counts)
    categorical = not given and len(spread.values) <= _FEW_VALUES
    if categorical:
        values = [spread.value(index) for index in range(len(spread.values))]
        cuts, slots = values[:-1], [Slot("level", ordered_text(value, column.kind)) for value in values]
    else:
        cuts = list(map(parse_ordered, given)) or _round_cuts(spread, most, least_in_bin(int(counts.sum())))
        slots = _ranges(spread, cuts, by_value=not given)
    places = np.zeros(len(column), np.int64)
    for cut in cuts:
        places += amounts.above(cut)
    for place, rows in enumerate([*coded, column.missing], len(slots)):
        places[rows] = place
    return Classing(
        [*slots, *(Slot("code", f"code {code}") for code in codes), _MISSING], places, categorical
    )


def _values_up_to(spread: Distribution, cuts: Sequence[Decimal]) -> list[int]:
    """How many distinct values lie below the first bin, and up to the end of each."""
    places = range(len(spread.values))
    return [0, *(bisect_right(places, cut, key=spread.value) for cut in cuts), len(places)]


def _round_cuts(spread: Distribution, most: int, least: float) -> list[Decimal]:
    """Round cuts near quantiles. The smallest bin joins its smaller neighbour until all are large enough."""
    total = int(spread.mass[-1])
    cuts = choose_cuts(spread, rounding=Rounding(total, least_rows=total))
    sizes = np.diff(np.append(0, spread.mass)[_values_up_to(spread, cuts)]).tolist()
    while len(sizes) > 2 and (len(sizes) > most or min(sizes) < least):
        smallest = sizes.index(min(sizes))
        beside = (cut for cut in (smallest - 1, smallest) if 0 <= cut < len(cuts))
        cut = min(beside, key=lambda cut: sizes[cut] + sizes[cut + 1])
        sizes[cut : cut + 2] = [sizes[cut] + sizes[cut + 1]]
        del cuts[cut]
    return cuts


def _ranges(spread: Distribution, cuts: Sequence[Decimal], *, by_value: bool) -> list[Slot]:
    """With `by_value`, a range that holds a single value is called by it."""
    ends = [None, *(ordered_text(cut, spread.kind) for cut in cuts), None]
    slots = []
    for (low, high), (first, after) in zip(
        pairwise(ends), pairwise(_values_up_to(spread, cuts)), strict=True
    ):
        label = f"<= {high}" if low is None else f"> {low}" if high is None else f"> {low} to {high}"
        if by_value and after == first + 1:
            label = ordered_text(spread.value(first), spread.kind)
        slots.append(Slot("range", label, low, high))
    return slots
