"""The perceptron's updates and the bounds, and the plots of them."""

from itertools import permutations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy.optimize import minimize

from pactron import DataError, reproduce, theory


def signed(points, labels):
    return np.array(labels)[:, None] * np.c_[points, np.ones(len(points))]


def by_hand(rows, start=0):
    weights, trace = np.zeros(rows.shape[1]) + start, []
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


@pytest.mark.parametrize("shift", [0, 5, 1e5])
def test_each_panel_shows_its_line_and_all_points(shift):
    points = np.array([[1, 1], [2, 3], [3, 1], [2, 1.5]]) + shift
    walk = reproduce.trace_updates(points, [0, 0, 0, 1], start=[1, 0, 50], max_iter=4)
    for number in range(len(walk.updates) + 1):
        ax, (weights, intercept) = (
            reproduce.plot_update(walk, number, Figure().add_subplot()),
            walk.after(number),
        )
        scores = ax.viewLim.shrunk(0.9, 0.9).anchored("C", ax.viewLim).corners() @ weights + intercept
        assert scores.min() < 0 < scores.max() and all(ax.viewLim.contains(*point) for point in points)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: reproduce.draw_bounds(reproduce.compare_bounds(places=[0.02, 0.05, 0.08])),
        lambda: reproduce.draw_bounds(reproduce.compare_bounds("features", places=[1, 9], best_error=0.45)),
        lambda: reproduce.draw_figure_2(reproduce.figure_2(features=10, max_weight=16, best_error=0.1)),
    ],
)
def test_every_curve_shows_its_own_colour_along_its_length(draw):
    figure = draw()
    canvas, [ax] = FigureCanvasAgg(figure), figure.axes
    figure.set_dpi(150)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255
    for line in ax.lines:
        across, up = ax.transData.transform(line.get_xydata()).T
        columns = np.arange(int(across[0]), int(across[-1]))
        heights = np.interp(columns, across, up).astype(int)[:, None] + np.arange(-15, 16)
        is_own = np.abs(pixels[heights, columns[:, None]] - to_rgb(line.get_color())).max(axis=2) < 0.05
        assert is_own.any(axis=1).mean() > (0.25 if line.is_dashed() else 0.6), line.get_label()


def test_given_values_replace_the_papers_and_equal_panels_merge():
    panels = reproduce.figure_2(features=1, max_weight=[1, 2], best_error=0.2)
    assert [panel.title for panel in panels] == ["R = 0.2, k = 1, d = 1", "R = 0.2, k = 2, d = 1"]
    # The lines ax + b = 0 with k = 1 are x = −1, 0 and 1.
    assert panels[0].rows[0]["equation_6"] == np.ceil(3.2 * (0.4 + 0.01 / 3) / 1e-4 * np.log(6 / 0.05))
    [panel] = reproduce.figure_1(features=1, max_weight=1, excess_error=0.2)
    assert panel.rows[0]["equation_8"] == np.ceil(50 * np.log(6 / 0.05))


def test_the_break_even_is_the_first_k_at_which_integer_weights_ask_more():
    found = reproduce.break_evens(places=[30, 8], best_error=0.2)
    for features, each in zip(found.places, found.values, strict=True):
        before, at = (
            theory.paper.equation_6(theory.IntegerWeights(features, k), 0.05, 0.2).value
            for k in (each.max_weight - 1, each.max_weight)
        )
        assert before <= theory.paper.equation_10_rows(features + 1, 0.05, 0.2).rows < at
    [line] = reproduce.plot_break_evens(found, Figure().add_subplot()).lines
    assert line.get_xydata().tolist() == [[8, found.values[0].max_weight], [30, found.values[1].max_weight]]
