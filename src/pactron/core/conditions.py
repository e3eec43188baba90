"""What a term means. Scoring, the exports and the calculator all start from here.

Match a `Meaning` case by case and end with `assert_never`. A new member then makes mypy name every place
that must handle it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, assert_never

from pactron.base.numbers import parse_ordered
from pactron.core.cards import Card, Term

Relation = Literal[">", ">=", "<", "<=", "=="]


@dataclass(frozen=True)
class Comparison:
    """True where the cell stands in `relation` to `number`, unless it is missing or one of `excluding`.

    Numbers are in the units of `NumberColumn`, so a date is its days since 1970.
    """

    column: str
    relation: Relation
    number: Decimal
    excluding: tuple[Decimal, ...] = ()


@dataclass(frozen=True)
class InLevels:
    """True where the cell is one of `levels`. A missing cell is none of them."""

    column: str
    levels: tuple[str, ...]


@dataclass(frozen=True)
class IsMissing:
    column: str


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Scaled:
    """The cell itself, or floor(cell / step). It is 0 where the cell is missing or one of `excluding`."""

    column: str
    step: Decimal | None
    excluding: tuple[Decimal, ...] = ()


Condition = Comparison | InLevels | IsMissing | AllOf | AnyOf
Meaning = Condition | Scaled
Leaf = Comparison | InLevels | IsMissing | Scaled


def meaning(term: Term) -> Meaning:
    excluding = tuple(map(parse_ordered, term.excluding))
    match term.op:
        case "missing":
            return IsMissing(term.column)
        case "=":
            return InLevels(term.column, (str(term.value),))
        case "in":
            return InLevels(term.column, term.levels)
        case ">" | ">=" | "<" | "<=" | "==":
            if term.levels:
                return InLevels(term.column, term.levels)
            return Comparison(term.column, term.op, term.number, excluding)
        case "all":
            return AllOf(tuple(map(condition, term.parts)))
        case "any":
            return AnyOf(tuple(map(condition, term.parts)))
        case "times":
            return Scaled(term.column, None, excluding)
        case "per":
            return Scaled(term.column, term.number, excluding)
        case _:
            assert_never(term.op)


def condition(term: Term) -> Condition:
    """The meaning of a term that is true or false in each row."""
    found = meaning(term)
    assert not isinstance(found, Scaled)
    return found


def leaves(whole: Meaning) -> list[Leaf]:
    """The parts that each read one column."""
    if isinstance(whole, AllOf | AnyOf):
        return [leaf for part in whole.parts for leaf in leaves(part)]
    return [whole]


def leaves_by_column(cards: Iterable[Card]) -> dict[str, list[Leaf]]:
    found: dict[str, list[Leaf]] = {}
    for leaf in (leaf for card in cards for term in card.terms for leaf in leaves(meaning(term))):
        found.setdefault(leaf.column, []).append(leaf)
    return found


def leaves_on(cards: Iterable[Card], column: str) -> list[Leaf]:
    """All that `cards` ask of one column."""
    terms = (term for card in cards for term in card.terms if term.column == column or term.parts)
    found = (leaf for term in terms for leaf in leaves(meaning(term)))
    return [leaf for leaf in found if leaf.column == column]
