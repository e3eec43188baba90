"""Exact decimals, and what a float means."""

import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from fractions import Fraction

# Adds, multiplies and shifts without rounding. Never divide in it.
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
SAFE_DIGITS = 15  # A decimal of so few digits is the shortest spelling of its nearest double.
WHOLE_IN_DOUBLE = 2**53
PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def from_float(value: float) -> Decimal:
    """The shortest decimal that reads back as `value`: what a float means everywhere in pactron."""
    return Decimal(repr(float(value)))


def as_fraction(value: float) -> Fraction:
    """The same as a fraction, so that floor(0.29 × 100) is 29."""
    return Fraction(from_float(value))


def plain(value: Decimal | int) -> str:
    """`value` with no exponent, trailing zeros or negative zero."""
    return format(EXACT.normalize(Decimal(value)), "f") if value else "0"


def places(value: Decimal | int) -> int:
    """The digits that `value` needs after the point."""
    return max(0, -int(EXACT.normalize(Decimal(value)).as_tuple().exponent))


def shifted(value: Decimal | int, digits: int) -> int:
    """`value` × 10^digits, which the caller knows to be whole."""
    return int(EXACT.scaleb(Decimal(value), digits))


def unshifted(whole: int, digits: int) -> Decimal:
    return EXACT.scaleb(Decimal(whole), -digits)
