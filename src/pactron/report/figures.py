"""The figures of the report, as SVG that can stand inside the page."""

import io
import re
from collections.abc import Callable
from typing import TypeVar

import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pactron.core.record import ModelRecord
from pactron.evaluation.evaluate import Evaluation
from pactron.report import plots
from pactron.report.validation import Validated

Source = TypeVar("Source")

_MUTED = "#565f66"
# Narrow enough that the labels stay legible when a phone shows the figure at 340 pixels.
_INCHES = (4.0, 2.9)
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.color": _MUTED,
    "axes.edgecolor": _MUTED,
    "axes.labelcolor": _MUTED,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def training_figures(model: ModelRecord, projects: bool, is_validated: bool) -> dict[str, Markup]:
    trained = model.training is not None
    wanted = (
        (
            "roc",
            trained and not is_validated and plots.roc_points(model),
            plots.plot_roc,
            "The ROC curve on the training rows",
        ),
        ("risk", model.risk, plots.plot_risk, "Estimated risk by score, as in the table"),
        (
            "sizes",
            trained and model.size_path,
            plots.plot_size_path,
            "Error and bound by size, as in the table",
        ),
        ("more_rows", projects, plots.plot_more_rows, "The projected bound by rows, as in the table"),
    )
    return {
        name: _inline_svg(plot, model, description)
        for name, drawable, plot, description in wanted
        if drawable
    }


def validation_figures(source: ModelRecord | Evaluation, rows: Validated | None) -> dict[str, Markup]:
    if rows is None:
        return {}
    wanted = (
        ("validation_roc", rows.found.auc is not None, plots.plot_validation_roc, "The ROC curve"),
        (
            "calibration",
            plots.predicted_bands(rows.found),
            plots.plot_calibration,
            "Calibration",
        ),
        ("decision_curve", True, plots.plot_decision_curve, "The decision curve"),
    )
    return {
        name: _inline_svg(plot, source, f"{what} on {rows.label}")
        for name, drawable, plot, what in wanted
        if drawable
    }


def _inline_svg(plot: Callable[[Source, Axes], Axes], source: Source, description: str) -> Markup:
    """The same bytes every time, whatever the user's Matplotlib settings."""
    text = io.StringIO()
    with matplotlib.style.context(["default", {**_STYLE, "svg.hashsalt": plot.__name__}]):
        figure = Figure(figsize=_INCHES, layout="constrained")
        plot(source, figure.add_subplot())
        figure.savefig(text, format="svg", metadata=_NO_METADATA, transparent=True)
    drawing = text.getvalue().partition("<svg")[2].partition(">")[2]
    # Matplotlib's style sheet would apply to the whole page, and its group ids repeat in every figure.
    drawing = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", drawing, flags=re.DOTALL)
    box = " ".join(f"{72 * side:g}" for side in _INCHES)
    opening = f'<svg viewBox="0 0 {box}" role="img" aria-label="{escape(description)}">'
    return Markup(opening + " ".join(drawing.split()))
