"""A model in whole numbers, with a bound on everything that is computed on the way to a score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from pactron.base.numbers import EXACT, places, shifted
from pactron.core.cards import Card, Term
from pactron.core.conditions import Meaning, Scaled, meaning
from pactron.core.record import ModelRecord

INT64_MAX = 2**63 - 1


@dataclass(frozen=True)
class Grid:
    """A column as the whole numbers n = value × 10^decimals, for n from `low` to `high`."""

    decimals: int
    low: int
    high: int


@dataclass(frozen=True)
class Addend:
    """`factor` where a condition holds; for other terms, factor × floor(n × stretch / step)."""

    term: Term
    factor: int
    stretch: int = 1
    step: int = 1

    @property
    def meaning(self) -> Meaning:
        return meaning(self.term)


@dataclass(frozen=True)
class WholeCard:
    """`reach` bounds the size of each factor, each addend, and any sum of addends and the intercept."""

    intercept: int
    addends: tuple[Addend, ...]
    reach: int


@dataclass(frozen=True)
class WholeModel:
    """Each card's sum is its score × 10^digits. A type holding `quotient_reach` does for all divisions.

    `credit_reach` bounds the credit score × 10^digits and each step towards it, and is 0 without one.
    """

    digits: int
    cards: tuple[WholeCard, ...]
    quotient_reach: int
    credit_reach: int

    @property
    def reach(self) -> int:
        return max(card.reach for card in self.cards)

    @property
    def largest(self) -> int:
        return max(self.reach, self.quotient_reach, self.credit_reach)

    def fits(self, room: int) -> bool:
        return self.largest <= room

    def limit(self, score: int | Decimal) -> int:
        """A sum is above this exactly when its score is above `score`."""
        return min(max(math.floor(EXACT.scaleb(score, self.digits)), -self.reach - 1), self.reach)


def whole_model(model: ModelRecord, grids: Mapping[str, Grid]) -> WholeModel:
    """`grids` holds at least the columns that points multiply."""
    digits = max(places(card.intercept) for card in model.cards)
    for card in model.cards:
        for term in card.terms:
            digits = max(digits, places(term.points) + _value_decimals(term, grids))
    cards = tuple(_whole_card(card, grids, digits) for card in model.cards)
    sides = [0]
    for card_sum in cards:
        for addend in card_sum.addends:
            if isinstance(what := addend.meaning, Scaled) and what.step is not None:
                grid = grids[addend.term.column]
                # A signed type reaches one further below 0 than above it.
                sides += [-grid.low * addend.stretch - 1, max(grid.high, 1) * addend.stretch, addend.step]
    scale = model.credit_scale
    credit_reach = abs(scale.origin) * 10**digits + scale.multiplier * max(cards[0].reach, 1) if scale else 0
    return WholeModel(digits, cards, max(sides), credit_reach)


def _value_decimals(term: Term, grids: Mapping[str, Grid]) -> int:
    what = meaning(term)
    return grids[term.column].decimals if isinstance(what, Scaled) and what.step is None else 0


def _whole_card(card: Card, grids: Mapping[str, Grid], digits: int) -> WholeCard:
    intercept = shifted(card.intercept, digits)
    addends = tuple(_addend(term, grids, digits) for term in card.terms if term.points)
    lowest, highest, largest_factor = min(intercept, 0), max(intercept, 0), 0
    for addend in addends:
        values = [0, 1]
        if not addend.term.is_condition:
            grid = grids[addend.term.column]
            values = [0, *(end * addend.stretch // addend.step for end in (grid.low, grid.high))]
        lowest += min(addend.factor * value for value in values)
        highest += max(addend.factor * value for value in values)
        largest_factor = max(largest_factor, abs(addend.factor))
    return WholeCard(intercept, addends, max(-lowest, highest, largest_factor))


def _addend(term: Term, grids: Mapping[str, Grid], digits: int) -> Addend:
    factor = shifted(term.points, digits - _value_decimals(term, grids))
    what = meaning(term)
    if not isinstance(what, Scaled) or what.step is None:
        return Addend(term, factor)
    step = Fraction(what.step) * 10 ** grids[term.column].decimals
    return Addend(term, factor, step.denominator, step.numerator)
