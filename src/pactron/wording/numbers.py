"""Numbers for people. A bound is always rounded to its weaker side."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

from pactron.base.numbers import EXACT, from_float, plain

_MOST_PLACES = 6
_LEAST_RISK = 0.0001


def _percent(share: float, rounding: str) -> str:
    value = EXACT.scaleb(from_float(share), 2)
    if value in (0, 100):
        return f"{plain(value)}%"
    # Near either end, one place would say "none" or "all" of something that is neither.
    gap = min(abs(value), abs(EXACT.subtract(100, value)))
    places = min(max(1, -gap.adjusted()), _MOST_PLACES)
    return f"{value.quantize(Decimal(1).scaleb(-places), rounding, EXACT):f}%"


def percent(share: float) -> str:
    """A measured rate, to the nearest."""
    return _percent(share, ROUND_HALF_UP)


def percent_up(share: float) -> str:
    """An upper bound."""
    return _percent(share, ROUND_CEILING)


def percent_down(share: float) -> str:
    """A lower bound."""
    return _percent(share, ROUND_FLOOR)


def percent_exact(share: float) -> str:
    """A rate that the user chose, such as a confidence."""
    return f"{plain(EXACT.scaleb(from_float(share), 2))}%"


def risk_text(risk: float) -> str:
    """An estimated risk, which is never a certainty."""
    if risk < _LEAST_RISK:
        return f"<{percent(_LEAST_RISK)}"
    return f">{percent(1 - _LEAST_RISK)}" if risk > 1 - _LEAST_RISK else percent(risk)


def exact(number: float) -> str:
    """A number that the user chose."""
    return plain(from_float(number))


def amount(value: int | float, rounding: str = ROUND_HALF_UP, digits: int = 6) -> str:
    """A cost, to at least `digits` digits."""
    number = from_float(value) if isinstance(value, float) else Decimal(value)
    step = Decimal(1).scaleb(min(0, number.adjusted() + 1 - digits))
    return f"{Decimal(plain(number.quantize(step, rounding, EXACT))):,f}"


def signed(points: int | Decimal) -> str:
    """Points with their sign and all of their digits."""
    return f"+{plain(points)}" if points > 0 else plain(points)
