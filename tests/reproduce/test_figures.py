"""The perceptron's updates and the bounds, and the plots of them."""

from itertools import permutations

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize

from pactron import DataError, reproduce


def signed(points, labels):
    return np.array(labels)[:, None] * np.c_[points, np.ones(len(points))]


def by_hand(rows):
    weights, trace = np.zeros(rows.shape[1]), []
    while (rows @ weights <= 0).any():
        for place, row in enumerate(rows):
            if row @ weights <= 0:
                weights = weights + row
                trace.append((place, *weights))
    return trace


@pytest.mark.parametrize("seed", range(4))
def test_the_trace_is_the_run_by_hand_and_its_bound_is_the_least_and_holds_in_any_order(seed):
    points = np.r_[np.random.default_rng(seed).integers(-4, 5, (3, 2)), [[3, 0], [-3, 0]]]
    labels = np.where(points @ [2, -1] > 0.5, 1, -1)
    rows, walk = signed(points, labels), reproduce.trace_updates(points, labels)
    assert [(each.row, *each.weights, each.intercept) for each in walk.updates] == by_hand(rows)
    assert max(len(by_hand(np.array(order))) for order in permutations(rows)) <= walk.mistake_bound
    widest = minimize(
        lambda w: w @ w, [4, -2, -1], constraints={"type": "ineq", "fun": lambda w: rows @ w - 1}
    )
    assert walk.mistake_bound == int((rows**2).sum(axis=1).max() * widest.fun + 1e-4)


def test_a_stopped_run_has_a_bound_only_if_the_rows_are_separable():
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    both, either = (reproduce.trace_updates(square, y, max_iter=2) for y in ([0, 0, 0, 1], [0, 1, 1, 0]))
    assert (both.converged, both.mistake_bound, either.converged, either.mistake_bound) == (
        False,
        51,
        False,
        None,
    )


@pytest.mark.parametrize(
    ("X", "y"),
    [([[1], [np.nan]], [0, 1]), ([["a"], ["b"]], [0, 1]), ([[1], [2]], [1, 1]), ([[1], [2]], [0, 1, 1])],
)
def test_a_trace_refuses_what_is_not_two_classes_of_points(X, y):
    with pytest.raises(DataError):
        reproduce.trace_updates(X, y)


def test_the_drawn_line_is_where_the_score_is_zero():
    walk, ax = reproduce.trace_updates(), Figure().add_subplot()
    assert reproduce.plot_update(walk, 5, ax) is ax
    shade, line, before = (np.vstack([path.vertices for path in each.get_paths()]) for each in ax.collections)
    for corners, update in ((line, walk.updates[4]), (before, walk.updates[3])):
        assert corners @ update.weights + update.intercept == pytest.approx(0, abs=1e-9)
    assert (shade @ walk.updates[4].weights + walk.updates[4].intercept).min() > -1e-9


def test_the_chosen_bounds_are_drawn_and_only_the_false_ones_are_crossed():
    names = ["printed-lower-bound", "lower-bound", "equation-8", "planner"]
    found = reproduce.compare_bounds("epsilon", names, features=10)
    at = found.places.index(0.05)
    assert [found.rows[name][at] for name in names] == pytest.approx([35200, 8.59375, 21731, 3583])
    assert found.rows["lower-bound"][-1] is None
    lines = reproduce.plot_bounds(found, Figure().add_subplot()).lines
    assert [line.get_marker() == "x" for line in lines] == [True, False, False, False]
    assert all(("FALSE" in each.label) == (each.verdict == "false") for each in reproduce.CURVES.values())


def test_every_curve_of_the_papers_figure_counts_rows():
    for ax in reproduce.draw_figure_1(reproduce.figure_1()).axes:
        assert len(ax.lines) == 4 and all(min(line.get_ydata()) > 100 for line in ax.lines)
