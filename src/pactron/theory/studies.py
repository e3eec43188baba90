"""Studies with test rows: to certify a finished model or a threshold, or to develop and validate a card."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.checks import LARGEST_SIZE, check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.messages import counted, listed, mention
from pactron.base.numbers import as_fraction
from pactron.core.cards import Card, Term
from pactron.options.planning import USUAL_DIGITS
from pactron.theory.binomial import allowed_misses, events_needed, first_passing, ln_cdf
from pactron.theory.checks import SMALLEST_MARGIN, check_likely, check_margin, miss_chance
from pactron.theory.code import model_cost
from pactron.theory.codes.setting import ColumnType, Setting
from pactron.theory.goals import CertificateGoal, ExcessGoal, Size, capacity_of, scan_down
from pactron.theory.model_classes import MOST_CARD_TERMS, ModelClass, StatedCost, TypicalCards
from pactron.theory.names import cut_cost
from pactron.theory.planning import (
    COST_UNKNOWN,
    Plan,
    certificate_promise,
    excess_promise,
    plan_excess_error,
    size_notes,
    within_limit,
)
from pactron.theory.riley import plan_development
from pactron.wording.numbers import percent_exact

_MOST_TABULATED_EVENTS = 20_000
_SLACK = 1e-9  # Against rounding in a sum of chances.

_ORDINARY_DECADES = range(-2, 4)
_MOST_DIGITS = 17  # Those of a double.

_SPLITS = 20  # The margin is tried in so many parts, between developing and validating.


@dataclass(frozen=True, kw_only=True)
class RatesPlan(Plan):
    """Collect rows until there are `positives` and `negatives`; that takes about `rows` at the prevalence."""

    positives: int
    negatives: int


def plan_test_set(
    certified_error: float,
    *,
    true_error: float,
    models: int = 1,
    confidence: float = 0.95,
    power: float = 0.9,
) -> Plan:
    """The test rows with which a finished model is certified at `certified_error`, with probability `power`.

    `true_error` is what you suppose the model's to be at most, and `models` of them share the test rows.

    >>> plan_test_set(0.15, true_error=0.1).rows
    408
    """
    check_rate("true_error", true_error, zero=True)
    goal = CertificateGoal(certified_error, true_error, 0.0, confidence, power)
    size = within_limit(goal.sizes(math.log(whole("models", models, 1)))["binomial"])
    promise = certificate_promise(certified_error, confidence, power)
    return Plan(size.rows, "holdout", promise, holdout_assumptions(true_error, models), size_notes(size))


def holdout_assumptions(true_error: float, models: int) -> tuple[str, ...]:
    return (
        *of_test_rows(models),
        "The model was fitted with no prevalence, so the error is for the classes as these rows mix them.",
        f"The model has a true error of at most {percent_exact(true_error)}.",
    )


def of_test_rows(models: int) -> tuple[str, ...]:
    return (
        "The test rows are independent, and drawn from where the model will be used.",
        f"{'The model is' if models == 1 else f'All {models:,} models are'} fixed before anyone sees them.",
        "A row that gets no answer counts as an error. The rows have no weights, and none is censored.",
    )


def plan_rates(
    *,
    min_sensitivity: float | None = None,
    true_sensitivity: float | None = None,
    min_specificity: float | None = None,
    true_specificity: float | None = None,
    prevalence: float | None = None,
    models: int = 1,
    confidence: float = 0.95,
    power: float = 0.9,
) -> RatesPlan:
    """The test rows of each class with which a finished model's certified rates reach the minimums.

    Give either rate or both, each with the true rate that you suppose. Without a `prevalence`, `rows` is
    for a study that recruits the two classes apart.

    >>> plan = plan_rates(min_sensitivity=0.85, true_sensitivity=0.9, prevalence=0.2)
    >>> plan.positives, plan.rows
    (492, 2460)
    """
    asked = {
        "sensitivity": (min_sensitivity, true_sensitivity),
        "specificity": (min_specificity, true_specificity),
    }
    goals = {name: _both(name, *rates) for name, rates in asked.items() if rates != (None, None)}
    if not goals:
        raise UsageError(f"Give {mention('min_sensitivity')}, {mention('min_specificity')} or both.")
    check_likely("power", power)
    # A certificate splits its risk between the two rates, and the plan its own among the goals.
    nats, each = math.log(2 * whole("models", models, 1)), 1 - miss_chance(power) / len(goals)
    sizes = {
        name: within_limit(
            CertificateGoal(*_miss_rates(name, least, true), 0.0, confidence, each).sizes(nats)["binomial"]
        )
        for name, (least, true) in goals.items()
    }
    positives, negatives = (sizes[name].rows if name in sizes else 0 for name in asked)
    notes = list(dict.fromkeys(note for size in sizes.values() for note in size_notes(size)))
    rows = positives + negatives
    if prevalence is not None:
        check_rate("prevalence", prevalence)
        rows = math.ceil(max(positives / as_fraction(prevalence), negatives / (1 - as_fraction(prevalence))))
        notes.append(f"The total is what to expect at a prevalence of {percent_exact(prevalence)}.")
    needed = (
        counted(size, noun) for size, noun in ((positives, "positive"), (negatives, "negative")) if size
    )
    wanted = listed(f"a {name} of at least {percent_exact(least)}" for name, (least, _) in goals.items())
    promise = (
        f"Recruit until there are {listed(needed)}. Then, with probability {percent_exact(power)}, the rows "
        f"certify {wanted}, with {percent_exact(confidence)} confidence."
    )
    assumptions = rates_assumptions({name: true for name, (_, true) in goals.items()}, models)
    return RatesPlan(
        rows, "holdout", promise, assumptions, tuple(notes), positives=positives, negatives=negatives
    )


def rates_assumptions(true_rates: dict[str, float], models: int) -> tuple[str, ...]:
    supposed = listed(f"a {name} of at least {percent_exact(true)}" for name, true in true_rates.items())
    return (
        *of_test_rows(models),
        f"In truth the model has {supposed}.",
        "If errors have costs, the certificate is given a prevalence.",
    )


def rule_out_assumptions(true_sensitivity: float) -> tuple[str, ...]:
    true = percent_exact(true_sensitivity)
    return (
        *of_test_rows(1),
        f"Some threshold that is worth having has a true sensitivity of at least {true}.",
        "The rule-out threshold has the whole confidence to itself.",
    )


def _both(name: str, least: float | None, true: float | None) -> tuple[float, float]:
    if least is None or true is None:
        raise UsageError(
            f"Give both {mention(f'min_{name}')}, the goal, and {mention(f'true_{name}')}, which you suppose "
            "the model has."
        )
    return least, true


def _miss_rates(name: str, least: float, true: float) -> tuple[float, float]:
    """One less each of a sensitivity or specificity to certify and the true one, once they are checked."""
    check_rate(f"min_{name}", least)
    check_rate(f"true_{name}", true, one=True)
    if true - least < SMALLEST_MARGIN:
        raise UsageError(
            f"{mention(f'min_{name}')} must be below {mention(f'true_{name}')}: no number of rows certifies "
            "more."
        )
    return float(1 - as_fraction(least)), float(1 - as_fraction(true))


@dataclass(frozen=True, kw_only=True)
class RuleOutPlan(Plan):
    """Collect rows until there are `positives`, of which the threshold may then miss `allowed_misses`.

    With a prevalence, `rows` recruited at random keep the same promise. Without one, `rows` is `positives`.
    """

    positives: int
    allowed_misses: int


def plan_rule_out(
    min_sensitivity: float,
    *,
    true_sensitivity: float,
    prevalence: float | None = None,
    confidence: float = 0.95,
    power: float = 0.9,
) -> RuleOutPlan:
    """The test rows with which `Model.threshold` certifies a useful threshold, with probability `power`.

    `true_sensitivity` is what you suppose of the lowest threshold that would be worth having.

    >>> plan = plan_rule_out(0.95, true_sensitivity=0.98, prevalence=0.1, power=0.8)
    >>> plan.positives, plan.allowed_misses, plan.rows
    (286, 8, 2635)
    """
    check_likely("power", power)
    allowed, supposed = _miss_rates("sensitivity", min_sensitivity, true_sensitivity)
    events = _events(allowed, supposed, confidence, power)
    misses = allowed_misses(events.rows, min_sensitivity, confidence=confidence)
    assert misses is not None
    size, recruit = events, f"Recruit until there are {counted(events.rows, 'positive')}"
    if prevalence is not None:
        check_rate("prevalence", prevalence)
        size = within_limit(_rows(min_sensitivity, true_sensitivity, prevalence, confidence, power))
        recruit += f", or else {counted(size.rows, 'row')} at a prevalence of {percent_exact(prevalence)}"
    least = percent_exact(min_sensitivity)
    promise = (
        f"{recruit}. Then, with probability {percent_exact(power)}, the rows certify a sensitivity of at "
        f"least {least}, with {percent_exact(confidence)} confidence, for the threshold that you suppose or "
        "for one that rules out more."
    )
    assumptions = rule_out_assumptions(true_sensitivity)
    fewest = events_needed(min_sensitivity, confidence=confidence)
    notes = (
        f"The threshold may miss {misses:,} of the {events.rows:,} positives. With fewer than {fewest:,} "
        "positives, no threshold can be certified at all.",
        *dict.fromkeys(size_notes(events) + size_notes(size)),
    )
    return RuleOutPlan(
        size.rows, "rule-out", promise, assumptions, notes, positives=events.rows, allowed_misses=misses
    )


def _events(allowed: float, supposed: float, confidence: float, power: float) -> Size:
    """To choose the threshold costs nothing, so this is the plan for one fixed rule."""
    return within_limit(CertificateGoal(allowed, supposed, 0.0, confidence, power).sizes(0.0)["binomial"])


def _rows(least: float, true: float, prevalence: float, confidence: float, power: float) -> Size:
    """The rows from which the chance of success, averaged over their number of events, is always `power`."""
    allowed, supposed = _miss_rates("sensitivity", least, true)
    # Enough for certain: allow half the chance of failure for too few events, and half for too many misses.
    half = miss_chance(power) / 2
    events = _events(allowed, supposed, confidence, 1 - half).rows
    start = min(math.ceil(events / prevalence), LARGEST_SIZE)
    enough = first_passing(lambda n: ln_cdf(events - 1, n, prevalence) <= math.log(half), start, LARGEST_SIZE)
    if enough is None or events > _MOST_TABULATED_EVENTS:
        return Size(enough or LARGEST_SIZE + 1, least=False)
    chances = np.append(_chances(least, supposed, confidence, 2 * events + 50), 1 - half)
    # The chance is a difference of two rising functions, which bounds it over a whole stretch of sizes.
    rises = np.cumsum(np.maximum(np.diff(chances, prepend=0.0), 0))
    falls = rises - chances

    def passes_between(fewest: int, most: int) -> bool:
        return _mean(rises, fewest, prevalence) - _mean(falls, most, prevalence) >= power + _SLACK

    return scan_down(passes_between, enough)


def _chances(least: float, supposed: float, confidence: float, length: int) -> Floats:
    """For each number of events below `length`, the chance that the misses are few enough to certify."""
    chances, misses = np.zeros(length), 0
    start = events_needed(least, confidence=confidence)
    while start < length:
        end = min(length, events_needed(least, misses=misses + 1, confidence=confidence))
        chances[start:end] = [math.exp(ln_cdf(misses, events, supposed)) for events in range(start, end)]
        start, misses = end, misses + 1
    return chances


def _mean(values: Floats, rows: int, prevalence: float) -> float:
    """The mean of `values[events]` over a binomial number of events. The last value stands for all later."""
    counts = np.arange(min(rows, len(values) - 2), dtype=np.float64)
    ratios = np.log((rows - counts) / (counts + 1) * (prevalence / (1 - prevalence)))
    masses = np.exp(rows * math.log1p(-prevalence) + np.cumsum(np.append(0.0, ratios)))
    return float(masses @ values[: len(masses)] + (1 - masses.sum()) * values[-1])


def typical_card_cost(
    columns: int, *, max_terms: int = 5, max_weight: int = 5, digits: int = USUAL_DIGITS
) -> TypicalCards:
    """The cost of a full card on a table of `columns` columns, if each term is a cut of so many `digits`.

    It is an estimate on the safe side: each cut is the dearest of either sign from 0.01 to 9,999. That
    leaves room for most cuts that have one more significant digit, and for text levels.

    >>> typical_card_cost(12, max_terms=3).nats
    61.9
    """
    columns, digits = whole("columns", columns, 1), whole("digits", digits, 1, _MOST_DIGITS)
    terms, weight = whole("max_terms", max_terms, 0, MOST_CARD_TERMS), whole("max_weight", max_weight, 1)
    cuts = (Decimal((1, (9,) * digits, decade + 1 - digits)) for decade in _ORDINARY_DECADES)
    cut, names = f"{max(cuts, key=cut_cost):f}", list(map(str, range(terms)))
    card = Card(tuple(Term(name, ">", cut, weight) for name in names), 0)
    nats = model_cost([card], Setting(columns, 0, dict.fromkeys(names, ColumnType("number")))).nats
    return TypicalCards(
        math.ceil(10 * nats) / 10, columns=columns, max_terms=terms, max_weight=weight, digits=digits
    )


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
        *of_test_rows(1),
    )
    trained = excess_promise(excess_error, best_error, each)
    notes = (f"Developing: {trained}", *development.notes, *validation.notes)
    promise = certificate_promise(certified_error, confidence, power)
    study = _study(development, validation, promise, assumptions, notes)
    return study.as_estimate(COST_UNKNOWN) if isinstance(model_class, StatedCost) else study


def plan_risk_study(
    columns: int,
    min_sensitivity: float,
    *,
    true_sensitivity: float,
    prevalence: float,
    auc: float | None = None,
    explained: float | None = None,
    confidence: float = 0.95,
    power: float = 0.9,
) -> StudyPlan:
    """The rows to develop a risk score from `columns` columns, and new rows to certify a rule-out threshold.

    The first number is an estimate, by `plan_development`. The second is that of `plan_rule_out`.

    >>> plan = plan_risk_study(12, 0.95, true_sensitivity=0.98, prevalence=0.1, power=0.8)
    >>> plan.development.rows, plan.validation.rows
    (1446, 2635)
    """
    development = plan_development(whole("columns", columns, 1), prevalence, auc=auc, explained=explained)
    validation = plan_rule_out(
        min_sensitivity,
        true_sensitivity=true_sensitivity,
        prevalence=prevalence,
        confidence=confidence,
        power=power,
    )
    promise = f"The rows to develop are an estimate, by Riley's criteria. To validate: {validation.promise}"
    assumptions = (*development.assumptions, *validation.assumptions)
    return replace(_study(development, validation, promise, assumptions, validation.notes), estimated=True)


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
