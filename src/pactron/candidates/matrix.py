"""The candidates' values in every row: bits for yes/no terms, and whole numbers for the others."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pactron.base.arrays import Array, Bools, Ints
from pactron.base.errors import DataError
from pactron.base.messages import mention
from pactron.core.cards import Term
from pactron.core.changes import cut_direction
from pactron.core.columns import Column, NumberColumn, Table, TextColumn
from pactron.core.conditions import Comparison, InLevels, Scaled, meaning
from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import Scores, holds, holds_in, term_values

# The search centres columns and subtracts scores in 64 bits, which needs a few bits to spare.
MAX_SCORE = 2**58
_FEWEST_KEPT_DIGITS = 6
_PARTS = 4  # Of the last decimal place that is kept.


class LevelLookup:
    """Agrees with `TextColumn.among`, which goes through all the levels at each call."""

    def __init__(self, column: TextColumn) -> None:
        self._column = column
        self._code_of = {column.spelling.key(level): code for code, level in enumerate(column.levels)}

    def codes(self, levels: Iterable[str]) -> list[int]:
        """Of those among `levels` that the column has."""
        keys = map(self._column.spelling.key, levels)
        return sorted({self._code_of[key] for key in keys if key in self._code_of})

    def among(self, levels: Iterable[str]) -> Bools:
        codes = self.codes(levels)
        return (
            np.asarray(self._column.codes == codes[0])
            if len(codes) == 1
            else np.isin(self._column.codes, codes)
        )


def chain_keys(terms: Sequence[Term]) -> list[Hashable | None]:
    """A key for each term. Of two terms with one key, one implies the other on any row whatever.

    The key is None for a term that is neither a cut nor a set of levels.
    """
    chains: defaultdict[str, list[list[frozenset[str]]]] = defaultdict(list)
    keys: list[Hashable | None] = []
    for term in terms:
        test = meaning(term)
        if isinstance(test, Comparison) and test.relation != "==":
            keys.append((cut_direction(term), frozenset(test.excluding)))
        elif term.levels:
            keys.append((term.column, _join(chains[term.column], frozenset(term.levels))))
        else:
            keys.append(None)
    return keys


def _join(chains: list[list[frozenset[str]]], levels: frozenset[str]) -> int:
    """Put `levels` in the first chain that it fits, or in a new one, and give that chain's number."""
    for number, chain in enumerate(chains):
        if all(levels <= other or other <= levels for other in chain):
            chain.append(levels)
            return number
    chains.append([levels])
    return len(chains) - 1


class Exact(NamedTuple):
    """Numeric term t is `values[codes[t, row]]` in a row: a Python integer, in units of 1 / `unit`."""

    values: Array
    codes: Ints
    unit: int


@dataclass(frozen=True, eq=False)
class TermMatrix:
    numeric_terms: list[Term]
    numbers: Ints  # [numeric term, row], in units of 1 / `unit`.
    binary_terms: list[Term]  # Conditions, and numeric terms whose values are all 0 or 1.
    planes: Ints  # [binary term, word]: row r is bit r % 64 of word r // 64.
    unit: int
    reach: int  # No card's points can add up to more than this, in size.
    blur: int  # An odd number is less than this from the true value, which had too many digits. Else 0.
    exact: Exact | None  # The true values, where some are blurred.


