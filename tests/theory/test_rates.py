import numpy as np
import pytest
from scipy.stats import beta, binom

from pactron import DiscretePerceptron, UsageError, theory


def chance_of_certifying(rows, least, true):
    errors = np.arange(rows)
    return binom.pmf(errors, rows, 1 - true)[beta.ppf(0.975, errors + 1, rows - errors) <= 1 - least].sum()


@pytest.mark.parametrize(("least", "true"), [(0.85, 0.9), (0.6, 0.8), (0.95, 1.0)])
def test_a_plan_for_one_rate_has_its_power_and_one_row_fewer_does_not(least, true):
    plan = theory.plan_rates(min_specificity=least, true_specificity=true)
    assert (plan.positives, plan.rows) == (0, plan.negatives)
    assert chance_of_certifying(plan.negatives - 1, least, true) < 0.9
    assert all(chance_of_certifying(plan.negatives + more, least, true) >= 0.9 for more in range(40))


def test_a_study_of_the_planned_size_certifies_both_rates_as_often_as_promised():
    plan = theory.plan_rates(
        min_sensitivity=0.8, true_sensitivity=0.9, min_specificity=0.7, true_specificity=0.8, prevalence=0.1
    )
    assert plan.rows == 10 * plan.positives
    model = DiscretePerceptron(1).fit([[0], [1]] * 5, [0, 1] * 5).model_
    random, successes = np.random.default_rng(0), 0
    for _ in range(200):
        y = random.permutation(np.repeat([1, 0], [plan.positives, plan.negatives]))
        flagged = random.random(len(y)) < np.where(y, 0.9, 0.2)
        rates = model.evaluate(flagged[:, None].astype(int), y).certificate.rates
        successes += rates.sensitivity_lower >= 0.8 and rates.specificity_lower >= 0.7
    assert 172 <= successes < 200


@pytest.mark.parametrize(
    "asked", [{}, {"min_sensitivity": 0.9}, {"min_sensitivity": 0.9, "true_sensitivity": 0.85}]
)
def test_a_plan_needs_a_goal_below_its_guess(asked):
    with pytest.raises(UsageError, match="min_sensitivity"):
        theory.plan_rates(**asked)


def test_the_typical_cost_is_that_of_a_fitted_card_with_such_cuts():
    X = np.random.default_rng(0).integers(58, 70, (600, 12))
    y = (X[:, :3] > 63).sum(axis=1) > 1
    cost = DiscretePerceptron(3).fit(X, y).certificate_.cost_nats
    assert cost <= theory.typical_card_cost(12, max_terms=3).nats <= cost + 0.1


def test_the_binomial_bound_is_clopper_and_pearsons():
    assert theory.binomial_error_upper(10, 100, confidence=0.99) == pytest.approx(beta.ppf(0.99, 11, 90))
    many = theory.binomial_error_upper(10, 100, cost_nats=np.log(50))
    assert many == pytest.approx(beta.ppf(0.999, 11, 90))
