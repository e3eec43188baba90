"""Drawing the panels of bounds, and halfspaces in the plane: the perceptron's updates, and shattering.

A bound keeps its colour and its dashes from one figure to the next.
"""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from pactron.base.arrays import Floats, Ints
from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.files import FIGURE_MARK, temporary_space
from pactron.base.messages import printable
from pactron.base.scratch import scratch_folder
from pactron.reproduce.overlaps import uncover
from pactron.reproduce.sample_sizes import CURVES, Bounds, BreakEvens, Panel
from pactron.reproduce.shattering import Labellings
from pactron.reproduce.updates import Walk
from pactron.theory.halfspaces import Labelling, shatter

_STARRED = "* comparison only"
_OURS = "#17605b"
_LINES: dict[str, dict[str, Any]] = {
    "equation_10": {"label": "(10) corrected, real weights*", "color": "#7b4b94", "linestyle": "-."},
    "equation_8": {"label": "(8) Hoeffding", "color": "#6b7378", "linestyle": "--"},
    "equation_6": {"label": "(6) Bernstein*", "color": "#e08a3c", "linewidth": 2.2},
    "equation_7": {"label": "(7) Bennett, corrected*", "color": "#5c2a0c", "linestyle": ":"},
    "planner_real_weights": {"label": "Planner, real weights", "color": _OURS, "linestyle": "--"},
    "planner": {"label": "Planner", "color": _OURS, "linewidth": 2.4},
    "certificate": {"label": "Certificate, mean", "color": "#2f7fc1", "marker": "s", "markersize": 3.5},
    "true_error_95th_percentile": {
        "label": "True error, 95th percentile",
        "color": "#d6457f",
        "linestyle": "--",
        "linewidth": 1,
    },
    "true_error": {"label": "True error, mean", "color": "black", "marker": "o", "markersize": 3.5},
    "training_error": {"label": "Training error, mean", "color": "#5f9e2f", "marker": "v", "markersize": 3.5},
    "best_error": {"label": "Best error in the class", "color": "#9aa1a6", "linestyle": ":", "zorder": 1},
}
_ACROSS = {"best_error": "Best error R", "excess_error": "Excess error ε", "rows": "Training rows"}
_ACROSS |= {"epsilon": _ACROSS["excess_error"], "features": "Inputs d"}
_BOUNDS: dict[str, dict[str, Any]] = {
    "upper-bound": {"color": "#2f7fc1", "linewidth": 2},
    "printed-lower-bound": {"color": "#b3261e"},
    "lower-bound": {"color": "#2f7fc1", "linestyle": "--"},
    "equation-6": _LINES["equation_6"],
    "equation-7": _LINES["equation_7"],
    "equation-8": _LINES["equation_8"],
    "b-bit-rows": {"color": "#5f9e2f", "linestyle": "-."},
    "equation-10": _LINES["equation_10"],
    "planner-real": _LINES["planner_real_weights"],
    "planner": _LINES["planner"],
}

MOST_PANELS, MOST_FRAMES, MOST_LABELLINGS = 12, 60, 32
_SHADE = "#dcebf7"
_CLASSES: dict[int, dict[str, Any]] = {
    1: {"marker": "o", "color": "#2f7fc1", "label": "Positive"},
    -1: {"marker": "s", "color": "#e08a3c", "label": "Negative"},
}
_LINE: dict[str, Any] = {"color": "black", "linewidth": 1.5}
# Wider and beneath, so that it shows even where the line has hardly moved.
_OLD_LINE: dict[str, Any] = {"color": "#b4babe", "linewidth": 4.5, "linestyle": ":"}
_RING: dict[str, Any] = {"marker": "o", "markersize": 15, "markerfacecolor": "none", "color": "#b3261e"}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Only here, as it chooses a backend for the whole program.

    return pyplot.subplots(layout="constrained")[1]


def image_of(figure: Figure, image_format: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=150, metadata={"Creator": FIGURE_MARK})
    return image.getvalue()


def gif_of(animation: FuncAnimation) -> bytes:
    with temporary_space(), scratch_folder() as folder:
        draft = folder / "animation.gif"  # An animation is saved only by name.
        animation.save(draft, writer="pillow")
        frames = draft.read_bytes().removesuffix(b";")
    # Matplotlib passes no metadata on to a GIF, so a comment block goes before its closing byte.
    return b"%b!\xfe%c%b\0;" % (frames, len(FIGURE_MARK), FIGURE_MARK.encode())


def plot_panel(panel: Panel, ax: Axes | None = None, *, legend: bool = True) -> Axes:
    """One panel of `figure_1`, `figure_2` or `learning_curves`."""
    ax = axes_or_new(ax)
    uncover([_plot_curves(panel, ax)])
    if legend:
        ax.legend(title=_STARRED, fontsize=8, title_fontsize=8)
    return ax