def term_matrix(table: Table, positive: Bools, terms: list[Term], hypothesis: HypothesisClass) -> TermMatrix:
    """Raises `DataError` if some card's score might not fit the search's integers."""
    planes = np.zeros((len(terms), -(-table.rows // 64)), np.int64)
    binary: list[Term] = []
    numeric: list[tuple[Term, Scores]] = []
    for term, values in zip(terms, _values(terms, table), strict=True):
        if isinstance(values, Scores):
            numeric.append((term, values))
            continue
        packed = np.packbits(values, bitorder="little")
        planes[len(binary)].view(np.uint8)[: len(packed)] = packed
        binary.append(term)

    digits = max((values.digits for _, values in numeric), default=0)
    sizes = [
        int(np.abs(values.whole).max(initial=0)) * 10 ** (digits - values.digits) for _, values in numeric
    ]
    largest = sorted([*sizes, *[0] * len(binary)], reverse=True)[: hypothesis.max_terms]
    reach = int(hypothesis.max_weight) * sum(size + 10**digits for size in largest)
    widest = max(reach, *sizes, 10**digits)
    numbers = np.empty((len(numeric), table.rows), np.int64)
    if widest < MAX_SCORE:
        unit, blur, exact = 10**digits, 0, None
        for line, (_, values) in zip(numbers, numeric, strict=True):
            line[:] = values.at_digits(digits)
    else:
        dropped = len(str(2 * _PARTS * widest // MAX_SCORE))
        if digits - dropped < _FEWEST_KEPT_DIGITS:
            raise DataError(_overflow_message(numeric, sizes, digits))
        unit, blur = _PARTS * 10 ** (digits - dropped), _PARTS - 1
        code_of: dict[int, int] = {}
        cells = (values.at_digits(digits).tolist() for _, values in numeric)
        codes = np.array(
            [[code_of.setdefault(cell, len(code_of)) for cell in line] for line in cells], np.int64
        )
        exact = Exact(np.array(list(code_of), object), codes, 10**digits)
        numbers[:] = _blurred(exact, 10**dropped, positive)
    terms = [term for term, _ in numeric]
    return TermMatrix(
        terms, numbers, binary, planes[: len(binary)], unit, reach // 10**digits + bool(blur), blur, exact
    )


def _blurred(exact: Exact, step: int, positive: Bools) -> Array:
    """The numbers in quarters of `step`: exactly where that is a multiple of 4, and otherwise an odd number.

    The search gives a row the benefit of the doubt for each odd number, so it never finds a card worse
    than it is, and its lower bounds hold; `search/errors/points.py` then scores the cards that pass. The two
    labels get different odd numbers, as rows that only look alike must not count as a forced error.
    """
    kept, inexact = (exact.values // step).astype(np.int64), (exact.values % step != 0).astype(np.bool_)
    return np.asarray(_PARTS * kept[exact.codes] + inexact[exact.codes] * np.where(positive, 3, 1))


def _values(terms: list[Term], table: Table) -> Iterator[Bools | Scores]:
    """A run of terms on one column loads it once."""
    for name, run in groupby(terms, key=lambda term: term.column):
        column = table[name]
        lookup = LevelLookup(column) if isinstance(column, TextColumn) else None
        for term in run:
            test = meaning(term)
            if isinstance(test, Scaled):
                yield _numeric_values(term, test, column)
            elif isinstance(test, InLevels) and lookup:
                yield lookup.among(test.levels)
            else:
                yield holds_in(term, table) if term.parts else holds(term, column)


def _numeric_values(term: Term, test: Scaled, column: Column) -> Bools | Scores:
    """A column of noughts and ones, taken as it is, is a condition."""
    if isinstance(column, NumberColumn) and column.exact is None and test == Scaled(column.name, None):
        ones = column.values == 1
        if np.count_nonzero(ones) + np.count_nonzero((column.values == 0) | column.missing) == len(ones):
            return np.asarray(ones)
    return term_values(term, column)


def _overflow_message(numeric: list[tuple[Term, Scores]], sizes: list[int], digits: int) -> str:
    start = "Exact scores could overflow 64-bit integers"
    if not numeric:
        return f"{start}: lower {mention('max_weight')}."
    widest = numeric[sizes.index(max(sizes))][0]
    size = len(str(max(sizes) // 10**digits))
    if widest.op == "per":
        return f"{start}: {widest.column!r} has a count of steps with {size} digits. Take a larger step."
    return (
        f"{start}: column {widest.column!r} has values of {size} digits before the point. Lower "
        f"{mention('max_weight')}, or count it in larger units, with the option {mention('steps')}."
    )
