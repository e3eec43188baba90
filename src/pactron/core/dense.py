"""A dense perceptron: every column has a weight of a few bits in each score."""

from pactron.base.frozen import Frozen
from pactron.core.cards import Term

FEWEST_BITS, MOST_BITS = 2, 8


def largest_weight(bits: int) -> int:
    """The weights of so many bits run from minus this number to it."""
    return (1 << (bits - 1)) - 1


class Width(Frozen, frozen=True):
    """How a perceptron of so many `bits` did on rows that it never saw. Weighted rows count by weight.

    `standard_error` is that of the difference between its `error` and the lowest of any width.
    """

    bits: int
    error: float
    log_loss: float  # For one row, in nats.
    standard_error: float


class Widths(Frozen, frozen=True):
    """Every width, judged on `rows` of the training rows: the `latest`, or else each fold in turn."""

    rows: int
    latest: bool
    each: tuple[Width, ...]

    @property
    def enough(self) -> int:
        """The fewest bits whose error is within one standard error of the lowest."""
        lowest = min(width.error for width in self.each)
        return min(width.bits for width in self.each if width.error <= lowest + width.standard_error)


class Dense(Frozen, frozen=True):
    """How the weights were found, and what is proved of them.

    `inputs` has a term without points for each column, in the table's order. A card leaves out those with a
    weight of 0. The `objective` is the log loss of the scores times `slope`, with the `ridge` penalty. No
    weights on these inputs, whole or real, bring it below `lower_bound`.
    """

    bits: int
    inputs: tuple[Term, ...]
    slope: float
    ridge: float
    objective: float
    lower_bound: float
    optimal: bool = False
    widths: Widths | None = None
    chose_bits: bool = False  # Whether `widths` settled the `bits`.
