"""One column of one batch, and the numbers and dates that its cells spell. Nothing is parsed twice.

Numbers may have either decimal mark, thousands separators, percent and currency signs. Dates and times become
seconds since 1970.
"""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl

from pactron.base.arrays import Bools, Floats, Ints
from pactron.base.numbers import DAY, EPOCH, EXACT, places, plain
from pactron.options.reading import USUAL_START
from pactron.tables.formats.batches import SPACES
from pactron.tables.words import HOUR_DIGITS, HOURS

_UNIT = r"[$€£¥₹₩₽₺%]|US\$|R\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł"
_SAME_UNIT = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_WRITTEN_NUMBER = (
    rf"^'?(?:(?P<limit>[<>]=?|[≤≥]) ?)?(?P<open>\()?(?P<sign>[+-])? ?(?P<before>{_UNIT})? ?(?P<inner>[+\-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<power>[eE][+-]?[0-9]{1,3})?"
    rf"(?P<trailing>-)? ?(?P<after>{_UNIT})?(?P<close>\))?"
    r"(?P<plus>\+|(?i: ?(?:or|and) (?:more|over|older|above)))?$"
)
PLUS = "+"  # The limit of a value such as 85+.
_CLOCK = r"^(?P<minus>-)?(?P<h>[0-9]{1,9}):(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9](?:\.[0-9]+)?))?$"
_HEXADECIMAL = "^(?P<minus>-)?0[xX]0*(?P<digits>[0-9a-fA-F]{1,15})$"  # No more digits fit a signed integer.
LONGEST_NUMERAL = 400

_MONTH_NAMES = (
    "jan january januar janvier janv enero ene",
    "feb february februar février févr febrero",
    "mar march märz mär mrz mars marzo",
    "apr april avril avr abril abr",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juillet juil julio",
    "aug august août agosto ago",
    "sep sept september septembre septiembre",
    "oct october okt oktober octobre octubre",
    "nov november novembre noviembre",
    "dec december dez dezember décembre déc diciembre dic",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WORD = "[a-zäéû]{3,10}"
_WRITTEN_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>[0-9]{{1,4}}|{_WORD})(?:st|nd|rd|th)?(?P<gap>[-/. ]{{1,2}})"
    rf"(?P<b>[0-9]{{1,4}}|{_WORD})(?:st|nd|rd|th)?(?:(?P<next>[-/., ]{{1,2}})(?P<c>[0-9]{{1,4}}))?"
    r"(?:(?:t|,? +|:| at )(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9])(?:[.,][0-9]+)?)?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?(?:z|utc|gmt)?(?:(?P<zone>[+-][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_SAS = r"^([0-9]{1,2})([a-z]{3})([0-9]{2})"  # 05jan2024
_ISO_BY_LENGTH = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}

_PROBE = 200
_FEW = 6
_DIGIT = re.compile("[0-9０-９]")
_PLAIN_SIGNS = dict(zip("−–’\u00a0\u202f\u2009０１２３４５６７８９．－", "--'   0123456789.-", strict=True))


def _canonical(digits: pl.Expr, mark: str, group: str) -> pl.Expr:
    """`digits` with a point for `mark` and no grouping; null where they do not read that way."""
    western = rf"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?:[ '][0-9]{{3}})+)"
    indian = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}" if group == "," else western
    fits = digits.str.contains(rf"^(?:[0-9]*|{western}|{indian})(?:[{mark}][0-9]*)?$")
    return pl.when(fits).then(digits.str.replace_all(f"[{group} ']", "").str.replace(mark, ".", literal=True))


