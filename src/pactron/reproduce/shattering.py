"""Which labellings of given points halfspaces can give, each with its weights or its proof that none can."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.reproduce.separators import SignedRows, TooWideError, as_points, small_separator, whole_multiple
from pactron.theory.halfspaces import MOST_FEATURES, Labelling, Point

MOST_POINTS = 10


@dataclass(frozen=True)
class Labellings:
    """Every labelling of the `points`. One that has no `weights` has `multipliers` that prove why."""

    points: tuple[Point, ...]
    labellings: tuple[Labelling, ...]

    @property
    def possible(self) -> int:
        return sum(each.weights is not None for each in self.labellings)

    @property
    def shattered(self) -> bool:
        return self.possible == len(self.labellings)

    @property
    def summary(self) -> str:
        points = "this point" if len(self.points) == 1 else f"these {len(self.points)} points"
        ways = (
            f"all {self.possible:,}"
            if self.shattered
            else f"{self.possible:,} of the {len(self.labellings):,}"
        )
        return f"Halfspaces label {points} in {ways} ways"


def shatter_points(points: ArrayLike) -> Labellings:
    """Each labelling is decided exactly, on the decimals of the points.

    >>> found = shatter_points([[0, 0], [1, 1], [2, 2]])
    >>> found.shattered, found.possible
    (False, 6)
    """
    table = as_points(points, mention("points"))
    if len(table) > MOST_POINTS or table.shape[1] > MOST_FEATURES:
        raise UsageError(
            f"{mention('points')} takes at most {MOST_POINTS} points of at most {MOST_FEATURES} coordinates."
        )
    own = tuple(map(tuple, table.tolist()))
    try:
        half = [_decided(own, (-1, *others)) for others in product((-1, 1), repeat=len(own) - 1)]
    except TooWideError:
        raise UsageError(f"The numbers of {mention('points')} span too many digits.") from None
    return Labellings(own, (*half, *map(_opposite, reversed(half))))


def _decided(points: tuple[Point, ...], labels: tuple[int, ...]) -> Labelling:
    rows = SignedRows(np.array(points), np.array(labels))
    nearest, shares = rows.nearest()
    if any(nearest):
        *weights, intercept = small_separator(rows, nearest)
        return Labelling(points, labels, tuple(weights), intercept)
    times = dict(zip(shares, whole_multiple(list(shares.values())), strict=True))
    multipliers = tuple(label * times.get(place, 0) for place, label in enumerate(labels))
    return Labelling(points, labels, multipliers=multipliers)


def _opposite(found: Labelling) -> Labelling:
    def negated(numbers: tuple[int, ...] | None) -> tuple[int, ...] | None:
        return numbers and tuple(-number for number in numbers)

    labels, intercept = tuple(-label for label in found.labels), found.intercept and -found.intercept
    return Labelling(found.points, labels, negated(found.weights), intercept, negated(found.multipliers))
