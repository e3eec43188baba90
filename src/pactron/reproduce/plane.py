"""Halfspaces in the plane: the perceptron's updates, and shattering."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pactron.core.arrays import Floats, Ints
from pactron.core.checks import whole
from pactron.core.errors import UsageError
from pactron.core.wording import printable
from pactron.reproduce.drawing import axes_or_new
from pactron.reproduce.updates import Walk
from pactron.theory.shattering import Labelling, shatter

MOST_PANELS, MOST_FRAMES = 12, 60
_SHADE = "#dcebf7"
_CLASSES: dict[int, dict[str, Any]] = {
    1: {"marker": "o", "color": "#2f7fc1", "label": "Positive"},
    -1: {"marker": "s", "color": "#e08a3c", "label": "Negative"},
}
_LINE: dict[str, Any] = {"color": "black", "linewidth": 1.5}
_OLD_LINE: dict[str, Any] = {"color": "#6b7378", "linewidth": 1, "linestyle": "--"}
_RING: dict[str, Any] = {"marker": "o", "markersize": 15, "markerfacecolor": "none", "color": "#b3261e"}


def plot_update(walk: Walk, number: int | None = None, ax: Axes | None = None) -> Axes:
    """The line after update `number` (from 1; the last by default), the line before, and the row between."""
    if walk.points.shape[1] != 2:
        raise UsageError(f"A figure needs exactly two columns, and these rows have {walk.points.shape[1]}.")
    number = len(walk.updates) if number is None else whole("number", number, 1, len(walk.updates))
    ax, update = axes_or_new(ax), walk.updates[number - 1]
    _draw_points(ax, walk.points, walk.signs, room=0.15)
    _draw_side(ax, update.weights, update.intercept)
    _draw_line(ax, update.weights, update.intercept, _LINE)
    if number > 1:
        before = walk.updates[number - 2]
        _draw_line(ax, before.weights, before.intercept, _OLD_LINE)
    ax.plot(*walk.points[update.row], **_RING)
    first, second = update.weights
    ax.set_title(
        f"Update {number:,} of {len(walk.updates):,}, in pass {update.pass_number:,}\n"
        f"w = ({first:.5g}, {second:.5g}), b = {update.intercept:.5g}",
        fontsize=10,
    )
    ax.set_xlabel(printable(walk.names[0]), parse_math=False)
    ax.set_ylabel(printable(walk.names[1]), parse_math=False)
    return ax


def draw_updates(walk: Walk) -> Figure:
    """A panel for each update, or for `MOST_PANELS` of them from the first to the last."""
    numbers = _spread(len(walk.updates), MOST_PANELS)
    across = min(4, len(numbers))
    down = -(-len(numbers) // across)
    figure = Figure(figsize=(max(7, 2.9 * across), 1.2 + 3.2 * down), layout="constrained")
    for place, number in enumerate(numbers, 1):
        plot_update(walk, number, figure.add_subplot(down, across, place)).label_outer()
    _caption(figure, walk, legend_columns=5 if across > 2 else 3)
    return figure


def animate_updates(walk: Walk) -> FuncAnimation:
    """A frame for each update, or for `MOST_FRAMES` of them. In a notebook, show its `to_jshtml()`."""
    figure = Figure(figsize=(6, 6.4), layout="constrained")
    ax = plot_update(walk, 1, figure.add_subplot())
    _caption(figure, walk, legend_columns=3)

    def draw(number: int) -> list[Axes]:
        ax.clear()
        return [plot_update(walk, number, ax)]

    return FuncAnimation(figure, draw, _spread(len(walk.updates), MOST_FRAMES), interval=1000)


def plot_labelling(labelling: Labelling, ax: Axes | None = None) -> Axes:
    """Labelled points in the plane, with the halfspace that gives their labels if there is one."""
    points, signs = np.array(labelling.points, np.float64), np.array(labelling.labels)
    if points.shape[1] != 2:
        raise UsageError("A figure needs points in the plane, as shatter(2) gives.")
    ax = axes_or_new(ax)
    _draw_points(ax, points, signs, room=0.5)
    ax.set(xticks=[0, 1], yticks=[0, 1])
    if labelling.weights is None or labelling.intercept is None:
        for sign, style in _CLASSES.items():
            ax.plot(*points[signs == sign].T, color=style["color"], linestyle=":")
        ax.set_title("No halfspace: the segments cross", fontsize=10, color=_RING["color"])
    else:
        _draw_side(ax, labelling.weights, labelling.intercept)
        _draw_line(ax, labelling.weights, labelling.intercept, _LINE)
        ax.set_title(f"w = {labelling.weights}, b = {labelling.intercept}", fontsize=10)
    return ax


def draw_shattering() -> Figure:
    """The eight labellings of three points, and one of four that no halfspace gives."""
    found = shatter(2)
    figure = Figure(figsize=(8, 8.8), layout="constrained")
    for ax, labelling in zip(figure.subplots(3, 3).flat, (*found.labellings, found.impossible), strict=True):
        plot_labelling(labelling, ax)
    figure.suptitle("Halfspaces label 3 points in every way, but not 4")
    figure.legend(handles=_class_keys(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _spread(count: int, most: int) -> list[int]:
    return [round(number) for number in np.linspace(1, count, min(count, most)).tolist()]


def _caption(figure: Figure, walk: Walk, legend_columns: int) -> None:
    figure.suptitle(f"Rosenblatt's perceptron\n{walk.summary}")
    keys = [
        *_class_keys(),
        Line2D([], [], label="Row that caused it", linestyle="", **_RING),
        Line2D([], [], label="Before", **_OLD_LINE),
        Line2D([], [], label="After; positive side shaded", **_LINE),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=legend_columns, frameon=False)


def _class_keys() -> list[Line2D]:
    return [Line2D([], [], linestyle="", **style) for style in _CLASSES.values()]


def _draw_points(ax: Axes, points: Floats, signs: Ints, room: float) -> None:
    """`room` is the share of the points' range that is left on each side."""
    for sign, style in _CLASSES.items():
        size = 7 if len(points) <= 50 else 3
        ax.plot(*points[signs == sign].T, linestyle="", markersize=size, zorder=3, **style)
    low, high = points.min(axis=0), points.max(axis=0)
    spare = room * np.where(high > low, high - low, 1 + np.abs(high))
    ax.set(xlim=(low[0] - spare[0], high[0] + spare[0]), ylim=(low[1] - spare[1], high[1] + spare[1]))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set_box_aspect(1)


def _corner_scores(ax: Axes, weights: Sequence[float], intercept: float) -> tuple[Floats, Floats, Floats]:
    """A score is linear, so its values at the corners place its contour exactly."""
    across, up = np.meshgrid(ax.get_xlim(), ax.get_ylim())
    return across, up, weights[0] * across + weights[1] * up + intercept


def _draw_side(ax: Axes, weights: Sequence[float], intercept: float) -> None:
    across, up, scores = _corner_scores(ax, weights, intercept)
    if scores.max() > 0:
        ax.contourf(across, up, scores, [0, 2 * scores.max()], colors=[_SHADE], zorder=0)


def _draw_line(ax: Axes, weights: Sequence[float], intercept: float, style: dict[str, Any]) -> None:
    across, up, scores = _corner_scores(ax, weights, intercept)
    if scores.min() < 0 < scores.max():
        ax.contour(across, up, scores, [0], **{f"{key}s": value for key, value in style.items()})
