"""The search against plain enumeration."""

from dataclasses import fields, replace
from itertools import count, product

import numpy as np
import pytest

from pactron.candidates.offered import candidate_terms
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.scoring import holds
from pactron.search.problem import Problem, SearchSettings
from pactron.search.rules import Rules
from pactron.search.schedule import Clock
from tests.effort import SLOW, seeds
from tests.search.oracle import card_value, enumerate_optimum, optimum_of_conditions, random_problem
from tests.search.problems import table_of, wide_problem
from tests.search.running import find_best_card

NO_LIMIT = SearchSettings(time_limit=None)
SWITCHES = [field.name for field in fields(Rules)]


def check(problem, expected, rules):
    result = find_best_card(problem, NO_LIMIT, rules)
    if expected is None:
        assert (result.status, result.card) == ("infeasible", None)
    else:
        assert result.status == "optimal"
        assert (result.value, len(result.card.terms)) == expected
        assert card_value(problem, result.card) == result.value == result.lower_bound
    return result.card


@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize("batch", range(5))
def test_random_problems(batch, constrained):
    for seed in range(40 * batch, 40 * batch + 40):
        problem = random_problem(seed, constrained)
        expected = enumerate_optimum(problem)
        card = check(problem, expected, Rules())
        assert check(problem, expected, Rules(opening=False)) == card
        check(problem, expected, Rules(**{"opening": False, SWITCHES[seed % len(SWITCHES)]: False}))


def wide_optimum(problem):
    terms = candidate_terms(problem.table, problem.positive, problem.hypothesis, problem.costs)
    truth = np.array([holds(term, problem.table[term.column]) for term in terms]).astype(np.int64)
    size = min(problem.hypothesis.max_terms, len(terms))
    return optimum_of_conditions(truth, problem.positive, problem.costs, size, problem.hypothesis.max_weight)


WIDE = [(50, 2, 2), (24, 3, 2), (10, 4, 3), (7, 5, 2), (6, 6, 1)]


@pytest.mark.parametrize(("seed", "shape"), list(product(seeds([0, 1], 3), WIDE)))
def test_no_rule_moves_the_optimum(seed, shape):
    problem = wide_problem(seed, *shape)
    expected, card = wide_optimum(problem), find_best_card(problem, NO_LIMIT).card
    assert card_value(problem, card) == expected
    for switch in SWITCHES:
        assert find_best_card(problem, NO_LIMIT, Rules(**{"opening": False, switch: False})).value == expected


@pytest.mark.parametrize(("seed", "shape"), list(product((3, 4, 5) if SLOW else (3, 5), WIDE)))
def test_split_and_resumed_tasks_lose_nothing(seed, shape, cramped):
    problem = wide_problem(seed, *shape)
    assert find_best_card(problem, SearchSettings(None, 2), Rules(opening=False)).value == wide_optimum(
        problem
    )


@pytest.mark.parametrize("seed", range(12))
def test_limits_on_wide_tables_agree_with_a_search_set_by_set(seed):
    problem = wide_problem(seed, *WIDE[1 + seed % 2])
    misses, alarms = int(problem.positive.sum()) // 10, int((~problem.positive).sum()) // 2
    problem = replace(problem, max_false_negatives=misses, max_false_positives=alarms if seed % 3 else None)
    plain = find_best_card(problem, NO_LIMIT, Rules(opening=False, cell_bound=False))
    assert find_best_card(problem, NO_LIMIT).card == plain.card


