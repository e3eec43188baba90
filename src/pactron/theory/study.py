"""Whole studies: the rows to develop a card, and then new rows to validate it."""

import math
from dataclasses import dataclass

from pactron.base.checks import check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.messages import counted, mention
from pactron.base.numbers import as_fraction
from pactron.core.cards import Card, Term
from pactron.theory.checks import check_margin, miss_chance
from pactron.theory.code import model_cost
from pactron.theory.codes.setting import ColumnType, Setting
from pactron.theory.goals import CertificateGoal, ExcessGoal, capacity_of
from pactron.theory.model_classes import MOST_CARD_TERMS, ModelClass, StatedCost
from pactron.theory.planning import Plan, certificate_promise, plan_excess_error, within_limit
from pactron.theory.separation import Size, rows_rounded_up
from pactron.theory.testing import plan_rule_out, plan_test_set
from pactron.wording.numbers import percent_exact

_SPLITS = 20  # The margin is tried in so many parts, between developing and validating.
_SHRINKAGE, _OPTIMISM, _RISK_MARGIN = 0.9, 0.05, 0.05


def typical_card_cost(columns: int, *, max_terms: int = 5, max_weight: int = 5) -> StatedCost:
    """The cost of a full card on a table of `columns` columns, if each term is a cut such as `age > 63`.

    It is an estimate: rounder cuts and yes/no columns cost less, and longer cuts and text levels more.

    >>> typical_card_cost(12, max_terms=3).nats
    38.1
    """
    names = [str(place) for place in range(whole("max_terms", max_terms, 0, MOST_CARD_TERMS))]
    card = Card(tuple(Term(name, ">", "63", whole("max_weight", max_weight, 1)) for name in names), 0)
    setting = Setting(whole("columns", columns, 1), 0, dict.fromkeys(names, ColumnType("number")))
    return StatedCost(math.ceil(10 * model_cost([card], setting).nats) / 10)


@dataclass(frozen=True, kw_only=True)
class StudyPlan(Plan):
    """`rows` is the sum of the rows for `development` and those for `validation`."""

    development: Plan
    validation: Plan


def plan_study(
    model_class: ModelClass,
    certified_error: float,
    *,
    best_error: float,
    excess_error: float | None = None,
    search_gap: float = 0.0,
    confidence: float = 0.95,
    power: float = 0.9,
) -> StudyPlan:
    """The rows to train a model, and new rows that certify it at `certified_error`, with probability `power`.

    Training aims within `excess_error` of `best_error`. Left out, that is chosen for a small total.

    >>> from pactron.theory import ScoreCards
    >>> plan = plan_study(ScoreCards(100), 0.2, best_error=0.1)
    >>> plan.rows == plan.development.rows + plan.validation.rows
    True
    """
    CertificateGoal(certified_error, best_error, search_gap, confidence, power)  # It checks them.
    each = float(1 - as_fraction(miss_chance(power)) / 2)  # Either stage may fail.

    def trained_error(excess: float) -> float:
        return float(as_fraction(best_error) + as_fraction(excess))

    def total(excess: float) -> int:
        training = ExcessGoal(excess, best_error, search_gap, each).sizes(capacity_of(model_class))
        testing = CertificateGoal(certified_error, trained_error(excess), 0.0, confidence, each).sizes(0.0)
        return min(size.rows for size in training.values()) + testing["binomial"].rows

    if excess_error is None:
        gap = as_fraction(search_gap)
        step = (as_fraction(certified_error) - as_fraction(best_error) - gap) / _SPLITS
        excess_error = min((float(gap + part * step) for part in range(_SPLITS // 2, _SPLITS)), key=total)
    check_margin("excess_error", excess_error)
    if trained_error(excess_error) >= certified_error:
        raise UsageError(
            f"{mention('best_error')} and {mention('excess_error')} must add up to less than "
            f"{mention('certified_error')}."
        )
    development = plan_excess_error(
        model_class, excess_error, best_error=best_error, search_gap=search_gap, confidence=each
    )
    validation = plan_test_set(
        certified_error, true_error=trained_error(excess_error), confidence=confidence, power=each
    )
    assumptions = (
        *development.assumptions,
        "The card is fixed before anyone sees the rows that validate it.",
    )
    notes = (f"Developing: {development.promise}", *development.notes, *validation.notes)
    promise = certificate_promise(certified_error, confidence, power)
    return _study(development, validation, promise, assumptions, notes)


def plan_risk_study(
    columns: int,
    min_sensitivity: float,
    *,
    true_sensitivity: float,
    prevalence: float,
    explained: float = 0.15,
    confidence: float = 0.95,
    power: float = 0.9,
) -> StudyPlan:
    """The rows to develop a risk score from `columns` columns, and new rows to certify a rule-out threshold.

    The first number is an estimate, by `risk_model_rows`. The second is that of `plan_rule_out`.

    >>> plan = plan_risk_study(12, 0.95, true_sensitivity=0.98, prevalence=0.1, power=0.8)
    >>> plan.development.rows, plan.validation.rows
    (1446, 2635)
    """
    rows = risk_model_rows(whole("columns", columns, 1), prevalence, explained=explained)
    development = Plan(
        rows,
        "shrinkage",
        "The rows to develop are an estimate, by Riley's criteria for a logistic model with one parameter "
        "for each column. A card that tries many cuts and levels may need more.",
        (f"The risk score has a Nagelkerke R-squared of {percent_exact(explained)}.",),
    )
    validation = plan_rule_out(
        min_sensitivity,
        true_sensitivity=true_sensitivity,
        prevalence=prevalence,
        confidence=confidence,
        power=power,
    )
    promise = f"{development.promise} To validate: {validation.promise}"
    assumptions = (*development.assumptions, *validation.assumptions)
    return _study(development, validation, promise, assumptions, validation.notes)


def risk_model_rows(parameters: int, prevalence: float, *, explained: float = 0.15) -> int:
    """An estimate of the rows on which a logistic model overfits little, by the criteria of Riley and others.

    Its slopes should need shrinking by at most 10%, its Nagelkerke R² of `explained` should be overstated by
    at most 0.05, and the overall risk should be known to within 0.05.
    """
    check_rate("prevalence", prevalence)
    check_rate("explained", explained)
    entropy = -prevalence * math.log(prevalence) - (1 - prevalence) * math.log1p(-prevalence)
    cox_snell = explained * -math.expm1(-2 * entropy)
    shrinkage = max(_SHRINKAGE, explained / (explained + _OPTIMISM))
    for_slopes = whole("parameters", parameters, 1) / ((shrinkage - 1) * math.log1p(-cox_snell / shrinkage))
    for_risk = (1.96 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)
    return within_limit(Size(rows_rounded_up(max(for_slopes, for_risk)), least=True)).rows


def _study(
    development: Plan, validation: Plan, promise: str, assumptions: tuple[str, ...], notes: tuple[str, ...]
) -> StudyPlan:
    return StudyPlan(
        development.rows + validation.rows,
        "study",
        f"Develop the card on {counted(development.rows, 'row')}, and validate it on {validation.rows:,} "
        f"others. {promise}",
        assumptions,
        tuple(dict.fromkeys(notes)),
        development=development,
        validation=validation,
    )
