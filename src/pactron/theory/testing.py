"""How many rows it takes to test a finished model."""

import math
from dataclasses import dataclass

from pactron.core.checks import check_rate, whole
from pactron.core.decimals import as_fraction
from pactron.core.errors import UsageError
from pactron.core.wording import counted, listed
from pactron.explain.numbers import percent_exact
from pactron.theory.checks import SMALLEST_MARGIN, check_likely, miss_chance
from pactron.theory.goals import CertificateGoal
from pactron.theory.planning import Plan, certificate_promise, size_notes, within_limit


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
    return *of_test_rows(models), f"The model has a true error of at most {percent_exact(true_error)}."


def of_test_rows(models: int) -> tuple[str, str]:
    return (
        "The test rows are independent, and drawn from where the model will be used.",
        f"{'The model is' if models == 1 else f'All {models:,} models are'} fixed before anyone sees them.",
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
        raise UsageError("Give min_sensitivity, min_specificity or both.")
    check_likely("power", power)
    # A certificate splits its risk between the two rates, and the plan its own among the goals.
    nats, each = math.log(2 * whole("models", models, 1)), 1 - miss_chance(power) / len(goals)
    sizes = {
        name: within_limit(
            CertificateGoal(*miss_rates(name, least, true), 0.0, confidence, each).sizes(nats)["binomial"]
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
    supposed = listed(f"a {name} of at least {percent_exact(true)}" for name, (_, true) in goals.items())
    assumptions = (
        *of_test_rows(models),
        f"In truth the model has {supposed}.",
        "If errors have costs, the certificate is given a prevalence.",
    )
    return RatesPlan(
        rows, "holdout", promise, assumptions, tuple(notes), positives=positives, negatives=negatives
    )


def _both(name: str, least: float | None, true: float | None) -> tuple[float, float]:
    if least is None or true is None:
        raise UsageError(f"Give both min_{name}, the goal, and true_{name}, which you suppose the model has.")
    return least, true


def miss_rates(name: str, least: float, true: float) -> tuple[float, float]:
    """One less each of a sensitivity or specificity to certify and the true one, once they are checked."""
    check_rate(f"min_{name}", least)
    check_rate(f"true_{name}", true, one=True)
    if true - least < SMALLEST_MARGIN:
        raise UsageError(f"min_{name} must be below true_{name}: no number of rows certifies more.")
    return float(1 - as_fraction(least)), float(1 - as_fraction(true))
