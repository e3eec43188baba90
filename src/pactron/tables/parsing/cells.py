"""One column of one batch, parsed no further than it has to be, and never twice."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from pactron.base.arrays import Bools, Floats, Ints
from pactron.tables.formats.sheets import SPACES
from pactron.tables.parsing.spellings import Dates, parse_numerals

_PROBE = 200
_FEW = 6
_DIGIT = re.compile("[0-9]")


def _encode(cells: pl.Series) -> tuple[list[str], Ints]:
    spellings = cells.unique()
    return spellings.to_list(), cells.cast(pl.Enum(spellings)).to_physical().to_numpy().astype(np.int64)


def _encode_few(cells: pl.Series) -> tuple[list[str], Ints] | None:
    """Comparing is quicker than hashing, if the first cells show all of a very few spellings."""
    spellings = list(dict.fromkeys(cells.head(_PROBE).to_list()))
    if len(spellings) > _FEW:
        return None
    codes = np.zeros(len(cells), np.uint8)
    for number, spelling in enumerate(spellings, 1):
        codes += (cells == spelling).to_numpy().view(np.uint8) * np.uint8(number)
    return (spellings, np.subtract(codes, 1, dtype=np.int64)) if codes.all() else None


def lengths_of(texts: pl.Series) -> Ints:
    """In bytes; 0 for an empty cell."""
    lengths = texts.str.len_bytes()
    return (lengths.fill_null(0) if lengths.null_count() else lengths).to_numpy()


class Distinct:
    """The different spellings in some rows of a column, stripped. `codes` gives each row's."""

    def __init__(self, cells: pl.Series, rows: Ints, pattern: str | None) -> None:
        chosen = cells if len(rows) == len(cells) else cells.gather(rows)
        self.rows = rows
        # Most columns have a handful of spellings, which Python handles sooner than Polars can start.
        self.unstripped, self.codes = _encode_few(chosen) or _encode(chosen)
        self.stripped = [text.strip(SPACES) for text in self.unstripped]
        self._pattern = pattern

    def __len__(self) -> int:
        return len(self.stripped)

    @cached_property
    def texts(self) -> pl.Series:
        return pl.Series(self.stripped, dtype=pl.String)

    @cached_property
    def keys(self) -> list[str]:
        return list(map(str.casefold, self.stripped))

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self))

    @cached_property
    def has_digits(self) -> bool:
        return any(map(_DIGIT.search, self.stripped))

    @cached_property
    def numerals(self) -> pl.DataFrame:
        return parse_numerals(self.texts)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.texts, self._pattern)

    def among(self, words: frozenset[str]) -> Bools:
        return np.fromiter(map(words.__contains__, self.keys), np.bool_, len(self))

    def first_row(self, chosen: Bools) -> int:
        """The first row whose spelling is among those `chosen`."""
        return int(self.rows[chosen[self.codes].argmax()])


class Cells:
    """`start` is the number of the first cell's row in the whole table."""

    def __init__(self, series: pl.Series, start: int = 0, pattern: str | None = None) -> None:
        if series.dtype == pl.Float64:
            series = series.rechunk()
            if np.count_nonzero(np.isfinite(series.to_numpy())) + series.null_count() < len(series):
                series = series.cast(pl.String)
        self.series = series
        self.start = start
        self.is_text = series.dtype == pl.String
        self._pattern = pattern

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def texts(self) -> pl.Series:
        return self.series.cast(pl.String)

    @cached_property
    def lengths(self) -> Ints:
        return lengths_of(self.series)

    def text(self, row: int) -> str:
        return str(self.series[row]).strip(SPACES)

    @cached_property
    def plain(self) -> Floats:
        """The cells that any program reads as numbers; NaN elsewhere."""
        if self._has_no_digits:
            return np.full(len(self), np.nan)
        values = self.series.cast(pl.Float64, strict=False).to_numpy()
        return np.where(np.isinf(values), np.nan, values) if self.is_text else values

    @cached_property
    def plain_count(self) -> int:
        if not self.is_text:
            return len(self) - self.series.null_count()
        if self._has_no_digits:
            return 0
        return len(self) - int(np.count_nonzero(np.isnan(self.plain)))

    @cached_property
    def _has_no_digits(self) -> bool:
        if not self.is_text:
            return False
        head = "".join(filter(None, self.series.head(_PROBE).to_list()))
        return bool(head) and not _DIGIT.search(head) and not self.present.has_digits

    @cached_property
    def present(self) -> Distinct:
        return Distinct(self.texts, self._present_rows, self._pattern)

    @cached_property
    def _present_rows(self) -> Ints:
        if not self.series.null_count():
            return np.arange(len(self))
        return np.flatnonzero(self.series.is_not_null().to_numpy())

    @cached_property
    def unusual(self) -> Distinct | None:
        """The cells that are neither empty nor plain numbers."""
        if self.plain_count + self.series.null_count() == len(self):
            return None
        if not self.plain_count:
            return self.present
        rows = self._present_rows
        return Distinct(self.series, rows[np.isnan(self.plain[rows])], self._pattern)

    @cached_property
    def pointed(self) -> Ints:
        """The rows of the plain numbers that are written with a point."""
        if not self.is_text or not self.plain_count:
            return np.empty(0, np.int64)
        has_point = self.series.str.contains(".", literal=True).fill_null(False).to_numpy()
        return np.flatnonzero(has_point & ~np.isnan(self.plain))
