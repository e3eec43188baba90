"""The tree over groups of terms, against enumeration and against the scan. PACTRON_SLOW=1 adds seeds."""

import math
import os
from collections import namedtuple
from dataclasses import replace
from functools import cache
from itertools import combinations, count
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from pactron.base.blas import one_blas_thread
from pactron.core.columns import NumberColumn, Table
from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import holds_in
from pactron.kernels.log_loss.reals import SINGLES, as_whole, load_reals, store_reals
from pactron.kernels.scan.simd import as_pointers
from pactron.kernels.tree import lookup
from pactron.kernels.tree.dual import proven_bound
from pactron.kernels.tree.memory import DEPTH, HEAD, NODE_WORDS, SIZE, node_at
from pactron.search.checkpoint import Checkpoint
from pactron.search.log_loss import tree_walk
from pactron.search.log_loss.tree_terms import TreeTerms, can_grow_tree
from pactron.search.log_loss.tree_walk import TreeWalk
from pactron.search.meter import CLOCK
from pactron.search.problem import Effort, LogLoss, Problem, SearchSettings
from pactron.search.rounds import TreeRounds
from pactron.search.rules import Rules
from pactron.search.schedule import Clock
from pactron.search.tasks import PathTask
from pactron.search.worker import Threads
from tests.search.log_loss_oracle import card_loss, enumerate_log_loss
from tests.search.problems import table_of
from tests.search.running import build_instance, find_best_card
from tests.search.test_log_loss import close, small_problem
from tests.search.tree_problems import hard_problem, prefer_tree, varied_problem

SLOW = os.environ.get("PACTRON_SLOW") == "1"
NO_LIMIT, SCAN, PLAIN = SearchSettings(None), Rules(tree=False), Rules(opening=False)
SWITCHED = (
    Rules(),
    PLAIN,
    Rules(opening=False, shifts=False),
    Rules(opening=False, tree_constraints=False),
)
EVERY_CARD = 1 << 60  # A value that rules no card out.


def seeds(number):
    return range(number * 6 if SLOW else number)


@pytest.fixture
def turns(monkeypatch):
    return prefer_tree(monkeypatch)


def with_a_tree(make, seed):
    """Of the problems from this seed on, the first in which the tree has something to prove."""
    for attempt in count(seed, 1000):
        instance = build_instance(problem := make(attempt), Rules())
        if can_grow_tree(instance) and instance.max_terms:
            result = find_best_card(problem, NO_LIMIT, SCAN)
            if result.card and result.card.terms and result.value > 2 * tree_margin(instance):
                return problem, result
    raise AssertionError("count() does not end")


def tree_margin(instance):
    return tree_walk.margin_of(instance.totals) / instance.log_loss.value_unit


def new_walk(instance):
    return TreeWalk(TreeTerms(instance), np.zeros(1, np.int64), CLOCK)


def outcome(result):
    return result.status, result.card, result.value, result.lower_bound


@pytest.mark.parametrize("seed", seeds(12))
def test_the_optimum_is_that_of_enumeration(seed, turns):
    problem, _ = with_a_tree(small_problem, seed)
    expected = enumerate_log_loss(problem)
    for rules in SWITCHED:
        result = find_best_card(problem, NO_LIMIT, rules)
        assert result.status == "optimal"
        assert close(problem, result.value * problem.log_loss.value_unit, expected)
    assert turns and close(problem, card_loss(problem, result.card), expected)


@pytest.mark.parametrize("seed", seeds(30))
def test_the_card_is_that_of_the_scan(seed, turns):
    problem, expected = with_a_tree(lambda each: varied_problem(each, 5 + SLOW, 3 + seed % 2, 2), seed)
    for rules in SWITCHED:
        assert outcome(find_best_card(problem, NO_LIMIT, rules)) == outcome(expected)
    assert turns


