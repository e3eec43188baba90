"""Why halfspaces on d inputs have the VC dimension d + 1, shown on particular points."""

from dataclasses import dataclass
from itertools import product

from pactron.core.checks import whole

MOST_FEATURES = 12
Point = tuple[int, ...]


@dataclass(frozen=True)
class Labelling:
    """`labels` are 1 or −1. w·x + b has their signs for these `weights` and `intercept`, if any do."""

    points: tuple[Point, ...]
    labels: tuple[int, ...]
    weights: tuple[int, ...] | None = None
    intercept: int | None = None


@dataclass(frozen=True)
class Shattering:
    """Every labelling of d + 1 points, and one of d + 2 that no halfspace gives.

    Under any w and b, the scores of the d + 2 points times `multipliers` add up to 0. Each multiplier has the
    sign of its point's label, so a halfspace that gave those labels would make the sum positive.
    """

    labellings: tuple[Labelling, ...]
    impossible: Labelling
    multipliers: tuple[int, ...]


def shatter(features: int = 2) -> Shattering:
    """The points are the origin and the unit vectors, and then one more on the diagonal.

    >>> found = shatter(2)
    >>> len(found.labellings), found.impossible.labels
    (8, (1, -1, -1, 1))
    """
    features = whole("features", features, 1, MOST_FEATURES)
    points = tuple(tuple(int(axis == own) for axis in range(features)) for own in range(-1, features))
    # The origin scores b, and a unit vector b plus its own weight.
    labellings = tuple(
        Labelling(points, (origin, *others), tuple(label - origin for label in others), origin)
        for origin, *others in product((-1, 1), repeat=features + 1)
    )
    reach = 2 if features == 1 else 1  # On a line, 1 is the unit vector itself.
    impossible = Labelling((*points, (reach,) * features), (1, *(-1,) * features, 1))
    return Shattering(labellings, impossible, (reach * features - 1, *(-reach,) * features, 1))
