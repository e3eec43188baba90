"""What a model remembers of its training rows in order to notice drift: counts, and no rows.

`table_profile` in `core/drift.py` makes a `Profile`.
"""

from pactron.base.frozen import Frozen


class Histogram(Frozen, frozen=True):
    """`counts[i]` rows are above `cuts[i − 1]` and at most `cuts[i]`. The first and last bins are open."""

    cuts: tuple[float, ...]
    counts: tuple[int, ...]


class NumberProfile(Frozen, frozen=True, tag="numbers"):
    """A column of numbers or dates, in the units of `NumberColumn`.

    `codes` pairs each special code with its rows. The later fields describe the other cells, and are None
    where there are none. `typical_size` is the median size of those that are not 0, which a new unit moves.
    """

    name: str
    missing: int
    codes: tuple[tuple[float, int], ...]
    histogram: Histogram
    low: float | None
    high: float | None
    typical_size: float | None


class LevelProfile(Frozen, frozen=True, tag="levels"):
    """Text, or yes and no. `levels` has the rows of each level, and `rare` those of the levels left out."""

    name: str
    missing: int
    levels: dict[str, int]
    rare: int | None = None


class Profile(Frozen, frozen=True):
    """The training rows by the score of each card, and by each column that the cards read.

    Where their weights differ, `weighted` has the same bins, counted in the equal rows that they are worth.
    """

    rows: int
    scores: tuple[Histogram, ...]
    columns: tuple[NumberProfile | LevelProfile, ...]
    weighted: "Profile | None" = None
