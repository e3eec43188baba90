"""The bound on sets of numeric and yes/no terms, set by set against its definition, and in whole searches."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from pactron.search.errors import bounds as error_bounds
from pactron.search.errors.worker import ErrorWorker
from pactron.search.frontier import TaskGenerator
from pactron.search.problem import SearchSettings
from pactron.search.rules import Rules
from pactron.search.tasks import MixedTask, Stage
from tests.search.oracle import card_value, enumerate_optimum, random_problem
from tests.search.problems import mixed_problem
from tests.search.running import build_instance, find_best_card


def with_free_thresholds(problem, terms, max_weight):
    """The bound by its definition, in exact arithmetic."""
    columns = [problem.table[term.column].values for term in terms]
    numbers = [values for values in columns if not np.isin(values, (0, 1)).all()]
    cells = (1 << np.arange(len(columns) - len(numbers))) @ np.array(columns[len(numbers) :], int)
    exact = np.array([[int(Fraction(repr(x)) * 10**20) for x in line.tolist()] for line in numbers], object)
    ranges = [problem.hypothesis.constraints.points.get(term.column, (-1, 1)) for term in terms]
    choices = [
        [weight for weight in range(-max_weight, max_weight + 1) if weight * low > 0 or weight * high > 0]
        for low, high in ranges[: len(numbers)]
    ]
    gains, totals = np.where(problem.positive, problem.costs, -problem.costs), []
    for weights in product(*choices):
        by_level = np.zeros((cells.max() + 1, len(cells) + 1), int)
        levels = np.unique(np.array(weights, object) @ exact, return_inverse=True)[1]
        np.add.at(by_level, (cells, levels + 1), gains)
        totals.append(by_level.cumsum(axis=1).min(axis=1).sum())
    return int(min(totals) + problem.costs[~problem.positive].sum())


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(error_bounds, "_FEWEST_SETS", 0)
    monkeypatch.setattr(error_bounds, "_FEWEST_CONDITIONS", 0)


def bounded(problem, task, max_weight):
    """For some limits on the cost: the sets that pass, and those that the definition lets pass."""
    instance = build_instance(problem, Rules())
    sets = [
        (*task.outer, middle, last)
        for middle in range(task.first, task.end)
        for last in range(middle + 1, len(instance.terms))
    ]
    bounds = [with_free_thresholds(problem, [instance.terms[i] for i in each], max_weight) for each in sets]
    order_bound = error_bounds.ThresholdBound(
        instance, error_bounds.build_columns(instance), len(sets[0]), np.zeros(1, np.int64)
    )
    for allowed in sorted({bound - less for bound in bounds for less in (0, 1)}):
        passed = list(map(tuple, order_bound.survivors(task, allowed).tolist()))
        yield passed, [each for each, bound in zip(sets, bounds, strict=True) if bound <= allowed]


SHAPES = [
    (1, 70, MixedTask((0,), 1, 4, 0), 5),
    (2, 12, MixedTask((1, 3, 4), 6, 13, 0), 2),
    (2, 36, MixedTask((0, 1, 2), 3, 5, 0), 3),
    (3, 8, MixedTask((0, 1, 2), 3, 10, 0), 2),
]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("numeric", "conditions", "task", "max_weight"), SHAPES)
def test_just_the_sets_within_the_bound_pass(seed, numeric, conditions, task, max_weight, eager):
    problem = mixed_problem(seed, numeric, conditions, len(task.outer) + 2, max_weight, [1, 2][seed > 3])
    for passed, within in bounded(problem, task, max_weight):
        assert passed == within


@pytest.mark.parametrize(
    ("name", "value", "scale"),
    [("_BUCKETS", 7, 1), ("_GRAINS", 1, 1), ("_PATIENCE", 0, 1), ("_GRAINS", 16, 70)],
)
@pytest.mark.parametrize(("numeric", "conditions", "task", "max_weight"), SHAPES)
def test_coarse_hurried_or_rounded_it_loses_no_set(
    name, value, scale, numeric, conditions, task, max_weight, eager, monkeypatch
):
    monkeypatch.setattr(error_bounds, name, value)
    problem = mixed_problem(0, numeric, conditions, len(task.outer) + 2, max_weight, scale)
    assert bool(build_instance(problem, Rules()).rows.blur) == (scale > 1)
    for passed, within in bounded(problem, task, max_weight):
        assert set(within) <= set(passed)


def test_the_tasks_hold_each_set_once_from_any_position(eager, monkeypatch):
    monkeypatch.setattr("pactron.search.frontier._SETS_IN_A_MIXED_TASK", 12)
    instance = build_instance(mixed_problem(0, 4, 7, 4, 2), Rules())
    generator = TaskGenerator(
        ErrorWorker(instance), Stage(4, tuple(range(11)), mixed=True), error_bounds.MinorityBounds(instance)
    )
    every = [each for each in combinations(range(11), 4) if each[0] < 4]
    for position, _ in generator.tasks(()):
        held = [
            (*task.outer, middle, last)
            for _, task in generator.tasks(position)
            for middle in range(task.first, task.end)
            for last in range(middle + 1, 11)
        ]
        assert held == every[every.index(position) :] and len(held) == generator.sets_from(position)


@pytest.mark.parametrize("seed", range(12))
def test_the_card_is_that_of_a_search_set_by_set(seed):
    problem = mixed_problem(
        seed, 1 + seed % 3, 15, 3 + seed % 3, [3, 5, 40][seed // 4], [1, 10, 70, 1][seed % 4]
    )
    problem = replace(problem, term_price=seed % 2)
    plain = find_best_card(problem, SearchSettings(None), Rules(threshold_bound=False))
    result = find_best_card(problem, SearchSettings(None, 2), Rules(opening=False))
    assert (result.status, result.card) == ("optimal", plain.card)


@pytest.mark.parametrize("constrained", [False, True])
def test_random_problems_against_enumeration(constrained, eager):
    problems = (random_problem(seed, constrained) for seed in range(1000, 1400))
    chosen = [
        each for each in problems if error_bounds.can_bound_thresholds(build_instance(each, Rules()), 3)
    ][:40]
    assert len(chosen) == 40
    for problem in chosen:
        result = find_best_card(problem, SearchSettings(None), Rules(opening=False, padding=False))
        found = result.card and (card_value(problem, result.card), len(result.card.terms))
        assert found == enumerate_optimum(problem)
