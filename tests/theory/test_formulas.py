"""The published formulas against a literal transcription in mpmath, and the errata against exact chances."""

import math

import mpmath
import pytest
from mpmath import e, exp, log, mpf, sqrt
from scipy import stats

from pactron.base.errors import UsageError
from pactron.theory import IntegerWeights, RealWeights, count_hyperplanes, paper, plan_excess_error, slides


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(50):
        yield


def close(precise):
    return pytest.approx(float(precise), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "size, n, eps, risk", [(1, 50, 0.1, 0.3), (10**400, 10**6, 0.02, 0.2), (98, 700, 0.05, 0.01)]
)
def test_the_chances_of_a_deviation(size, n, eps, risk):
    E, R = mpf(eps), mpf(risk)
    var, c = R * (1 - R), 1 - R
    bennett = (
        (1 + c * E / var) ** (-(1 + c * E / var) / (1 + c**2 / var))
        * (1 - E / c) ** (-(1 - E / c) / (1 + var / c**2))
    ) ** n
    assert paper.equation_1(size, n, eps).value == close(2 * size * exp(-2 * n * E**2))
    assert paper.equation_2(n, eps, float(var), float(c)).value == close(
        2 * exp(-n * E**2 / (2 * (var + c * E / 3)))
    )
    third = paper.equation_3(n, eps, float(var), float(c))
    assert (third.value, third.printed) == (close(2 * bennett), close(bennett))
    assert paper.equation_4(size, n, eps, risk).value == close(
        2 * size * exp(-n * E**2 / (2 * c * (R + E / 3)))
    )
    assert paper.equation_5(size, n, eps, risk).value == close(
        2 * size * ((1 + E / R) ** -(R + E) * (1 - E / c) ** (E - c)) ** n
    )
    assert paper.equation_9(n, eps, 3).value == close(4 * exp(3 * (1 + log(mpf(2 * n) / 3)) - n * E**2 / 4))


@pytest.mark.parametrize(
    "d, k, eps, risk, delta",
    [(2, 4, 0.05, 0.1, "0.05"), (7, 1000, 1e-4, 0.3, "1e-12"), (1, 1, 0.2, 0.45, "0.5")],
)
def test_the_sample_sizes(d, k, eps, risk, delta):
    E, R, D, h = mpf(eps), mpf(risk), mpf(delta), d + 1
    model_class, confidence, union = IntegerWeights(d, k), float(1 - D), log(2 * count_hyperplanes(d, k) / D)
    assert paper.equation_6(model_class, eps, risk, confidence=confidence).value == close(
        4 * (1 - R) * (2 * R + E / 3) / E**2 * union
    )
    seventh = paper.equation_7(model_class, eps, risk, confidence=confidence)
    for value, under in ((seventh.value, 1 - R), (seventh.printed, R)):
        assert value == close(
            union / ((R + E / 2) * log(1 + E / (2 * R)) + (1 - R - E / 2) * log(1 - E / (2 * under)))
        )
    assert paper.equation_8(model_class, eps, confidence=confidence).value == close(2 / E**2 * union)
    by_bits = paper.b_bit_rows(d, k, eps, confidence=confidence)
    for value, rounded in ((by_bits.value, math.ceil), (by_bits.printed, math.floor)):
        assert value == close(2 / E**2 * (rounded(math.log2(2 * k + 1)) * h * log(2) + log(2 / D)))

    def tenth(n, first):
        return sqrt(log(first / D) / (2 * n)) + 2 * sqrt(R * (h * (1 + log(mpf(2 * n) / h)) - log(D / 8)) / n)

    inverse = paper.equation_10_rows(h, eps, risk, confidence=confidence)
    for rows, first in ((inverse.rows, 2), (inverse.printed, 1)):
        assert tenth(rows, first) <= E < tenth(rows - 1, first)
    assert paper.equation_10(900, h, risk, confidence=confidence).value == close(tenth(900, 2))
    assert paper.equation_10(900, h, risk, confidence=confidence).printed == close(tenth(900, 1))
    assert paper.chernoff_step(900, confidence=confidence).value == close(sqrt(-log(D) / 1800))
    printed_upper = 4 * 32 * h / E**2 * log(64 * h / E**2) + 8 / E**2 * (8 * h * log(e / h) + 2 * log(4 / D))
    assert slides.upper_bound(h, eps, confidence=confidence).value == close(printed_upper)


