"""Data frames of any library that narwhals knows, column by column."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from pactron.base import events
from pactron.base.errors import DataError
from pactron.base.numbers import PLAIN_NUMBER
from pactron.core.columns import Column, TextColumn
from pactron.tables.memory.vectors import is_gap, object_column, text_column, vector_column, with_order
from pactron.tables.names import position_names

_MANY_LEVELS = 20


class Frame:
    """A frame's columns. Unless some has a string for a name, they are named by position."""

    def __init__(self, data: Any) -> None:
        try:
            frame = nw.from_native(data, pass_through=False, eager_only=False)
        except DuplicateError:
            names = list(data.columns)
            twice = next(name for name in names if names.count(name) > 1)
            raise DataError(f"The frame has more than one column named {twice!r}; rename them.") from None
        except TypeError:
            raise DataError(f"Cannot read a {type(data).__name__}; pass an array or a data frame.") from None
        self._frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        labels = self._frame.columns
        self.named = any(isinstance(label, str) for label in labels)
        self.names = [str(label) for label in labels] if self.named else position_names(len(labels))
        self.rows = len(self._frame)
        self._labels = dict(zip(self.names, labels, strict=True))
        if len(self._labels) < len(labels):
            raise DataError("Two of the frame's columns have names that read the same; rename them.")

    def column(self, name: str, *, warn: bool = True) -> Column:
        series = self._frame.get_column(self._labels[name])
        kind = series.dtype
        if kind.is_float():
            return vector_column(name, series.to_numpy())
        if kind == nw.Boolean or (kind.is_integer() and kind not in (nw.Int128, nw.UInt128)):
            if not series.null_count():
                return vector_column(name, series.to_numpy())
            filled = series.fill_null(False if kind == nw.Boolean else 0)
            return vector_column(name, filled.to_numpy(), np.asarray(series.is_null().to_numpy(), np.bool_))
        if isinstance(kind, nw.Datetime) and kind.time_zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if kind.is_temporal():
            return vector_column(name, series.to_numpy())
        if kind in (nw.Categorical, nw.Enum):
            levels = text_column(name, [None if is_gap(cell) else str(cell) for cell in series.to_list()])
            # Narwhals calls an ordered categorical of pandas an enum too.
            return with_order(levels, map(str, kind.categories)) if isinstance(kind, nw.Enum) else levels
        column = object_column(name, series.to_list())
        if warn and isinstance(column, TextColumn):
            _warn_of_numbers_as_text(column)
        return column


def _warn_of_numbers_as_text(column: TextColumn) -> None:
    sample = column.levels[:: max(1, len(column.levels) // 100)]
    numbers = sum(PLAIN_NUMBER.fullmatch(level.strip()) is not None for level in sample)
    if len(sample) > _MANY_LEVELS and numbers >= 0.9 * len(sample):
        events.warn(
            f"Column {column.name!r} holds numbers written as text, so each is a level of its own; "
            "convert it to numbers, or to a categorical type if they are codes."
        )
