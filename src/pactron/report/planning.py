"""The plot of a table of plans."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from pactron.report.axes import BOUND, MEASURED, SECOND, in_percent, legend_above, plain_axes

_COLOURS = (MEASURED, BOUND, SECOND, "#7a4f9e", "#b08a00", "#333b41")
_MARKERS = "osD^vp"
_WIDE_RANGE = 8  # Rows that differ by more than this factor get a logarithmic axis.


class Axis(NamedTuple):
    title: str
    is_share: bool


def plot_plans(
    places: Sequence[float],
    curves: Mapping[str, Sequence[float | None]],
    across: Axis,
    up: Axis,
    ax: Axes | None = None,
) -> Axes:
    """None is a gap in a curve. Later curves are thinner, so that one which runs along another hides none."""
    ax = plain_axes(ax, across.title, up.title)
    styles = zip(curves.items(), cycle(_COLOURS), cycle(_MARKERS), strict=False)
    for order, ((label, figures), colour, marker) in enumerate(styles):
        above = (len(curves) - 1 - order) / max(len(curves) - 1, 3)
        ax.plot(
            places,
            [math.nan if figure is None else figure for figure in figures],
            label=label,
            color=colour,
            linewidth=1.1 + 2.2 * above,
            linestyle="-" if order == 0 else (0, (2 + order % 3, 1.5)),
            marker=marker,
            markersize=4.5 + 7 * above,
            markerfacecolor="none",
        )
    drawn = [figure for figures in curves.values() for figure in figures if figure is not None]
    if up.is_share:
        in_percent(ax.yaxis)
    else:
        if max(drawn) > _WIDE_RANGE * min(drawn):
            ax.set(yscale="log", ylabel=f"{up.title}, on a log scale")
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(drawn) < 1000 * min(drawn) else (1,)))
            ax.yaxis.set_minor_formatter(NullFormatter())
            ax.tick_params(axis="y", which="minor", length=0)
        else:
            ax.set_ylim(0, 1.08 * max(drawn))
        ax.yaxis.set_major_formatter(lambda rows, _: f"{rows:,.0f}")
    is_whole = all(place == int(place) for place in places)
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=is_whole))
    if across.is_share:
        in_percent(ax.xaxis)
    return legend_above(ax, 2 if max(map(len, curves)) > 22 else 3) if any(curves) else ax
