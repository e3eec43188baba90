"""Margins and confidences, as the formulas take them."""

import math

from pactron.base.checks import check_rate
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction

SMALLEST_MARGIN = 1e-9


def check_margin(name: str, value: float) -> None:
    """Refuse a difference between error rates that is out of range, or too small for any study to show."""
    check_rate(name, value)
    if value < SMALLEST_MARGIN:
        raise UsageError(f"{mention(name)} must be at least {SMALLEST_MARGIN:g}, not {value!r}.")


def check_likely(name: str, value: float) -> None:
    """Refuse to plan for what is less likely than not. Such a value is usually δ given for 1 − δ."""
    check_rate(name, value)
    if value < 0.5:
        raise UsageError(f"{mention(name)} must be at least 0.5 for a plan (95% is 0.95), not {value!r}.")


def miss_chance(confidence: float) -> float:
    """δ = 1 − confidence. Subtracting floats would keep only four digits of a δ of 1e-12."""
    check_rate("confidence", confidence)
    return float(1 - as_fraction(confidence))


def confidence_nats(confidence: float) -> float:
    """ln(1/δ)."""
    miss = miss_chance(confidence)
    return -math.log(miss) if miss < 0.5 else -math.log1p(-confidence)
