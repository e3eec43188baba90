"""The roundest number in a range: easy to remember, and cheap in the certificate."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import count

from pactron.core.dates import DAY, EPOCH, OrderedKind
from pactron.core.decimals import EXACT


def roundest(low: Decimal, high: Decimal, aim: Decimal, kind: OrderedKind) -> Decimal:
    """The roundest value with low ≤ value < high, the nearest to `aim` of its equals. `aim` is in range."""
    if kind != "number" or (low == int(low) and high == int(high)):
        aim = aim.to_integral_value(ROUND_FLOOR)
    ladder = _decimals(aim) if kind == "number" else _calendar(int(aim), DAY if kind == "datetime" else 1)
    within = ([value for value in rung if low <= value < high] for rung in ladder)
    return min(next(rung for rung in within if rung), key=lambda value: abs(EXACT.subtract(value, aim)))


def round_step(least: Decimal) -> Decimal:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    steps = (EXACT.scaleb(Decimal(digit), least.adjusted()) for digit in (1, 2, 5, 10))
    return next(step for step in steps if step >= least)


def _around(aim: Decimal, exponent: int, halves: bool = False) -> list[Decimal]:
    """The multiples of 10^exponent, or of half of it, on both sides of `aim`."""
    scaled = EXACT.scaleb(EXACT.multiply(aim, 2) if halves else aim, -exponent)
    ends = [EXACT.scaleb(scaled.to_integral_value(way), exponent) for way in (ROUND_FLOOR, ROUND_CEILING)]
    return [EXACT.multiply(end, Decimal("0.5")) for end in ends] if halves else ends


def _decimals(aim: Decimal) -> Iterator[list[Decimal]]:
    yield [Decimal(0)]
    yield _around(aim, aim.adjusted())
    yield _around(aim, aim.adjusted(), halves=True)
    for exponent in count(aim.adjusted() - 1, -1):
        yield _around(aim, exponent)


def _calendar(aim: int, per_day: int) -> Iterator[list[Decimal]]:
    """Ends of years, then of months, then days, hours and minutes."""
    day = EPOCH.date() + timedelta(days=aim // per_day)
    if date.min.year < day.year < date.max.year:
        next_month = (day.replace(day=28) + timedelta(days=4)).replace(day=1)
        for starts in ((date(day.year, 1, 1), date(day.year + 1, 1, 1)), (day.replace(day=1), next_month)):
            # "After 31 December" for dates, and "after midnight on 1 January" for times.
            yield [Decimal((start - EPOCH.date()).days * per_day - (per_day == 1)) for start in starts]
    for period in (per_day, min(per_day, 3600), min(per_day, 60), 1):
        yield [Decimal(aim // period * period), Decimal(-(-aim // period) * period)]
