"""`raw` on floats with more digits than the search's integers hold, against enumeration in fractions."""

from fractions import Fraction
from itertools import product
from math import lcm

import numpy as np
import pytest

from pactron import DiscretePerceptron
from pactron.core.columns import NumberColumn, Table
from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import card_scores
from pactron.search.problem import Problem, SearchSettings
from pactron.search.rules import Rules
from tests.search.running import build_instance, find_best_card


def fewest_errors(X, y, max_terms, max_weight, max_intercept, max_misses):
    cells = np.array([[Fraction(repr(value)) for value in row] for row in X.tolist()])
    unit = lcm(*(cell.denominator for cell in cells.flat))
    cells = np.array([[int(cell * unit) for cell in row] for row in cells], object)  # Python's own integers.
    best = None
    for weights in product(range(-max_weight, max_weight + 1), repeat=X.shape[1]):
        if np.count_nonzero(weights) <= max_terms:
            scores = cells @ np.array(weights, object)
            for intercept in range(-max_intercept, max_intercept + 1):
                wrong = (scores + intercept * unit > 0) != y
                if max_misses is None or (wrong & y).sum() <= max_misses:
                    best = min(int(wrong.sum()), len(y) if best is None else best)
    return best


def problem_of(X, y, max_terms, max_intercept, max_misses=None):
    table = Table.of(NumberColumn(f"x{place}", column.copy()) for place, column in enumerate(X.T))
    return Problem(
        table, y, HypothesisClass(max_terms, 2, max_intercept, "raw"), max_false_negatives=max_misses
    )


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_is_that_of_exact_arithmetic(seed):
    random = np.random.default_rng(seed)
    X = random.uniform(-1.5, 1.5, (25, 3))
    X[0, 0] = random.normal() / 1000
    X[:, 2] = random.integers(0, 3, 25)  # Exact ties, which rounding must leave alone.
    X[random.random(25) < 0.3, 1] = 0
    X[-4:] = X[1:5]
    y = X @ random.normal(size=3) + random.normal(size=25) > 0.5
    max_terms, max_misses = 1 + seed % 3, None if seed % 2 else 2
    problem = problem_of(X, y, max_terms, None if seed % 4 < 2 else 2, max_misses)
    assert build_instance(problem, Rules()).rows.blur
    result = find_best_card(problem, SearchSettings(None))
    expected = fewest_errors(X, y, max_terms, 2, 11 if seed % 4 < 2 else 2, max_misses)
    assert (result.status, result.value, result.lower_bound) == ("optimal", expected, expected)


@pytest.mark.parametrize("seed", range(60))
def test_cards_that_turn_on_the_last_digits(seed, request):
    if seed % 4 == 0:
        request.getfixturevalue("cramped")
    random = np.random.default_rng(seed)
    X = random.integers(-4, 5, (18, 3)) / random.choice([3, 6, 7])
    tiny = random.random(X.shape) < 0.5
    X = np.where((X == 0) & tiny, random.choice([-3e-25, 1e-25], X.shape), X)
    X[0, 0], X[:, 2], y = 2e-25, X[:, 2] > 0 if seed % 2 else X[:, 1], random.random(18) < 0.5
    max_intercept, max_misses = [None, 2, 0][seed % 3], [None, 2][seed % 5 == 0]
    problem = problem_of(X, y, 3, max_intercept, max_misses)
    result = find_best_card(problem, SearchSettings(None, 2), Rules(opening=seed % 7 > 0))
    expected = fewest_errors(X, y, 3, 2, 9 if max_intercept is None else max_intercept, max_misses)
    assert result.value == expected
    if expected is not None:
        wrong = card_scores(result.card, problem.table).positive != y
        assert (result.status, result.lower_bound, wrong.sum()) == ("optimal", expected, expected)
        assert max_misses is None or (wrong & y).sum() <= max_misses
        order = random.permutation(18)
        assert (
            find_best_card(
                problem_of(X[order], y[order], 3, max_intercept, max_misses), SearchSettings(None)
            ).card
            == result.card
        )


def test_the_papers_learner_takes_gaussian_samples():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    y = 3 * X[:, 0] - 2 * X[:, 1] + 1 > 0
    clf = DiscretePerceptron(None, max_weight=4, max_intercept=4, numeric="raw", prespecified=True).fit(X, y)
    assert (clf.status_, clf.train_errors_, clf.coef_.tolist()) == ("optimal", 0, [[3, -2]])
    assert clf.certificate_.cost_nats == pytest.approx(np.log(578))
    assert clf.model_.verify(X, y, optimality=True).optimality == "confirmed"
