"""Exact separation, the mistake bound from any start, and the shattering of given points."""

from fractions import Fraction
from itertools import permutations
from math import comb

import numpy as np
import pytest
from scipy.optimize import linprog

from pactron import reproduce
from pactron.reproduce import separators
from tests.reproduce.test_figures import by_hand, signed


def exact_rows(points, labels):
    return np.array([[Fraction(str(cell)) for cell in row] for row in signed(points, labels).tolist()])


def is_separable(points, labels):
    rows = signed(points, labels)
    return linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(rows)), bounds=(None, None)).status == 0


@pytest.mark.parametrize("seed", range(6))
def test_no_shift_or_scale_of_the_columns_changes_whether_rows_are_separable(seed):
    random, verdicts = np.random.default_rng(seed), set()
    for _ in range(15):
        small, labels = random.integers(0, 4, (7, 3)), np.r_[1, -1, random.choice([1, -1], 5)]
        moved = (small + 10 ** random.integers(0, 13, 3)) / 10.0 ** random.integers(0, 9, 3)
        walk = reproduce.trace_updates(moved, labels, max_iter=1)
        assert walk.separable == is_separable(small, labels) == (walk.mistake_bound is not None)
        assert not walk.separable or (exact_rows(moved, labels) @ np.array(walk.separator, object) > 0).all()
        verdicts.add(walk.separable)
    assert verdicts == {True, False}


@pytest.mark.parametrize(("middle", "separable"), [(0.3, False), (0.30000000000000004, True)])
def test_the_last_digit_decides(middle, separable):
    points = [[0.1, 0.1], [0.3, middle], [0.7, 0.7]]
    assert reproduce.trace_updates(points, [0, 1, 0], max_iter=1).separable is separable


def test_too_many_columns_leave_it_open_and_never_wrong(monkeypatch):
    monkeypatch.setattr(separators, "MOST_WORK", 0)
    random = np.random.default_rng(0)
    points = random.normal(size=(200, 20))
    found = [
        reproduce.trace_updates(X, y, max_iter=1).separable
        for X, y in [
            (points + 1e6, points.sum(axis=1) > 0),
            (np.c_[points, points[:, 0], np.zeros(200)], random.random(200) < 0.5),
            ([[0, 0], [1, 2], [2, 4]], [0, 1, 0]),
        ]
    ]
    assert found == [True, False, None]


@pytest.mark.parametrize("start", [(0, 0, 0), (-40, 25, 9), (0.5, 0.5, -30), (300, -150, -70)])
def test_any_start_and_order_is_the_run_by_hand_within_the_bound(start):
    points, labels = np.array([[1, 0], [0, 1], [2, 2], [-1, -1]]), np.array([1, -1, 1, -1])
    for order in permutations(range(4)):
        walk = reproduce.trace_updates(points, labels, start=start, order=order[:3], max_iter=10**4)
        expected = by_hand(signed(points, labels)[list(order)], start)
        assert [(order.index(each.row), *each.weights, each.intercept) for each in walk.updates] == expected
        assert walk.converged and len(expected) <= walk.mistake_bound


def test_a_far_start_needs_more_updates_than_the_bound_from_zero():
    far = reproduce.trace_updates([[1], [-1]], [1, 0], start=[-100, 0], max_iter=1000)
    assert reproduce.trace_updates([[1], [-1]], [1, 0]).mistake_bound == 2
    assert len(far.updates) == 102 and far.mistake_bound == 202  # (T − 100)² ≤ 100² + 2T.


@pytest.mark.parametrize(("count", "features"), [(3, 2), (5, 2), (6, 3), (4, 1)])
def test_points_in_general_position_have_covers_count_of_labellings(count, features):
    found = reproduce.shatter_points(np.random.default_rng(count).normal(size=(count, features)))
    assert found.possible == 2 * sum(comb(count - 1, i) for i in range(features + 1))
    assert found.shattered == (count <= features + 1)


def test_each_labelling_of_awkward_points_comes_with_its_proof():
    points = [[0.1, 2000], [0.2, 2001], [0.3, 2002], [0.1, 2000], [-7, 0]]
    found = reproduce.shatter_points(points)
    assert len({each.labels for each in found.labellings}) == 32 > found.possible > 0
    for each in found.labellings:
        rows = exact_rows(points, each.labels)
        if each.weights is None:
            shares = np.array(each.multipliers, object) * each.labels
            assert (shares >= 0).all() and shares.any() and not (shares @ rows).any()
        else:
            assert (rows @ np.array([*each.weights, each.intercept], object) > 0).all()
