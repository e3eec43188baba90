"""The fewest changes between two cards, against a search through single changes."""

from decimal import Decimal
from itertools import count, product

import numpy as np
import pytest

from pactron.core.cards import Card, Term
from pactron.core.changes import Added, Dropped, Moved, changes_between, with_whole_points

TESTS = [("x", ">", "1"), ("x", ">", "2"), ("x", ">=", "3"), ("x", "<=", "1"), ("y", ">", "1")]


def card_of(points):
    return Card(tuple(Term(*test, each) for test, each in zip(TESTS, points, strict=True) if each), 0)


def one_change_from(points):
    for place, value in product(range(5), range(3)):
        yield (*points[:place], value, *points[place + 1 :])
    for old, new in product(range(3), repeat=2):  # The first three are cuts in one direction.
        if not points[new]:
            moved = list(points)
            moved[old], moved[new] = 0, points[old]
            yield tuple(moved)


def applied(start, changes):
    terms = list(start.terms)
    for change in changes:
        if isinstance(change, Added):
            terms.append(change.term)
            continue
        terms.remove(change.term)
        if isinstance(change, Moved):
            terms.append(change.to)
        elif not isinstance(change, Dropped):
            terms.append(Term(change.term.column, change.term.op, change.term.value, change.points))
    return terms


@pytest.mark.parametrize("seed", range(12))
def test_the_changes_are_the_fewest_and_lead_to_the_card(seed):
    start = tuple(np.random.default_rng(seed).integers(0, 3, 5).tolist())
    steps, edge = {}, {start}
    for distance in count():
        steps |= dict.fromkeys(edge, distance)
        if not (edge := {near for points in edge for near in one_change_from(points)} - steps.keys()):
            break
    assert len(steps) == 3**5
    for points, distance in steps.items():
        changes = changes_between(card_of(start), card_of(points))
        assert len(changes) == distance
        assert sorted(applied(card_of(start), changes), key=repr) == sorted(card_of(points).terms, key=repr)


def test_spelling_and_the_intercept_are_no_changes():
    start = Card((Term("x", ">", "1.0", 2), Term("job", "in", points=1, levels=("b", "a"))), 0)
    card = Card((Term("job", "in", points=1, levels=("a", "b")), Term("x", ">", "1", 2)), -3)
    assert changes_between(start, card) == []


def test_changes_are_put_in_words():
    start = Card((Term("age", ">=", "65", 1), Term("smoker", "=", "yes", 2)), 0)
    card = Card((Term("urea", ">", "7", -1), Term("age", ">", "70", 3)), 0)
    assert [change.text for change in changes_between(start, card)] == [
        "Move age >= 65 to age > 70",
        "Give age > 70 3 points in place of 1",
        "Drop smoker = yes",
        "Add urea > 7, worth −1 point",
    ]


def test_half_points_are_doubled():
    card = Card((Term("x", ">", "1", Decimal("1.5")), Term("y", ">", "1", 3)), Decimal("-4.25"))
    assert with_whole_points(card) == Card((Term("x", ">", "1", 3), Term("y", ">", "1", 6)), Decimal("-8.5"))
