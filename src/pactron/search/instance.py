"""An *instance* is a problem as the kernels see it: arrays, with the terms in order of rank.

A term's *rank* is its place in the fixed order of `presolve.py`. A card's *value* is its loss plus the price
of its terms, as a whole number.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from pactron.base.arrays import Ints
from pactron.candidates.matrix import Exact
from pactron.core.cards import Card, Term
from pactron.core.objectives import ObjectiveSpec
from pactron.kernels.scan.nodes import NO_LIMIT, CardLimits
from pactron.kernels.scan.rows import Rows
from pactron.search.bitsets import or_ones
from pactron.search.constraints import TermConstraints
from pactron.search.rules import Rules
from pactron.search.shapes import Shapes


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

    objective: ObjectiveSpec
    terms: list[Term]
    candidates: int  # Before any was dropped as redundant.
    rows: Rows
    card_limits: CardLimits
    ranges: Ints  # [term, low or high]: its points when it is on the card. Neither end is 0.
    term_constraints: TermConstraints
    shapes: Shapes
    max_terms: int
    masses: Ints  # [term, side]: the cost of the rows on which a yes/no term holds.
    totals: tuple[int, int]  # The cost of all negative rows, and of all positive ones.
    reach: int  # The largest size of any score, in the units of `rows.numbers`.
    rules: Rules
    exact: Exact | None  # The numbers with all their digits, where `rows.numbers` had to be rounded.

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
        return RankedCard(self._worst_loss + self.card_limits.price * self.max_terms + 1, 0, (), (), 0)

    @property
    def _worst_loss(self) -> int:
        return sum(self.totals)

    @property
    def has_ridge(self) -> bool:
        return False

    @property
    def loss_key(self) -> tuple[float, ...]:
        """The parameters of the loss, if it has any, for the key of a checkpoint."""
        return ()

    @cached_property
    def row_costs(self) -> Ints:
        return or_ones(self.rows.costs, len(self.rows.positive))

    @cached_property
    def row_counts(self) -> Ints:
        return or_ones(self.rows.counts, len(self.rows.positive))

    def as_card(self, found: RankedCard) -> Card:
        """The card with its terms in falling order of the size of their points."""
        lines = sorted(zip(found.points, found.terms, strict=True), key=lambda line: -abs(line[0]))
        return Card(
            tuple(replace(self.terms[rank], points=points) for points, rank in lines), found.intercept
        )


class Incumbents:
    """The best card found of each length. An *incumbent* is the card that the search has to beat."""

    def __init__(self, instance: Instance, constant_cards: Iterable[RankedCard]) -> None:
        self.cards: dict[int, RankedCard] = {0: min([instance.no_card, *constant_cards])}

    def record(self, found: RankedCard) -> None:
        self.cards[found.length] = min(found, self.cards.get(found.length, found))

    def up_to(self, length: int) -> RankedCard:
        return min(found for found in self.cards.values() if found.length <= length)

    @property
    def best(self) -> RankedCard:
        return min(self.cards.values())
