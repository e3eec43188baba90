"""A table as the perceptron's inputs: numbers as they stand, and an indicator for each level and gap."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Floats, Ints
from pactron.base.errors import DataError
from pactron.base.messages import quoted_list
from pactron.base.numbers import from_float, places, plain
from pactron.core.cards import Card, Term
from pactron.core.columns import Column, NumberColumn, Table, TextColumn
from pactron.core.disclosure import least_rows_for_term, rare_levels, round_float_range
from pactron.core.record import ColumnSpec
from pactron.perceptron.learning import card_labels
from pactron.perceptron.rows import Rows, dense_rows, sparse_rows


@dataclass(frozen=True)
class Form:
    """What the rows decided about a column that is not simply numbers without gaps."""

    levels: int = 0
    dated: bool = False
    date_format: str | None = None
    rare_levels: int = 0  # Those that have no input.


@dataclass(frozen=True, eq=False)
class Inputs:
    """Column j of `rows` is the value of `terms[j]`."""

    rows: Rows
    terms: tuple[Term, ...]
    forms: tuple[Form, ...]


def table_inputs(table: Table, *, coarse: bool = True) -> Inputs:
    """A rare level gets no input, as its weight would name it. Earlier releases were not `coarse`."""
    least = (least_rows_for_term(table) if coarse else None) or 1
    # Each cell feeds one input, or none, which is −1.
    shape = (table.rows, len(table.names))
    values, columns = np.empty(shape), np.empty(shape, np.int64)
    terms: list[Term] = []
    forms = []
    for index, column in enumerate(table):
        own, which, cells = _present_inputs(column, least)
        missing = column.missing
        columns[:, index] = np.where(
            missing, len(terms) + len(own), np.where(which < 0, -1, len(terms) + which)
        )
        values[:, index] = np.where(missing, 1, cells)
        terms += [*own, Term(column.name, "missing")] if missing.any() else own
        if column.kind != "number" or missing.any() or column.spelling.decimal_mark == ",":
            rare = _count_rare(column, least)
            levels = max(len(own), min(rare, 1)) if column.kind == "text" else 0
            forms.append(Form(levels, column.kind in ("date", "datetime"), column.spelling.date_format, rare))
    if not terms:
        raise DataError(
            f"Every level is in fewer than {least} rows, so the perceptron has no input to weigh."
        )
    fed = columns >= 0
    starts = np.append(0, fed.sum(axis=1).cumsum())
    return Inputs(sparse_rows(values[fed], columns[fed], starts, len(terms)), tuple(terms), tuple(forms))


def notes_on_rare_levels(table: Table) -> tuple[str, ...]:
    least = least_rows_for_term(table)
    if least is None:
        return ()
    names = [column.name for column in table if _count_rare(column, least)]
    return (
        f"Levels in fewer than {least} rows get no weight, as it would disclose them: see "
        f"{quoted_list(names)}.",
    )


def _count_rare(column: Column, least: int) -> int:
    return (
        len(rare_levels(column, None, least))
        if isinstance(column, TextColumn) and column.kind == "text"
        else 0
    )


def table_rows(table: Table, truth_as_number: bool) -> Rows | None:
    """The table as a dense matrix, if it is all numbers that doubles spell and none is missing."""
    matrix = np.empty((table.rows, len(table.names)), order="F")
    for index, column in enumerate(table):
        if isinstance(column, NumberColumn):
            if column.kind != "number" or column.exact is not None:
                return None
            matrix[:, index] = column.values
        elif truth_as_number and column.kind == "yesno" and not column.missing.any():
            matrix[:, index] = column.codes
        else:
            return None
    return dense_rows(matrix)


def _present_inputs(column: Column, least: int) -> tuple[list[Term], Ints | int, Floats | float]:
    """The column's terms, which of them each cell feeds, and with what value."""
    if isinstance(column, NumberColumn):
        return [Term(column.name, "times")], 0, column.values
    if column.kind == "yesno":
        return [Term(column.name, "=", "yes")], 0, column.codes.astype(np.float64)
    seen = sorted(np.flatnonzero(column.rows_by_level() >= least).tolist(), key=column.levels.__getitem__)
    position = np.full(len(column.levels) + 1, -1, np.int64)
    position[seen] = np.arange(len(seen))
    return [Term(column.name, "=", column.levels[code]) for code in seen], position[column.codes], 1.0


def weighted_cards(terms: tuple[Term, ...], weights: Floats) -> tuple[Card, ...]:
    """A card for each row of `weights`, without the terms of weight 0."""
    labels = card_labels(max(2, len(weights)))
    return tuple(
        Card(
            tuple(replace(terms[index], points=_points(card[index])) for index in np.flatnonzero(card[:-1])),
            _points(card[-1]),
            label,
        )
        for label, card in zip(labels, weights, strict=True)
    )


def _points(weight: float) -> int | Decimal:
    exact = from_float(weight)
    return int(exact) if places(exact) == 0 else exact


@dataclass(frozen=True, eq=False)
class Ranges:
    """What a model records about the columns of a matrix, small enough to keep once the rows are gone."""

    low: Floats
    high: Floats
    decimals: Ints

    @classmethod
    def of(cls, rows: Rows, earlier: "Ranges | None" = None) -> "Ranges":
        """Round ranges that hold the rows, and the `earlier` ranges of a stream."""
        low, high, decimals = rows.low.copy(), rows.high.copy(), rows.places
        wider = (
            np.ones(len(low), np.bool_) if earlier is None else (low < earlier.low) | (high > earlier.high)
        )
        rounded = cache(round_float_range)
        for index in np.flatnonzero(wider):
            low[index], high[index] = rounded(float(low[index]), float(high[index]), int(decimals[index]))
        if earlier is None:
            return cls(low, high, decimals)
        return cls(
            np.minimum(low, earlier.low),
            np.maximum(high, earlier.high),
            np.maximum(decimals, earlier.decimals),
        )

    def specs(self, names: list[str], used: Iterable[int]) -> Iterator[ColumnSpec]:
        for index in used:
            low, high = (Decimal(plain(from_float(end[index]))) for end in (self.low, self.high))
            yield ColumnSpec(names[index], "number", low=low, high=high, decimals=int(self.decimals[index]))
