"""Running a monotone test backwards."""

import math
from bisect import bisect_left
from collections.abc import Callable


def least_passing(passes: Callable[[int], bool], low: int, high: int) -> int:
    """The least number from `low` to `high` that passes, given that `high` does.

    Where the test is not monotone, the answer still passes.
    """
    return min(low, high) + bisect_left(range(low, high), True, key=passes)


def first_passing(passes: Callable[[int], bool], low: int, limit: int) -> int | None:
    """As `least_passing`, with no passing number known: it doubles up to `limit` to find one."""
    high = low
    while not passes(high):
        if high >= limit:
            return None
        low, high = high + 1, min(limit, 2 * high + 1)
    return least_passing(passes, low, high)


def last_passing(passes: Callable[[int], bool], low: int, high: int) -> int | None:
    """The greatest number from `low` to `high` that passes a test which large numbers fail."""
    if not passes(low):
        return None
    failing = first_passing(lambda number: not passes(number), low, high)
    return high if failing is None else failing - 1


def least_passing_rate(passes: Callable[[float], bool], low: float, high: float) -> float | None:
    """The least number of four significant digits from `low` to `high` that passes, if any does."""

    def rate(rank: int) -> float:
        exponent, digits = divmod(rank, 9000)
        return float(f"{1000 + digits}e{exponent - 3}")

    ranks = (math.floor(math.log10(low)) - 1) * 9000, 9000
    first = least_passing(lambda rank: rate(rank) >= low, *ranks)
    last = least_passing(lambda rank: rate(rank) > high, *ranks) - 1
    if first > last or not passes(rate(last)):
        return None
    return rate(least_passing(lambda rank: passes(rate(rank)), first, last))
