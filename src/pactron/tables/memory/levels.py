"""The levels of a text column that is about to be fitted, from a file or a frame alike."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pactron.core.columns import Column, TextColumn
from pactron.tables.words import without_point_zero

AnyColumn = TypeVar("AnyColumn", bound=Column)


def with_one_level_per_number(column: AnyColumn) -> AnyColumn:
    """`3` and `3.0` as one level, in its more common spelling."""
    if not isinstance(column, TextColumn):
        return column
    keys = list(map(without_point_zero, column.levels))
    if len(set(keys)) == len(keys):
        return column
    rows = column.rows_by_level()
    shown = {keys[code]: code for code in sorted(range(len(keys)), key=lambda code: (rows[code], -code))}
    kept = sorted(shown.values())
    codes = np.append(np.searchsorted(kept, [shown[key] for key in keys]), -1).astype(np.int32)
    merged = replace(column, codes=codes[column.codes], levels=tuple(column.levels[code] for code in kept))
    return with_order(merged, column.order)  # type: ignore[return-value]


def with_order(column: TextColumn, order: Iterable[str]) -> TextColumn:
    """The column with its source's order, in its own spellings. An order that omits a level is of no use."""
    if not (order := tuple(order)):
        return column

    def key(level: str) -> str:
        return without_point_zero(column.spelling.key(level))

    own = {key(level): level for level in column.levels}
    ordered = {key(level): own.get(key(level), level) for level in order}
    return replace(column, order=tuple(ordered.values()) if own.keys() <= ordered.keys() else ())