@pytest.mark.parametrize("seed", seeds(30))
def test_paths_that_are_split_and_replayed_give_each_allowed_set_once(seed):
    rng, problem = np.random.default_rng(seed), varied_problem(seed, 4, 3)
    instance = build_instance(problem, Rules(tree_constraints=seed % 5 > 0))
    if not can_grow_tree(instance):
        instance = build_instance(varied_problem(seed + 1000, 4, 3), Rules())
    walks, tasks, found = [new_walk(instance), new_walk(instance)], [PathTask()], []
    while tasks:
        task = tasks.pop(rng.integers(len(tasks)))
        if rng.random() < 0.3 and task.halves():
            tasks += task.halves()
            continue
        rest, leaves = walks[rng.integers(2)].run(task, EVERY_CARD, rng.choice([0, 1e-4]))
        tasks, found = tasks + rest, found + leaves
    sizes, ranks = range(1, instance.max_terms + 1), range(len(instance.terms))
    every = [np.array([*combinations(ranks, size)]) for size in sizes]

    def allowed(groups):
        return sorted(
            each for sets in groups for each in sets[instance.term_constraints.allow(sets)].tolist()
        )

    assert allowed(found) == allowed(every)


@numba.njit(_nrt=False)
def bound_at(arrays, depth, limit):
    tree = as_pointers(arrays)
    return proven_bound(tree, node_at(tree, depth), limit)


def least_ridge_loss(problem, terms, signs):
    """The regression on these terms with real coefficients of these signs, by SciPy."""
    weights = np.ones(problem.table.rows) if problem.row_costs is None else problem.row_costs
    lines = [np.ones(len(weights)), *(holds_in(term, problem.table) for term in terms), problem.positive]
    codes = 2.0 ** np.arange(len(lines)) @ lines
    _, firsts, cell_of = np.unique(codes, return_index=True, return_inverse=True)
    cells, weights = np.transpose(lines)[firsts], np.bincount(cell_of, weights)
    X, y = cells[:, :-1], cells[:, -1]
    ridges = problem.log_loss.ridge * (np.arange(X.shape[1]) > 0)
    scale = min(weights @ y, weights @ (1 - y))

    def loss_and_gradient(b):
        loss = np.logaddexp(0, X @ b * (1 - 2 * y)) @ weights + ridges @ b**2 / 2
        return loss / scale, ((expit(X @ b) - y) * weights @ X + ridges * b) / scale

    ranges = [(-60 * (sign <= 0), 60 * (sign >= 0)) for sign in (0, *signs)]
    with one_blas_thread():
        return scale * minimize(loss_and_gradient, 0 * ridges, jac=True, bounds=ranges, tol=1e-11).fun


