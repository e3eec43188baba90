"""A dense perceptron: every column has a weight of a few bits in each score."""

from pactron.base.frozen import Frozen
from pactron.core.cards import Term

FEWEST_BITS, MOST_BITS = 2, 8


def largest_weight(bits: int) -> int:
    """The weights of so many bits run from minus this number to it."""
    return (1 << (bits - 1)) - 1


class Dense(Frozen, frozen=True):
    """How the weights were found, and what is proved of them.

    `inputs` has a term without points for each column, in the table's order. A card leaves out those with a
    weight of 0. The `objective` is the log loss of the scores times `slope`, with the `ridge` penalty. No
    weights of this width on these inputs bring it below `lower_bound`, nor real ones unless it is `optimal`.
    """

    bits: int
    inputs: tuple[Term, ...]
    slope: float
    ridge: float
    objective: float
    lower_bound: float
    optimal: bool = False
    chose_bits: bool = False  # Whether the model's `widths` settled the `bits`.
    # Of two classes: the score, 0 or 1, at which the objective has them equally likely. The training rows
    # with that score decide which class it predicts.
    even_score: int = 0