def test_the_fundamental_theorem_takes_the_callers_constants():
    def sides(form):
        found = slides.fundamental_theorem(form, 3, 0.1, confidence=0.95, c1=2, c2=7)
        assert {side.standing for side in found} == {"comparison only"}
        return [side.value for side in found]

    agnostic = [close(c * (3 + log(20)) * 100) for c in (2, 7)]
    assert sides("agnostic") == agnostic == sides("uniform convergence")
    assert sides("realizable") == [close(2 * (3 + log(20)) * 10), close(7 * (3 * log(10) + log(20)) * 10)]


def test_the_break_even_is_where_the_two_bounds_cross():
    found = paper.break_even(2, 0.025, 0.1)
    below, above = (
        paper.equation_6(IntegerWeights(2, found.max_weight + step), 0.025, 0.1) for step in (-1, 0)
    )
    assert below.value <= found.rows == 45083 < above.value
    assert 2 ** (found.bits - 1) < 2 * found.max_weight + 1 <= 2**found.bits
    assert paper.break_even(1, 1e-8, 1e-9).max_weight is None


def test_the_lemma_is_tight():
    true, observed = {"best": 0.1, "chosen": 0.3}, 0.2
    deviation = max(abs(observed - risk) for risk in true.values())
    assert paper.erm_lemma(deviation).value == pytest.approx(true["chosen"] - true["best"])


def test_the_printed_3_is_false_for_one_coin():
    bound = paper.equation_3(1, 0.9, variance=1, bound=1)
    assert bound.printed < 1 <= bound.value


@pytest.mark.parametrize("formula", [paper.equation_4, paper.equation_5])
def test_4_and_5_are_false_for_a_class(formula):
    bound = formula(2, 200, 0.05, risk=0.01)
    assert 2 * stats.binom.cdf(89, 200, 0.5) > 0.13 > 0.001 > bound.value
    assert bound.standing == "comparison only"


def test_7_asks_for_too_few_rows_where_the_planner_does_not():
    # A point of mass 0.101 that the sample misses has either label, so any learner is wrong half the time.
    model_class, options = IntegerWeights(1, 1), {"confidence": 0.99}
    seventh = paper.equation_7(model_class, 0.1, 1e-4, **options)
    planned = plan_excess_error(model_class, 0.1, best_error=1e-4, **options)
    assert 0.899**planned.rows / 2 < 0.01 < 0.899**seventh.rows / 2
    assert seventh.standing == "comparison only"


def test_the_printed_lower_bound_exceeds_a_size_that_is_enough():
    lower = slides.lower_bound(slides.vc_dimension(10), 0.1, confidence=0.875)
    enough = plan_excess_error(RealWeights(10), 0.1, best_error=0.45, confidence=0.875)
    assert lower.value < enough.rows < lower.printed
    assert (lower.standing, slides.lower_bound(11, 0.05).standing) == ("comparison only", "corrected")


def test_extremes_do_not_overflow():
    assert paper.equation_1(10**4000, 10, 0.1).value == math.inf
    assert paper.equation_7(IntegerWeights(2, 4), 0.05, 0).value == 0
    assert math.isnan(paper.equation_7(IntegerWeights(2, 4), 0.05, 0.01).printed)


@pytest.mark.parametrize(
    "call",
    [
        lambda: paper.equation_1(math.nan, 10, 0.1),
        lambda: paper.equation_3(10, 0.5, 0.1, 0.5),
        lambda: paper.equation_5(1, 10, 0.5, 0.6),
        lambda: paper.equation_6(RealWeights(2), 0.05, 0.1),
        lambda: paper.equation_8(IntegerWeights(2, 4), 1e-200),
        lambda: paper.equation_9(1, 0.1, 5),
        lambda: paper.equation_10_rows(10**6, 1e-9, 0.1),
        lambda: slides.upper_bound(3, 0.1, confidence=1),
        lambda: slides.fundamental_theorem("other", 3, 0.1, c1=1, c2=1),
    ],
)
def test_what_is_out_of_range_is_refused(call):
    with pytest.raises(UsageError):
        call()


def test_the_formulas_in_the_common_order_agree_with_the_numbered_ones():
    assert paper.vc_deviation(3, 900, 0.2) == paper.equation_9(900, 0.2, 3)
    assert paper.vc_excess_error(3, 900, 0.2) == paper.equation_10(900, 3, 0.2)