def parse_numerals(texts: pl.Series) -> pl.DataFrame:
    """Each stripped text's plain spelling if the decimal mark is "." and if it is ",", and its unit.

    `limit` has the sign of a laboratory value such as <0.01. A duration such as 36:30 is in hours.
    `hexadecimal` has the value of a text such as 0x396.
    """
    tidy = (
        pl.when(pl.col("text").str.len_bytes() <= LONGEST_NUMERAL)
        .then(pl.col("text"))
        .str.replace_many(_PLAIN_SIGNS)
    )
    parts = (
        texts.to_frame("text")
        .select(tidy.str.extract_groups(_WRITTEN_NUMBER), hours=_hours(tidy), hexadecimal=_hexadecimal(tidy))
        .unnest("text")
    )
    bracketed = pl.col("open").is_not_null() | (pl.col("inner") == "(")
    minuses = pl.sum_horizontal(
        bracketed, *(pl.col(name) == "-" for name in ("sign", "inner", "trailing")), ignore_nulls=True
    )
    sound = (bracketed == pl.col("close").is_not_null()) & (minuses <= 1)
    sign = pl.when(sound).then(pl.when(minuses == 1).then(pl.lit("-")).otherwise(pl.lit("")))

    def spelled(mark: str, group: str) -> pl.Expr:
        number = sign + _canonical(pl.col("digits"), mark, group) + pl.col("power").fill_null("")
        return (
            pl.when(number.cast(pl.Float64, strict=False).is_finite())
            .then(number)
            .otherwise(pl.coalesce("hours", pl.col("hexadecimal").cast(pl.String)))
            .alias(mark)
        )

    unit = pl.coalesce(
        "before", "after", pl.when(pl.col("hours").is_not_null()).then(pl.lit(HOURS)), pl.lit("")
    )
    limit = pl.coalesce("limit", pl.when(pl.col("plus").is_not_null()).then(pl.lit(PLUS)))
    return parts.select(
        spelled(".", ","), spelled(",", "."), limit, "hexadecimal", unit=unit.replace(_SAME_UNIT)
    )


def _hexadecimal(texts: pl.Expr) -> pl.Expr:
    parts = texts.str.extract_groups(_HEXADECIMAL).struct
    return (parts.field("minus").fill_null("") + parts.field("digits")).str.to_integer(base=16, strict=False)


def _hours(texts: pl.Expr) -> pl.Expr:
    clock = texts.str.extract_groups(_CLOCK)
    hours, minutes, seconds = (clock.struct.field(name).cast(pl.Float64) for name in "hms")
    length = ((hours * 3600 + minutes * 60 + seconds.fill_null(0)) / 3600).round(
        HOUR_DIGITS, mode="half_to_even"
    )
    return clock.struct.field("minus").fill_null("") + length.cast(pl.String)


def beyond(limit: str, number: str) -> str:
    """A laboratory value as a number: <0.01 is 0.009, >90 is 90.1, and ≥90 and 90+ are 90.

    It depends on the cell alone, so every file is read alike.
    """
    value = Decimal(number)
    step = Decimal({"<": -1, ">": 1}.get(limit, 0)).scaleb(-places(value) - 1)
    return plain(EXACT.add(value, step))


class Dates:
    """`seconds[order]` reads each text with that order of day, month and year; NaN where it cannot.

    A text that says which is which, as ISO dates and month names do, reads the same in every order.
    `short` marks the texts with a two-digit year, and `by_pattern_alone` those whose day only the pattern
    tells from their month.
    """

    def __init__(self, texts: pl.Series, pattern: str | None = None) -> None:
        self.dotted = self.dashed = False
        self.short = self.by_pattern_alone = np.zeros(len(texts), np.bool_)
        self.seconds = self._parse(texts.str.to_lowercase())
        if pattern is not None:
            given = np.array([by_pattern(text, pattern) for text in texts], dtype=np.float64)
            fits = ~np.isnan(given)
            self.short = np.where(fits, has_short_year(pattern), self.short)
            self.by_pattern_alone = fits & self.day_or_month
            self.seconds = {
                order: np.where(np.isnan(given), own, given) for order, own in self.seconds.items()
            }

    @property
    def day_or_month(self) -> Bools:
        """The texts that are one date day first, and another month first."""
        differ: Bools = np.abs(self.seconds["day-first"] - self.seconds["month-first"]) > 0
        return differ

    def _parse(self, texts: pl.Series) -> dict[str, Floats]:
        if (iso := _iso_seconds(texts)) is not None:
            return dict.fromkeys(("day-first", "month-first", "year-first"), iso)
        spaced = pl.col("text").str.replace(_SAS, "${1} ${2} ${3}").str.replace_all(r"\s+", " ")
        parts = texts.to_frame("text").select(spaced.str.extract_groups(_WRITTEN_DATE)).unnest("text")
        a, b, c = (_Field(parts[name]) for name in "abc")
        clock = _clock(parts)
        gap = parts["gap"].str.strip_chars()
        same_gaps = (gap == parts["next"].str.strip_chars()).fill_null(False).to_numpy()
        slashed, dotted, dashed = ((gap == mark).fill_null(False).to_numpy() for mark in "/.-")

        day = np.select(
            [
                (a.digits == 4) & (c.digits > 0),
                (a.digits == 4) & (b.digits != 1) & dashed,
                a.is_month & (b.digits == 4) & (c.digits == 0),
                a.is_month,
                b.is_month,
            ],
            [
                _days(a.year, np.fmax(b.month, b.small), c.small),
                _days(a.year, np.fmax(b.month, b.small), 1.0),
                _days(b.year, a.month, 1.0),
                _days(c.year, a.month, b.small),
                _days(c.year, b.month, a.small),
            ],
            np.nan,
        )
        # 1.2.10 is more likely a version than a date.
        padded = (a.digits == 2) & (b.digits == 2)
        open_order = same_gaps & (a.digits < 3) & ((c.digits == 4) | slashed | (padded & (dotted | dashed)))
        by_order = {
            "day-first": _days(c.year, b.small, a.small),
            "month-first": _days(c.year, a.small, b.small),
            "year-first": _days(a.year, b.small, c.small),
        }
        days = {order: np.where(np.isnan(day) & open_order, own, day) for order, own in by_order.items()}
        is_date = ~np.isnan(np.fmax.reduce(list(days.values())))
        self.short = is_date & (a.digits != 4) & (b.digits != 4) & (c.digits != 4)
        self.dotted = bool((is_date & open_order & dotted).any())
        self.dashed = bool((is_date & open_order & dashed).any())
        return {order: own * DAY + clock for order, own in days.items()}


