"""What the cells of a column show, batch by batch, and what is known of the column beforehand."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, filterfalse, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from pactron.base.arrays import Bools, Floats
from pactron.base.numbers import DAY, ISO_TIME
from pactron.core.columns import Kind, Spelling
from pactron.core.record import ColumnSpec
from pactron.tables.parsing.cells import PLUS, Cells, Distinct, by_pattern, has_short_year
from pactron.tables.parsing.years import year_of
from pactron.tables.words import HOURS, YES_NO_CODES, MissingWords

FEW_WORDS = 3
FEW_NUMBERS = 4
MOST_CHOICES = 40
_COULD_BE_THOUSANDS = r"^\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_PADDED = r"^0[0-9]+$"
_ISO = ISO_TIME + "(Z|[+-][0-9]{2}:[0-9]{2})?)?$"  # What every SQL dialect reads.
_GLANCE = 1000
_LIST = re.compile(r"(?:0|[1-9][0-9]{0,2})(?:,(?:0|[1-9][0-9]{0,2}))+")
_USUAL_CODES = (-9999, -999, -99, -9, -1, 99, 999, 9999)


class Example(NamedTuple):
    row: int
    text: str


class Evidence:
    """Counts of each sort of cell, and the first example of each thing that matters.

    `first` may hold: `number`, `date`, `word` and `padded`; `.` and `,` for a cell that can only have that
    decimal mark, and `.?` and `,?` for one such as 1.234; `time`; `non-ISO`; `open` for a date whose
    order matters, and `day or month` where those two can change places; `not day-first` and the like for a
    date that rules an order out; `short year`; `by pattern alone`; `ISO, swappable` and `ISO, late day`.

    A laboratory value such as <0.01 is a `limit`. It counts among the words too, as it may name a band;
    `other word` is the first that is no limit. With `clocks`, a cell such as 36:30 is a number of hours.
    With `top_codes`, one such as 85+ is a limit. With `every_point`, `.?` is sought even after `.` is found.
    A cell such as 0x396 is a number if its size is below `hexadecimal`.
    """

    def __init__(
        self,
        gaps: MissingWords,
        pattern: str | None,
        *,
        clocks: bool = False,
        top_codes: bool = True,
        every_point: bool = False,
        hexadecimal: float = 0,
    ) -> None:
        self.numbers = self.dates = self.words = self.limits = 0
        self.missing_codes = 0  # Those of the numbers that were declared missing.
        self.some_numbers: set[float | str] = set()  # Gathered only beside limits.
        self.first: dict[str, Example] = {}
        self.units: dict[str, Example] = {}
        self.gap_spellings = Counter[str]()
        self.some_words: set[str] = set()
        self.answers: set[str] | None = set()  # The spellings so far, while all could be yes or no.
        self.fits_pattern = pattern is not None
        self.dotted_dates = self.dashed_dates = False
        self.short_years: dict[str, dict[int, Example]] = {}  # By order, and then by the two digits.
        self.top_codes: set[str] = set()
        self.lists: set[tuple[int, ...]] | None = set()  # The cells with commas, while all could be lists.
        # These three are gathered only beside cells such as 1,4 and 4.025.
        self.whole_numbers: set[float] = set()
        self.least_pointed, self.pads_decimals = np.inf, False
        self.shortcut: type[pl.DataType] | None = pl.Int64
        self._gaps, self._pattern, self._clocks, self._top_codes = gaps, pattern, clocks, top_codes
        self._every_point, self._hexadecimal = every_point, hexadecimal

    def add(self, cells: Cells) -> None:
        if cells.plain_count:
            self._add_plain(cells)
        if cells.unusual is not None:
            self._add_unusual(cells, cells.unusual)
            self.shortcut = None
        elif self.shortcut is not None and cells.is_text:
            integers = cells.series.cast(pl.Int64, strict=False)
            if integers.null_count() > cells.series.null_count():
                self.shortcut = pl.Float64

    @property
    def may_come_parsed(self) -> type[pl.DataType] | None:
        """The type in which later batches lose nothing that is still needed."""
        if self.fits_pattern or not self.numbers or (self.shortcut == pl.Float64 and self._seeks_points):
            return None
        return self.shortcut

    @property
    def _seeks_points(self) -> bool:
        return "." not in self.first or (self._every_point and ".?" not in self.first)

    def _note(self, found: dict[str, Example], key: str, cells: Cells, row: int) -> None:
        if key not in found:
            found[key] = Example(cells.start + row, cells.text(row))

    def _add_plain(self, cells: Cells) -> None:
        values = cells.plain
        self.numbers += cells.plain_count
        if codes := self._gaps.codes:
            self.missing_codes += int(np.isin(values, list(codes.values())).sum())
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
        if self._seeks_points and len(rows := cells.pointed):
            doubtful = cells.series.gather(rows).str.contains(_COULD_BE_THOUSANDS).to_numpy()
            self._note(self.first, ".?" if doubtful.all() else ".", cells, int(rows[doubtful.argmin()]))
            if self._every_point and doubtful.any():
                self._note(self.first, ".?", cells, int(rows[doubtful.argmax()]))
            if doubtful.all() and len(rows) < cells.plain_count:
                self._add_whole_numbers(np.delete(values, rows))
                self.least_pointed = min(self.least_pointed, np.abs(values[rows]).min())
                self.pads_decimals |= bool(cells.series.gather(rows).str.ends_with("0").any())
        if self.fits_pattern:
            texts = cells.texts.filter(~np.isnan(values)).unique()
            self.fits_pattern = all(not np.isnan(by_pattern(text, str(self._pattern))) for text in texts)
            if self.fits_pattern and has_short_year(str(self._pattern)):
                self._add_short_years(cells, cells.present, cells.present.dates.short)

    def _add_whole_numbers(self, values: Floats) -> None:
        """The largest few, less the usual codes for a missing value."""
        found = np.setdiff1d(values[~np.isnan(values)], [*_USUAL_CODES, *self._gaps.codes.values()])
        self.whole_numbers.update(found[-MOST_CHOICES - 1 :].tolist())

    def _add_lists(self, cells: Cells, texts: Iterable[str]) -> None:
        for text in filterfalse(str.isdigit, texts):
            items = text.split(",")
            if self.lists is None or not _LIST.fullmatch(text) or len(set(items)) < len(items):
                self.lists = None
                return
            self.lists.add(tuple(map(int, items)))
        if self.lists:
            self._add_whole_numbers(cells.plain)
            if len(self.whole_numbers) > MOST_CHOICES or len(self.lists) > MOST_CHOICES**2:
                self.lists = None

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
        # No date spells a number, so a column of dates is spared the search for numbers.
        dates_first = bool(self.dates) and self._pattern is None
        if dates_first and left.any() and spellings.has_digits:
            left &= ~self._add_dates(cells, spellings, left)
        if left.any() and spellings.has_digits:
            found = self._add_numerals(cells, spellings, left)
            limits = found & spellings.numerals["limit"].is_not_null().to_numpy()
            self._count_numerals(cells, spellings, found & ~limits, limits)
            self._add_lists(cells, compress(spellings.stripped, found & ~limits))
            left &= limits | ~found
        if not dates_first and left.any() and spellings.has_digits:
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
        left = left & ~(np.abs(numerals["hexadecimal"].to_numpy()) >= self._hexadecimal)
        plus = (numerals["limit"] == PLUS).fill_null(False).to_numpy()
        if not self._top_codes:
            left = left & ~plus
        point, comma = (numerals[mark].is_not_null().to_numpy() & left for mark in ".,")
        found: Bools = point | comma
        if not found.any():
            return found
        self.top_codes.update(islice(compress(spellings.keys, found & plus), _GLANCE))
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
        iso = spellings.texts.str.contains(_ISO).to_numpy()
        self._mark("non-ISO", cells, spellings, found & ~iso)
        if "ISO, late day" not in self.first and (iso := found & iso).any():
            month, day = (spellings.texts.str.slice(at, 2) for at in (5, 8))
            self._mark("ISO, late day", cells, spellings, iso & (day > "12").to_numpy())
            self._mark("ISO, swappable", cells, spellings, iso & (day != month).to_numpy())
        self._mark("day or month", cells, spellings, found & dates.day_or_month)
        self._mark("by pattern alone", cells, spellings, found & dates.by_pattern_alone)
        self._mark("open", cells, spellings, found & (latest > np.fmin.reduce(readings)))
        for order, seconds in dates.seconds.items():
            self._mark(f"not {order}", cells, spellings, found & np.isnan(seconds))
        self._add_short_years(cells, spellings, found & dates.short)
        self.dotted_dates |= dates.dotted
        self.dashed_dates |= dates.dashed
        return found

    def _add_short_years(self, cells: Cells, spellings: Distinct, short: Bools) -> None:
        if self._mark("short year", cells, spellings, short):
            for order, seconds in spellings.dates.seconds.items():
                self._add_years(order, cells, spellings, np.where(short, seconds, np.nan))

    def _add_years(self, order: str, cells: Cells, spellings: Distinct, seconds: Floats) -> None:
        digits = np.where(np.isnan(seconds), -1, year_of(np.nan_to_num(seconds)) % 100)
        examples = self.short_years.setdefault(order, {})
        if new := set(np.unique(digits).tolist()) - {-1, *examples}:
            for each, place in zip(*np.unique(digits[spellings.codes], return_index=True), strict=True):
                if each in new:
                    row = int(spellings.rows[place])
                    examples[int(each)] = Example(cells.start + row, cells.text(row))


@dataclass(frozen=True)
class Wanted:
    """What is known of a column beforehand: from an option, or from the model that will read it."""

    kind: Kind | None = None
    spec: ColumnSpec | None = None
    noughts_and_ones: bool = False  # Numbers that yes and no may stand for.
    lenient: bool = False  # A cell of another kind is missing and unread, instead of an error.

    @property
    def trained(self) -> Spelling | None:
        return None if self.spec is None else self.spec.spelling
