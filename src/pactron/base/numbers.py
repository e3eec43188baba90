"""Exact decimals, what a float means, and dates as numbers.

A date is days since 1970 and a time is seconds, so that both are cut as numbers are.
"""

import re
from datetime import datetime, timedelta
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Literal

# Adds, multiplies and shifts without rounding. Never divide in it.
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
SAFE_DIGITS = 15  # A decimal of so few digits is the shortest spelling of its nearest double.
WHOLE_IN_DOUBLE = 2**53
PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)

OrderedKind = Literal["number", "date", "datetime"]
EPOCH = datetime(1970, 1, 1)
DAY = 86_400
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# For Polars and the databases. The group of the time is left open, for a zone to follow.
ISO_TIME = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"


def from_float(value: float) -> Decimal:
    """The shortest decimal that reads back as `value`: what a float means everywhere in pactron."""
    return Decimal(repr(float(value)))


def as_fraction(value: float) -> Fraction:
    """The same as a fraction, so that floor(0.29 × 100) is 29."""
    return Fraction(from_float(value))


def plain(value: Decimal | int) -> str:
    """`value` with no exponent, trailing zeros or negative zero."""
    return format(EXACT.normalize(Decimal(value)), "f") if value else "0"


def whole_if_possible(value: Decimal | int) -> int | Decimal:
    return int(value) if value == int(value) else Decimal(plain(value))


def places(value: Decimal | int) -> int:
    """The digits that `value` needs after the point."""
    return max(0, -int(EXACT.normalize(Decimal(value)).as_tuple().exponent))


def shifted(value: Decimal | int, digits: int) -> int:
    """`value` × 10^digits, which the caller knows to be whole."""
    return int(EXACT.scaleb(Decimal(value), digits))


def unshifted(whole: int, digits: int) -> Decimal:
    return EXACT.scaleb(Decimal(whole), -digits)


def parse_ordered(text: str) -> Decimal:
    """A decimal as it stands, an ISO date as days, or an ISO date and time as seconds."""
    if not ISO_DATE.match(text):
        return Decimal(text)
    unit = timedelta(days=1) if ISO_DATE.fullmatch(text) else timedelta(seconds=1)
    return Decimal((datetime.fromisoformat(text) - EPOCH) // unit)


def ordered_text(value: Decimal, kind: OrderedKind) -> str:
    """What `parse_ordered` reads back as `value`."""
    if kind == "number":
        return plain(value)
    if kind == "date":
        return (EPOCH + timedelta(days=int(value))).date().isoformat()
    return (EPOCH + timedelta(seconds=int(value))).isoformat(sep=" ")