class _Field:
    """One of the three parts of a date, read in each way that it could be meant."""

    def __init__(self, texts: pl.Series) -> None:
        number = texts.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
        self.digits = np.where(np.isfinite(number), texts.str.len_bytes().fill_null(0).to_numpy(), 0)
        self.month = texts.replace_strict(_MONTHS, default=None, return_dtype=pl.Float64).to_numpy()
        self.is_month = ~np.isnan(self.month)
        self.small = np.where((self.digits == 1) | (self.digits == 2), number, np.nan)
        century = np.where(number >= USUAL_START % 100, 1900, 2000)
        self.year = np.select(
            [(self.digits == 4) & (number >= 1000), self.digits == 2], [number, number + century], np.nan
        )


def _days(year: Floats, month: Floats, day: Floats | float) -> Floats:
    sound = (month >= 1) & (month <= 12) & (day >= 1) & ~np.isnan(year)
    months = np.where(sound, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    starts = months, months + np.timedelta64(1, "M")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in starts)
    return np.where(sound & (first + day <= following), first + day - 1, np.nan)


def _clock(parts: pl.DataFrame) -> Floats:
    """Seconds from midnight in UTC; 0 where there is no time and NaN where it is impossible."""
    hour, minute, second, zone, zone_minute = (
        pl.col(name).cast(pl.Int64).fill_null(0)
        for name in ("hour", "minute", "second", "zone", "zone_minute")
    )
    half = pl.col("half")
    hours = (
        pl.when(half.is_null() & (hour < 24)).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
    )
    west = pl.col("zone").str.starts_with("-").fill_null(False)
    offset = zone * 60 + pl.when(west).then(-zone_minute).otherwise(zone_minute)
    return (
        parts.select(((hours * 60 + minute - offset) * 60 + second).cast(pl.Float64)).to_series().to_numpy()
    )


def _iso_seconds(texts: pl.Series) -> Floats | None:
    """The quick way, for texts that are all ISO dates or all ISO dates and times."""
    lengths = texts.str.len_bytes().unique().to_list()
    if (
        len(lengths) != 1
        or lengths[0] not in _ISO_BY_LENGTH
        or not texts.str.contains("^[1-9][0-9]{3}-").all()
    ):
        return None
    moments = texts.str.replace("t", " ", literal=True).str.to_datetime(
        _ISO_BY_LENGTH[lengths[0]], time_unit="ms", strict=False, exact=True, cache=False
    )
    return None if moments.null_count() else moments.dt.epoch("s").cast(pl.Float64).to_numpy()


def has_short_year(pattern: str) -> bool:
    return "%y" in pattern or "%x" in pattern


def by_pattern(text: str, pattern: str) -> float:
    """Seconds by a `strptime` pattern, or NaN."""
    try:
        moment = datetime.strptime(text, pattern)
        if text.isdigit() and moment.strftime(pattern) != text:  # strptime reads 202411 as 1 January 2024.
            return np.nan
        if moment.tzinfo is not None:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError, re.error):
        return np.nan
    return float((moment - EPOCH) // timedelta(seconds=1))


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

    def without(self, rows: Ints) -> "Cells":
        """The same cells with these empty."""
        return Cells(self.series.clone().scatter(rows, None), self.start, self._pattern)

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
