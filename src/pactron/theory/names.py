"""The cost, in nats, of naming one number, date or text. Each function has Σ exp(−cost) ≤ 1.

These are parts of the codes in `codes/`, and are as fixed as they are.
"""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from string import ascii_lowercase, ascii_uppercase, digits

from pactron.base.errors import UsageError
from pactron.base.numbers import DAY, EPOCH, EXACT

_ZERO, _POSITIVE, _NEGATIVE = 0.15, 0.75, 0.10
# By the power of ten of the first digit: 0 is for 1 up to 10.
_DECADES = {0: 0.30, 1: 0.25, -1: 0.15, 2: 0.11, 3: 0.05, -2: 0.04, 4: 0.025, -3: 0.015, 5: 0.01}
_OTHER_DECADES = 0.025  # On each side.
_LENGTHS = (0.50, 0.36, 0.09)  # 1 to 3 significant digits
_LAST_FIVE = 0.25
_USUAL_STEPS: dict[tuple[int, ...], float] = {(1,): 0.4, (2,): 0.2, (5,): 0.2}
_OTHER_STEPS = 0.2
_INTEGER_BITS = (0.08,) * 10  # Sizes 0, 1, 2 to 3, 4 to 7, ... 256 to 511

_USUAL_YEARS, _USUAL_YEARS_SHARE = range(1950, 2050), 0.9
_YEAR_EDGE, _MONTH_EDGE, _ANY_DAY, _ANY_NUMBER = 0.3, 0.3, 0.39, 0.01
_TIMES_OF_DAY = ((DAY, 0.5), (3600, 0.2), (60, 0.15), (1, 0.14))

_END_OF_TEXT = 0.14
_LETTERS = ((ascii_lowercase, 0.52), (ascii_uppercase, 0.14), (digits, 0.10), (" -_.", 0.06))
_OTHER_BYTES = 0.04
_DATE_FORMATS = {None: 0.5, "day-first": 0.15, "month-first": 0.15, "year-first": 0.15}
_DATE_PATTERN = 0.05


def ranked_cost(rank: int, shares: Sequence[float]) -> float:
    """Ranks from 0 get `shares`, and the later ones divide what is left, falling as 1 / rank²."""
    if rank < len(shares):
        return -math.log(shares[rank])
    return math.log(rank) + math.log(rank + 1) - math.log(len(shares) * (1 - sum(shares)))


def integer_cost(value: int) -> float:
    """The number of bits, the sign, and the bits after the first."""
    bits = abs(value).bit_length()
    return ranked_cost(bits, _INTEGER_BITS) + bits * math.log(2)


def cut_cost(cut: Decimal) -> float:
    """0 is cheapest, then few significant digits, a size near 1 to 99, a low first digit and a last 5.

    >>> [round(cut_cost(Decimal(cut)), 1) for cut in ("0", "1", "60", "65", "63", "0.731")]
    [1.9, 3.4, 5.1, 6.8, 7.8, 12.1]
    """
    if not cut:
        return -math.log(_ZERO)
    return _decade_cost(cut) + _digits_cost(cut) - math.log(_POSITIVE if cut > 0 else _NEGATIVE)


def decimal_cost(value: int | Decimal) -> float:
    """Half of the mass is for whole numbers, and half for the others, which are named as cuts are."""
    return math.log(2) + (integer_cost(int(value)) if value == int(value) else cut_cost(Decimal(value)))


def step_cost(step: Decimal) -> float:
    """A positive step, most often 1, 2 or 5 times a power of ten."""
    if step <= 0:
        raise UsageError(f"A step must be above 0, not {step}.")
    usual = _USUAL_STEPS.get(_significant(step))
    return _decade_cost(step) + (-math.log(usual) if usual else _digits_cost(step) - math.log(_OTHER_STEPS))


def _significant(number: Decimal) -> tuple[int, ...]:
    return EXACT.normalize(number).as_tuple().digits


def _decade_cost(number: Decimal) -> float:
    decade = number.adjusted()
    if decade in _DECADES:
        return -math.log(_DECADES[decade])
    beyond = decade - max(_DECADES) if decade > 0 else min(_DECADES) - decade
    return math.log(beyond * (beyond + 1) / _OTHER_DECADES)


def _digits_cost(number: Decimal) -> float:
    """The first digit follows Benford's law. The last is never 0, and a 5 is rounder than the others."""
    first, *rest = _significant(number)
    nats = ranked_cost(len(rest), _LENGTHS) - math.log(math.log10(1 + 1 / first))
    if not rest:
        return nats
    last = _LAST_FIVE if rest[-1] == 5 else (1 - _LAST_FIVE) / 8
    return nats + (len(rest) - 1) * math.log(10) - math.log(last)


def date_cost(days: Decimal) -> float:
    """Days since 1970. The first and last days of a year are cheapest, then those of a month."""
    first, last = (date.min - EPOCH.date()).days, (date.max - EPOCH.date()).days
    if days != int(days) or not first <= days < last:
        return cut_cost(days) - math.log(_ANY_NUMBER)
    day = EPOCH.date() + timedelta(days=int(days))
    if day.year in _USUAL_YEARS:
        year = math.log(len(_USUAL_YEARS) / _USUAL_YEARS_SHARE)
    else:
        year = math.log(date.max.year / (1 - _USUAL_YEARS_SHARE))
    if (day.month, day.day) in ((1, 1), (12, 31)):
        return year + math.log(2 / _YEAR_EDGE)
    if 1 in (day.day, (day + timedelta(days=1)).day):
        return year + math.log(22 / _MONTH_EDGE)
    return year + math.log(342 / _ANY_DAY)


def datetime_cost(seconds: Decimal) -> float:
    """Seconds since 1970: a date, then a whole day, hour, minute or second, or the second before one."""
    if seconds != int(seconds):
        return cut_cost(seconds) - math.log(_ANY_NUMBER)
    days, time = divmod(int(seconds), DAY)
    unit, share = next(
        (unit, share) for unit, share in _TIMES_OF_DAY if time % unit == 0 or (time + 1) % unit == 0
    )
    return date_cost(Decimal(days)) + math.log(min(2 * DAY // unit, DAY) / share)


def text_cost(text: str) -> float:
    """Any text, byte by byte."""
    nats = -math.log(_END_OF_TEXT)
    for byte in text.encode("utf-8", "surrogatepass"):
        shares = (share / len(letters) for letters, share in _LETTERS if chr(byte) in letters)
        nats -= math.log(next(shares, _OTHER_BYTES / 256))
    return nats


def format_cost(date_format: str | None) -> float:
    """The way that a file writes its dates: an order of day, month and year, or a pattern."""
    if date_format in _DATE_FORMATS:
        return -math.log(_DATE_FORMATS[date_format])
    return text_cost(str(date_format)) - math.log(_DATE_PATTERN)
