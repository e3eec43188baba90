"""The figures of a validation as text. A bound is rounded to its weaker side, and None is a dash."""

from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal

from pactron.base.numbers import EXACT, from_float, plain
from pactron.core.scales import CreditScale
from pactron.documents.blocks import Figure
from pactron.wording.numbers import percent, percent_down, percent_up

_LEAST_SHOWN = 0.001


def fixed(value: float | None, digits: int = 3, rounding: str = ROUND_HALF_UP) -> str:
    if value is None:
        return "-"
    return f"{EXACT.plus(from_float(value).quantize(Decimal(1).scaleb(-digits), rounding, EXACT)):f}"


def fixed_down(value: float, digits: int = 3) -> str:
    return fixed(value, digits, ROUND_FLOOR)


def share(value: float | None) -> str:
    return "-" if value is None else percent(value)


def share_down(bound: float) -> str:
    return percent_down(bound if bound >= _LEAST_SHOWN else 0)


def rate_figure(value: float | None, lower: float | None) -> Figure:
    return Figure(share(value), "" if lower is None else share_down(lower))


def error_figure(value: float | None, upper: float | None) -> Figure:
    return Figure(share(value), "" if upper is None else percent_up(upper))


def number_figure(value: float | None, lower: float | None) -> Figure:
    return Figure(fixed(value), "" if lower is None else fixed_down(lower))


def interval(ends: tuple[float, float]) -> str:
    return f"{fixed(ends[0])} to {fixed(ends[1])}"


def score_range(above: int | Decimal | None, up_to: int | Decimal | None, scale: CreditScale | None) -> str:
    """The scores above one limit and up to another, as the card prints them. A limit of None is open."""
    ends = {"above": above, "up to": up_to} if scale is None else {"from": up_to, "below": above}
    return (
        ", ".join(f"{word} {score_text(end, scale)}" for word, end in ends.items() if end is not None)
        or "any"
    )


def start_note(start: int | Decimal, scale: CreditScale | None) -> list[str]:
    """A published score has no start, so its users would take these scores for its totals."""
    if scale is not None or not start:
        return []
    total = plain(EXACT.minus(start))
    return [f"Scores include the start of {plain(start)}: a score of 0 is a total of {total} without it."]


def score_text(score: int | Decimal, scale: CreditScale | None) -> str:
    return plain(score if scale is None else scale.score(score))
