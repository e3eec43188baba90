"""The colours and axes that all plots share."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

# The two lines of a plot also differ in their dashes, for print and for colour-blind readers.
MEASURED = "#17605b"
BOUND = "#9c4a17"
GUIDE = "#838b91"
_GRID = "#e6e8e9"


def new_axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Chooses a backend, which the report has no need of.

    return pyplot.subplots(figsize=(5, 3.6), layout="constrained")[1]


def percent_tick(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def rate_axes(ax: Axes | None, across: str, up: str) -> Axes:
    ax = new_axes(ax)
    ax.set(xlabel=across, ylabel=up, axisbelow=True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=_GRID)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    ax.yaxis.set_major_formatter(percent_tick)
    return ax


def diagonal(ax: Axes) -> None:
    ax.plot((0, 1), (0, 1), color=GUIDE, linewidth=0.8, linestyle=(0, (3, 3)))
