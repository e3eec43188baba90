"""Version 1 of the code: cards with whole points, of cuts, single levels, missing cells and numeric terms.

Model files are checked against it for good, so no share may change. Version 2 uses its public parts.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal

from pactron.base.errors import UsageError
from pactron.base.numbers import parse_ordered
from pactron.core.cards import Card, Term
from pactron.core.columns import Kind, Spelling, fold
from pactron.core.hypothesis import HypothesisClass
from pactron.theory.binomial import ln_add
from pactron.theory.codes.declared import check_within, closed_nats, declared_choices
from pactron.theory.codes.setting import ColumnType, Cost, Setting
from pactron.theory.counting import THRESHOLD_FUNCTIONS
from pactron.theory.names import (
    cut_cost,
    date_cost,
    datetime_cost,
    format_cost,
    integer_cost,
    ranked_cost,
    step_cost,
    text_cost,
)

_SIZES = (0.04, 0.08, 0.10, 0.14, 0.14, 0.30)  # 0 to 5 terms
_LARGEST_POINTS = (0.20, 0.15, 0.15, 0.10, 0.20)  # 1 to 5
_BY_FUNCTION, _BY_POINTS, _WITH_NUMBERS = 0.7, 0.1, 0.2
_CONDITIONS: dict[tuple[Kind, str], float] = {
    ("number", ">"): 0.50,
    ("number", "<="): 0.05,
    ("number", "missing"): 0.02,
    ("yesno", "yes"): 0.12,
    ("yesno", "no"): 0.04,
    ("yesno", "missing"): 0.004,
    ("text", "="): 0.22,
    ("text", "missing"): 0.01,
    ("date", ">"): 0.016,
    ("date", "<="): 0.004,
    ("date", "missing"): 0.002,
    ("datetime", ">"): 0.01,
    ("datetime", "<="): 0.002,
    ("datetime", "missing"): 0.002,
}
# m conditions with one column and test part the rows in m + 1 ways, not 2^m, which leaves fewer threshold
# functions. The keys give m for each such family on a card.
RELATED_FUNCTIONS: dict[tuple[int, ...], int] = {
    (2,): 8,
    (3,): 16,
    (2, 1): 46,
    (4,): 32,
    (3, 1): 146,
    (2, 2): 230,
    (2, 1, 1): 644,
    (5,): 64,
    (4, 1): 454,
    (3, 2): 1066,
    (3, 1, 1): 3668,
    (2, 2, 1): 6712,
    (2, 1, 1, 1): 24818,
}
CUT_COSTS = {"number": cut_cost, "date": date_cost, "datetime": datetime_cost}
_NUMERIC_TERMS = {"times": 0.4, "per": 0.3}
_CONDITION_AMONG_NUMBERS = 0.3
_DECIMAL_COMMA = 0.03
_LEVEL_BY_ROW = 0.9
_URN = 2.0  # The weight of the shares above against the kinds that the card has already used.


def can_name(term: Term) -> bool:
    return term.op in (">", "<=", "=", "missing", "times", "per") and not (term.levels or term.excluding)


def cost(cards: Sequence[Card], setting: Setting) -> Cost:
    for term in (term for card in cards for term in card.terms):
        if not can_name(term):
            raise UsageError(f"Version 1 of the certificate's code cannot pay for the term {term.text!r}.")
    merged = [(_distinct_terms(card, setting), _whole(card.intercept)) for card in cards]
    total = sum((_card_cost(terms, intercept, setting) for terms, intercept in merged), Cost(0.0))
    if setting.classes > 2:
        return total + Cost(math.lgamma(setting.classes + 1))
    # The opposite of a card of conditions is another such card. With numbers, a score of 0 changes sides.
    numeric = not all(term.is_condition for term in merged[0][0])
    free = setting.positive_fixed if setting.closed else setting.positive_fixed or not numeric
    return total if free else total + Cost(math.log(2))


def _whole(points: int | Decimal) -> int:
    if points != int(points):
        raise UsageError(f"Only cards with whole points have a cost, and {points} is not whole.")
    return int(points)


def _distinct_terms(card: Card, setting: Setting) -> list[Term]:
    """Each term once, with all of its points: the code saves on the order of distinct terms only."""
    merged: dict[tuple[str, str, object], Term] = {}
    for term in card.terms:
        key = (term.column, term.op, _value(term.op, term.value, setting.types[term.column]))
        points = _whole(term.points) + (int(merged[key].points) if key in merged else 0)
        merged[key] = Term(term.column, term.op, term.value, points)
    return [term for term in merged.values() if term.points]


def _value(op: str, value: str | None, column_type: ColumnType) -> str | Decimal | None:
    """The same for two spellings of one level or number."""
    if value is None:
        return None
    if op == "=":
        return column_type.spelling.key(value)
    return parse_ordered(value)


def _card_cost(terms: list[Term], intercept: int, setting: Setting) -> Cost:
    declared = setting.declared
    if declared is not None:
        check_within(declared, terms, intercept)
        if setting.closed:
            return Cost(closed_nats(declared, terms, intercept, setting))
    numeric = not all(term.is_condition for term in terms)
    names = sum((_name_cost(term, setting) for term in terms), Cost(0.0))
    size = size_nats(len(terms), declared)
    kinds = _kinds_nats(terms, setting.types, numeric)
    points = _numeric_points_nats(terms, intercept, declared) if numeric else _function_nats(terms)
    return names + Cost(size + kinds + points - math.lgamma(len(terms) + 1))


def size_nats(size: int, declared: HypothesisClass | None) -> float:
    nats = ranked_cost(size, _SIZES)
    if declared is None or declared.max_terms is None or declared.max_terms >= len(_SIZES):
        return nats
    return nats + math.log(sum(_SIZES[: declared.max_terms + 1]))


def _kinds_nats(terms: list[Term], types: Mapping[str, ColumnType], numeric: bool) -> float:
    """A Pólya urn: a kind is cheaper each time that it recurs, and the total does not depend on the order."""
    nats = 0.0
    seen: Counter[tuple[str, ColumnType]] = Counter()
    for position, term in enumerate(terms):
        column_type = types[term.column]
        test = fold(str(term.value)) if column_type.kind == "yesno" and term.op == "=" else term.op
        if term.is_condition:
            share = _CONDITIONS.get((column_type.kind, test), 0.0) * (
                _CONDITION_AMONG_NUMBERS if numeric else 1
            )
        else:
            share = _NUMERIC_TERMS[test] if column_type.kind == "number" else 0.0
        if not share:
            raise UsageError(f"The term {term.text!r} does not suit a {column_type.kind} column.")
        spelling, spelling_nats = spelling_cost(column_type)
        kind = (test, ColumnType(column_type.kind, spelling))
        weight = math.log(_URN * share) - spelling_nats
        nats += math.log(_URN + position) - (ln_add(weight, math.log(seen[kind])) if seen[kind] else weight)
        seen[kind] += 1
    return nats


def spelling_cost(column_type: ColumnType) -> tuple[Spelling, float]:
    """The part of a column's spelling that the data decided, and its cost."""
    spelling = column_type.spelling
    if column_type.kind == "number":
        comma = spelling.decimal_mark == ","
        share = _DECIMAL_COMMA if comma else 1 - _DECIMAL_COMMA
        return Spelling(decimal_mark="," if comma else None), -math.log(share)
    if column_type.kind in ("date", "datetime"):
        return Spelling(date_format=spelling.date_format), format_cost(spelling.date_format)
    return Spelling(), 0.0


