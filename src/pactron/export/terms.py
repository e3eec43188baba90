"""A card's terms as the exports write them: the walk through a condition, and the parts of a scorecard."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar, assert_never

from pactron.core.bins import Bin, bins_of
from pactron.core.cards import Card, Term
from pactron.core.conditions import AllOf, AnyOf, Comparison, Condition, InLevels, IsMissing, Scaled, meaning
from pactron.core.record import ModelRecord
from pactron.export.inputs import model_inputs
from pactron.wording.terms import term_text

Truth = TypeVar("Truth")


class ConditionWriter(ABC, Generic[Truth]):
    """Writes conditions in one format, in which a `Truth` stands for a value that is true or false."""

    def condition(self, test: Condition) -> Truth:
        match test:
            case IsMissing():
                return self.is_missing(test.column)
            case InLevels():
                return self.is_among(test.column, test.levels)
            case Comparison():
                return self.comparison(test)
            case AllOf():
                return self.all_of(list(map(self.condition, test.parts)))
            case AnyOf():
                return self.any_of(list(map(self.condition, test.parts)))
            case _:
                assert_never(test)

    @abstractmethod
    def is_missing(self, column: str) -> Truth: ...

    @abstractmethod
    def is_among(self, column: str, levels: tuple[str, ...]) -> Truth: ...

    @abstractmethod
    def comparison(self, test: Comparison) -> Truth: ...

    @abstractmethod
    def all_of(self, parts: list[Truth]) -> Truth: ...

    @abstractmethod
    def any_of(self, parts: list[Truth]) -> Truth: ...


@dataclass(frozen=True)
class Lookup:
    """The points of the first case that holds, or else `otherwise`."""

    name: str
    title: str
    cases: tuple[tuple[Condition, int | Decimal], ...]
    otherwise: int | Decimal

    @property
    def needed_cases(self) -> list[tuple[Condition, int | Decimal]]:
        """Without the cases on levels that `otherwise` covers."""
        on_levels = any(isinstance(test, InLevels) for test, _ in self.cases)
        return [(test, points) for test, points in self.cases if not on_levels or points != self.otherwise]


@dataclass(frozen=True)
class Product:
    """`points` times a value."""

    name: str
    title: str
    value: Scaled
    points: int | Decimal


Part = Lookup | Product


def parts_of(model: ModelRecord, card: Card) -> list[Part]:
    """A look-up of points for each column, and a part for each term that fits in none.

    They are in the order of the card. The score is the card's intercept plus all of them.
    """
    inputs = model_inputs(model)
    binned: dict[str, list[Term]] = {}
    for term in card.terms:
        if term.is_condition and len(term.columns) == 1:
            binned.setdefault(term.column, []).append(term)
    parts: list[Part] = []
    for term in card.terms:
        what = meaning(term)
        if isinstance(what, Scaled):
            parts.append(Product(term.column, term_text(term, model), what, term.points))
        elif len(term.columns) > 1:
            parts.append(Lookup(", ".join(term.columns), term_text(term, model), ((what, term.points),), 0))
        elif terms := binned.pop(term.column, None):
            column = inputs[term.column]
            parts.append(_lookup(column.name, column.label, bins_of(Card(tuple(terms), 0), column.spec)))
    return parts


def _lookup(name: str, title: str, bins: tuple[Bin, ...]) -> Lookup:
    """Missing cells and codes go first. Ranges rise, so each needs only its upper end."""
    special: list[tuple[Condition, int | Decimal]] = []
    usual: list[tuple[Condition, int | Decimal]] = []
    otherwise: int | Decimal = 0
    for each in bins:
        match each.kind:
            case "missing":
                special.insert(0, (IsMissing(name), each.points))
            case "code":
                assert each.low is not None
                special.append((Comparison(name, "==", each.low), each.points))
            case "levels":
                usual.append((InLevels(name, each.levels), each.points))
            case "range" | "other":
                if each.high is None:
                    otherwise = each.points
                else:
                    usual.append(
                        (Comparison(name, "<=" if each.includes_high else "<", each.high), each.points)
                    )
            case _:
                assert_never(each.kind)
    return Lookup(name, title, (*special, *usual), otherwise)
