"""One table, two readers: undoing the ways in which pandas and the command line read a file differently."""

from dataclasses import replace

import numpy as np

from pactron.core.columns import Column, LazyColumns, NumberColumn, Table, TextColumn, fold
from pactron.core.errors import DataError
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.tables.memory.matching import conform
from pactron.tables.options import ReadOptions
from pactron.tables.words import MissingWords, are_yes_no

# What some reader takes for a missing cell, even in a column of text.
_MAYBE_MISSING = MissingWords().in_values | {"#n/a n/a", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
_DROPPED = 2**26  # The lower half of a double's 52 bits, which leaves about eight digits.


def as_in_training(model: ModelRecord, table: Table) -> Table:
    """`table` with each column that no card reads in the kind that the fit gave it, where it can be.

    The others have been given their kinds for scoring.
    """
    training = model.fitted_on
    if training is None:
        return table
    reading = ReadOptions().after(training.reading, digest="")
    gaps = MissingWords.of(reading.missing, reading.not_missing)
    scored = {spec.name for spec in model.columns}
    specs = {
        feature.name: ColumnSpec(feature.name, feature.kind, levels=feature.levels, spelling=feature.spelling)
        for feature in training.features
        if feature.name not in scored
    }

    def load(name: str) -> Column:
        column, spec = table[name], specs.get(name)
        if spec is None or (column.kind == spec.kind == "text" and column.spelling == spec.spelling):
            return column
        try:
            return conform(column, spec, gaps)
        except DataError:
            return column

    return Table(LazyColumns(table.columns, load), table.rows)


def answers_of(column: Column) -> tuple[str, ...]:
    """The levels of text such as Y and N, whose spelling the reader of files does not keep."""
    if not isinstance(column, TextColumn) or column.kind != "text" or len(column.levels) > 2:
        return ()
    return tuple(sorted(column.levels)) if are_yes_no([fold(level) for level in column.levels]) else ()


def loosely(table: Table) -> Table:
    """`table` without what readers disagree on: a number's last digits, and levels such as `None`."""

    def load(name: str) -> Column:
        column = table[name]
        if isinstance(column, NumberColumn):
            return rounded(column)
        gone = np.array([*(fold(level) in _MAYBE_MISSING for level in column.levels), True])
        return (
            replace(column, codes=np.where(gone[column.codes], -1, column.codes))
            if gone[:-1].any()
            else column
        )

    return Table(LazyColumns(table.columns, load), table.rows)


def rounded(column: Column) -> Column:
    """By default pandas misreads the last digits of long fractions. It reads whole numbers exactly."""
    if not isinstance(column, NumberColumn):
        return column
    values = column.values
    if column.exact is not None and np.array_equal(np.rint(values), values, equal_nan=True):
        return column
    bits = values.view(np.uint64) + np.uint64(_DROPPED // 2)
    bits &= ~np.uint64(_DROPPED - 1)
    nearest = bits.view(np.float64)
    # Smaller whole numbers have none of the dropped bits.
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) >= _DROPPED:
        np.copyto(nearest, values, where=np.rint(values) == values)
    return replace(column, values=nearest, exact=None)