@pytest.mark.parametrize("seed", range(8))
def test_the_rules_for_minimum_rates_keep_the_optimum_of_enumeration(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.random((120, 9)) < 0.4
    signal = matrix @ rng.normal(size=9) + rng.normal(size=120) / 2
    rare = signal > np.quantile(signal, 0.85)
    limit = {"max_false_negatives" if seed % 2 else "max_false_positives": 1 + seed // 2}
    problem = Problem(table_of(matrix), rare == seed % 2, HypothesisClass(3, 2), **limit)
    expected = enumerate_optimum(problem)
    for multipliers, rate_bound in product((True, False), repeat=2):
        check(problem, expected, Rules(multipliers=multipliers, rate_bound=rate_bound))
    check(problem, expected, Rules(opening=False, cell_bound=False))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("max_intercept", [None, 2])
def test_numeric_terms_with_no_limit_on_their_number(seed, max_intercept, cramped):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-3, 4, (40, 5)) * rng.choice([1, 1, 0.5, 12], 5)
    positive = matrix @ rng.normal(size=5) + rng.normal(size=40) * 2 > 0
    problem = Problem(table_of(matrix), positive, HypothesisClass(None, 2, max_intercept, "raw"))
    expected = enumerate_optimum(problem)
    assert check(problem, expected, Rules(opening=False)) == check(problem, expected, Rules(padding=False))


def test_a_bounded_intercept_needs_the_constant_term():
    x = np.array([0, 1, 0, 1])
    problem = Problem(table_of(np.column_stack([x, np.ones(4)])), x == 0, HypothesisClass(2, 1, 0, "raw"))
    check(problem, (0, 2), Rules())


def test_a_bounded_intercept_needs_the_opposite_term():
    x = np.array([0, 1, 0, 1])
    check(
        Problem(table_of(np.column_stack([x, 1 - x])), x == 0, HypothesisClass(1, 1, 0, "raw")),
        (0, 1),
        Rules(),
    )


def test_a_copy_of_a_term_doubles_its_points():
    a, b, c = np.transpose(list(product((0, 1), repeat=3)))
    hypothesis, positive = HypothesisClass(4, 1, None, "raw"), (a | b & c) == 1
    check(Problem(table_of(np.column_stack([a, b, c])), positive, hypothesis), (1, 1), Rules())
    check(Problem(table_of(np.column_stack([a, b, c, a])), positive, hypothesis), (0, 4), Rules())


def test_a_copy_under_other_constraints_stays():
    x = np.array([0, 1, 0, 1])
    hypothesis = HypothesisClass(1, 5, None, "raw", Constraints(points={"x0": (-5, 0)}))
    check(Problem(table_of(np.column_stack([x, x])), x == 1, hypothesis), (0, 1), Rules())


def test_opposite_rows_do_not_cancel_under_a_limit():
    x, positive = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 0, 0, 0, 1]) == 1
    check(Problem(table_of(x[:, None]), positive, HypothesisClass(), max_false_negatives=0), (2, 1), Rules())


@pytest.mark.parametrize("seed", range(10))
def test_a_stopped_search_claims_only_what_is_true(seed, monkeypatch, cramped):
    problem = replace(wide_problem(seed, 7, 4, 2), term_price=seed % 3)
    if seed % 2:
        problem = replace(problem, hypothesis=HypothesisClass(4, 2, None, "raw"))
    by_size = [
        find_best_card(
            replace(problem, hypothesis=HypothesisClass(size, 2, None, problem.hypothesis.numeric)), NO_LIMIT
        ).value
        for size in range(5)
    ]
    ticks = count()
    monkeypatch.setattr(Clock, "seconds", property(lambda _: next(ticks)))
    stopped = 0
    for limit in (0, *(int(1.5**power) for power in range(3, 17))):
        ticks, reports = count(), []
        result = find_best_card(problem, SearchSettings(limit, 1, reports.append), Rules(opening=False))
        stopped += result.status == "time_limit"
        assert card_value(problem, result.card) == result.value
        assert all(report.lower_bound <= by_size[-1] for report in [*reports, result])
        assert result.value <= by_size[result.proven_terms]
        assert result.status == "time_limit" or result.value == by_size[-1]
    assert stopped >= 3


@pytest.mark.parametrize("seed", range(4))
def test_large_points_on_conditions_change_nothing(seed):
    problem = wide_problem(seed, 7, 4, 3)
    large = replace(problem, hypothesis=HypothesisClass(4, 10**9))
    assert find_best_card(large, NO_LIMIT).value == wide_optimum(problem)


def test_more_required_columns_than_terms_are_infeasible_at_once():
    problem = wide_problem(0, 7, 2, 3)
    hypothesis = HypothesisClass(2, constraints=Constraints(required=("x0", "x1", "x2")))
    assert find_best_card(replace(problem, hypothesis=hypothesis), SearchSettings(0)).status == "infeasible"
