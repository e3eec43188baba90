"""Plots of an evaluation, or of a model's holdout. Each takes and returns axes, as in `plots`."""

import numpy as np
from matplotlib.axes import Axes

from pactron.base.errors import UsageError
from pactron.core.record import ModelRecord
from pactron.core.validation import Band, Validation
from pactron.evaluation.evaluate import Evaluation
from pactron.report.axes import BOUND, GUIDE, MEASURED, diagonal, new_axes, percent_tick, rate_axes
from pactron.report.validation import required


def validation_roc_points(found: Validation) -> list[tuple[float, float]]:
    """(1 − specificity, sensitivity) as the threshold falls. Empty without both classes."""
    if found.auc is None:
        return []
    inner = [(1 - (row.specificity or 0), row.sensitivity or 0) for row in found.thresholds[::-1]]
    return [(0, 0), *inner, (1, 1)]


def predicted_bands(found: Validation) -> list[Band]:
    return [band for band in found.calibration.bands if band.predicted is not None]


def plot_calibration(evaluation: Evaluation | ModelRecord, ax: Axes | None = None) -> Axes:
    """The observed risk in each band of scores against the predicted, with the certified ranges."""
    rows = required(evaluation, "calibration plot")
    if not (bands := predicted_bands(rows.found)):
        raise UsageError("This model gives no risks, so it has no calibration plot.")
    ax = rate_axes(ax, "Predicted risk", "Observed risk")
    predicted, observed, lower, upper = np.array(
        [(band.predicted, band.observed, band.risk_lower, band.risk_upper) for band in bands], np.float64
    ).T
    diagonal(ax)
    if bands[0].risk_lower is not None:
        ax.vlines(predicted, lower, upper, color=BOUND, alpha=0.45, linewidth=2.5, label="Certified range")
    ax.plot(predicted, observed, "o", color=MEASURED, markersize=5, label=rows.label)
    top = min(1.0, 1.25 * max(predicted.max(), observed.max(), 0.01))
    ax.set(xlim=(-0.03 * top, 1.03 * top), ylim=(-0.03 * top, 1.03 * top))
    ax.xaxis.set_major_formatter(percent_tick)
    ax.legend(frameon=False, loc="best")
    return ax


def plot_decision_curve(evaluation: Evaluation | ModelRecord, ax: Axes | None = None) -> Axes:
    """Net benefit by decision risk, for the card and for treating all or none."""
    rows = required(evaluation, "decision curve")
    ax = new_axes(ax)
    risks, card, everyone, lower = np.array(
        [(row.risk, row.net_benefit, row.treat_all, row.net_benefit_lower) for row in rows.found.net_benefit],
        np.float64,
    ).T
    ax.axhline(0, color=GUIDE, linewidth=0.8, label="Treat none")
    ax.plot(risks, everyone, ":", color=GUIDE, linewidth=1.4, label="Treat all")
    if not np.isnan(lower).all():
        ax.plot(risks, lower, "--", color=BOUND, linewidth=1.2, label="Certified at least")
    ax.plot(risks, card, color=MEASURED, linewidth=1.6, label=rows.label)
    top = 1.1 * max(card.max(), everyone.max(), 0.001)
    useful = risks[card > 0.02 * top].max(initial=0.1)
    ax.set(
        xlabel="Decision risk",
        ylabel="Net benefit",
        xlim=(0, min(1.3 * useful, risks[-1])),
        ylim=(-0.2 * top, top),
    )
    ax.spines[["top", "right"]].set_visible(False)
    ax.xaxis.set_major_formatter(percent_tick)
    ax.legend(frameon=False, loc="best", reverse=True, fontsize="small")
    return ax
