"""A figure as a file. It has the same bytes every time, whatever the user's Matplotlib settings."""

import io
import threading
import warnings
from functools import cache
from typing import Any, Literal

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from pactron.base.files import FIGURE_MARK
from pactron.documents.blocks import Chart

ImageFormat = Literal["pdf", "png", "svg"]

_DRAWING = threading.Lock()  # A style changes settings that all threads share.
_INK = "#333b41"
_FONT = "DejaVu Sans"
_STYLE = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Journals refuse the default, which is Type 3.
    "text.parse_math": False,
    "figure.constrained_layout.w_pad": 0.08,
    "font.size": 9,
    "axes.titlesize": 9.5,
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
}
_METADATA: dict[ImageFormat, dict[str, Any]] = {
    "pdf": {"Creator": FIGURE_MARK, "CreationDate": None},
    "png": {"Software": FIGURE_MARK},
    "svg": {"Creator": FIGURE_MARK, "Date": None},
}


def image(chart: Chart, kind: ImageFormat, dpi: int = 600) -> bytes:
    content = io.BytesIO()
    style = matplotlib.style.context(["default", {**_STYLE, "svg.hashsalt": chart.name}])
    with _DRAWING, style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=chart.inches, layout="constrained")
        chart.draw(figure)
        for text in figure.findobj(Text) if kind != "svg" else ():
            if not text.get_text().isascii():
                text.set_fontfamily(list(dict.fromkeys([_FONT, *map(_family_with, text.get_text())])))
        figure.savefig(content, format=kind, dpi=dpi, metadata=_METADATA[kind])
    return content.getvalue()


@cache
def _family_with(letter: str) -> str:
    """Matplotlib's own font lacks some scripts, such as Chinese, which another on the machine may have."""
    plain = (
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400
    )
    for font in sorted(plain, key=lambda font: (font.name != _FONT, font.name)):
        try:
            if "Last Resort" not in font.name and font_manager.get_font(font.fname).get_char_index(
                ord(letter)
            ):
                return font.name
        except (OSError, RuntimeError):  # It was removed after Matplotlib listed it, or has only bitmaps.
            continue
    return _FONT