def _name_cost(term: Term, setting: Setting) -> Cost:
    """The term's column, and its cut, step or level."""
    column = math.log(setting.columns)
    column_type = setting.types[term.column]
    if term.value is None or column_type.kind == "yesno":
        return Cost(column)
    if term.op == "per":
        return Cost(column + step_cost(term.number))
    listed = declared_choices(term, setting)
    if listed:
        return Cost(column + math.log(listed))
    if term.op != "=":
        return Cost(column + CUT_COSTS[column_type.kind](term.number))
    return Cost(column) + level_cost(term.column, term.value, setting)


def level_cost(column: str, level: str, setting: Setting) -> Cost:
    """By a certified row that holds it, or by its spelling."""
    spelled = text_cost(setting.types[column].spelling.key(level)) - math.log(1 - _LEVEL_BY_ROW)
    by_row = math.log(max(setting.rows, 1) / _LEVEL_BY_ROW)
    return (
        Cost(by_row, named_rows=1) if (column, level) in setting.held and by_row < spelled else Cost(spelled)
    )


def _function_nats(terms: list[Term]) -> float:
    """The points and intercept of a card of conditions: as a threshold function, or one by one."""
    sizes = [abs(int(term.points)) for term in terms]
    # An intercept beyond the scores' range acts as the one at its end, which leaves Σ|points| + 2.
    by_points = points_nats(terms) + math.log((sum(sizes) + 2) / _BY_POINTS)
    if len(terms) >= len(THRESHOLD_FUNCTIONS):
        return by_points
    families = sorted(Counter((term.column, term.op) for term in terms).values(), reverse=True)
    functions = RELATED_FUNCTIONS.get(tuple(families), THRESHOLD_FUNCTIONS[len(terms)])
    return min(by_points, math.log(functions / _BY_FUNCTION))


def points_nats(terms: list[Term]) -> float:
    if not terms:
        return 0.0
    size, largest = len(terms), max(abs(int(term.points)) for term in terms)
    vectors = (2 * largest) ** size - (2 * largest - 2) ** size
    return ranked_cost(largest - 1, _LARGEST_POINTS) + math.log(vectors)


def _numeric_points_nats(terms: list[Term], intercept: int, declared: HypothesisClass | None) -> float:
    points = points_nats(terms) if declared is None else len(terms) * math.log(2 * declared.max_weight)
    return points + _intercept_nats(intercept, declared) - math.log(_WITH_NUMBERS)


def _intercept_nats(intercept: int, declared: HypothesisClass | None) -> float:
    if declared is None or declared.max_intercept is None:
        return integer_cost(intercept)
    return math.log(2 * declared.max_intercept + 1)
