"""The changes that turn one card into another: add a term, drop one, move a cut or alter a term's points.

The intercept is free. Moving a cut and altering its points are two changes.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from msgspec.structs import replace

from pactron.base.numbers import EXACT, plain
from pactron.core.cards import Card, Term
from pactron.core.conditions import AllOf, AnyOf, InLevels, IsMissing, Meaning, meaning

_UPWARD = {">": True, ">=": True, "<": False, "<=": False}


@dataclass(frozen=True)
class Added:
    term: Term

    @property
    def text(self) -> str:
        return f"Add {self.term.text}, worth {_worth(self.term.points)}"


@dataclass(frozen=True)
class Dropped:
    term: Term

    @property
    def text(self) -> str:
        return f"Drop {self.term.text}"


@dataclass(frozen=True)
class Moved:
    """`term` becomes `to`, which has the same points."""

    term: Term
    to: Term

    @property
    def text(self) -> str:
        return f"Move {self.term.text} to {self.to.text}"


@dataclass(frozen=True)
class Rescored:
    term: Term
    points: int | Decimal

    @property
    def text(self) -> str:
        return f"Give {self.term.text} {_worth(self.points)} in place of {_number(self.term.points)}"


# Each `text` holds the user's words: escape it for the medium.
Change = Added | Dropped | Moved | Rescored


def _number(points: int | Decimal) -> str:
    return plain(points).replace("-", "−")


def _worth(points: int | Decimal) -> str:
    return f"{_number(points)} {'point' if abs(points) == 1 else 'points'}"


def term_key(term: Term) -> Hashable:
    """Equal for two terms that differ only in points, in how a number is written, or in a list's order."""
    return _unordered(meaning(term))


def _unordered(test: Meaning) -> Hashable:
    if isinstance(test, AllOf | AnyOf):
        return isinstance(test, AllOf), frozenset(map(_unordered, test.parts))
    if isinstance(test, InLevels):
        return test.column, frozenset(test.levels)
    if isinstance(test, IsMissing):
        return test
    return type(test)(**{**vars(test), "excluding": tuple(sorted(set(test.excluding)))})


def cut_direction(term: Term) -> Hashable | None:
    """Equal for two cuts of which one can be moved to the other, and None for a term that is no cut.

    `>` and `>=` are one direction, and so are `<` and `<=`.
    """
    return (term.column, _UPWARD[term.op], bool(term.levels)) if term.op in _UPWARD else None


def with_whole_points(card: Card) -> Card:
    """The card times the least factor that makes its points whole. It decides every row as before."""
    factor = math.lcm(*(Fraction(term.points).denominator for term in card.terms))
    terms = tuple(replace(term, points=int(Fraction(term.points) * factor)) for term in card.terms)
    intercept = EXACT.multiply(card.intercept, factor)
    return Card(terms, int(intercept) if intercept == int(intercept) else intercept, card.label)


def changes_between(start: Card, card: Card) -> list[Change]:
    """The fewest changes that give `start` the terms of `card`: those to its own terms, then additions."""
    old, new = _without_common([term for term in start.terms if term.points], card)
    partners = _partners(old, new)
    spare = [index for index in range(len(new)) if index not in partners.values()]
    changes: list[Change] = []
    for place, term in enumerate(old):
        if place in partners:
            other = new[partners[place]]
        elif (index := next((index for index in spare if _movable(term, new[index])), None)) is not None:
            # This is two changes, like dropping one and adding the other, but is easier to read.
            other = new[index]
            spare.remove(index)
        else:
            changes.append(Dropped(term))
            continue
        moved = replace(other, points=term.points)
        if term_key(term) != term_key(other):
            changes.append(Moved(term, moved))
        if term.points != other.points:
            changes.append(Rescored(moved, other.points))
    return [*changes, *(Added(new[index]) for index in spare)]


def _movable(term: Term, other: Term) -> bool:
    return cut_direction(term) is not None and cut_direction(term) == cut_direction(other)


def _without_common(old: list[Term], card: Card) -> tuple[list[Term], list[Term]]:
    """Keeping a term saves two changes, which is as much as any other use of it could."""
    left = [(term_key(term), term.points) for term in old]
    new = []
    for term in card.terms:
        if (line := (term_key(term), term.points)) in left:
            del old[left.index(line)]
            left.remove(line)
        elif term.points:
            new.append(term)
    return old, new


def _partners(old: list[Term], new: list[Term]) -> dict[int, int]:
    """The most pairs of an old and a new term that are one change apart, by augmenting paths."""
    keys = list(map(term_key, new))
    one_apart = [
        [
            index
            for index, other in enumerate(new)
            if key == keys[index] or (term.points == other.points and _movable(term, other))
        ]
        for term, key in zip(old, map(term_key, old), strict=True)
    ]
    taken_by: dict[int, int] = {}

    def pair(place: int, tried: set[int]) -> bool:
        for index in sorted(one_apart[place], key=taken_by.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in taken_by or pair(taken_by[index], tried):
                    taken_by[index] = place
                    return True
        return False

    for place in range(len(old)):
        pair(place, set())
    return {place: index for index, place in taken_by.items()}