def bounds_over_best_regressions(seed):
    """For some nodes of a walk, each with its own coefficients and with others near and far."""
    problem, optimum = with_a_tree(lambda each: varied_problem(each, 3, 2), seed)
    rng, instance = np.random.default_rng(seed), build_instance(problem, Rules())
    walk, ranks, tasks = new_walk(instance), TreeTerms(instance).ranks, [PathTask()]
    price, shares = problem.term_price * problem.log_loss.value_unit, []

    @cache
    def least(positions):
        chosen = ranks[list(positions)]
        signs = np.sign(instance.ranges[chosen]).sum(axis=1)
        terms = [instance.terms[rank] for rank in chosen]
        return least_ridge_loss(problem, terms, signs) + price * len(positions)

    def check(tree, depth):
        size = tree.words[depth, SIZE]
        positions, _, marks = tree.words[depth, HEAD:].reshape(NODE_WORDS, -1)[:, :size].tolist()
        mark_of, required = dict(zip(positions, marks, strict=True)), {mark for mark in marks if mark > 0}
        sets = (each for length in range(instance.max_terms + 1) for each in combinations(positions, length))
        best = min(least(each) for each in sets if required <= {mark_of[position] for position in each})
        coefficients = tree.reals.reshape(len(tree.words), -1)[depth, HEAD : HEAD + size]
        fitted = coefficients.copy()
        for spread in (0, 1e-3, 0.03, 0.3, 1, 5, 100, 1e30, math.nan):
            for start in (fitted, 0 * fitted, fitted * (rng.random(size) < 0.5)):
                coefficients[:] = start + spread * rng.normal(size=size)
                shares.append(max(bound_at(tree, depth, limit) for limit in (0.0, math.inf)) / best)
        coefficients[:] = fitted

    check(walk._tree, 0)
    while tasks := walk.run(tasks[0], optimum.value * 21 // 20, 0)[0]:
        if rng.random() < 0.5:
            check(walk._tree, walk._tree.state[DEPTH])
    return shares


def test_no_coefficients_give_a_bound_above_the_best_regression_of_a_node():
    shares = np.concatenate([bounds_over_best_regressions(seed) for seed in seeds(12)])
    assert (shares <= 1).all() and shares.max() > 0.9999


def test_rows_that_a_short_card_separates_end_the_search_however_long_a_card_may_be():
    """Every longer card with those terms ties with it, and no bound of the tree could rule one out."""
    matrix = np.random.default_rng(0).integers(0, 2, (300, 50))
    positive = matrix[:, :4].sum(axis=1) >= 3
    problem = Problem(table_of(matrix), positive, HypothesisClass(8), log_loss=LogLoss(0, 1))
    expected = find_best_card(problem, NO_LIMIT, SCAN)
    for settings in (NO_LIMIT, SearchSettings(None, effort=Effort(0.05, 1e6, 1e6))):
        assert outcome(find_best_card(problem, settings)) == outcome(expected)
    assert (expected.value, len(expected.card.terms)) == (0, 4)


def shuffled(problem, rng):
    order = rng.permutation(problem.table.rows)
    costs, counts = (None if each is None else each[order] for each in (problem.costs, problem.counts))
    table, positive = problem.table.take(order), problem.positive[order]
    return replace(problem, table=table, positive=positive, costs=costs, counts=counts)


def with_twins(problem):
    """Each card then ties with many others."""
    columns = [problem.table[name] for name in problem.table.names]
    twins = [NumberColumn(f"{each.name} again", each.values) for each in columns]
    return replace(problem, table=Table.of(columns + twins), terms=None)


@pytest.mark.parametrize("seed", seeds(2))
def test_any_order_of_rows_and_any_threads_give_one_card(seed, turns):
    rng, problem = np.random.default_rng(seed), with_twins(hard_problem(seed, 4, 4))
    expected = outcome(find_best_card(problem, NO_LIMIT, SCAN))
    for threads, effort in ((1, None), (2, None), (5, None), (1, Effort(0.01, 100, 100))):
        settings = SearchSettings(None, threads, effort=effort)
        assert outcome(find_best_card(shuffled(problem, rng), settings, PLAIN)) == expected
    assert turns


@pytest.mark.parametrize("seed", seeds(1))
def test_a_search_that_stops_by_its_work_owes_nothing_to_rows_or_threads(seed, turns):
    rng, problem = np.random.default_rng(seed), hard_problem(seed, 30, 9)
    results = {
        outcome(find_best_card(shuffled(problem, rng), SearchSettings(None, threads, effort=effort)))
        for threads in (1, 2, 3)
        for effort in [Effort(0.02, 0.05, 0.05)]
    }
    [(status, _, value, lower_bound)] = results
    assert turns and status == "work_limit" and 0 < lower_bound < value


@pytest.mark.parametrize("seed", seeds(2))
def test_stopped_searches_claim_only_what_is_true_and_add_up(seed, turns, tmp_path, monkeypatch, request):
    problem = hard_problem(seed, 6, 4 - seed % 2)
    if seed % 2:
        problem = replace(problem, log_loss=LogLoss(0.0, 1.0), term_price=2**33)
    whole, path, ticks = find_best_card(problem, NO_LIMIT, SCAN), tmp_path / "state", count()
    request.getfixturevalue("cramped")
    # A batch is then one task, and a walk pauses at each leaf.
    monkeypatch.setattr(Threads, "batch_seconds", 0)
    monkeypatch.setattr("pactron.search.rounds.FIRST_BATCH_SECONDS", 0)
    monkeypatch.setattr(Clock, "seconds", property(lambda _: next(ticks)))
    claims, in_mid_round = [], 0
    for stops in range(200):
        ticks = count()
        settings = SearchSettings(50 + 20 * stops**2, 1 + stops % 3, claims.append, Checkpoint(path))
        claims.append(result := find_best_card(problem, settings, PLAIN))
        if result.status == "optimal":
            break
        [state] = Checkpoint(path).states.values()
        in_mid_round += bool(state.tree and any(getattr(task, "steps", ()) for task in state.tree.tasks))
    assert all(claim.lower_bound <= whole.value <= claim.value for claim in claims)
    assert in_mid_round > 2 and outcome(result) == outcome(whole)


@pytest.mark.parametrize("seed", [0, 2])
def test_a_last_round_that_is_given_up_proves_nothing_and_loses_nothing(seed, turns, monkeypatch):
    problem, bounds, abandon = hard_problem(seed, 6, 4), [], TreeRounds.abandon_round

    def abandoned(rounds):
        abandon(rounds)
        bounds.append(rounds.bound)

    for name in ("_PATIENCE", "_LEAP"):
        monkeypatch.setattr(f"pactron.search.rounds.{name}", 1e-12)
    monkeypatch.setattr(TreeRounds, "_seconds_for", lambda *_: 0.0)
    monkeypatch.setattr(TreeRounds, "abandon_round", abandoned)
    result, whole = find_best_card(problem, SearchSettings(600)), find_best_card(problem, NO_LIMIT, SCAN)
    assert len(bounds) == 1 and bounds[0] < whole.value and outcome(result) == outcome(whole)


@pytest.mark.parametrize(("flags", "numbers"), [(1, 0), (8, 0), (9, 0), (0, 2), (72, 0), (3, 20)])
def test_the_tree_keeps_within_its_buffers(flags, numbers, turns, monkeypatch, guard_pages):
    """The shapes have one term, a full vector, one more, long columns, and more factors than a key holds."""
    rng = np.random.default_rng(flags)
    matrix = np.column_stack([rng.random((96, flags)) < 0.4, rng.normal(size=(96, numbers)).round(2)])
    positive = matrix[:, :3].sum(axis=1) + rng.normal(size=96) / 2 > 0.8
    hypothesis = HypothesisClass(2 if flags + numbers > 9 else 9 if flags else 3, 2)
    problem = Problem(table_of(matrix), positive, hypothesis, log_loss=LogLoss(1, 1))
    expected = find_best_card(problem, NO_LIMIT, SCAN)
    assert outcome(find_best_card(problem, NO_LIMIT, PLAIN)) == outcome(expected) and turns


@pytest.mark.parametrize(("columns", "values", "fits"), [(700, 2, True), (800, 2, False), (200, 5, True)])
def test_the_tree_is_not_grown_where_its_deepest_path_would_fill_the_memory(columns, values, fits):
    matrix = np.random.default_rng(0).integers(0, values, (100, columns))
    problem = Problem(table_of(matrix), np.arange(100) < 50, HypothesisClass(8), log_loss=LogLoss(1, 1))
    instance = build_instance(problem, Rules())
    assert (len(instance.terms), can_grow_tree(instance)) == (columns * (values - 1), fits)


Buffers = namedtuple("Buffers", "entries table codes found")


@pytest.mark.parametrize("features", [None, ""], ids=["as it is", "without AVX2"])
def test_tables_are_looked_up_alike_on_any_processor(features, monkeypatch):
    if features is not None:
        pick, codegen = lookup._pick_bytes, SimpleNamespace(magic_tuple=lambda: ("", "", features))
        context = SimpleNamespace(codegen=lambda: codegen)
        monkeypatch.setattr(lookup, "_pick_bytes", lambda _, *rest: pick(context, *rest))

    @numba.njit
    def look_up_all(arrays):
        entries, table, codes, found = as_pointers(arrays)
        lookup.store_table(table, 0, as_whole(load_reals(entries, 0)))
        early, late = lookup.looked_up_rows(lookup.look_up(table, 0, codes))
        store_reals(found, 0, early)
        store_reals(found, SINGLES, late)

    rng, found = np.random.default_rng(0), np.empty(lookup.LOOKED_UP, np.float32)
    for _ in range(20):
        entries = rng.integers(-(2**15), 2**15, lookup.BINS).astype(np.float32)
        codes = rng.integers(0, lookup.BINS, lookup.LOOKED_UP).astype(np.uint8)
        look_up_all(Buffers(entries, np.empty(lookup.TABLE_BYTES, np.uint8), codes, found))
        assert (found == entries[codes]).all()
