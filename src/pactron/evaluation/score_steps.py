"""Steps of scores that give no cell away. Where points multiply a column, a score tells its value."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from pactron.base.round_numbers import roundest
from pactron.core.disclosure import LEAST_ROWS, round_range


def step_starts(scores: Sequence[int], rows: Sequence[int]) -> list[int]:
    """Where rising scores are split so that no step is rare, unless a whole side of 0 is."""
    first_positive = sum(score <= 0 for score in scores)
    starts = []
    for side in (range(first_positive), range(first_positive, len(scores))):
        left, held = sum(rows[place] for place in side), 0
        for place in side:
            if place == side.start or min(held, left) >= LEAST_ROWS:
                starts.append(place)
                held = 0
            held, left = held + rows[place], left - rows[place]
    return starts


def round_spans(spans: Sequence[tuple[int, int]], rows: Sequence[int]) -> list[tuple[int, int]]:
    """Rising spans of whole scores, widened to round ends. None meets another or reaches across 0.

    A single score that is not rare stays as it is.
    """
    ends = [int(end) for end in round_range(Decimal(spans[0][0]), Decimal(spans[-1][1]), 0)]
    if ends[0] <= 0 < spans[0][0]:
        ends[0] = 1
    lows, highs = [ends[0]], []
    for (_, high), (low, _) in pairwise(spans):
        floor = max(high, 0) if low > 0 else high
        # The roundest number above the floor, and then the roundest below that.
        lows.append(-_roundest(-low, -floor))
        highs.append(_roundest(high, min(lows[-1], 1) if high <= 0 else lows[-1]))
    highs.append(ends[1])
    return [
        span if span[0] == span[1] and size >= LEAST_ROWS else wider
        for span, size, wider in zip(spans, rows, zip(lows, highs, strict=True), strict=True)
    ]


def _roundest(low: int, high: int) -> int:
    return int(roundest(Decimal(low), Decimal(high), Decimal((low + high) // 2), "number"))