def _plot_curves(panel: Panel, ax: Axes) -> list[Line2D]:
    across, lines = [row[panel.across] for row in panel.rows], []
    ax.set_yscale("log" if panel.across == "excess_error" else "linear")
    for key, style in _LINES.items():
        # Where rows are counted, the best error is a setting and not a curve.
        if key in panel.rows[0] and (key != "best_error" or panel.across == "rows"):
            lines += _plot_curve(ax, across, [row[key] for row in panel.rows], style)
    _frame(ax, f"({panel.letter}) {panel.title}", _ACROSS[panel.across])
    if panel.across == "rows":
        highest = max(np.min(line.get_ydata()) for line in lines)
        ax.set(xscale="log", ylim=(0, 0.6 if highest < 0.5 else 1.05), ylabel="Error")
        _mark_places(ax, [float(size) for size in across])
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    else:
        if panel.across == "best_error":
            ax.set(xlim=(0, 0.5), ylabel="Rows")
            ax.update_datalim([(0, 0)])
        else:
            ax.set(xlim=(0.01, 0.1), ylabel="Rows")
        ax.yaxis.set_major_formatter(lambda rows, _: f"{rows:,.0f}" if rows < 1e12 else f"{rows:.2g}")
    return lines


def _plot_curve(
    ax: Axes, places: Sequence[Any], values: Sequence[Any], style: dict[str, Any]
) -> list[Line2D]:
    """A curve that a logarithmic axis cannot show says why in its label, and a lone point gets a marker."""
    heights = np.array([math.nan if value is None else value for value in values], np.float64)
    if np.isnan(heights).all():
        style = style | {"label": f"{style['label']} (not proved here)"}
    elif not heights.any() and ax.get_yscale() == "log":
        style = style | {"label": f"{style['label']} (0 rows at R = 0)"}
    elif np.isfinite(heights).sum() == 1:
        style = {"marker": "o"} | style
    return ax.plot(places, heights, **style)


def plot_bounds(bounds: Bounds, ax: Axes | None = None) -> Axes:
    """The curves of `compare_bounds`. A false one has crosses, and its label says so."""
    ax, lines = axes_or_new(ax), []
    ax.set(xscale="log", yscale="log", ylabel="Rows")
    for name, rows in bounds.rows.items():
        curve = CURVES[name]
        style: dict[str, Any] = _BOUNDS[name] | {"label": curve.label}
        if curve.verdict == "false":
            style |= {"marker": "x", "markeredgecolor": "#b3261e", "zorder": 3}
        lines += _plot_curve(ax, bounds.places, rows, style)
    _frame(ax, bounds.fixed, _ACROSS[bounds.across])
    _mark_places(ax, bounds.places)
    uncover([lines])
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=3, fontsize=9)
    return ax


def draw_bounds(bounds: Bounds) -> Figure:
    figure = Figure(figsize=(10.5, 6), layout="constrained")
    plot_bounds(bounds, figure.add_subplot())
    figure.suptitle("Rows to come within ε of the best rule")
    return figure


def plot_break_evens(found: BreakEvens, ax: Axes | None = None) -> Axes:
    """The least k of `break_evens` at each place, with its bits."""
    ax = axes_or_new(ax)
    weights = [float(each.max_weight or math.nan) for each in found.values]
    ax.plot(found.places, weights, color=_OURS, marker="o", linewidth=2)
    _frame(ax, found.fixed, _ACROSS[found.across])
    top = 8 * max((weight for weight in weights if weight > 0), default=1e18)
    ax.set(xscale="log", yscale="log", ylim=(0.5, top), ylabel="Least k at which (6) exceeds (10)")
    room = (found.places[-1] / found.places[0]) ** 0.05
    ax.set_xlim(found.places[0] / room, found.places[-1] * room)
    ax.fill_between(found.places, 0.5, weights, color=_SHADE, label="Integer weights need fewer rows")
    for place in _mark_places(ax, found.places):
        each = found.values[found.places.index(place)]
        words = f"{each.bits} bits" if each.bits else "k > 10¹⁸"
        spot = (place, float(each.max_weight or top / 8))
        ax.annotate(words, spot, xytext=(0, 9), textcoords="offset points", ha="center", fontsize=8)
    ax.legend(loc="lower left", fontsize=9)
    return ax


def draw_break_evens(found: BreakEvens) -> Figure:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    plot_break_evens(found, figure.add_subplot())
    figure.suptitle("The paper's break-even between integer and real weights (comparison only)")
    return figure


def draw_figure_1(panels: list[Panel]) -> Figure:
    return _figure(panels, "Figure 1. Rows against the best error, at 95% confidence", 4)


