"""Version 2 of the code: any card. Model files are checked against it for good, so no share may change.

Half of the mass goes to version 1, so a card that it can name costs at most ln 2 more than it does there.
The other half names cards of any terms. Where a starting card was fixed beforehand, all of the mass goes
to lists of changes to it instead.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from pactron.base.errors import UsageError
from pactron.core.cards import Card, Term
from pactron.core.changes import Added, Change, Dropped, Moved, Rescored, changes_between, cut_direction
from pactron.theory.codes import version_1
from pactron.theory.codes.declared import check_within, closed_nats
from pactron.theory.codes.normal_form import normal_form
from pactron.theory.codes.setting import Cost, Setting
from pactron.theory.codes.terms import TermNamer
from pactron.theory.counting import THRESHOLD_FUNCTIONS
from pactron.theory.names import decimal_cost, ranked_cost

_HALF = Cost(math.log(2))
_BY_FUNCTION, _BY_POINTS = 0.6, 0.4
_CHANGE_COUNTS = (0.25, 0.25, 0.20, 0.12, 0.07)  # 0 to 4 changes
_CHANGE_KINDS = {Added: 0.35, Dropped: 0.15, Moved: 0.25, Rescored: 0.25}
_POINT_SIZES = (0.35, 0.20, 0.12, 0.08, 0.08)  # 1 to 5, of new points or of their difference from the old


def cost(cards: Sequence[Card], setting: Setting) -> Cost:
    cards = [normal_form(card, setting.types) for card in cards]
    if setting.start is not None:
        return _cost_from_start(setting.start, cards, setting)
    total = sum((_card_cost(card, setting) for card in cards), _classes_cost(cards, setting))
    if setting.closed:
        return total
    if all(map(_suits_version_1, cards)):
        total = min(total, version_1.cost(cards, setting), key=lambda each: each.nats)
    return total + _HALF


def _suits_version_1(card: Card) -> bool:
    return card.intercept == int(card.intercept) and all(map(version_1.can_name, card.terms))


def _is_numeric(card: Card) -> bool:
    return not all(term.is_condition for term in card.terms)


def _classes_cost(cards: Sequence[Card], setting: Setting) -> Cost:
    """Which class each card speaks for. The opposite of a card of conditions is such a card, at one cost."""
    if setting.classes > 2:
        return Cost(math.lgamma(setting.classes + 1))
    free = setting.positive_fixed or not (setting.closed or _is_numeric(cards[0]))
    return Cost(0.0) if free else _HALF


def _card_cost(card: Card, setting: Setting) -> Cost:
    terms, declared = list(card.terms), setting.declared
    if declared is not None:
        check_within(declared, terms, card.intercept)
        if setting.closed:
            return Cost(closed_nats(declared, terms, card.intercept, setting))
    size = version_1.size_nats(len(terms), declared) - math.lgamma(len(terms) + 1)
    return sum(map(TermNamer(setting).cost, terms), Cost(size + _points_nats(card)))


def _points_nats(card: Card) -> float:
    """The points and the intercept: one by one or, for conditions, as a threshold function."""
    terms = list(card.terms)
    one_by_one = version_1.points_nats(terms) + _threshold_nats(card)
    if _is_numeric(card) or len(terms) >= len(THRESHOLD_FUNCTIONS):
        return one_by_one
    families = tuple(sorted(Counter(map(_family, terms)).values(), reverse=True))
    functions = version_1.RELATED_FUNCTIONS.get(families, THRESHOLD_FUNCTIONS[len(terms)])
    return min(one_by_one - math.log(_BY_POINTS), math.log(functions / _BY_FUNCTION))


def _family(term: Term) -> object:
    """Equal for cuts on numbers that are nested."""
    direction = None if term.levels else cut_direction(term)
    return term if direction is None else (direction, term.excluding)


def _threshold_nats(card: Card) -> float:
    """The intercept, given the terms and their points."""
    if _is_numeric(card):
        return decimal_cost(card.intercept)
    # A threshold lies below all of the scores that the conditions can add up to, or just above one of them.
    scores = min(sum(abs(int(term.points)) for term in card.terms) + 1, 2 ** len(card.terms))
    return math.log(scores + 1)


def _cost_from_start(start: Card, cards: Sequence[Card], setting: Setting) -> Cost:
    """The number of changes, each change, and the threshold. The order of the changes does not matter."""
    if setting.classes > 2:
        raise UsageError("A starting card needs two classes.")
    start = normal_form(start, setting.types)
    changes = changes_between(start, cards[0])
    count = ranked_cost(len(changes), _CHANGE_COUNTS) - math.lgamma(len(changes) + 1)
    namer = TermNamer(replace(setting, declared=None))
    costs = (
        Cost(-math.log(_CHANGE_KINDS[type(each)])) + _change_cost(each, start, namer) for each in changes
    )
    total = sum(costs, Cost(count + _threshold_nats(cards[0])))
    return total if setting.positive_fixed else total + _HALF


def _change_cost(change: Change, start: Card, namer: TermNamer) -> Cost:
    which_term = Cost(math.log(max(len(start.terms), 1)))
    match change:
        case Added():
            return namer.cost(change.term) + _points_cost(int(change.term.points))
        case Dropped():
            return which_term
        case Moved() if change.to.levels:
            return which_term + namer.cost(change.to)
        case Moved():
            # The half chooses between `>` and `>=`, or between `<` and `<=`.
            return which_term + _HALF + namer.value_cost(change.to)
        case Rescored():
            return which_term + _points_cost(int(change.points) - int(change.term.points))
        case _:
            assert_never(change)


def _points_cost(points: int) -> Cost:
    """Any whole number but 0: its size and its sign."""
    return Cost(ranked_cost(abs(points) - 1, _POINT_SIZES)) + _HALF
