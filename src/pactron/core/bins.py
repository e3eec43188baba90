"""A card's conditions on one column as bins: stretches of values or groups of levels, each with its points.

Every cell falls in exactly one bin of its column, and the bin's points are what the column's terms add to
the score there. So bins are another way to write a card, and change nothing about it.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Literal, assert_never

import numpy as np

from pactron.base.arrays import Codes
from pactron.base.numbers import EXACT
from pactron.core.cards import Card, Term
from pactron.core.columns import Column, NumberColumn, Table, TextColumn
from pactron.core.conditions import Comparison, InLevels, leaves_on
from pactron.core.record import ColumnSpec
from pactron.core.scoring import compare, holds_in


@dataclass(frozen=True)
class Bin:
    """The cells of one column that meet the same conditions.

    | kind | cells |
    |---|---|
    | `range` | From `low` to `high`, but for the column's codes. An end of None is open. |
    | `code` | Equal to `low`, which a term tests for or leaves out. |
    | `levels` | One of `levels`. |
    | `other` | Any level that no condition names. `levels` lists those that training saw. |
    | `missing` | Missing. |
    """

    kind: Literal["range", "code", "levels", "other", "missing"]
    points: int | Decimal = 0
    low: Decimal | None = None
    high: Decimal | None = None
    includes_low: bool = False
    includes_high: bool = False
    levels: tuple[str, ...] = ()


def has_bins(card: Card, column: str) -> bool:
    """Whether each term that reads the column is a condition on that column alone."""
    terms = [term for term in card.terms if column in term.columns]
    return all(term.is_condition and term.columns == (column,) for term in terms)


def bins_of(card: Card, spec: ColumnSpec) -> tuple[Bin, ...]:
    """For a column that `has_bins`: rising ranges then codes, or levels then `other`; last `missing`."""
    terms = tuple(term for term in card.terms if term.column == spec.name)
    return _bins_of(terms, spec, tuple(repr(term.points) for term in terms))


@lru_cache(256)  # Each sentence about a card asks again.
def _bins_of(terms: tuple[Term, ...], spec: ColumnSpec, _spelled: tuple[str, ...]) -> tuple[Bin, ...]:
    if spec.kind in ("text", "yesno"):
        return _level_bins(list(terms), spec)
    return _number_bins(list(terms), spec.name, spec.cuts)


def bin_of(bins: tuple[Bin, ...], column: Column) -> Codes:
    """Each cell's bin, as an index into `bins`."""
    found = np.zeros(len(column), np.int32)
    # Later bins overwrite earlier ones: a code lies inside some range, and `other` is all that is left.
    for index, each in sorted(enumerate(bins), key=lambda pair: pair[1].kind != "other"):
        match each.kind:
            case "other":
                found[:] = index
            case "levels":
                assert isinstance(column, TextColumn)
                found[column.among(each.levels)] = index
            case "range" | "code":
                assert isinstance(column, NumberColumn)
                relation: Literal[">", ">=", "=="] = ">=" if each.includes_low else ">"
                if each.low is not None:
                    found[compare(column, "==" if each.kind == "code" else relation, each.low)] = index
            case "missing":
                found[column.missing] = index
            case _:
                assert_never(each.kind)
    return found


def _truths(terms: list[Term], cells: Column) -> list[tuple[bool, ...]]:
    """For each cell, which terms hold."""
    lines = [holds_in(term, Table.of([cells])).tolist() for term in terms]
    return [tuple(line[cell] for line in lines) for cell in range(len(cells))]


def _points(terms: list[Term], truths: tuple[bool, ...]) -> int | Decimal:
    total: int | Decimal = 0
    for term, true in zip(terms, truths, strict=True):
        if true:
            whole = isinstance(total, int) and isinstance(term.points, int)
            total = total + term.points if whole else EXACT.add(total, term.points)
    return total


def _level_bins(terms: list[Term], spec: ColumnSpec) -> tuple[Bin, ...]:
    key = spec.spelling.key
    tests = [leaf for leaf in leaves_on([Card(tuple(terms), 0)], spec.name) if isinstance(leaf, InLevels)]
    named = {key(level): level for test in tests for level in test.levels}
    codes = np.array([*range(len(named)), -1], np.int32)
    *truths, missing = _truths(
        terms, TextColumn(spec.name, codes, tuple(named.values()), spelling=spec.spelling)
    )
    groups: dict[tuple[bool, ...], list[str]] = {}
    for level, truth in zip(named.values(), truths, strict=True):
        groups.setdefault(truth, []).append(level)
    return (
        *(Bin("levels", _points(terms, truth), levels=tuple(group)) for truth, group in groups.items()),
        Bin("other", levels=tuple(level for level in spec.levels if key(level) not in named)),
        Bin("missing", _points(terms, missing)),
    )


def _number_bins(terms: list[Term], name: str, fixed: tuple[Decimal, ...]) -> tuple[Bin, ...]:
    tests = [leaf for leaf in leaves_on([Card(tuple(terms), 0)], name) if isinstance(leaf, Comparison)]
    codes = {code for test in tests for code in test.excluding}
    codes |= {test.number for test in tests if test.relation == "=="}
    ends = sorted({test.number for test in tests} | codes | set(fixed))
    # Conditions are constant at each end and between two ends, so one cell of each piece tells all.
    pieces: list[tuple[Bin, Decimal]] = []
    for low, high in pairwise([None, *ends, None]):
        pieces.append((Bin("range", 0, low, high), _between(low, high)))
        if high is not None and high not in codes:
            pieces.append((Bin("range", 0, high, high, True, True), high))
    cells = [*(cell for _, cell in pieces), *sorted(codes)]
    column = NumberColumn(
        name, np.array([*map(float, cells), np.nan]), exact=np.array([*cells, None], object)
    )
    *truths, missing = _truths(terms, column)
    bins = []
    keys = ((truth, bisect_left(fixed, cell)) for truth, (_, cell) in zip(truths, pieces, strict=False))
    for (truth, _), run in groupby(zip(keys, pieces, strict=True), key=lambda pair: pair[0]):
        parts = [piece for _, (piece, _) in run]
        last = parts[-1]
        bins.append(
            replace(parts[0], points=_points(terms, truth), high=last.high, includes_high=last.includes_high)
        )
    for code, truth in zip(sorted(codes), truths[len(pieces) :], strict=True):
        bins.append(Bin("code", _points(terms, truth), code, code, True, True))
    return (*bins, Bin("missing", _points(terms, missing)))


def _between(low: Decimal | None, high: Decimal | None) -> Decimal:
    if low is None:
        return Decimal(0) if high is None else EXACT.subtract(high, 1)
    return EXACT.add(low, 1) if high is None else EXACT.multiply(EXACT.add(low, high), Decimal("0.5"))