def draw_figure_2(panels: list[Panel]) -> Figure:
    return _figure(panels, "Figure 2. Rows for integer and for real weights, at 95% confidence", 3)


def draw_learning_curves(panels: list[Panel]) -> Figure:
    repeats = panels[0].rows[0]["repeats"]
    return _figure(
        panels, f"Exact training against the bounds: d = 2, k = 4, {repeats} samples of each size", 3
    )


def _figure(panels: list[Panel], title: str, legend_columns: int) -> Figure:
    across = min(2, len(panels))
    bands = -(-len(panels) // across)
    figure = Figure(figsize=(10, 1.4 + (3.2 if across > 1 else 4.6) * bands), layout="constrained")
    axes = [figure.add_subplot(bands, across, place) for place in range(1, len(panels) + 1)]
    curves = [_plot_curves(panel, ax) for ax, panel in zip(axes, panels, strict=True)]
    lows, highs = zip(*(ax.get_ylim() for ax in axes), strict=True)
    # One scale lets panels be compared, unless it would flatten the curves of one.
    if axes[0].get_yscale() == "log" or max(highs) <= 4 * min(highs):
        for ax in axes:
            ax.set_ylim(min(lows), max(highs))
    uncover(curves)
    for ax in axes[1::2]:
        ax.set_ylabel("")
    figure.suptitle(title)
    figure.text(0.99, 0.01, _STARRED, ha="right", fontsize=8, color="#4a5054")
    handles = curves[0]
    labels = [max((str(line.get_label()) for line in lines), key=len) for lines in zip(*curves, strict=True)]
    figure.legend(
        handles, labels, loc="outside lower center", ncols=legend_columns, frameon=False, handlelength=3
    )
    return figure


def _frame(ax: Axes, title: str, across: str) -> None:
    ax.set_title(title, loc="left", fontsize=11)
    ax.set(xlabel=across, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e8e9")


def _mark_places(ax: Axes, places: Sequence[float]) -> list[float]:
    """Label those places on a logarithmic axis that leave room for their labels, and return them."""
    gap, marked = math.log(places[-1] / places[0]) / 18, [places[0]]
    for place in places[1:]:
        if math.log(place / marked[-1]) >= gap:
            marked.append(place)
    ax.set_xticks(marked, [f"{place:.7g}" for place in marked])
    ax.xaxis.set_minor_locator(NullLocator())
    return marked


def plot_update(walk: Walk, number: int | None = None, ax: Axes | None = None) -> Axes:
    """The line after update `number` (from 1; the last by default), the line before, and the row between.

    Number 0 is the start. The view is that of the points, widened where the line would miss it.
    """
    if walk.points.shape[1] != 2:
        raise UsageError(f"A figure needs exactly two columns, and these rows have {walk.points.shape[1]}.")
    number = len(walk.updates) if number is None else whole("number", number, 0, len(walk.updates))
    ax, (weights, intercept) = axes_or_new(ax), walk.after(number)
    _draw_points(ax, walk.points, walk.signs)
    _set_view(ax, walk.points, 0.15, weights, intercept)
    _draw_side(ax, weights, intercept)
    _draw_line(ax, weights, intercept, _LINE)
    title = "The start"
    if number:
        update = walk.updates[number - 1]
        _draw_line(ax, *walk.after(number - 1), _OLD_LINE, zorder=1)
        ax.plot(*walk.points[update.row], **_RING)
        title = f"Update {number:,} of {len(walk.updates):,}, pass {update.pass_number:,}"
    if not any(weights):
        words = f"No line: all scores are {intercept:.5g}"
        ax.text(0.5, 0.02, words, transform=ax.transAxes, ha="center", va="bottom", fontsize=8)
    ax.set_title(f"{title}\n{_rule_text(weights, intercept)}", fontsize=10)
    ax.set_xlabel(printable(walk.names[0]), parse_math=False)
    ax.set_ylabel(printable(walk.names[1]), parse_math=False)
    return ax


def draw_updates(walk: Walk) -> Figure:
    """A panel for each update, or for `MOST_PANELS` of them from the first to the last."""
    numbers = _spread(len(walk.updates), MOST_PANELS) or [0]
    across = min(4, len(numbers))
    down = -(-len(numbers) // across)
    figure = Figure(figsize=(max(7, 2.9 * across), 1.2 + 3.2 * down), layout="constrained")
    axes = [
        plot_update(walk, number, figure.add_subplot(down, across, place))
        for place, number in enumerate(numbers, 1)
    ]
    if len({(ax.get_xlim(), ax.get_ylim()) for ax in axes}) == 1:
        for ax in axes:
            ax.label_outer()
    _caption(figure, walk, legend_columns=5 if across > 2 else 3)
    return figure


def animate_updates(walk: Walk) -> FuncAnimation:
    """A frame for each update, or for `MOST_FRAMES` of them. In a notebook, show its `to_jshtml()`."""
    figure = Figure(figsize=(6, 6.4), layout="constrained")
    numbers = _spread(len(walk.updates), MOST_FRAMES) or [0]
    ax = plot_update(walk, numbers[0], figure.add_subplot())
    _caption(figure, walk, legend_columns=3)

    def draw(number: int) -> list[Axes]:
        ax.clear()
        return [plot_update(walk, number, ax)]

    return FuncAnimation(figure, draw, numbers, interval=1000)


def plot_labelling(labelling: Labelling, ax: Axes | None = None) -> Axes:
    """Labelled points in the plane, with the halfspace that gives their labels if there is one."""
    points, signs = np.array(labelling.points, np.float64), np.array(labelling.labels)
    if points.shape[1] != 2:
        raise UsageError("A figure needs points in the plane, as shatter(2) gives.")
    ax = axes_or_new(ax)
    _draw_points(ax, points, signs)
    _set_view(ax, points, 0.5, labelling.weights or (0, 0), labelling.intercept or 0)
    if set(points.flat) == {0, 1}:
        ax.set(xticks=[0, 1], yticks=[0, 1])
    if labelling.weights is None or labelling.intercept is None:
        # The points of the proof: a segment or triangle of one class meets the other class.
        for sign, style in _CLASSES.items():
            corners = points[np.sign(labelling.multipliers or signs) == sign]
            outline = np.vstack([corners, corners[:1]]) if len(corners) > 2 else corners
            ax.plot(*outline.T, color=style["color"], linestyle=":", linewidth=2)
        ax.set_title("No halfspace: the classes meet", fontsize=10, color=_RING["color"])
    else:
        _draw_side(ax, labelling.weights, labelling.intercept)
        _draw_line(ax, labelling.weights, labelling.intercept, _LINE)
        ax.set_title(_rule_text(labelling.weights, labelling.intercept), fontsize=10)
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


def draw_labellings(found: Labellings) -> Figure:
    """A panel for each labelling, or for `MOST_LABELLINGS` of them, of both kinds."""
    shown, title = list(found.labellings), found.summary
    if len(shown) > MOST_LABELLINGS:
        kinds = [[each for each in shown if (each.weights is None) == kind] for kind in (False, True)]
        shown = [kind[number - 1] for kind in kinds for number in _spread(len(kind), MOST_LABELLINGS // 2)]
        title += f"; {len(shown)} labellings are shown"
    across = min(len(shown), 4 if len(shown) <= 16 else 8)
    down = -(-len(shown) // across)
    figure = Figure(figsize=(max(6, 2.7 * across), 0.9 + 2.8 * down), layout="constrained")
    for place, labelling in enumerate(shown, 1):
        plot_labelling(labelling, figure.add_subplot(down, across, place))
    figure.suptitle(title)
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


def _draw_points(ax: Axes, points: Floats, signs: Ints) -> None:
    for sign, style in _CLASSES.items():
        size = 7 if len(points) <= 50 else 3
        ax.plot(*points[signs == sign].T, linestyle="", markersize=size, zorder=3, **style)


def _rule_text(weights: Sequence[float], intercept: float) -> str:
    first, second, last = (
        str(each) if isinstance(each, int) else f"{each:.7g}" for each in (*weights, intercept)
    )
    text = f"w = ({first}, {second}), b = {last}"
    return text if len(text) <= 28 else text.replace("), ", "),\n")


def _set_view(ax: Axes, points: Floats, room: float, weights: Sequence[float], intercept: float) -> None:
    """Show the points and the line's point nearest to them, with the share `room` more on each side."""
    low, high = points.min(axis=0), points.max(axis=0)
    sizes = np.where(high > low, high - low, 1 + np.abs(high))
    slopes = np.array(weights, np.float64)
    lowest, highest = np.where(slopes > 0, low, high), np.where(slopes > 0, high, low)
    for corner, side in ((lowest, 1), (highest, -1)):
        if slopes.any() and side * (score := corner @ slopes + intercept) > 0:
            steepness = math.hypot(*slopes * sizes)
            nearest = corner - score / steepness * (slopes * sizes / steepness) * sizes
            low, high = np.minimum(low, nearest), np.maximum(high, nearest)
    spare = room * np.maximum(high - low, sizes)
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


def _draw_line(
    ax: Axes, weights: Sequence[float], intercept: float, style: dict[str, Any], zorder: int = 2
) -> None:
    across, up, scores = _corner_scores(ax, weights, intercept)
    if scores.min() < 0 < scores.max():
        ax.contour(
            across, up, scores, [0], zorder=zorder, **{f"{key}s": value for key, value in style.items()}
        )
