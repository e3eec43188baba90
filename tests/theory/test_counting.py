import math
import random
from itertools import combinations, product

import mpmath
import numpy as np
import pytest

from pactron import theory
from pactron.base.errors import UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.theory import IntegerWeights, ScoreCards, counting
from pactron.theory.counting import ln_classifiers, ln_rules


def rules_by_enumeration(ranges, max_terms, intercepts):
    """Each rule in lowest terms; a constant one as its answer."""
    rules = set()
    for *weights, b in product(*(range(low, high + 1) for low, high in [*ranges, intercepts])):
        if sum(map(bool, weights)) <= max_terms:
            factor = math.gcd(*weights, b)
            rules.add(tuple(value // factor for value in (*weights, b)) if any(weights) else b > 0)
    return rules


def truth_tables(inputs, max_weight, max_terms):
    corners = np.array(list(product((0, 1), repeat=inputs)))
    weights = np.array(list(product(range(-max_weight, max_weight + 1), repeat=inputs)))
    sums = weights[np.count_nonzero(weights, axis=1) <= max_terms] @ corners.T
    reach = inputs * max_weight + 1
    return len({row.tobytes() for b in range(-reach, reach + 1) for row in sums + b > 0})


def test_mobius_by_its_defining_sum():
    table = counting.mobius_table(3000)
    assert [theory.mobius(n) for n in range(1, 3001)] == table[1:].tolist()
    for n in range(1, 300):
        assert sum(theory.mobius(j) for j in range(1, n + 1) if n % j == 0) == (n == 1)


@pytest.mark.parametrize("length, largest", [(1, 9), (2, 1), (2, 30), (3, 12), (4, 6)])
def test_coprime_tuples(length, largest):
    found = sum(math.gcd(*values) == 1 for values in product(range(1, largest + 1), repeat=length))
    assert theory.coprime_tuples(length, largest) == found


@pytest.mark.parametrize("features, weight", [(1, 1), (1, 12), (2, 4), (3, 3), (5, 1)])
def test_hyperplanes_by_the_appendix_and_by_listing(features, weight):
    size = features + 1
    signed = (
        math.comb(size, i) * 2 ** (size - i) * theory.coprime_tuples(size - i, weight) for i in range(size)
    )
    listed = theory.list_hyperplanes(features, weight)
    assert theory.count_hyperplanes(features, weight) == sum(signed) // 2 - 1 == len(set(listed))
    assert IntegerWeights(features, weight).classifiers == 2 * len(listed) + 2


def test_the_count_is_of_rules_that_predict_differently():
    points = np.random.default_rng(0).standard_cauchy((20000, 2))
    predictions = {(points @ weights + b > 0).tobytes() for *weights, b in product(range(-2, 3), repeat=3)}
    assert len(predictions) == IntegerWeights(2, 2).classifiers == 98


def test_sparse_and_sign_limited_classes_against_enumeration():
    draw = random.Random(2)
    for _ in range(150):
        features, weight = draw.randint(1, 3), draw.randint(1, 4)
        own = [(draw.randint(-weight, 0), draw.randint(0, weight)) for _ in range(draw.randint(0, features))]
        signed, terms = draw.randint(0, features - len(own)), draw.randint(0, features)
        intercept = (draw.randint(-6, 0), draw.randint(0, 6))
        counted = IntegerWeights(
            features, weight, max_terms=terms, signed=signed, ranges=own, intercept_range=intercept
        )
        ranges = own + [(-weight, 0)] * signed + [(-weight, weight)] * (features - len(own) - signed)
        rules = rules_by_enumeration(ranges, terms, intercept)
        planes = {max(rule, tuple(-value for value in rule)) for rule in rules if isinstance(rule, tuple)}
        assert (counted.classifiers, counted.hyperplanes) == (len(rules), len(planes)), counted
        for nats in (counted.ln_classifiers, ln_rules(counted._box, most_work=0)):
            assert -1e-15 <= nats - math.log(len(rules)) < 1e-11, counted


def test_a_range_without_zero_gets_a_bound_and_no_count():
    counted = IntegerWeights(1, 4, ranges=[(2, 4)], max_intercept=2)
    assert counted.ln_classifiers >= math.log(len(rules_by_enumeration([(2, 4)], 1, (-2, 2))) + 2)
    assert not counted.is_countable
    with pytest.raises(UsageError, match="hold 0"):
        _ = counted.classifiers


@pytest.mark.parametrize("last, bounds", [(5000, []), (4097, [333, 70001]), (101, [10**5]), (9999, [10**4])])
def test_runs_of_the_mertens_function_equal_the_plain_sum(monkeypatch, last, bounds):
    def term(j):
        return math.prod(3 + bound // j for bound in [last, *bounds])

    monkeypatch.setattr(counting, "_LARGEST_DIRECT", 10)
    plain = sum(theory.mobius(j) * term(j) for j in range(1, last + 1))
    assert sum(weight * term(j) for j, weight in counting.mobius_runs(last, bounds)) == plain


@pytest.mark.parametrize(
    "features, terms, weight, intercept, slack",
    [
        (1, 1, 10**5, 10**5, 1e-3),
        (2, 2, 10**5, 7, 1e-3),
        (3, 2, 30000, 10**7, 1e-7),
        (60, 40, 50, 9, 1e-9),
        (60, 59, 1, 1, 1e-9),
        (1000, 5, 100, 0, 1e-9),
    ],
)
def test_the_series_is_never_below_the_exact_count(features, terms, weight, intercept, slack):
    counted = IntegerWeights(features, weight, max_terms=terms, max_intercept=intercept)
    with mpmath.workdps(50):
        assert 0 <= ln_rules(counted._box, most_work=0) - mpmath.log(counted.classifiers) < slack
        assert 0 <= counted.ln_classifiers - mpmath.log(counted.classifiers) < 1e-13


def test_huge_classes_in_logarithms():
    dense = IntegerWeights(10**6, 10**9)
    assert dense.ln_classifiers == pytest.approx((10**6 + 1) * math.log(2 * 10**9 + 1), rel=1e-12)
    # Coprime triples have the density 1 / ζ(3).
    expected = float(mpmath.log((2 * mpmath.mpf(10) ** 17) ** 3 / mpmath.zeta(3)))
    assert IntegerWeights(2, 10**17).ln_classifiers == pytest.approx(expected, abs=1e-7)
    with pytest.raises(UsageError, match="too large"):
        _ = dense.classifiers


def test_the_hypothesis_class_of_a_fit():
    assert ln_classifiers(HypothesisClass(None, 4, 4, "raw"), 2) == pytest.approx(math.log(578), rel=1e-15)
    assert ln_classifiers(HypothesisClass(None, 4, None, "raw"), 2) == math.inf
    assert ln_classifiers(HypothesisClass(5, 4, 4), 0) == pytest.approx(math.log(2))


def test_numpy_integers_do_not_wrap():
    assert IntegerWeights(np.int8(100), np.int8(100)).classifiers == IntegerWeights(100, 100).classifiers


@pytest.mark.parametrize("inputs", [1, 2, 3, 4])
def test_threshold_functions_by_enumeration(inputs):
    assert theory.threshold_functions(inputs) == truth_tables(inputs, 3, inputs)


@pytest.mark.parametrize("conditions, terms, weight", [(4, 2, 3), (5, 3, 1), (4, 4, 2), (3, 0, 1)])
def test_the_count_of_cards_covers_every_function(conditions, terms, weight):
    bound = math.exp(ScoreCards(conditions, max_terms=terms, max_weight=weight).ln_classifiers)
    by_sets = sum(
        theory.threshold_functions(size)
        for size in range(terms + 1)
        for _ in combinations(range(conditions), size)
    )
    assert truth_tables(conditions, weight, terms) <= bound <= by_sets * (1 + 1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda: IntegerWeights(0, 4),
        lambda: IntegerWeights(2, 1.5),
        lambda: IntegerWeights(2, math.nan),
        lambda: IntegerWeights(2, 10**19),
        lambda: IntegerWeights(2, 4, max_intercept=None),
        lambda: IntegerWeights(2, 4, signed=3),
        lambda: IntegerWeights(2, 4, ranges=[(3, 1)]),
        lambda: IntegerWeights(2, 4, ranges=[(0, 5)]),
        lambda: IntegerWeights(2, 4, ranges=[3]),
        lambda: ScoreCards(10**6, max_terms=None),
        lambda: theory.list_hyperplanes(10, 4),
        lambda: theory.count_hyperplanes(2, 10**13),
        lambda: theory.coprime_tuples(10**6, 10),
        lambda: theory.threshold_functions(10),
        lambda: theory.mobius(0),
    ],
)
def test_what_is_out_of_range_is_refused(make):
    with pytest.raises(UsageError):
        make()
