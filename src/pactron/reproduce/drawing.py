"""Drawing the panels. A bound keeps its colour and its dashes from one figure to the next."""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from pactron.reproduce.bounds import CURVES, Bounds
from pactron.reproduce.curves import Panel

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
        "color": "black",
        "linestyle": "--",
        "linewidth": 1,
    },
    "true_error": {"label": "True error, mean", "color": "black", "marker": "o", "markersize": 3.5},
    "training_error": {"label": "Training error, mean", "color": "#9aa1a6", "marker": "v", "markersize": 3.5},
    "best_error": {"label": "Best error in the class", "color": "#9aa1a6", "linestyle": ":", "zorder": 1},
}
_ACROSS = {"best_error": "Best error R", "excess_error": "Excess error ε", "rows": "Training rows"}
_BOUNDS: dict[str, dict[str, Any]] = {
    "upper-bound": {"color": "#2f7fc1", "linewidth": 2},
    "printed-lower-bound": {"color": "#b3261e"},
    "lower-bound": {"color": "#2f7fc1", "linestyle": "--"},
    "equation-6": _LINES["equation_6"],
    "equation-7": _LINES["equation_7"],
    "equation-8": _LINES["equation_8"],
    "b-bit-rows": {"color": "#9aa1a6", "linestyle": "-."},
    "equation-10": _LINES["equation_10"],
    "planner-real": _LINES["planner_real_weights"],
    "planner": _LINES["planner"],
}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Only here, as it chooses a backend for the whole program.

    return pyplot.subplots(layout="constrained")[1]


def image_of(figure: Figure, image_format: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=150)
    return image.getvalue()


def plot_panel(panel: Panel, ax: Axes | None = None, *, legend: bool = True) -> Axes:
    """One panel of `figure_1`, `figure_2` or `learning_curves`."""
    ax, across = axes_or_new(ax), [row[panel.across] for row in panel.rows]
    for key, style in _LINES.items():
        # Where rows are counted, the best error is a setting and not a curve.
        if key in panel.rows[0] and (key != "best_error" or panel.across == "rows"):
            ax.plot(across, [row[key] for row in panel.rows], **style)
    _frame(ax, f"({panel.letter}) {panel.title}", _ACROSS[panel.across])
    if panel.across == "rows":
        ax.set(xscale="log", ylim=(0, 0.6), ylabel="Error")
        _mark_places(ax, [float(size) for size in across])
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    else:
        if panel.across == "best_error":
            ax.set(xlim=(0, 0.5), ylabel="Rows")
            ax.update_datalim([(0, 0)])
        else:
            ax.set(yscale="log", xlim=(0.01, 0.1), ylabel="Rows")
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if legend:
        ax.legend(title=_STARRED, fontsize=8, title_fontsize=8)
    return ax


def plot_bounds(bounds: Bounds, ax: Axes | None = None) -> Axes:
    """The curves of `compare_bounds`. A false one has crosses, and its label says so."""
    ax = axes_or_new(ax)
    for name, rows in bounds.rows.items():
        curve = CURVES[name]
        style: dict[str, Any] = _BOUNDS[name] | {"label": curve.label}
        if curve.verdict == "false":
            style |= {"marker": "x", "markeredgecolor": "#b3261e", "zorder": 3}
        ax.plot(bounds.places, [math.nan if size is None else size for size in rows], **style)
    _frame(ax, bounds.fixed, "Excess error ε" if bounds.across == "epsilon" else "Inputs d")
    ax.set(xscale="log", yscale="log", ylabel="Rows")
    _mark_places(ax, bounds.places)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=3, fontsize=9)
    return ax


def draw_bounds(bounds: Bounds) -> Figure:
    figure = Figure(figsize=(10.5, 6), layout="constrained")
    plot_bounds(bounds, figure.add_subplot())
    figure.suptitle("Rows to come within ε of the best rule")
    return figure


def draw_figure_1(panels: list[Panel]) -> Figure:
    return _figure(panels, "Figure 1. Rows for an excess error of 0.05, at 95% confidence", 4)


def draw_figure_2(panels: list[Panel]) -> Figure:
    return _figure(panels, "Figure 2. Rows for integer and for real weights, at 95% confidence", 3)


def draw_learning_curves(panels: list[Panel]) -> Figure:
    repeats = panels[0].rows[0]["repeats"]
    return _figure(
        panels, f"Exact training against the bounds: d = 2, k = 4, {repeats} samples of each size", 3
    )


def _figure(panels: list[Panel], title: str, legend_columns: int) -> Figure:
    bands = len(panels) // 2
    figure = Figure(figsize=(10, 1.4 + 3.2 * bands), layout="constrained")
    axes = list(figure.subplots(bands, 2, sharey=True, squeeze=False).flat)
    for ax, panel in zip(axes, panels, strict=True):
        plot_panel(panel, ax, legend=False)
    for ax in axes[1::2]:
        ax.set_ylabel("")
    figure.suptitle(title)
    figure.text(0.99, 0.01, _STARRED, ha="right", fontsize=8, color="#4a5054")
    handles, labels = axes[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=legend_columns, frameon=False, handlelength=3
    )
    return figure


def _frame(ax: Axes, title: str, across: str) -> None:
    ax.set_title(title, loc="left", fontsize=11)
    ax.set(xlabel=across, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e8e9")


def _mark_places(ax: Axes, places: Sequence[float]) -> None:
    ax.set_xticks(places, [f"{place:g}" for place in places])
    ax.xaxis.set_minor_locator(NullLocator())
