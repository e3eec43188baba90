"""Drawing the panels. A bound keeps its colour and its dashes from one figure to the next."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from pactron.reproduce.curves import Panel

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


def draw_figure_1(panels: list[Panel]) -> Figure:
    figure, axes = _figure(panels, "Figure 1. Rows for an excess error of 0.05, at 95% confidence", "Rows", 4)
    for ax in axes:
        ax.set(xlim=(0, 0.5), ylim=(0, None))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def draw_figure_2(panels: list[Panel]) -> Figure:
    figure, axes = _figure(
        panels, "Figure 2. Rows for integer and for real weights, at 95% confidence", "Rows", 3
    )
    for ax in axes:
        ax.set(yscale="log", xlim=(0.01, 0.1))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def draw_learning_curves(panels: list[Panel]) -> Figure:
    repeats = panels[0].rows[0]["repeats"]
    title = f"Exact training against the bounds: d = 2, k = 4, {repeats} samples of each size"
    figure, axes = _figure(panels, title, "Error", 3)
    for ax, panel in zip(axes, panels, strict=True):
        ax.set(xscale="log", ylim=(0, 0.6))
        sizes = [int(row["rows"]) for row in panel.rows]
        ax.set_xticks(sizes, map(str, sizes))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _figure(panels: list[Panel], title: str, up: str, legend_columns: int) -> tuple[Figure, list[Axes]]:
    bands = len(panels) // 2
    figure = Figure(figsize=(10, 1.4 + 3.2 * bands), layout="constrained")
    axes = list(figure.subplots(bands, 2, sharey=True, squeeze=False).flat)
    for ax, panel in zip(axes, panels, strict=True):
        across = [row[panel.across] for row in panel.rows]
        for key, style in _LINES.items():
            # Where rows are counted, the best error is a setting and not a curve.
            if key in panel.rows[0] and (key != "best_error" or panel.across == "rows"):
                ax.plot(across, [row[key] for row in panel.rows], **style)
        ax.set_title(f"({panel.letter}) {panel.title}", loc="left", fontsize=11)
        ax.set(xlabel=_ACROSS[panel.across], axisbelow=True)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#e6e8e9")
    for ax in axes[::2]:
        ax.set_ylabel(up)
    figure.suptitle(title)
    figure.text(0.99, 0.01, "* comparison only", ha="right", fontsize=8, color="#4a5054")
    handles, labels = axes[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=legend_columns, frameon=False, handlelength=3
    )
    return figure, axes
