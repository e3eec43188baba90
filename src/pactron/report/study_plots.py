"""Plots of a study's centres and periods. Each returns the axes that it drew on."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pactron.base.errors import UsageError
from pactron.base.messages import listed
from pactron.core.centres import Centres, Measure
from pactron.core.periods import Periods
from pactron.options.monitor import USUAL_MAX_PSI
from pactron.report.axes import (
    BOUND,
    DASHED,
    MEASURED,
    in_percent,
    legend_above,
    name_ticks,
    new_axes,
    plain_axes,
)
from pactron.wording.centres import MEASURES, centre_name
from pactron.wording.performance import in_range

MOST_IN_FOREST = 30
_IDEAL = {"slope": 1, "intercept": 0, "observed_expected": 1}
_MOST_PERIOD_NAMES = 12


def in_forest(found: Centres) -> list[int]:
    """The places of the centres that a forest plot has room for, which are the largest."""
    return sorted(
        sorted(range(len(found.centres)), key=lambda place: -found.centres[place].rows)[:MOST_IN_FOREST]
    )


def forest(found: Centres, measure: Measure, ax: Axes | None) -> Axes:
    if measure not in MEASURES:
        raise UsageError(f"The measure must be {listed(MEASURES, 'or')}, not {measure!r}.")
    (name, places), pooled = MEASURES[measure], getattr(found, measure)
    centres = [found.centres[place] for place in in_forest(found)]
    ax = new_axes(ax, 1.5 + 0.22 * len(centres))
    figures = [(getattr(each, measure), getattr(each, f"{measure}_interval")) for each in centres]
    names, largest = list(map(centre_name, centres)), max(each.rows for each in centres)
    for row, (centre, (value, ends)) in enumerate(zip(centres, figures, strict=True)):
        if ends is not None:
            ax.hlines(row, *ends, color=MEASURED, linewidth=1)
        if value is not None:
            size, face = 3 + 4 * (centre.rows / largest) ** 0.5, MEASURED if centre.pooled else "white"
            ax.plot(value, row, "s", color=MEASURED, markerfacecolor=face, markersize=size)
    texts = [in_range(value, ends, min(places, 2)) for value, ends in figures]
    if pooled is not None:
        row, (low, high) = len(names), pooled.interval
        ax.fill([low, pooled.value, high, pooled.value], [row, row - 0.35, row, row + 0.35], color=BOUND)
        names, texts = [*names, "Pooled"], [*texts, in_range(pooled.value, pooled.interval, 2)]
        figures.append((pooled.value, pooled.interval))
        if ends := pooled.prediction_interval:
            ax.hlines(row + 1, *ends, color=BOUND, linewidth=3, alpha=0.6)
            names, texts = [*names, "A new centre"], [*texts, f"{ends[0]:.2f} to {ends[1]:.2f}"]
    if (line := _IDEAL.get(measure, pooled and pooled.value)) is not None:
        ax.axvline(line, **DASHED, zorder=0)
    _within_reach(ax, [value for value, _ in figures if value is not None])
    ax.set(xlabel=name, ylim=(len(names) - 0.4, -0.7))
    name_ticks(ax.yaxis, range(len(names)), names)
    beside = ax.secondary_yaxis("right")
    name_ticks(beside.yaxis, range(len(names)), [text.replace("-", "−") for text in texts], fontsize="small")
    for each in (ax, beside):
        each.spines[["left", "right"]].set_visible(False)
        each.tick_params(axis="y", length=0)
    ax.spines["top"].set_visible(False)
    return ax


def _within_reach(ax: Axes, values: Sequence[float]) -> None:
    """One tiny centre's interval must not squeeze all the others together."""
    if values:
        (low, high), reach = ax.get_xlim(), max(max(values) - min(values), 0.5)
        ax.set_xlim(max(low, min(values) - reach), min(high, max(values) + reach))


def by_period(found: Periods, measure: str, ax: Axes | None) -> Axes:
    names: dict[str, str] = {
        "rate": "Outcome's rate",
        **{key: name for key, (name, _) in MEASURES.items()},
        "psi": "PSI of the score",
    }
    if measure not in names:
        raise UsageError(f"The measure must be {listed(names, 'or')}, not {measure!r}.")
    ax, places = plain_axes(ax, "", names[measure]), range(len(found.periods))

    def values(field: str) -> np.ndarray:
        return np.array([getattr(each, field) for each in found.periods], np.float64)

    if measure == "rate":
        ax.plot(places, values("observed"), "o-", color=MEASURED, markersize=4, label="Observed")
        if not np.isnan(values("predicted")).all():
            ax.plot(
                places,
                values("predicted"),
                "s--",
                color=BOUND,
                markersize=6,
                fillstyle="none",
                label="Predicted",
            )
        in_percent(legend_above(ax).yaxis)
        ax.set_ylim(0, 1.08 * ax.get_ylim()[1])
    elif measure == "psi":
        ax.bar(
            places,
            values("psi"),
            0.6,
            color=[BOUND if each.score_drifted else MEASURED for each in found.periods],
        )
        ax.axhline(USUAL_MAX_PSI, **DASHED)
        ax.set_ylim(0, 1.1 * max(ax.get_ylim()[1], USUAL_MAX_PSI))
    else:
        ends = [getattr(each, f"{measure}_interval") or (None, None) for each in found.periods]
        ax.vlines(places, *np.array(ends, np.float64).T, color=MEASURED, alpha=0.35, linewidth=3)
        ax.plot(
            places, values(measure), "o-", color=MEASURED, markersize=4, linewidth=1, label=names[measure]
        )
        if measure in _IDEAL:
            ax.axhline(_IDEAL[measure], **DASHED)
    shown = places[:: -(-len(places) // _MOST_PERIOD_NAMES)]
    name_ticks(
        ax.xaxis,
        shown,
        [found.periods[place].name for place in shown],
        rotation=45,
        ha="right",
        rotation_mode="anchor",
    )
    ax.set_xlim(-0.6, len(places) - 0.4)
    return ax
