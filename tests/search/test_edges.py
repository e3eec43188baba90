"""The search at the ends of its integers, words, sizes and tables."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import numpy as np
import pytest

from pactron.base.errors import DataError
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.search import bitsets, layout
from pactron.search.checkpoint import Checkpoint
from pactron.search.errors import bounds, heuristics
from pactron.search.problem import Problem, SearchSettings
from pactron.search.rules import Rules
from pactron.search.schedule import Clock
from tests.search.oracle import card_value, enumerate_optimum, random_problem
from tests.search.problems import mixed_problem, table_of, wide_problem
from tests.search.running import build_instance, find_best_card
from tests.search.test_enumeration import NO_LIMIT, check, wide_optimum

PLAIN = Rules(opening=False)
SET_BY_SET = Rules(opening=False, cell_bound=False, rare_terms=False, floors=False, padding=False)


def summary(problem, rules=PLAIN):
    result = find_best_card(problem, NO_LIMIT, rules)
    return result.status, result.value, result.card


@pytest.mark.parametrize(("columns", "price"), [(300, 0), (140, 1)])
@pytest.mark.parametrize("rules", [Rules(), PLAIN], ids=["opening", "plain"])
def test_the_best_single_term_may_have_the_last_rank(columns, price, rules):
    """Terms are ranked by purity, and a rare one can save more errors than hundreds of purer ones."""
    rows = np.arange(1000)
    positive = rows < 100
    matrix = np.random.default_rng(0).random((1000, columns)) < np.where(positive, 0.8, 0.2)[:, None]
    matrix[:, 0], matrix[:, 1] = (rows >= 30) & (rows < 169 + price), rows < 2
    check(Problem(table_of(matrix), positive, HypothesisClass(1), term_price=price), (98 + price, 1), rules)


@pytest.mark.parametrize("total", [2**15 - 2, 2**15 - 1, 2**30, 2**30 + 1, 2**31 - 1, 2**31, 2**52 - 1])
@pytest.mark.parametrize("seed", range(4))
def test_costs_that_fill_a_lane(total, seed):
    """With one row that holds nearly all of the cost, on either side, or with the cost spread out."""
    problem = wide_problem(seed, 5, 4 + seed % 2, 1)
    costs = np.full(problem.table.rows, 1 if seed < 2 else total // problem.table.rows)
    costs[np.argmax(problem.positive == seed % 2)] += total - costs.sum()
    problem = replace(problem, costs=costs)
    assert summary(problem)[:2] == ("optimal", wide_optimum(problem))


@pytest.mark.parametrize("reach", [2**27 - 20, 2**27 + 20, 2**31, 2**58 - 2**10])
@pytest.mark.parametrize("seed", range(4))
def test_scores_that_fill_a_lane(reach, seed):
    """The classes cross near one end of each column, so centring doubles the other."""
    rng = np.random.default_rng(seed)
    step = 10 ** max(0, len(str(reach)) - 14)  # So that a float spells each value exactly.
    largest = (reach // 6 - 1) // step * step
    matrix = rng.choice([-1, 1, 1, 1], (24, 3)) * (largest - step * rng.integers(0, 3, (24, 3)))
    positive = rng.random(24) < 0.5
    weights = np.array(list(product(range(-2, 3), repeat=3)))
    scores = weights @ matrix.T
    cuts = np.hstack([scores, scores - 1])
    for most in (None, 0, largest, 10**18):
        limit = min(2**60 if most is None else most, 2**60)
        predicted = scores[:, None, :] > np.clip(cuts, -limit, limit)[:, :, None]
        errors = (predicted != positive).sum(axis=2).min(axis=1)
        expected = min(zip(errors.tolist(), np.count_nonzero(weights, axis=1).tolist(), strict=True))
        check(Problem(table_of(matrix), positive, HypothesisClass(3, 2, most, "raw")), expected, PLAIN)


def test_a_numpy_max_weight_cannot_wrap_past_the_guard():
    table, hypothesis = table_of([[1e15], [2e15], [4e15]]), HypothesisClass(1, np.int64(4000), None, "raw")
    with pytest.raises(DataError, match="overflow"):
        find_best_card(Problem(table, np.array([False, True, True]), hypothesis), NO_LIMIT)


@pytest.mark.parametrize("seed", range(6))
def test_a_huge_price_of_a_term(seed):
    problem = random_problem(seed)
    hypothesis = HypothesisClass(3, 2, None, "raw", Constraints(required=("x0",)))
    problem = replace(problem, hypothesis=hypothesis, term_price=2**56)
    check(problem, enumerate_optimum(problem), PLAIN)


def nested_problem(seed, columns, size, rows=120):
    """Fifteen cuts a column. The labels follow cuts of any rank, with noise."""
    rng = np.random.default_rng([seed, columns])
    matrix = rng.integers(0, 16, (rows, columns))
    chosen = rng.choice(columns, size, replace=False)
    votes = (matrix[:, chosen] > rng.integers(3, 12, size)) @ rng.choice([-1, 1], size)
    positive = (votes > np.median(votes)) ^ (rng.random(rows) < 0.08)
    return Problem(table_of(matrix), positive, HypothesisClass(size, 2), rng.integers(1, 3, rows))


@pytest.mark.parametrize(("columns", "size"), [(18, 2), (9, 3), (9, 4), (5, 5)])
@pytest.mark.parametrize("scale", [1, 1000])
def test_nested_cuts_across_the_borders_of_words(columns, size, scale):
    problem = nested_problem(scale, columns, size)
    problem = replace(problem, costs=problem.costs * scale)
    assert len(build_instance(problem, PLAIN).terms) > (128 if size < 5 else 64)
    reference = SET_BY_SET if size < 4 else replace(PLAIN, links=False, groups=False, group_bound=False)
    assert summary(problem) == summary(problem, reference)


@pytest.mark.parametrize("size", [6, 7, 8, 9])
@pytest.mark.parametrize("seed", range(2))
def test_long_cards(size, seed):
    rng = np.random.default_rng([seed, size])
    matrix = np.column_stack([rng.integers(0, 2, (150, size - 1)), rng.integers(0, 4, 150)])
    positive = matrix @ np.append(rng.choice([-1, 1], size - 1), 0.5) + rng.normal(size=150) * 0.3
    problem = Problem(table_of(matrix), positive > np.median(positive), HypothesisClass(size, 1))
    expected = summary(problem, SET_BY_SET)
    assert len(expected[2].terms) >= size - 1
    assert summary(problem) == summary(problem, replace(PLAIN, padding=False)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_rows_too_many_to_fold(seed, monkeypatch):
    problem = wide_problem(seed, 8, 3 + seed % 3, 2)
    changes = [
        {},
        {"costs": None},
        {"costs": None, "max_false_negatives": int(problem.positive.sum()) // 10},
        {"costs": None, "hypothesis": HypothesisClass(3, 2, 1, "raw")},
        {"counts": problem.costs, "max_false_positives": int(problem.costs.sum()) // 50},
    ]
    problem = replace(problem, **changes[seed % 5])
    expected = summary(problem)
    for module in (heuristics, bounds, layout, bitsets):
        monkeypatch.setattr(module, "MAX_FOLDED_ROWS", 64)
    for rules in (Rules(), PLAIN):
        result = find_best_card(problem, NO_LIMIT, rules)
        assert (result.status, result.value) == expected[:2]
        assert card_value(problem, result.card) == result.value


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["all positive", "all negative", "all cancel", "free side", "free rows"])
def test_degenerate_labels_and_costs(seed, kind):
    problem = random_problem(seed, constrained=True)
    rows = np.arange(problem.table.rows)
    changes = {
        "all positive": {"positive": rows >= 0},
        "all negative": {"positive": rows < 0},
        "all cancel": {
            "table": problem.table.take(np.tile(rows, 2)),
            "positive": np.repeat([True, False], len(rows)),
            "costs": None,
            "counts": None,
        },
        "free side": {"costs": (~problem.positive).astype(np.int64), "max_false_negatives": 1},
        "free rows": {"costs": 0 * rows, "max_false_negatives": 1, "max_false_positives": 2},
    }
    problem = replace(problem, **changes[kind])
    expected = enumerate_optimum(problem)
    for rules in (Rules(), PLAIN):
        check(problem, expected, rules)


def test_a_scan_of_rows_that_all_cancel():
    matrix = np.tile(list(product((0, 1), repeat=6)), (2, 1))
    limits = {"max_false_negatives": 31, "max_false_positives": 31}
    problem = Problem(table_of(matrix), np.arange(128) < 64, HypothesisClass(5, 1), **limits)
    check(problem, None, PLAIN)


@pytest.mark.parametrize("seed", range(4))
def test_a_stage_with_multipliers_resumes_from_a_checkpoint(seed, tmp_path, monkeypatch, cramped):
    problem = wide_problem(seed, 6, 4 + seed % 2, 2)
    problem = replace(problem, max_false_negatives=int(problem.positive.sum()) // 20, term_price=seed // 2)
    expected, ticks = summary(problem), count()
    monkeypatch.setattr(Clock, "seconds", property(lambda _: next(ticks) / 1000))
    for run in range(1, 60):
        settings = SearchSettings(0.03 + 0.01 * run**2, 2, checkpoint=Checkpoint(tmp_path / "state"))
        result = find_best_card(problem, settings)
        assert result.lower_bound <= expected[1]
        if result.status == "optimal":
            break
    assert run > 1
    assert (result.status, result.value) == expected[:2]


def answers_in_every_lane():
    """Scans in 16 and 32 bits, a threshold bound, and weights searched in 32 and 64."""
    problems = [nested_problem(0, 5, 4), wide_problem(1, 7, 5, 2), wide_problem(2, 6, 6, 1)]
    problems.append(replace(problems[1], hypothesis=HypothesisClass(4, 3, 2, "raw")))
    problems.append(mixed_problem(0, 2, 15, 4, 3))
    results = [
        find_best_card(replace(problem, costs=(1 + problem.costs % 3) * scale), NO_LIMIT)
        for problem in problems
        for scale in (1, 2**33)
    ]
    return [[result.status, result.value, repr(result.card)] for result in results]


GENERIC = """
import json
from numba.core.registry import cpu_target
from pactron.kernels.scan import simd
from tests.search.test_edges import answers_in_every_lane

simd.HAS_BIT_MASKS = False  # As on Arm.
print(json.dumps([cpu_target.target_context.codegen().magic_tuple()[1:], answers_in_every_lane()]))
"""


def test_a_generic_processor_gives_the_same_cards(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", GENERIC],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == [["generic", ""], answers_in_every_lane()]
