"""A card in the course of being edited, with what its editor asks of the next search."""

from pactron.base.frozen import Frozen
from pactron.core.cards import Card
from pactron.core.hypothesis import Shape


class Draft(Frozen, frozen=True):
    """`card` may have terms without points, which keep two bins apart.

    Its threshold stays where the line of its risk curve is at `level`, whatever else changes. `origin` is
    that of a credit scale. The columns in `rebinned` have their editor's bins, and those in `by_hand` their
    editor's points. `names` has the title and the unit of each column that its editor named.
    """

    card: Card
    level: float
    origin: int | None = None
    miss_cost: float | None = None  # In false alarms, if it set the level.
    rebinned: tuple[str, ...] = ()
    by_hand: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    shapes: dict[str, Shape] = {}  # noqa: RUF012
    names: dict[str, tuple[str | None, str | None]] = {}  # noqa: RUF012

    def reads_as(self, card: Card) -> bool:
        return self.card == card and not self.names
