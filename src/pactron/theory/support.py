"""The planner run backwards: what a given number of rows supports."""

import math
from collections.abc import Callable
from dataclasses import replace

from pactron.base.checks import check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction
from pactron.theory.binomial import (
    allowed_misses,
    error_upper,
    last_passing,
    least_passing,
    least_passing_rate,
    ln_cdf,
)
from pactron.theory.checks import SMALLEST_MARGIN, check_likely, confidence_nats
from pactron.theory.goals import (
    CertificateGoal,
    ExcessGoal,
    Goal,
    capacity_of,
    charged_class,
    check_suppositions,
    likely_certificate,
)
from pactron.theory.model_classes import (
    MOST_CARD_TERMS,
    IntegerWeights,
    ModelClass,
    RealWeights,
    ScoreCards,
    quick_ln_classifiers,
)
from pactron.theory.planning import published_formulas, under_gap
from pactron.theory.standing import FormulaValue, SampleSize

MOST_BITS = 60
_REACH, _STRETCHES = 6, 300  # Standard deviations of a class's rows, and the parts that they are cut into.


def supported_excess_error(
    model_class: ModelClass,
    rows: int,
    *,
    best_error: float | None = None,
    search_gap: float = 0.0,
    confidence: float = 0.95,
) -> float | None:
    """The least excess error, to four digits, that `rows` rows promise. None if they promise nothing.

    >>> supported_excess_error(IntegerWeights(2, 4), 1515, best_error=0.1)
    0.05
    """
    rows, capacity = whole("rows", rows, 1), capacity_of(model_class)
    best = 0.0 if best_error is None else best_error
    check_rate("best_error", best, zero=True)
    check_rate("search_gap", search_gap, zero=True)
    check_likely("confidence", confidence)

    def reaches(excess: float) -> bool:
        return ExcessGoal(excess, best_error, search_gap, confidence).is_met(capacity, rows)

    return least_passing_rate(
        reaches, search_gap + 2 * SMALLEST_MARGIN, float(1 - as_fraction(best)) - SMALLEST_MARGIN
    )


def supported_certificate(
    model_class: ModelClass,
    rows: int,
    *,
    best_error: float,
    search_gap: float = 0.0,
    confidence: float = 0.95,
    power: float = 0.9,
) -> float:
    """A number, to four digits, that the certificate from `rows` rows stays within with probability `power`.

    For a holdout that T models share, give `StatedCost(math.log(T))`.
    """
    check_suppositions(best_error, search_gap, confidence, power)
    capacity, rows = capacity_of(charged_class(model_class)), whole("rows", rows, 1)
    bound = likely_certificate(capacity, rows, best_error, search_gap, confidence, power)
    return least_passing_rate(lambda _: True, bound, 1.0) or 1.0


def supported_terms(
    model_class: IntegerWeights | ScoreCards | RealWeights,
    rows: int,
    *,
    excess_error: float | None = None,
    certified_error: float | None = None,
    best_error: float | None = None,
    search_gap: float = 0.0,
    confidence: float = 0.95,
    power: float = 0.9,
) -> int | None:
    """The greatest `max_terms` with which `rows` rows reach one of the two errors. None if not even 0 does.

    >>> supported_terms(ScoreCards(conditions=100), 3000, excess_error=0.05, best_error=0.1)
    3
    """
    goal = goal_of(excess_error, certified_error, best_error, search_gap, confidence, power)
    if not isinstance(model_class, IntegerWeights | ScoreCards | RealWeights):
        raise UsageError(
            f"Only a class of features or of conditions has terms to count, not {model_class!r}."
        )
    rows = whole("rows", rows, 1)
    most = (
        min(model_class.conditions, MOST_CARD_TERMS)
        if isinstance(model_class, ScoreCards)
        else model_class.features
    )
    return last_passing(lambda terms: is_met(goal, replace(model_class, max_terms=terms), rows), 0, int(most))


def supported_bits(
    model_class: IntegerWeights,
    rows: int,
    *,
    excess_error: float | None = None,
    certified_error: float | None = None,
    best_error: float | None = None,
    search_gap: float = 0.0,
    confidence: float = 0.95,
    power: float = 0.9,
) -> int | None:
    """The widest signed weights, up to 60 bits, with which `rows` rows reach one of the two errors.

    b bits stand for a `max_weight` of 2^(b − 1) − 1. None means that not even weights in [−1, 1] do.

    >>> supported_bits(IntegerWeights(2, 4), 2000, excess_error=0.05, best_error=0.1)
    5
    """
    goal = goal_of(excess_error, certified_error, best_error, search_gap, confidence, power)
    if not isinstance(model_class, IntegerWeights) or model_class.ranges:
        raise UsageError("Bits are counted for integer weights that have no ranges of their own.")
    rows = whole("rows", rows, 1)
    return last_passing(
        lambda bits: is_met(goal, replace(model_class, max_weight=2 ** (bits - 1) - 1), rows), 2, MOST_BITS
    )


