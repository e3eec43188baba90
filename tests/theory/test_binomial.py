import math
import random

import mpmath
import pytest
from scipy import stats

from pactron.base.errors import UsageError
from pactron.theory.binomial import divergence, error_upper, ln_cdf, ln_choose, ln_sf, upper_quantile
from pactron.theory.checks import confidence_nats


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(60):
        yield


def precise_ln_cdf(errors, trials, rate):
    """The plain sum, from its last term down until the terms stop mattering."""
    rate = mpmath.mpf(rate)
    term = total = mpmath.binomial(trials, errors) * rate**errors * (1 - rate) ** (trials - errors)
    for count in range(errors, 0, -1):
        term *= count * (1 - rate) / ((trials - count + 1) * rate)
        total += term
        if term < total * 1e-40:
            break
    return mpmath.log(total)


def seeded_cases():
    draw = random.Random(1)
    for _ in range(150):
        trials = int(10 ** draw.uniform(0.4, 13))
        errors = min(trials - 1, int(10 ** draw.uniform(-0.5, 3.5)))
        yield draw.choice([errors, errors, trials - 1 - errors]), trials, 10 ** draw.uniform(-3, 4)
    yield from [(10**8, 10**9, 5000), (10**14, 10**15, 1e12), (5, 10, 1e-15), (1, 2, 30)]


def test_the_bound_is_never_too_low_and_is_tight():
    for errors, trials, nats in seeded_cases():
        upper = error_upper(errors, trials, nats)
        assert upper == 1 or precise_ln_cdf(errors, trials, upper) <= -nats, (errors, trials, nats)
        assert precise_ln_cdf(errors, trials, upper * (1 - 3e-12)) > -nats, (errors, trials, nats)


@pytest.mark.parametrize("errors, trials", [(5, 5), (7, 5), (0, 0), (0, -2)])
def test_no_row_right_certifies_nothing(errors, trials):
    assert error_upper(errors, trials, 3.0) == 1


@pytest.mark.parametrize("arguments", [(-1, 5, 1), (1, 5, -1), (1, 5, math.nan), (1, math.nan, 1)])
def test_nonsense_is_refused(arguments):
    with pytest.raises(UsageError):
        error_upper(*arguments)


@pytest.mark.parametrize("trials", [1, 2, 15, 16, 40, 333])
@pytest.mark.parametrize("rate", [1e-9, 0.1, 0.5, 0.97])
def test_both_tails_against_mpmath(trials, rate):
    for errors in range(0, trials, 1 + trials // 20):
        lower, upper = (
            precise_ln_cdf(errors, trials, rate),
            precise_ln_cdf(trials - errors - 1, trials, 1 - mpmath.mpf(rate)),
        )
        assert ln_cdf(errors, trials, rate) == pytest.approx(float(lower), rel=1e-12, abs=1e-30)
        assert ln_sf(errors, trials, rate) == pytest.approx(float(upper), rel=1e-12, abs=1e-30)


@pytest.mark.parametrize("trials", [1, 30, 1000, 10**7])
@pytest.mark.parametrize("rate", [0, 1e-6, 0.13, 0.9])
@pytest.mark.parametrize("miss", [1e-12, 0.07, 0.6])
def test_quantile_against_scipy(trials, rate, miss):
    count = upper_quantile(trials, rate, miss)
    assert stats.binom.sf(count, trials, rate) <= miss < stats.binom.sf(count - 1, trials, rate)


@pytest.mark.parametrize(
    "items, chosen", [(5, 0), (5, 2), (40, 20), (10**6, 3), (10**18, 1), (10**18, 10**6)]
)
def test_choose_keeps_its_digits(items, chosen):
    assert ln_choose(items, chosen) == pytest.approx(
        float(mpmath.log(mpmath.binomial(items, chosen))), rel=1e-14
    )


@pytest.mark.parametrize("observed, rate", [(0.2, 0.1), (0.1000001, 0.1), (0.9, 1e-8), (0.3, 0.31)])
def test_divergence_of_close_rates(observed, rate):
    a, b = mpmath.mpf(observed), mpmath.mpf(rate)
    precise = a * mpmath.log(a / b) + (1 - a) * mpmath.log((1 - a) / (1 - b))
    assert divergence(observed, rate) == pytest.approx(float(precise), rel=1e-13, abs=0)


def test_a_confidence_means_its_decimal():
    assert confidence_nats(0.999999999999) == pytest.approx(12 * math.log(10), rel=1e-15)
