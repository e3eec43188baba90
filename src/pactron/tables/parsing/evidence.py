"""What the cells of a column show about its type, gathered over all of its batches."""

from collections import Counter
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from pactron.base.arrays import Bools
from pactron.base.numbers import DAY, ISO_TIME
from pactron.tables.parsing.cells import Cells, Distinct
from pactron.tables.parsing.spellings import by_pattern
from pactron.tables.words import HOURS, YES_NO_CODES, MissingWords

FEW_WORDS = 3
FEW_NUMBERS = 4
_COULD_BE_THOUSANDS = r"^\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_PADDED = r"^0[0-9]+$"
_ISO = ISO_TIME + "(Z|[+-][0-9]{2}:[0-9]{2})?)?$"  # What every SQL dialect reads.
_GLANCE = 1000


class Example(NamedTuple):
    row: int
    text: str


class Evidence:
    """Counts of each sort of cell, and the first example of each thing that matters.

    `first` may hold: `number`, `date`, `word` and `padded`; `.` and `,` for a cell that can only have that
    decimal mark, and `.?` and `,?` for one such as 1.234; `time`; `non-ISO`; `open` for a date whose
    order matters; and `not day-first` and the like for a date that rules an order out.

    A laboratory value such as <0.01 is a `limit`. It counts among the words too, as it may name a band;
    `other word` is the first that is no limit. With `clocks`, a cell such as 36:30 is a number of hours.
    """

    def __init__(self, gaps: MissingWords, pattern: str | None, *, clocks: bool = False) -> None:
        self.numbers = self.dates = self.words = self.limits = 0
        self.some_numbers: set[float | str] = set()  # Gathered only beside limits.
        self.first: dict[str, Example] = {}
        self.units: dict[str, Example] = {}
        self.gap_spellings = Counter[str]()
        self.some_words: set[str] = set()
        self.answers: set[str] | None = set()  # The spellings so far, while all could be yes or no.
        self.fits_pattern = pattern is not None
        self.short_years = self.dotted_dates = self.dashed_dates = False
        self.shortcut: type[pl.DataType] | None = pl.Int64
        self._gaps, self._pattern, self._clocks = gaps, pattern, clocks

    def add(self, cells: Cells) -> None:
        if cells.plain_count:
            self._add_plain(cells)
        if cells.unusual is not None:
            self._add_unusual(cells, cells.unusual)
            self.shortcut = None
        elif self.shortcut is not None and cells.series.dtype != pl.Int64:
            self._update_shortcut(cells)

    def _update_shortcut(self, cells: Cells) -> None:
        if (
            cells.is_text
            and cells.series.cast(pl.Int64, strict=False).null_count() > cells.series.null_count()
        ):
            self.shortcut = pl.Float64

    @property
    def may_come_parsed(self) -> type[pl.DataType] | None:
        """The type in which later batches lose nothing that is still needed."""
        if self.fits_pattern or not self.numbers or (self.shortcut == pl.Float64 and "." not in self.first):
            return None
        return self.shortcut

    def _note(self, found: dict[str, Example], key: str, cells: Cells, row: int) -> None:
        if key not in found:
            found[key] = Example(cells.start + row, cells.text(row))

    def _add_plain(self, cells: Cells) -> None:
        values = cells.plain
        self.numbers += cells.plain_count
        if "number" not in self.first:
            self._note(self.first, "number", cells, int(np.isnan(values).argmin()))
            if cells.is_text and (padded := cells.series.head(_GLANCE).str.contains(_PADDED)).any():
                self._note(self.first, "padded", cells, padded.arg_true()[0])
        if "" not in self.units and (nonzero := np.abs(values) > 0).any():
            self._note(self.units, "", cells, int(nonzero.argmax()))
        if self.answers is not None:
            noughts, ones = np.count_nonzero(values == 0), np.count_nonzero(values == 1)
            spelled = {"0"} if not ones else {"1"} if not noughts else {"0", "1"}
            self.answers = self.answers | spelled if noughts + ones == cells.plain_count else None
        if "." not in self.first and len(rows := cells.pointed):
            doubtful = cells.series.gather(rows).str.contains(_COULD_BE_THOUSANDS).to_numpy()
            self._note(self.first, ".?" if doubtful.all() else ".", cells, int(rows[doubtful.argmin()]))
        if self.fits_pattern:
            texts = cells.texts.filter(~np.isnan(values)).unique()
            self.fits_pattern = all(not np.isnan(by_pattern(text, str(self._pattern))) for text in texts)

    def _add_unusual(self, cells: Cells, spellings: Distinct) -> None:
        gaps = spellings.among(self._gaps.in_values)
        for text, count in zip(
            compress(spellings.stripped, gaps), spellings.counts[gaps].tolist(), strict=True
        ):
            self.gap_spellings[text] += count
        left = ~gaps
        if self.answers is not None:
            keys = set(compress(spellings.keys, left))
            self.answers = self.answers | keys if keys <= YES_NO_CODES.keys() else None
        limits = np.zeros_like(left)
        if left.any() and spellings.has_digits:
            found = self._add_numerals(cells, spellings, left)
            limits = found & spellings.numerals["limit"].is_not_null().to_numpy()
            self._count_numerals(cells, spellings, found & ~limits, limits)
            left &= limits | ~found
        if left.any() and spellings.has_digits:
            left &= ~self._add_dates(cells, spellings, left)
        self.words += self._mark("word", cells, spellings, left)
        self._mark("other word", cells, spellings, left & ~limits)
        if len(self.some_words) <= FEW_WORDS:
            self.some_words.update(islice(set(compress(spellings.keys, left)), FEW_WORDS + 1))

    def _mark(self, key: str, cells: Cells, spellings: Distinct, chosen: Bools) -> int:
        """Keep the first of the chosen spellings as an example, and count their rows."""
        if key not in self.first and chosen.any():
            self._note(self.first, key, cells, spellings.first_row(chosen))
        return int(spellings.counts[chosen].sum())

    def _count_numerals(self, cells: Cells, spellings: Distinct, numbers: Bools, limits: Bools) -> None:
        self.numbers += self._mark("number", cells, spellings, numbers)
        self.limits += self._mark("limit", cells, spellings, limits)
        if self.limits and len(self.some_numbers) <= FEW_NUMBERS:
            self.some_numbers.update(np.unique(cells.plain[~np.isnan(cells.plain)])[:_GLANCE].tolist())
            self.some_numbers.update(islice(compress(spellings.keys, numbers), _GLANCE))

    def _add_numerals(self, cells: Cells, spellings: Distinct, left: Bools) -> Bools:
        numerals = spellings.numerals
        if not self._clocks:
            left = left & (numerals["unit"] != HOURS).to_numpy()
        point, comma = (numerals[mark].is_not_null().to_numpy() & left for mark in ".,")
        found: Bools = point | comma
        if not found.any():
            return found
        self._mark(".", cells, spellings, point & ~comma)
        self._mark(",", cells, spellings, comma & ~point)
        differ = (numerals["."] != numerals[","]).fill_null(False).to_numpy() & left
        for mark in ".,":
            self._mark(
                f"{mark}?",
                cells,
                spellings,
                differ & numerals[mark].str.contains(".", literal=True).fill_null(False).to_numpy(),
            )
        nonzero = numerals["."].fill_null(numerals[","]).str.contains("[1-9]").fill_null(False).to_numpy()
        for unit in sorted(set(numerals["unit"].filter(found).unique()) - set(self.units)):
            if (chosen := (numerals["unit"] == unit).to_numpy() & found & (nonzero | bool(unit))).any():
                self._note(self.units, unit, cells, spellings.first_row(chosen))
        return found

    def _add_dates(self, cells: Cells, spellings: Distinct, left: Bools) -> Bools:
        dates = spellings.dates
        readings = np.array(list(dates.seconds.values()))
        latest = np.fmax.reduce(readings)
        found: Bools = ~np.isnan(latest) & left
        if not found.any():
            return found
        self.dates += self._mark("date", cells, spellings, found)
        self._mark("time", cells, spellings, found & (latest % DAY > 0))
        self._mark("non-ISO", cells, spellings, found & ~spellings.texts.str.contains(_ISO).to_numpy())
        self._mark("open", cells, spellings, found & (latest > np.fmin.reduce(readings)))
        for order, seconds in dates.seconds.items():
            self._mark(f"not {order}", cells, spellings, found & np.isnan(seconds))
        self.short_years |= dates.short_years
        self.dotted_dates |= dates.dotted
        self.dashed_dates |= dates.dashed
        return found