def rate_chance(
    rows: int, share: float, least: float, true: float, *, confidence: float, claims: int = 1
) -> float:
    """The chance, never too high, that `rows` rows certify a rate of `least` on a class where it is `true`.

    Each row is of that class with the chance `share`, and so many `claims` split the confidence.
    """
    reach = 0 if share == 1 else math.ceil(_REACH * math.sqrt(rows * share * (1 - share))) + _REACH
    middle, miss = round(rows * as_fraction(share)), float(1 - as_fraction(true))
    first, last = max(0, middle - reach), min(rows, middle + reach)
    step = (last - first) // _STRETCHES + 1
    chance, below = 0.0, math.exp(ln_cdf(first - 1, rows, share))
    for fewest in range(first, last + 1, step):
        most = min(fewest + step - 1, last)
        through = math.exp(ln_cdf(most, rows, share))
        # No size in the stretch allows fewer misses than its first, or makes more than its last.
        if (misses := allowed_misses(fewest, least, confidence=confidence, models=claims)) is not None:
            chance += (through - below) * math.exp(ln_cdf(misses, most, miss))
        below = through
    return chance


def supported_rate(
    rows: int, share: float, true: float, *, confidence: float, power: float, claims: int = 1
) -> float | None:
    """The greatest rate, to four places, whose `rate_chance` is at least `power`. None if there is none."""

    def falls_short(parts: int) -> bool:
        return rate_chance(rows, share, parts / 10**4, true, confidence=confidence, claims=claims) < power

    return (least_passing(falls_short, 1, math.ceil(true * 10**4)) - 1) / 10**4 or None


def published_excess_errors(
    model_class: ModelClass, rows: int, *, best_error: float | None, search_gap: float, confidence: float
) -> list[FormulaValue]:
    """The excess error at which each of the papers' sample sizes is `rows`, where there is one."""

    def inverted(formula: Callable[[float], SampleSize]) -> FormulaValue | None:
        def enough(excess: float) -> bool:
            try:
                return formula(excess).value <= rows
            except UsageError:  # It asks for more rows than can be counted.
                return False

        excess = least_passing_rate(enough, SMALLEST_MARGIN, 1 - (best_error or 0) - SMALLEST_MARGIN)
        if excess is None:
            return None
        size = under_gap(formula(excess), search_gap)
        return FormulaValue(size.name, excess, size.standing, size.note)

    return list(filter(None, map(inverted, published_formulas(model_class, best_error, confidence))))


def best_error_lower(fewest_errors: int, rows: int, *, confidence: float = 0.95) -> float:
    """A floor under the true error of every model of a class, after a search has proved `fewest_errors`.

    The class must have been fixed before the rows were seen. It tests the best error that you supposed.

    >>> round(best_error_lower(100, 1000), 3)
    0.085
    """
    rows = whole("rows", rows, 1)
    correct = rows - whole("fewest_errors", fewest_errors, 0, rows)
    return max(0.0, math.nextafter(1 - error_upper(correct, rows, confidence_nats(confidence)), -1))


def goal_of(
    excess_error: float | None,
    certified_error: float | None,
    best_error: float | None,
    search_gap: float,
    confidence: float,
    power: float,
) -> Goal:
    if excess_error is not None and certified_error is None:
        return ExcessGoal(excess_error, best_error, search_gap, confidence)
    if certified_error is None or excess_error is not None:
        raise UsageError(f"Give either {mention('excess_error')} or {mention('certified_error')}.")
    if best_error is None:
        raise UsageError(
            f"A certificate follows the errors made, so its plan needs a {mention('best_error')} to suppose."
        )
    return CertificateGoal(certified_error, best_error, search_gap, confidence, power)


def is_met(goal: Goal, model_class: ModelClass, rows: int) -> bool:
    model_class = charged_class(model_class) if isinstance(goal, CertificateGoal) else model_class
    if isinstance(model_class, IntegerWeights):
        return goal.is_met(quick_ln_classifiers(model_class), rows)
    return goal.is_met(capacity_of(model_class), rows)
