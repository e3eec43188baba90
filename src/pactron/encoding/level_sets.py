"""Sets of levels, such as `job in {a, b, c}`, and the single levels that are offered beside them.

The levels are put in order of risk, and the order is split where the rows bear it out. A split must save
more log loss than it takes to say which levels go on which side. Chance alone seldom does that, however
many levels there are, so a column of postcodes without signal gives no set.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pactron.core.arrays import Bools, Ints
from pactron.core.columns import TextColumn, fold
from pactron.encoding.entropy import split_gains

MOST_SETS = 6
FEW_LEVELS = 8  # A column of so few keeps every single level.
MOST_SINGLE_LEVELS = 12
MOST_SET_LEVELS = 250  # Lighter levels than these are pooled.
FEW_ROWS = 5
SMALL_SHARE = Fraction(3, 100)
PRIOR_ROWS = 10  # Each level's risk is smoothed with so many rows at the overall risk.
_DIGITS = 6  # Gains are compared to this many places, so that no platform's rounding picks another split.


def by_name(level: str) -> tuple[str, str]:
    return fold(level), level


@dataclass(frozen=True)
class LevelCount:
    """The rows of one level. The pool of rare levels has the `name` None."""

    name: str | None
    rows: int
    positives: int


def count_levels(column: TextColumn, positive: Bools, weights: Ints | None) -> list[LevelCount]:
    """The levels that occur, the heaviest first and then by name."""
    rows = column.rows_by_level(weights)
    positives = column.rows_by_level(positive * (1 if weights is None else weights))
    codes = sorted(np.flatnonzero(rows), key=lambda code: (-rows[code], by_name(column.levels[code])))
    return [LevelCount(column.levels[code], int(rows[code]), int(positives[code])) for code in codes]


def single_levels(levels: list[LevelCount]) -> list[str]:
    """The levels that are common enough for a term of their own, whatever their risk."""
    if len(levels) > FEW_LEVELS:
        least = max(FEW_ROWS, math.ceil(SMALL_SHARE * sum(level.rows for level in levels)))
        levels = [level for level in levels[:MOST_SINGLE_LEVELS] if level.rows >= least]
    return _names(levels)


def level_sets(levels: list[LevelCount]) -> list[tuple[str, ...]]:
    """For each split, the side that a term lists. Rare and unseen levels go with the other side."""
    ranked = _by_risk(levels)
    return [tuple(_names(_listed_side(ranked[:split], ranked[split:]))) for split in _splits(ranked)]


def _names(levels: list[LevelCount]) -> list[str]:
    return sorted((level.name for level in levels if level.name is not None), key=by_name)


def _by_risk(levels: list[LevelCount]) -> list[LevelCount]:
    """The common levels and the pool of the others, from the lowest smoothed risk to the highest."""
    rows, positives = sum(level.rows for level in levels), sum(level.positives for level in levels)
    least = min(FEW_ROWS, math.ceil(SMALL_SHARE * rows))
    common = [level for level in levels[:MOST_SET_LEVELS] if level.rows >= least]
    rare = levels[len(common) :]
    pool = LevelCount(None, sum(level.rows for level in rare), sum(level.positives for level in rare))
    if rare and pool.rows >= least:
        common.append(pool)
    return sorted(
        common,
        key=lambda level: Fraction(level.positives * rows + PRIOR_ROWS * positives, level.rows + PRIOR_ROWS),
    )


def _listed_side(low: list[LevelCount], high: list[LevelCount]) -> list[LevelCount]:
    """The side without the pool. Failing a pool, the lighter side, whose risk is the less usual one."""
    return min(
        high,
        low,
        key=lambda side: (any(level.name is None for level in side), sum(level.rows for level in side)),
    )


def _splits(ranked: list[LevelCount]) -> list[int]:
    """Rising places at which to split. Each is the best that was left within the stretches so far."""
    splits: list[int] = []
    while len(splits) < MOST_SETS:
        stretches = zip([0, *splits], [*splits, len(ranked)], strict=True)
        offers = [
            (gain, start + size)
            for start, end in stretches
            for size, gain in enumerate(_net_gains(ranked[start:end]), 1)
        ]
        gain, split = max(offers, default=(0.0, 0))
        if gain <= 0:
            break
        splits = sorted([*splits, split])
    return splits


def _net_gains(stretch: list[LevelCount]) -> list[float]:
    """For each split of the stretch, the nats that it saves less those that name its two sides.

    Naming the size of a side would take ln of the number of levels. Twice that is a margin against chance.
    """
    if len(stretch) < 2:
        return []
    rows = np.cumsum([level.rows for level in stretch])
    positives = np.cumsum([level.positives for level in stretch])
    gains = split_gains(rows[:-1], positives[:-1], int(rows[-1]), int(positives[-1]))
    return [
        round(gain - math.log(len(stretch) ** 2 * math.comb(len(stretch), size)), _DIGITS)
        for size, gain in enumerate(gains.tolist(), 1)
    ]
