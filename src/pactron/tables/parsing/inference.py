"""A column's type, from the evidence of all of its cells. What stays ambiguous is refused."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from pactron.base.arrays import Bools
from pactron.base.errors import DataError
from pactron.base.messages import counted, mention, quoted, quoted_list
from pactron.base.numbers import DAY, ISO_TIME
from pactron.core.columns import Kind, Spelling
from pactron.options.reading import DATE_ORDERS, DecimalMark
from pactron.tables.formats.files import Files
from pactron.tables.parsing.cells import Cells, Distinct, by_pattern
from pactron.tables.words import DURATIONS, HOURS, SECONDS, YES_NO_CODES, MissingWords, are_yes_no

FEW_WORDS = 3
FEW_NUMBERS = 4
_COULD_BE_THOUSANDS = r"^\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_PADDED = r"^0[0-9]+$"
_ISO = ISO_TIME + "(Z|[+-][0-9]{2}:[0-9]{2})?)?$"  # What every SQL dialect reads.
_GLANCE = 1000

_MARK_WORDS = {".": "point", ",": "comma"}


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
        elif self.shortcut is not None and cells.is_text:
            integers = cells.series.cast(pl.Int64, strict=False)
            if integers.null_count() > cells.series.null_count():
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


@dataclass(frozen=True)
class Type:
    kind: Kind
    spelling: Spelling = Spelling()  # noqa: RUF009
    notes: tuple[str, ...] = field(default=(), compare=False)

    def reads_like(self, other: "Type") -> bool:
        """Whether cells converted as `other` are right for this type too."""
        return self._essence == other._essence

    @property
    def _essence(self) -> tuple[str, str, str | None]:
        kind = "date" if self.kind == "datetime" else self.kind
        return kind, self.spelling.decimal_mark or ".", self.spelling.date_format


TEXT = Type("text", Spelling(folded=True))


@dataclass(frozen=True)
class Wanted:
    """What is known of a column beforehand: from an option, or from the model that will read it."""

    kind: Kind | None = None
    trained: Spelling | None = None
    noughts_and_ones: bool = False  # Numbers that yes and no may stand for.


class TypeInference:
    """Types columns. One column's decimal mark or order of dates speaks for another's in the same file."""

    def __init__(self, evidence: Mapping[str, Evidence], files: Files) -> None:
        self._stored = {name for sheet in files.sheets for name in sheet.stored_numbers}
        columns = [column for column in evidence.values() if not column.words]
        self._marks = {
            mark
            for name, column in evidence.items()
            for mark in ".,"
            if mark in column.first and not column.words and (mark == "," or name not in self._stored)
        }
        self._orders = {orders[0] for column in columns if len(orders := _possible_orders(column)) == 1}
        self._units = files.units
        self._reading, self._separator, self._place = files.reading, files.first.separator, files.place

    def _cite(self, example: Example) -> str:
        return f"{quoted(example.text)} in {self._place(example.row)}"

    def decide(self, name: str, evidence: Evidence, wanted: Wanted) -> Type:
        kind = wanted.kind or self._kind(name, evidence)
        if wanted.noughts_and_ones and evidence.words and evidence.answers:
            kind = "yesno"
        match kind:
            case "number":
                return self._number(name, evidence, wanted)
            case "date" | "datetime":
                return self._date(name, evidence, wanted)
            case "yesno":
                return Type("yesno")
            case _:
                return Type("text", TEXT.spelling, self._notes_on_mixture(name, evidence))

    def _kind(self, name: str, evidence: Evidence) -> Kind:
        numbers, dates, words = evidence.numbers, evidence.dates, evidence.words
        if evidence.answers and are_yes_no(evidence.answers):
            return "yesno"
        if not words and (not numbers or evidence.fits_pattern) and numbers + dates:
            return "date"
        if not words and not dates:
            return "number"
        # Limits beside only a few different numbers, as in 0, 1 and >1, are the names of bands.
        is_measured = numbers > words or len(evidence.some_numbers) > FEW_NUMBERS
        if words == evidence.limits and not dates and is_measured:
            return "number"
        kind: Kind = "number" if numbers >= dates else "date"
        most, strays = max(numbers, dates), min(numbers, dates) + words
        few = strays <= max(2, most // 9) or len(evidence.some_words) <= FEW_WORDS
        if most <= strays or not few:
            return "text"
        others = ("date", "other word") if kind == "number" else ("number", "word")
        stray = min(evidence.first[key] for key in others if key in evidence.first)
        strays -= evidence.limits if kind == "number" else 0
        more = f" and {counted(strays - 1, 'more cell')} like it" if strays > 1 else ""
        raise DataError(
            f"Column {name!r} holds {kind}s, but also {self._cite(stray)}{more}. Correct it, or use "
            f"{mention('missing', quoted(stray.text))} if it means missing, or "
            f"{mention('as_text', repr(name))} to read levels."
        )

    def _notes_on_mixture(self, name: str, evidence: Evidence) -> tuple[str, ...]:
        values = evidence.numbers + evidence.dates
        if not evidence.words or 4 * values < evidence.words:
            return ()
        noun = "number" if evidence.numbers >= evidence.dates else "date"
        most = max(evidence.numbers, evidence.dates)
        return (
            f"Column {name!r} is read as text: it has {counted(most, noun)} but also words, "
            f"first {self._cite(evidence.first['word'])} ({mention('missing')}, {mention('as_number')}).",
        )

    def _number(self, name: str, evidence: Evidence, wanted: Wanted) -> Type:
        mark, notes = self._decimal_mark(name, evidence, wanted.trained)
        units = sorted(evidence.units.items(), key=lambda item: item[1].row)
        signs = [unit for unit, _ in units if unit]
        if len(signs) > 1 or (signs in (["%"], [HOURS]) and len(units) > 1):
            one, other = [example for unit, example in units if unit or len(signs) == 1][:2]
            raise DataError(
                f"Column {name!r} mixes units: {self._cite(one)} and {self._cite(other)}. "
                "Write all of its cells in one unit."
            )
        unit = signs[0] if signs else SECONDS if self._units.get(name) == SECONDS else None
        if unit in DURATIONS:
            notes.append(f"Column {name!r} holds durations or times of day, read as {unit}.")
        elif unit:
            notes.append(
                f"Column {name!r} is read without its sign {unit}, as in {quoted(evidence.units[unit].text)}."
            )
        if evidence.limits:
            notes.append(
                f"Column {name!r} has {counted(evidence.limits, 'cell')} with a limit, first "
                f"{self._cite(evidence.first['limit'])}. "
                "A value after < or > is read as a number just beyond it."
            )
        if "padded" in evidence.first and wanted.kind is None:
            notes.append(
                f"Column {name!r} is read as numbers, though {quoted(evidence.first['padded'].text)} "
                f"has a leading zero, as codes do ({mention('as_text')})."
            )
        grouped = any(f"{other}?" in evidence.first for other in ".," if mark and other != mark)
        return Type("number", Spelling(decimal_mark=mark, grouped=grouped, unit=unit), tuple(notes))

    def _decimal_mark(
        self, name: str, evidence: Evidence, trained: Spelling | None
    ) -> tuple[DecimalMark | None, list[str]]:
        first = evidence.first
        point = first.get(".") or (first.get(".?") if name in self._stored else None)
        # A number that is stored as one has a point, whatever the text around it has.
        if self._reading.decimal_mark is not None and not (point and name in self._stored):
            return self._reading.decimal_mark, []
        if point and "," in first:
            raise DataError(
                f"Column {name!r} mixes decimal marks: {self._cite(point)} and {self._cite(first[','])}. "
                "Write all of its numbers one way."
            )
        if "," in first:
            return ",", []
        doubtful: list[DecimalMark] = [mark for mark in (".", ",") if f"{mark}?" in first]
        if point or not doubtful:
            return "." if point else None, []
        sign = doubtful[0]
        mark = self._likely_mark(sign, trained) if len(doubtful) == 1 else None
        if mark is None:
            raise self._ambiguous_number(name, first[f"{sign}?"])
        if mark == sign == "." and self._separator == ",":
            return mark, []
        role = "the decimal mark" if mark == sign else "a thousands separator"
        example = quoted(first[f"{sign}?"].text)
        return mark, [
            f"In column {name!r}, the {_MARK_WORDS[sign]} of {example} is read as {role} "
            f"({mention('decimal_mark')})."
        ]

    def _likely_mark(self, sign: DecimalMark, trained: Spelling | None) -> DecimalMark | None:
        """The decimal mark of a column whose every `sign` has three digits after it."""
        if len(self._marks) == 1:
            return "." if "." in self._marks else ","
        if trained is not None and trained.decimal_mark and (trained.decimal_mark == sign or trained.grouped):
            return trained.decimal_mark
        if not self._marks and (self._separator == "," or (sign == "." and self._separator != ";")):
            return "."
        return None

    def _ambiguous_number(self, name: str, example: Example) -> DataError:
        return DataError(
            f"Column {name!r} is ambiguous: {self._cite(example)} may have a decimal mark or a thousands "
            f"separator. Say which with {mention('decimal_mark', '.')} or {mention('decimal_mark', ',')}"
        )

    def _date(self, name: str, evidence: Evidence, wanted: Wanted) -> Type:
        kind: Kind = wanted.kind or ("datetime" if "time" in evidence.first else "date")
        notes = [f"Column {name!r} has two-digit years, read as 1969 to 2068."] * evidence.short_years
        given, non_iso = self._reading.date_format, "non-ISO" in evidence.first
        if given is not None and given not in DATE_ORDERS:
            if "open" in evidence.first and len(_possible_orders(evidence)) != 1:
                raise DataError(
                    f"Column {name!r} has {self._cite(evidence.first['open'])}, which does not fit {given!r}."
                )
            return Type(kind, Spelling(date_format=given, non_iso=non_iso), tuple(notes))
        order = given or self._order(name, evidence, wanted.trained)
        if order is not None and given is None:
            notes.append(
                f"Column {name!r} is read as dates, {order.replace('-', ' ')} ({mention('date_format')})."
            )
        return Type(kind, Spelling(date_format=order, non_iso=non_iso), tuple(notes))

    def _order(self, name: str, evidence: Evidence, trained: Spelling | None) -> str | None:
        orders, first = _possible_orders(evidence), evidence.first
        if not orders:
            raise DataError(
                f"Column {name!r} mixes orders of day and month: {self._cite(first['not month-first'])} and "
                f"{self._cite(first['not day-first'])}. Write all of its dates one way."
            )
        if len(orders) == 1:
            return orders[0]
        if "open" not in first:
            return None
        usual = {DATE_ORDERS[0]} if evidence.dotted_dates else set()
        for hint in (self._orders, {trained.date_format if trained else None}, usual):
            if len(hint) == 1 and (order := next(iter(hint))) in orders:
                return order
        raise DataError(
            f"Column {name!r} is ambiguous: {self._cite(first['open'])} may be {' or '.join(orders)}. "
            f"Say which, as in {mention('date_format', orders[0])}."
        )


def _possible_orders(evidence: Evidence) -> list[str]:
    orders = [order for order in DATE_ORDERS if f"not {order}" not in evidence.first]
    # Only with dashes does a two-digit year commonly come first.
    if len(orders) > 1 and not evidence.dashed_dates:
        return [order for order in orders if order != "year-first"]
    return orders


def notes_on_spellings(types: dict[str, Type], missing: dict[str, int]) -> list[str]:
    """One note for all columns with decimal commas, and one for the words that were taken for missing."""
    notes = [note for found in types.values() for note in found.notes]
    if commas := [name for name, found in types.items() if found.spelling.decimal_mark == ","]:
        notes.append(f"The decimal mark is the comma in {quoted_list(commas)} ({mention('decimal_mark')}).")
    if words := sorted(word for word in missing if word):
        cells = counted(sum(missing[word] for word in words), "cell")
        notes.append(f"Read {quoted_list(words)} as missing, in {cells} ({mention('not_missing')}).")
    return notes
