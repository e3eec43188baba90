"""What every format is read into: named columns of untyped cells, in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from pactron.core.arrays import Ints
from pactron.core.errors import DataError
from pactron.core.wording import quoted_list
from pactron.tables import limits
from pactron.tables.formats.sources import Source
from pactron.tables.names import tidy

SPACES = " \t\r\n\x0b\x0c\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"

# The columns that have held only plain numbers so far, by position. A format may deliver them parsed.
Shortcuts = Mapping[int, type[pl.DataType]]


@dataclass(frozen=True, eq=False)
class Batch:
    """Each column is String, Int64 or Float64. `lines` gives each row's number in its file."""

    columns: Sequence[pl.Series]
    lines: Ints | range
    may_have_long_cells: bool = True

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> "Batch":
        columns = [pl.Series(cells, dtype=pl.String) for cells in zip(*rows, strict=True)]
        return cls(columns, np.array(lines, dtype=np.int64))


class Sheet(ABC):
    """One file's table. `headings` are the header's cells as they stand; `names` are distinct and tidy."""

    format: str
    line_word = "line"
    separator: str | None = None

    def __init__(self, source: Source) -> None:
        self.source = source
        self.notes: list[str] = []
        self.headings: list[str] = []
        self.names: list[str] = []
        self.has_header = True
        self.declared_text: set[str] = set()
        self.stored_numbers: set[str] = set()  # Columns with numbers stored as such, so with a point.
        self.keeps_empty_rows = False
        self.empty_rows = 0  # Skipped in the latest pass.

    @abstractmethod
    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        """The rows, from the first. `shortcuts` may change between batches."""

    def _name_columns(self, headings: Sequence[str]) -> None:
        self._check_width(len(headings))
        if max(map(len, headings), default=0) > limits.CELL_BYTES:
            raise cell_too_long(f"The header of {self.source.name}")
        self.headings = list(headings)
        plain = [tidy(text.strip(SPACES)) or unnamed(index) for index, text in enumerate(headings)]
        reserved, copies, renamed = set(plain), dict[str, int](), []
        for name in plain:
            copies[name] = copies.get(name, 0) + 1
            if copies[name] > 1:
                while f"{name}_{copies[name]}" in reserved:
                    copies[name] += 1
                name = f"{name}_{copies[name]}"
                reserved.add(name)
                renamed.append(name)
            self.names.append(name)
        if renamed:
            self.notes.append(
                f"{self.source.name} repeats column names; the later ones become {quoted_list(renamed)}."
            )

    def _check_width(self, width: int) -> None:
        if width > limits.COLUMNS:
            raise DataError(f"{self.source.name} has {width:,} columns; the limit is {limits.COLUMNS:,}.")

    def _without_empty_rows(self, batch: Batch) -> Batch:
        if self.keeps_empty_rows:
            return batch
        empty = np.arange(len(batch))
        for cells in reversed(batch.columns):
            empty = empty[blank_rows(cells if len(empty) == len(batch) else cells.gather(empty))]
            if not len(empty):
                return batch
        self.empty_rows += len(empty)
        kept = np.delete(np.arange(len(batch)), empty)
        return Batch(
            [cells.gather(kept) for cells in batch.columns],
            np.asarray(batch.lines)[kept],
            batch.may_have_long_cells,
        )


def unnamed(index: int) -> str:
    """The name of a column that has none: by its position from 1, as options count."""
    return f"column_{index + 1}"


def cell_text(cell: object) -> str | None:
    """A value that a workbook stores, as a text file would spell it."""
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).lower().removesuffix(" 00:00:00")


def blank_rows(cells: pl.Series) -> Ints:
    if cells.dtype != pl.String:
        blank = cells.is_null()
    elif cells.null_count() or (cells < "!").any():
        blank = (cells.str.strip_chars(SPACES) == "").fill_null(True)
    else:
        return np.empty(0, np.int64)
    return blank.arg_true().to_numpy().astype(np.int64)


def cell_too_long(where: str) -> DataError:
    return DataError(f"{where} has a cell longer than the limit of {limits.megabytes(limits.CELL_BYTES)}.")


def batched_rows(rows: Iterator[tuple[int, list[str | None]]], width: int) -> Iterator[Batch]:
    """Batches of numbered rows, few enough at a time for Python's own strings."""
    while some := list(islice(rows, max(1, limits.BATCH_CELLS // 8 // width))):
        yield Batch.of_rows([cells for _, cells in some], [line for line, _ in some])
