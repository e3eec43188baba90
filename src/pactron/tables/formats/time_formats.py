"""The dates and times of SPSS, Stata and SAS, which are numbers that only a display format explains."""

import re
from collections.abc import Callable
from datetime import date

import numpy as np
import polars as pl

from pactron.base.arrays import Floats
from pactron.base.numbers import DAY, EPOCH

Decoder = Callable[[pl.Series], pl.Series]


def _day(year: int, month: int, day: int) -> int:
    return (date(year, month, day) - EPOCH.date()).days


_SPSS_EPOCH, _SAS_EPOCH = _day(1582, 10, 14), _day(1960, 1, 1)  # The second is Stata's too.
_FIRST_DAY, _LAST_DAY = _day(1000, 1, 1), _day(9999, 12, 31)
_LONGEST = 10**12  # Of a duration, in seconds.
_LEAP_DAYS = sorted(
    [_day(year, 7, 1) for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)]
    + [_day(year, 1, 1) for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)]
)  # Each follows a leap second.


def _within(numbers: pl.Series, low: float, high: float) -> pl.Series:
    return numbers.set(~numbers.is_between(low, high), None)


def _microseconds(seconds: pl.Series) -> pl.Series:
    whole = seconds.floor()
    return whole.cast(pl.Int64) * 10**6 + ((seconds - whole) * 10**6).round().cast(pl.Int64)


def dates(days: pl.Series) -> pl.Series:
    """From days since 1970. As in the next two, a number out of range gives null."""
    return _within(days.floor(), _FIRST_DAY, _LAST_DAY).cast(pl.Int32).cast(pl.Date)


def datetimes(seconds: pl.Series) -> pl.Series:
    return _microseconds(_within(seconds, _FIRST_DAY * DAY, (_LAST_DAY + 1) * DAY - 1)).cast(
        pl.Datetime("us")
    )


def durations(seconds: pl.Series) -> pl.Series:
    return _microseconds(_within(seconds, -_LONGEST, _LONGEST)).cast(pl.Duration("us"))


def _times_of_day(seconds: pl.Series) -> pl.Series:
    return durations(seconds % DAY)


def _periods(counts: pl.Series, in_year: int) -> pl.Series:
    """The first day of each. Stata's 52 weeks start anew on 1 January, and the last one is longer."""
    whole = _within(counts.floor(), -(10**6), 10**6).cast(pl.Int64)
    year, part = pl.lit(whole // in_year + 1960), pl.lit(whole % in_year)
    month, day = (1, 7 * part) if in_year == 52 else (part * (12 // in_year) + 1, 0)
    return dates(pl.select(pl.date(year, month, 1).cast(pl.Int32) + day).to_series().cast(pl.Float64))


def _stata_seconds(milliseconds: pl.Series, *, leaps: bool) -> pl.Series:
    seconds: Floats = (milliseconds.to_numpy() + _SAS_EPOCH * DAY * 1000) / 1000
    if leaps:
        starts = np.array(_LEAP_DAYS) * DAY + np.arange(len(_LEAP_DAYS))
        seconds = seconds - np.searchsorted(starts, seconds, side="right")
    return pl.Series(seconds, nan_to_null=True)


def _named(*names: str) -> str:
    """The pattern of these formats with any width and decimals."""
    return rf"(?i)(?:{'|'.join(' '.join(names).split())})\d*\.?\d*"


_ISO = "(?:B|E|IS|ND)8601"
_ONLY_TIME = r"(?>[Hh]{2}|MM|mm|SS|ss|\.s+|[AaPp]\.?[Mm]|!.|[-.,:_/\\+ ])++"
# The first pattern that matches counts. It must match whole, as users of SAS name formats such as TIMEPT.
_FORMATS: dict[str, dict[str, Decoder]] = {
    "spss": {
        _named("[AEJS]?DATE QYR MOYR WKYR"): lambda seconds: dates(seconds // DAY + _SPSS_EPOCH),
        _named("DATETIME YMDHMS"): lambda seconds: datetimes(seconds + _SPSS_EPOCH * DAY),
        _named("[DM]?TIME"): durations,
    },
    "stata": {
        "%-?t?d.*": lambda days: dates(days + _SAS_EPOCH),
        f"%-?tc{_ONLY_TIME}": lambda count: _times_of_day(count % (DAY * 1000) / 1000),
        f"%-?tC{_ONLY_TIME}": lambda count: _times_of_day(_stata_seconds(count, leaps=True)),
        "%-?tc.*": lambda count: datetimes(_stata_seconds(count, leaps=False)),
        "%-?tC.*": lambda count: datetimes(_stata_seconds(count, leaps=True)),
        "%-?tw.*": lambda count: _periods(count, 52),
        "%-?tm.*": lambda count: _periods(count, 12),
        "%-?tq.*": lambda count: _periods(count, 4),
        "%-?th.*": lambda count: _periods(count, 2),
    },
    "sas": {
        _named("TOD TIMEAMPM NLTIME NLTIMAP NLDATMT[MZ]"): _times_of_day,
        _named(f"TIME HHMM HOUR MMSS {_ISO}(?:T[MXZ]|LZ) JTIME(?:H|HM|HMS|[HMS]W)"): durations,
        _named(
            f"DATETIME DATEAMPM MDYAMPM DT(?:DATE|MONYY|WKDATX|YEAR|YYQC) {_ISO}(?:D[NTXZ]|LX)",
            "NLDATM[A-Z]{0,3} [A-Z]{3}DFDT JDATEYTW? JNENGOTW?",
        ): lambda seconds: datetimes(seconds + _SAS_EPOCH * DAY),
        _named(
            f"DATE DAY DOWNAME JULDAY JULIAN MONNAME MONTH MONYY QTRR? YEAR YYMON {_ISO}DA PDJUL[GI]",
            "(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]? (?:WEEK|WORD)DAT[EX] WEEKDAY (?:YY)?WEEK[UVW]",
            "NLDATE[A-Z]{0,3} [A-Z]{3}DF(?:D[DEN]|DWN|M[NY]|W[DK]X) H(?:EB)?DATE MINGUO NENGO JNENGOW?",
            "JDATE(?:MDW?|MONW?|QRW|QTR|SEMW?|WK|YDW|YM|YMDW?|YMW) XYYMMDD YYQZ",
        ): lambda days: dates(days + _SAS_EPOCH),
    },
}


def decoder_of(program: str, display_format: str) -> Decoder | None:
    """What turns the Float64 numbers of this format into dates, datetimes or durations, if they are such."""
    formats = _FORMATS[program]
    return next((formats[pattern] for pattern in formats if re.fullmatch(pattern, display_format)), None)
