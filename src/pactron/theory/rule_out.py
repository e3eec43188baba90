"""The test rows with which a rule-out threshold is certified. `thresholds.py` has the certificate."""

import math
from dataclasses import dataclass

import numpy as np

from pactron.core.arrays import Floats
from pactron.core.checks import LARGEST_SIZE, check_rate
from pactron.core.wording import counted
from pactron.explain.numbers import percent_exact
from pactron.theory.binomial import ln_cdf
from pactron.theory.checks import check_likely, miss_chance
from pactron.theory.goals import CertificateGoal
from pactron.theory.inversion import first_passing
from pactron.theory.planning import Plan, size_notes, within_limit
from pactron.theory.separation import Size, scan_down
from pactron.theory.testing import miss_rates, of_test_rows
from pactron.theory.thresholds import allowed_misses, events_needed

_MOST_TABULATED_EVENTS = 20_000
_SLACK = 1e-9  # Against rounding in a sum of chances.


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
    allowed, supposed = miss_rates("sensitivity", min_sensitivity, true_sensitivity)
    events = _events(allowed, supposed, confidence, power)
    misses = allowed_misses(events.rows, min_sensitivity, confidence=confidence)
    assert misses is not None
    size, recruit = events, f"Recruit until there are {counted(events.rows, 'positive')}"
    if prevalence is not None:
        check_rate("prevalence", prevalence)
        size = within_limit(_rows(min_sensitivity, true_sensitivity, prevalence, confidence, power))
        recruit += f", or else {counted(size.rows, 'row')} at a prevalence of {percent_exact(prevalence)}"
    least, true = percent_exact(min_sensitivity), percent_exact(true_sensitivity)
    promise = (
        f"{recruit}. Then, with probability {percent_exact(power)}, the rows certify a sensitivity of at "
        f"least {least}, with {percent_exact(confidence)} confidence, for the threshold that you suppose or "
        "for one that rules out more."
    )
    assumptions = (
        *of_test_rows(1),
        f"Some threshold that is worth having has a true sensitivity of at least {true}.",
        "The rule-out threshold has the whole confidence to itself.",
    )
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
    allowed, supposed = miss_rates("sensitivity", least, true)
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
