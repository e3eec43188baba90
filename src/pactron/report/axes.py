"""The look that all plots share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from pactron.base.errors import UsageError
from pactron.base.messages import printable
from pactron.core.claims import in_force
from pactron.core.record import ModelRecord

# The lines of a plot also differ in their dashes, for print and for colour-blind readers.
MEASURED = "#17605b"
BOUND = "#9c4a17"
SECOND = "#3b6fb6"
GUIDE = "#838b91"
DASHED: dict[str, Any] = {"color": GUIDE, "linewidth": 0.8, "linestyle": (0, (3, 3))}
# A wide, pale line stays visible under a thin one that runs along it.
BENEATH: dict[str, Any] = {"linewidth": 4.5, "solid_capstyle": "butt", "zorder": 1}

_GRID = "#e6e8e9"
_LONGEST_NAME = 28


def new_axes(ax: Axes | None, height: float = 3.6) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Chooses a backend, which the report has no need of.

    return pyplot.subplots(figsize=(5, height), layout="constrained")[1]


def plain_axes(ax: Axes | None, across: str, up: str) -> Axes:
    ax = new_axes(ax)
    ax.set(xlabel=across, ylabel=up, axisbelow=True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=_GRID)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    return ax


def rate_axes(ax: Axes | None, across: str, up: str) -> Axes:
    ax = plain_axes(ax, across, up)
    in_percent(ax.yaxis)
    return ax


def in_percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def diagonal(ax: Axes) -> None:
    ax.plot((0, 1), (0, 1), **DASHED)


def legend_above(ax: Axes, columns: int = 2) -> Axes:
    """There it hides no curve."""
    ax.legend(
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        fontsize="small",
        borderaxespad=0,
        borderpad=0.2,
        columnspacing=1.2,
        handlelength=1.8,
    )
    return ax


def name_ticks(axis: Axis, places: Sequence[float], names: Sequence[str], **style: Any) -> None:
    """The user's names, which are never read as formulas."""
    texts = (printable(name) for name in names)
    short = [text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…" for text in texts]
    axis.set_ticks(places, short, parse_math=False, usetex=False, **style)


def fitted(model: ModelRecord) -> ModelRecord:
    if not isinstance(model, ModelRecord):
        raise UsageError(
            f"This plot is of a model, such as an estimator's model_, not of {type(model).__name__}."
        )
    return in_force(model)
