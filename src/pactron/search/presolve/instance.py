"""An *instance* is a problem as the kernels see it: arrays, with the terms in order of rank.

A term's *rank* is its place in the fixed order of `ranking.py`. A card's *value* is its loss plus the price
of its terms, as a whole number.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pactron.base.arrays import Ints
from pactron.candidates.matrix import Exact
from pactron.core.cards import Term
from pactron.kernels.exact.boxes import NO_LIMIT, CardLimits
from pactron.kernels.exact.cells import Rows
from pactron.kernels.risk.points import Objective
from pactron.search.constraints import TermConstraints
from pactron.search.presolve.bitsets import or_ones
from pactron.search.presolve.log_loss import loss_value
from pactron.search.presolve.neighbourhood import Neighbourhood
from pactron.search.rules import Rules


class RankedCard(NamedTuple):
    """A card with its terms given by rank. Of two such tuples, the lesser is the better card."""

    value: int
    length: int
    terms: tuple[int, ...]
    points: tuple[int, ...]
    intercept: int


@dataclass(frozen=True, eq=False)
class Instance:
    """Everything indexed by term is in order of rank."""

    terms: list[Term]
    candidates: int  # Before any was dropped as redundant.
    rows: Rows
    card_limits: CardLimits
    ranges: Ints  # [term, low or high]: its points when it is on the card. Neither end is 0.
    term_constraints: TermConstraints
    max_terms: int
    masses: Ints  # [term, side]: the cost of the rows on which a yes/no term holds.
    totals: tuple[int, int]  # The cost of all negative rows, and of all positive ones.
    reach: int  # The largest size of any score, in the units of `rows.numbers`.
    rules: Rules
    exact: Exact | None  # The numbers with all their digits, where `rows.numbers` had to be rounded.
    log_loss: Objective | None = None  # None where the loss is the cost of the rows in error.
    near: Neighbourhood | None = None

    @property
    def numeric(self) -> int:
        """How many terms are numeric. They have the first ranks."""
        return len(self.rows.numbers)

    @property
    def limited(self) -> bool:
        """Whether the false negatives or the false positives have a limit."""
        return min(self.card_limits.max_misses, self.card_limits.max_alarms) < NO_LIMIT

    @cached_property
    def no_card(self) -> RankedCard:
        """A placeholder that is worse than every card."""
        most = sum(self.totals) if self.log_loss is None else loss_value(sum(self.totals), self.log_loss)
        return RankedCard(most + self.card_limits.price * self.max_terms + 1, 0, (), (), 0)

    @cached_property
    def row_costs(self) -> Ints:
        return or_ones(self.rows.costs, len(self.rows.positive))

    @cached_property
    def row_counts(self) -> Ints:
        return or_ones(self.rows.counts, len(self.rows.positive))
