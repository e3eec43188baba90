"""Plans for a rule-out threshold and for whole studies, against SciPy and simulation."""

import numpy as np
import pytest
from scipy.stats import beta, binom

from pactron import theory


def chances(events, least, true, confidence):
    """The chance of certifying with each number of events."""
    misses = binom.ppf(1 - confidence, events, 1 - least)
    misses -= binom.cdf(misses, events, 1 - least) > 1 - confidence
    return binom.cdf(misses, events, 1 - true)


def test_the_reference_value():
    plan = theory.plan_rule_out(0.95, true_sensitivity=0.98, prevalence=0.1, power=0.8)
    assert (plan.positives, plan.allowed_misses, plan.rows) == (286, 8, 2635)
    assert theory.plan_rule_out(0.95, true_sensitivity=1).positives == 59


@pytest.mark.parametrize(
    ("least", "true", "prevalence", "confidence", "power"),
    [
        (0.9, 0.97, 0.3, 0.95, 0.9),
        (0.8, 0.95, 0.95, 0.9, 0.8),
        (0.7, 0.9, 0.04, 0.99, 0.5),
        (0.95, 1.0, 0.2, 0.95, 0.99),
    ],
)
def test_both_sizes_are_the_first_past_the_last_failure(least, true, prevalence, confidence, power):
    plan = theory.plan_rule_out(
        least, true_sensitivity=true, prevalence=prevalence, confidence=confidence, power=power
    )
    events = np.arange(4 * plan.positives)
    by_events = chances(events, least, true, confidence)
    assert events[by_events < power].max() == plan.positives - 1
    rows = np.arange(plan.rows - 1, 2 * plan.rows)
    by_rows = binom.pmf(events, rows[:, None], prevalence) @ by_events
    assert rows[by_rows < power].tolist() == [plan.rows - 1]


def test_a_huge_rule_out_plan_is_still_enough():
    plan = theory.plan_rule_out(0.95, true_sensitivity=0.952, prevalence=0.01)
    events = np.arange(plan.positives, 2 * plan.positives, dtype=float)
    assert binom.pmf(events, plan.rows, 0.01) @ chances(events, 0.95, 0.952, 0.95) >= 0.9
    assert "Fewer rows may do" in plan.notes[-1]


def test_a_study_keeps_its_promise_against_rivals_just_worse_than_it_aims_for():
    rivals, runs, random = 577, 2000, np.random.default_rng(0)
    plan = theory.plan_study(theory.IntegerWeights(2, 4), 0.2, best_error=0.1, excess_error=0.06)
    develop, validate = plan.development.rows, plan.validation.rows
    misled = random.binomial(develop, 0.1601, (runs, rivals)).min(axis=1) <= random.binomial(
        develop, 0.1, runs
    )
    errors = random.binomial(validate, np.where(misled, 0.5, 0.16))
    assert 0.9 <= np.mean(beta.ppf(0.95, errors + 1, validate - errors) <= 0.2) < 0.99
    assert theory.plan_study(theory.IntegerWeights(2, 4), 0.2, best_error=0.1).rows <= plan.rows
