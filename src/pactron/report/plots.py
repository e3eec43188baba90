"""Plots of a model. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, NullLocator

from pactron.core.errors import UsageError
from pactron.core.record import ModelRecord
from pactron.core.wording import printable
from pactron.explain import class_name
from pactron.report.curves import projection, roc_points

# The two lines of a plot also differ in their dashes, for print and for colour-blind readers.
_MEASURED = "#17605b"
_BOUND = "#9c4a17"
_GUIDE = "#838b91"
_GRID = "#e6e8e9"
_NAME_WIDTH = 12


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Chooses a backend, which the report has no need of.

    return pyplot.subplots(figsize=(5, 3.6), layout="constrained")[1]


def _percent_tick(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def _rate_axes(ax: Axes | None, across: str, up: str) -> Axes:
    ax = _axes(ax)
    ax.set(xlabel=across, ylabel=up, axisbelow=True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=_GRID)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    ax.yaxis.set_major_formatter(_percent_tick)
    return ax


def _finish_errors(ax: Axes, highest: float) -> Axes:
    ax.set_ylim(0, max(highest * 1.3, 0.001))
    ax.legend(edgecolor="none", framealpha=1, ncols=2, loc="upper right", borderaxespad=0, columnspacing=1.2)
    return ax


def plot_risk(model: ModelRecord, ax: Axes | None = None) -> Axes:
    """The estimated risk of the positive class by score, with intervals. It is not certified."""
    if not model.risk:
        raise UsageError("This model has no risk table: only a fitted card for two classes has one.")
    ax = _rate_axes(ax, "Score", "Estimated risk")
    low, high = np.array([(float(band.low), float(band.high)) for band in model.risk]).T
    risk, lower, upper = np.array([(band.risk, band.risk_lower, band.risk_upper) for band in model.risk]).T
    whole = all(end == int(end) for band in model.risk for end in (band.low, band.high))
    ax.axvline(0.5 if whole else 0, color=_GUIDE, linewidth=0.8, linestyle=(0, (3, 3)))
    ax.vlines((low + high) / 2, lower, upper, color=_MEASURED, alpha=0.35, linewidth=3)
    ax.hlines(risk, low, high, color=_MEASURED, linewidth=1.2)
    ax.plot((low + high) / 2, risk, "o", color=_MEASURED, markersize=5, label="Estimated risk")
    ax.xaxis.set_major_locator(MaxNLocator(10 if high[-1] - low[0] <= 10 else 5, integer=whole))
    ax.set_ylim(-0.03, 1.03)
    return ax


def plot_roc(model: ModelRecord, ax: Axes | None = None) -> Axes:
    """The ROC curve on the training rows, with the model's own threshold marked."""
    points = roc_points(model)
    if not points or model.training is None:
        raise UsageError("This model has no ROC curve: it needs training scores for each of two classes.")
    ax = _rate_axes(ax, "1 − specificity", "Sensitivity")
    ax.plot((0, 1), (0, 1), color=_GUIDE, linewidth=0.8, linestyle=(0, (3, 3)))
    ax.plot(*zip(*points, strict=True), color=_MEASURED, linewidth=1.6, label="Training rows")
    chosen = [row[1] / sum(row) for row in model.training.confusion]
    ax.plot(*chosen, "o", color=_MEASURED, markersize=8, markeredgecolor="white", label="Threshold in use")
    ax.xaxis.set_major_formatter(_percent_tick)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.legend(frameon=False, loc="lower right")
    return ax


def plot_confusion(model: ModelRecord, ax: Axes | None = None) -> Axes:
    """Training rows by actual and predicted class, shaded by their share of the actual class."""
    if model.training is None:
        raise UsageError("This model has no confusion matrix: it holds no record of its training.")
    ax = _axes(ax)
    counts = np.array(model.training.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap=LinearSegmentedColormap.from_list("share", ["#f3f5f4", _MEASURED]), vmin=0, vmax=1)
    for (actual, predicted), rows in np.ndenumerate(counts):
        colour = "white" if shares[actual, predicted] > 0.65 else "black"
        ax.text(predicted, actual, f"{rows:,}", ha="center", va="center", color=colour)
    names = [fill(printable(class_name(model, label)), _NAME_WIDTH) for label in range(len(counts))]
    for set_ticks in (ax.set_xticks, ax.set_yticks):
        set_ticks(range(len(names)), names, parse_math=False, usetex=False)
    ax.set(xlabel="Predicted", ylabel="Actual")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(visible=False)
    return ax


def plot_size_path(model: ModelRecord, ax: Axes | None = None) -> Axes:
    """The training error and the certified bound of the best card of each size."""
    if not model.size_path or model.training is None:
        raise UsageError("This model holds no best card for each size; fit it with size_path=True.")
    ax = _rate_axes(ax, "Most terms allowed", "Error")
    sizes = [
        max(len(card.terms) for card in variant.cards) if variant.max_terms is None else variant.max_terms
        for variant in model.size_path
    ]
    bounds = [variant.error_upper for variant in model.size_path]
    rates = [variant.errors / model.training.rows for variant in model.size_path]
    ax.plot(sizes, bounds, "s--", color=_BOUND, linewidth=1.4, markersize=4.5, label="Certified bound")
    ax.plot(sizes, rates, "o-", color=_MEASURED, linewidth=1.4, markersize=5, label="Training error")
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    return _finish_errors(ax, max(*bounds, *rates))


def plot_more_rows(model: ModelRecord, ax: Axes | None = None) -> Axes:
    """A projection, not a guarantee: the bound if the card kept its error rate on more rows."""
    points = projection(model, per_doubling=4)
    if not points or model.certificate is None:
        raise UsageError("This model has no certificate that can be projected to more rows.")
    ax = _rate_axes(ax, "Rows", "Error")
    rows, bounds = zip(*points, strict=True)
    rate = model.certificate.errors / model.certificate.rows
    ax.plot(rows, bounds, "--", color=_BOUND, linewidth=1.4, label="Projected bound")
    ax.plot(rows[0], bounds[0], "s", color=_BOUND, markersize=5)
    ax.annotate("Certified", points[0], xytext=(7, 2), textcoords="offset points", color=_BOUND)
    ax.plot(
        (rows[0], rows[-1]), (rate, rate), color=_MEASURED, linewidth=1.4, label="Error so far", clip_on=False
    )
    ax.set_xscale("log")
    ticks = [count for count, _ in projection(model)[::2]]
    ax.set_xticks(ticks, [f"{count:,}" for count in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    return _finish_errors(ax, max(bounds))
