"""A plot as SVG that can stand inside the page."""

import io
import re
from collections.abc import Callable
from typing import TypeVar

import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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


def inline_svg(plot: Callable[[Source, Axes], Axes], source: Source, description: str) -> Markup:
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
