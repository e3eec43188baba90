"""The subgroups and the rival of an evaluation, from the names and values that a user gives for them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pactron.base.errors import DataError, UsageError
from pactron.base.messages import mention, quoted
from pactron.base.numbers import parse_ordered
from pactron.core.columns import Column, Table, TextColumn
from pactron.core.modelfile import read_model
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.evaluation.breakdowns import Rival, as_subgroups, card_rival, column_rival
from pactron.tables.memory.arrays import as_table, is_frame
from pactron.tables.memory.samples import sample_for
from pactron.tables.memory.vectors import vector_column
from pactron.tables.names import find_name, resolve_column, split_lists

# Gives a column of the rows by its exact name. A file must be told whether to read levels or numbers.
ColumnReader = Callable[[str, Literal["text", "number"]], Column]

_CUT = re.compile(r"(?P<name>.+?)\s*(?P<relation>>=?)\s*(?P<cut>[^>=]+)")


def named_subgroups(by: Sequence[str], names: Sequence[str], read: ColumnReader) -> list[TextColumn]:
    """Each of `by` is a column, several with commas between, or one with cuts: `age=40,65`."""
    found = []
    for text in dict.fromkeys(by):
        name, mark, cuts = text.rpartition("=")
        if mark and find_name(text, names) is None:
            limits = sorted({_number(cut, text) for cut in cuts.split(",")})
            found.append(as_subgroups(read(resolve_column(name.strip(), names), "number"), limits))
        else:
            found += [
                as_subgroups(read(resolve_column(each, names), "text")) for each in split_lists([text], names)
            ]
    return found


def names_a_model(text: str, names: Sequence[str]) -> bool:
    """Whether the rival `text` is a model file, and not one of the columns `names`."""
    return text not in names and (text.lower().endswith(".json") or Path(text).is_file())


def named_rival(text: str, names: Sequence[str], read: ColumnReader) -> Rival:
    """`text` is a column of scores, or one with the cut that makes it a decision: `news>=5`."""
    parts = _CUT.fullmatch(text) if find_name(text, names) is None else None
    if parts is None:
        return column_rival(text, read(resolve_column(text, names), "number"))
    column = read(resolve_column(parts["name"], names), "number")
    return column_rival(text, column, _number(parts["cut"], text), or_equal=parts["relation"] == ">=")


def _number(cut: str, whole: str) -> Decimal:
    try:
        if (number := parse_ordered(cut.strip())).is_finite():
            return number
    except (ArithmeticError, ValueError):
        pass
    raise UsageError(f"{quoted(whole)} names no column, and {quoted(cut)} is not a number to cut one at.")


def subgroups_in(by: Any, X: Any, rows: int) -> list[TextColumn]:
    """`by` is None, names of columns of `X`, one value for each row, or a frame or dict of such vectors."""
    if by is None:
        return []
    if isinstance(by, str) or (
        isinstance(by, list | tuple) and len(by) != rows and all(isinstance(each, str) for each in by)
    ):
        table = as_table(X)
        return named_subgroups([by] if isinstance(by, str) else by, table.names, lambda name, _: table[name])
    return [as_subgroups(column) for column in _vectors(by, "by", rows)]


def rival_in(against: Any, X: Any, y: Any, sample: Sample) -> Rival | None:
    """`against` is None, a model or its file, a fitted estimator, a column of `X` by name, or scores."""
    against = getattr(against, "model_", against)
    if against is None:
        return None
    if isinstance(against, PathLike) or (
        isinstance(against, str) and names_a_model(against, as_table(X).names)
    ):
        against = read_model(against)
    if isinstance(against, ModelRecord):
        return card_rival("the other card", against, sample_for(against, X, y), sample)
    if isinstance(against, str):
        table = as_table(X)
        return named_rival(against, table.names, lambda name, _: table[name])
    column, *others = _vectors(against, "against", sample.table.rows)
    if others:
        raise UsageError(f"{mention('against')} takes one column of scores.")
    return column_rival(column.name, column)


def _vectors(given: Any, option: str, rows: int) -> Iterator[Column]:
    if isinstance(given, Mapping):
        for name, values in given.items():
            yield from (replace(column, name=str(name)) for column in _vectors(values, option, rows))
        return
    table: Table | None = None
    if is_frame(given):
        table = as_table(given)
    elif hasattr(given, "to_frame"):  # A series knows its name and its missing cells.
        table = as_table(given.to_frame(str(given.name or option)))
    elif np.ndim(given) == 1:
        table = Table.of([vector_column(option, np.asarray(given))])
    if table is None or table.rows != rows:
        raise DataError(f"{mention(option)} needs one value for each of the {rows:,} rows.")
    yield from table
