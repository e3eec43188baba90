"""The proven best card that an edited card came from, and how far the edit is from it."""

from typing import Literal

from pactron.base.frozen import Frozen
from pactron.core.cards import Card
from pactron.core.draw import Draw


class Optimum(Frozen, frozen=True):
    """`card` was proven to have the least `objective` of its class, on the rows that `holdout` left.

    `best` is its objective there, and `edited` that of the edited card, once the rows have been given.
    """

    card: Card
    objective: Literal["errors", "cost", "log_loss"]
    best: int | float
    holdout: float | None = None
    edited: int | float | None = None
    draw: Draw | None = None  # Of the holdout.
