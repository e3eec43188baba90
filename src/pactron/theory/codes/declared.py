"""What a prespecified class saves: terms are chosen from its lists, or the whole class is counted."""

from decimal import Decimal

from pactron.base.errors import UsageError
from pactron.base.numbers import parse_ordered
from pactron.core.cards import Term
from pactron.core.columns import Kind
from pactron.core.conditions import Comparison, InLevels, meaning
from pactron.core.hypothesis import HypothesisClass
from pactron.theory.codes.setting import Setting
from pactron.theory.counting import ln_classifiers
from pactron.theory.model_classes import IntegerWeights, ScoreCards
from pactron.theory.names import decimal_cost, integer_cost


def is_listed(hypothesis: HypothesisClass, name: str, kind: Kind) -> bool:
    """Whether `hypothesis` lists every term that this column could give, if no cell is missing."""
    limits = hypothesis.constraints
    # The rows may have decided which columns have special codes.
    if hypothesis.near is not None or (limits.special and kind not in ("yesno", "text")):
        return False
    if kind == "text":
        return name in limits.levels or name in limits.order
    if kind == "yesno" or name in limits.cuts:
        return True
    return hypothesis.numeric == "raw" and kind == "number" and name not in limits.steps


def check_within(declared: HypothesisClass, terms: list[Term], intercept: int | Decimal) -> None:
    too_long = declared.max_terms is not None and len(terms) > declared.max_terms
    too_far = declared.max_intercept is not None and abs(int(intercept)) > declared.max_intercept
    if too_long or too_far or any(abs(int(term.points)) > declared.max_weight for term in terms):
        raise UsageError("The card is outside the class that was prespecified.")


def declared_choices(term: Term, setting: Setting) -> int:
    """How many cuts or levels were declared for the term's column, among which it must be; 0 if none were."""
    if setting.declared is None:
        return 0
    limits, test = setting.declared.constraints, meaning(term)
    if (
        isinstance(test, InLevels)
        and (choices := _level_choices(term.column, setting.declared, setting)) is not None
    ):
        among = frozenset(map(setting.types[term.column].spelling.key, test.levels)) in choices
        count = len(choices)
    elif isinstance(test, Comparison) and test.relation != "==" and term.column in limits.cuts:
        cuts = set(map(parse_ordered, limits.cuts[term.column]))
        among, count = test.number in cuts, len(cuts)
    else:
        return 0
    if not among:
        raise _not_declared(term)
    return count


def _level_choices(name: str, declared: HypothesisClass, setting: Setting) -> set[frozenset[str]] | None:
    """The sets of levels that a term may test: one declared level, or either side of a cut in the order."""
    limits, key = declared.constraints, setting.types[name].spelling.key
    if name in limits.levels:
        return {frozenset([key(level)]) for level in limits.levels[name]}
    if name not in limits.order:
        return None
    order = list(map(key, limits.order[name]))
    return {frozenset(side) for cut in range(1, len(order)) for side in (order[:cut], order[cut:])}


def _not_declared(term: Term) -> UsageError:
    return UsageError(f"The term {term.text!r} is not among those that were prespecified.")


def closed_nats(
    declared: HypothesisClass, terms: list[Term], intercept: int | Decimal, setting: Setting
) -> float:
    """ln of the size of a class that lists all of its terms, and the intercept if that has no limit."""
    for term in terms:
        if not _is_in_closed_class(term, declared, setting):
            raise _not_declared(term)
    numbers, conditions, opposites = _count_terms(declared, setting)
    if not numbers:
        # With no cell missing, `<=` is the opposite of `>`, and so gives no further function.
        cards = ScoreCards(max(conditions, 1), max_terms=declared.max_terms, max_weight=declared.max_weight)
        return cards.ln_classifiers
    inputs = numbers + conditions + opposites
    vectors = IntegerWeights(inputs, declared.max_weight, max_terms=declared.max_terms, max_intercept=0)
    if setting.log_loss:
        return vectors.ln_vectors + decimal_cost(intercept)
    if intercept != int(intercept):
        raise UsageError("The card is outside the class that was prespecified.")
    if declared.max_intercept is not None:
        return ln_classifiers(declared, inputs)
    return vectors.ln_vectors + integer_cost(int(intercept))


def _is_in_closed_class(term: Term, declared: HypothesisClass, setting: Setting) -> bool:
    if term.excluding:
        return False
    if term.op == "times":
        return term.column not in declared.constraints.cuts
    if term.op == "=" and setting.types[term.column].kind == "yesno":
        return True
    return (term.op in (">", "<=", "=") or bool(term.levels)) and declared_choices(term, setting) > 0


def _count_terms(declared: HypothesisClass, setting: Setting) -> tuple[int, int, int]:
    """The class's numeric terms, its conditions, and the opposites of those that have one."""
    limits = declared.constraints
    numbers = conditions = opposites = 0
    for name, column_type in setting.types.items():
        if column_type.kind == "text":
            # Both sides of a cut in an order count, as each is false on a level outside it.
            conditions += (
                len(set(limits.levels[name])) if name in limits.levels else 2 * (len(limits.order[name]) - 1)
            )
        elif column_type.kind == "yesno" or name in limits.cuts:
            two_sided = 1 if column_type.kind == "yesno" else len(set(limits.cuts[name]))
            conditions, opposites = conditions + two_sided, opposites + two_sided
        else:
            numbers += 1
    return numbers, conditions, opposites
