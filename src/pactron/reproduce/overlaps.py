"""Keeping every curve in view: one that others would cover is drawn as a wider, pale band beneath them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from pactron.base.arrays import Floats

_RIM = 1.6  # Points of a band that show on each side of what covers it.
_MOST_COVERED = 0.4  # Of a curve's length.
_SAMPLES = 200


def uncover(panels: Sequence[Sequence[Line2D]]) -> None:
    """Each panel has the same curves in the same order, and each keeps one look, as they share a legend."""
    curves = list(zip(*panels, strict=True))
    # Crosses and other markers stay on top. Then come broken lines, which a band shows through.
    curves.sort(key=lambda lines: (lines[0].get_marker() == "None", not lines[0].is_dashed()))
    paths = [[_path(line) for line in lines] for lines in curves]
    for place, lines in enumerate(curves):
        widths = np.array([above[0].get_linewidth() for above in curves[:place]])
        covering = [
            width
            for panel, own in enumerate(paths[place])
            for width in _covering(own, [above[panel] for above in paths[:place]], widths)
        ]
        for line in lines:
            line.set_zorder(2.4 - place / 100)
            if covering:
                pale = tuple((part + 1) / 2 for part in to_rgb(line.get_color()))
                line.set(linewidth=max(covering) + 2 * _RIM, linestyle="-", color=pale, solid_capstyle="butt")


def _covering(own: Floats, others: list[Floats], widths: Floats) -> list[float]:
    """The widths of the `others` that run along a curve, if together they cover much of it."""
    if not (others and np.isfinite(own).any()):
        return []
    reach = widths[:, np.newaxis] / 2 + 1
    is_near = np.array([np.abs(other - own) for other in others])[:, np.isfinite(own)] < reach
    if is_near.any(axis=0).mean() <= _MOST_COVERED:
        return []
    return list(widths[is_near.mean(axis=1) > _MOST_COVERED / len(others)])


def _path(line: Line2D) -> Floats:
    """Its height on the page in points, at even steps across. NaN where it is absent or out of view."""
    ax = line.axes
    assert ax is not None and ax.figure is not None
    ax.autoscale_view()
    across, up = ax.transData.transform(np.asarray(line.get_xydata(), np.float64)).T
    heights = np.interp(np.linspace(across[0], across[-1], _SAMPLES), across, up)
    is_shown = (heights >= ax.bbox.y0 - 1) & (heights <= ax.bbox.y1 + 1)
    return np.where(is_shown, heights * 72 / ax.figure.dpi, np.nan)
