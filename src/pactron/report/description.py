"""Plots of a table's columns against its outcome, and the paper that holds them with their tables."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from pactron.base.errors import UsageError
from pactron.base.messages import mention, quoted, suggestion
from pactron.core.description import DescribedColumn, DescriptionRecord
from pactron.core.disclosure import LEAST_ROWS
from pactron.documents.blocks import HALF_PAGE, Beside, Block, Chapter, Chart, Group, Paper, as_figure
from pactron.report.axes import BOUND, DASHED, MEASURED, in_percent, name_ticks, new_axes
from pactron.wording import description as words

_BARS = "#dde1e3"
_MOST_PLOTTED = 20
_HALF_PAGE_LETTERS = 48
_LINE, _MARGINS = 0.2, 1.1  # Inches.


def _height(lines: int) -> float:
    return _MARGINS + _LINE * lines


def _named_lines(ax: Axes | None, names: list[str]) -> Axes:
    ax = new_axes(ax, _height(len(names)))
    name_ticks(ax.yaxis, range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    return ax


def _overall_risk(found: DescriptionRecord) -> float:
    if found.risk is None:
        raise UsageError(f"This plot needs two classes; name the event with {mention('positive')}.")
    return found.risk


def plot_information(found: DescriptionRecord, ax: Axes | None = None) -> Axes:
    """The information value of the most telling columns, and how much of it chance could give."""
    _overall_risk(found)
    columns = found.ranked[:_MOST_PLOTTED]
    ax, places = _named_lines(ax, list(map(words.column_name, columns))), range(len(columns))
    ax.barh(places, [each.information_value or 0 for each in columns], 0.6, color=MEASURED, alpha=0.75)
    ax.plot([each.by_chance or 0 for each in columns], places, "|", color=BOUND, ms=11, mew=1.8)
    ax.set(xlabel="Information value", xlim=(0, None))
    return ax


def plot_bins(found: DescriptionRecord, column: str, ax: Axes | None = None) -> Axes:
    """The risk in each bin of a column as dots, and its share of the rows as bars. Rare bins have no dot."""
    overall, by_name = _overall_risk(found), {each.name: each for each in found.columns}
    if column not in by_name:
        raise UsageError(f"The description has no column {quoted(column)}.{suggestion(column, by_name)}")
    bins = by_name[column].bins
    ax = _named_lines(ax, [each.label for each in bins])
    shares = ax.twiny()
    shares.barh(range(len(bins)), [each.share for each in bins], 0.7, color=_BARS)
    shares.set(xlabel="Share of the rows (bars)", zorder=ax.get_zorder() - 1)
    shares.spines[["right", "left", "bottom"]].set_visible(False)
    shares.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    ax.patch.set_visible(False)
    ax.axvline(overall, **DASHED)
    points = [
        (each.risk, place)
        for place, each in enumerate(bins)
        if each.risk is not None and each.rows >= LEAST_ROWS
    ]
    ranges = [point for point in points if bins[point[1]].kind == "range"]
    ax.plot(*zip(*ranges, strict=True), color=MEASURED, linewidth=1.2)
    ax.plot(*zip(*points, strict=True), "o", color=MEASURED, markersize=5, clip_on=False)
    ax.set(xlabel="Risk (dots)", xlim=(0, min(1, 1.15 * max([overall, *(risk for risk, _ in points)]))))
    for each in (ax, shares):
        in_percent(each.xaxis)
    return ax


def information_chart(found: DescriptionRecord) -> Chart:
    return Chart(
        "information-values",
        "The information value of each column",
        lambda figure: plot_information(found, figure.add_subplot()),
        "An unrelated column stays below the mark 19 times in 20.",
        (HALF_PAGE[0], _height(min(len(found.columns), _MOST_PLOTTED) - 2)),
    )


def bins_chart(found: DescriptionRecord, column: DescribedColumn) -> Chart:
    return Chart(
        f"column-{found.columns.index(column) + 1}",
        f"The risk by {words.column_name(column)}",
        lambda figure: plot_bins(found, column.name, figure.add_subplot()),
        "The dashed line is that of all rows.",
        (HALF_PAGE[0], _height(len(column.bins))),
    )


def _columns_in_bins(found: DescriptionRecord) -> Iterator[Block]:
    yield words.evidence_rules(found)
    for place, column in enumerate(found.ranked):
        table = words.characteristic(found, column)
        cells = zip(table.header, *table.rows, strict=True)
        width = sum(max(len(as_figure(cell).estimate) for cell in each) for each in cells)
        pair = Beside if width <= _HALF_PAGE_LETTERS else Group
        yield pair([table, *[bins_chart(found, column)] * (place < _MOST_PLOTTED)])


def description_paper(found: DescriptionRecord, *, means: bool = False) -> Paper:
    has_risks = found.risk is not None
    chapters = [
        Chapter("ranking", "At a glance", [words.ranking(found), *[information_chart(found)] * has_risks]),
        Chapter("rows", "The rows", [words.table_one(found, means=means)]),
    ]
    if has_risks:
        chapters.append(Chapter("bins", "Each column in bins", list(_columns_in_bins(found))))
    return Paper(
        f"{words.TITLE} {found.target or 'the outcome'}",
        chapters,
        subtitle=words.opening(found).text,
        footer="This file holds counts and summaries, but no rows of the data.",
    )
