"""Checks on the values of options. NaN fails every one."""

import math
from numbers import Integral, Real
from typing import Any

from pactron.base.errors import UsageError
from pactron.base.messages import mention

LARGEST_SIZE = 10**18


def whole(name: str, value: object, least: int, most: int = LARGEST_SIZE) -> int:
    """`value` as a Python integer, which cannot wrap as NumPy's can."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{_subject(name)} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise UsageError(f"{_subject(name)} must be at most {most:,}.")
    return int(value)


def check_rate(name: str, value: float, *, zero: bool = False, one: bool = False) -> None:
    """Refuse what is not between 0 and 1. `zero` and `one` allow the ends."""
    if not _is_number(value) or not (0 < value < 1 or (zero and value == 0) or (one and value == 1)):
        low, high = "at least 0" if zero else "above 0", "at most 1" if one else "below 1"
        raise UsageError(f"{_subject(name)} must be {low} and {high} (a share: 95% is 0.95), not {value!r}.")


def check_positive(name: str, value: float, *, zero: bool = False) -> None:
    if not _is_number(value) or not (0 < value < math.inf or (zero and value == 0)):
        raise UsageError(
            f"{_subject(name)} must be a finite number {'of at least' if zero else 'above'} 0, not {value!r}."
        )


def _subject(name: str) -> str:
    """A bare name is an option. A phrase mentions its own."""
    return mention(name) if name.isidentifier() else name


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_switch(name: str, value: object) -> None:
    if type(value).__name__ != "bool":  # Python's or NumPy's.
        raise UsageError(f"{_subject(name)} must be True or False, not {value!r}.")


def as_float(number: Any) -> float:
    """A double with the same shortest decimal: float32's 0.8 is 0.8."""
    return float(str(number) if hasattr(number, "dtype") else number)
