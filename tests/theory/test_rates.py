import numpy as np
import pytest
from scipy.stats import beta, binom

from pactron import DiscretePerceptron, UsageError, theory
from pactron.theory.support import supported_rate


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


@pytest.mark.parametrize(
    ("cut", "step", "digits"), [(63, 1, 2), (987, 1, 3), (-0.0989, 0.0001, 3), (7.41, 0.01, 3)]
)
def test_the_typical_cost_covers_a_fitted_card_with_cuts_of_so_many_digits(cut, step, digits):
    X = (cut + step * np.random.default_rng(0).integers(-5, 7, (600, 12))).round(4)
    y = (X[:, :3] > cut).sum(axis=1) > 1
    cost = DiscretePerceptron(3).fit(X, y).certificate_.cost_nats
    assert cost <= theory.typical_card_cost(12, max_terms=3, digits=digits).nats


@pytest.mark.parametrize(
    ("rows", "share", "claims"), [(300, 1, 1), (900, 0.2, 2), (40_000, 0.5, 1), (12, 0.1, 1)]
)
def test_the_rate_that_some_rows_support(rows, share, claims):
    def chance(least):
        events, miss = np.arange(1, rows + 1), 0.05 / claims
        misses = binom.ppf(miss, events, 1 - least)
        misses -= binom.cdf(misses, events, 1 - least) > miss
        return binom.pmf(events, rows, share) @ binom.cdf(misses, events, 0.1)

    rate = supported_rate(rows, share, 0.9, confidence=0.95, power=0.9, claims=claims)
    assert rate is None or chance(rate) >= 0.9
    assert chance((rate or 0) + 0.0003) < 0.9


def test_the_binomial_bound_is_clopper_and_pearsons():
    assert theory.binomial_error_upper(10, 100, confidence=0.99) == pytest.approx(beta.ppf(0.99, 11, 90))
    many = theory.binomial_error_upper(10, 100, cost_nats=np.log(50))
    assert many == pytest.approx(beta.ppf(0.999, 11, 90))
