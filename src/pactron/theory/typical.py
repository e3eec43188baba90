"""What a card will cost in its certificate, before there is a table to fit it on."""

import math

from pactron.core.cards import Card, Term
from pactron.core.checks import whole
from pactron.theory.classes import MOST_CARD_TERMS, StatedCost
from pactron.theory.code import ColumnType, Setting, model_cost


def typical_card_cost(columns: int, *, max_terms: int = 5, max_weight: int = 5) -> StatedCost:
    """The cost of a full card on a table of `columns` columns, if each term is a cut such as `age > 63`.

    It is an estimate: rounder cuts and yes/no columns cost less, and longer cuts and text levels more.

    >>> typical_card_cost(12, max_terms=3).nats
    37.4
    """
    names = [str(place) for place in range(whole("max_terms", max_terms, 0, MOST_CARD_TERMS))]
    card = Card(tuple(Term(name, ">", "63", whole("max_weight", max_weight, 1)) for name in names), 0)
    setting = Setting(whole("columns", columns, 1), 0, dict.fromkeys(names, ColumnType("number")))
    return StatedCost(math.ceil(10 * model_cost([card], setting).nats) / 10)
