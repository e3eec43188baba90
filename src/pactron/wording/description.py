"""A table's columns against its outcome, as blocks: their ranking, a Table 1, and each column's bins."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

from pactron.base.messages import Message, counted, listed, mention
from pactron.base.numbers import ordered_text
from pactron.core.description import (
    CENSORED,
    COMPETING,
    DescribedBin,
    DescribedColumn,
    DescriptionRecord,
    Summary,
)
from pactron.core.disclosure import LEAST_ROWS
from pactron.documents.blocks import Document, Paragraph, Section
from pactron.wording.numbers import exact, fixed, percent, share, short_percent
from pactron.wording.quoting import visible

TITLE = "Each column against"
_ON_SCREEN = 12
_ENOUGH_ROWS = 100
_LONGEST = 18  # Of a level on the first screen.
_PLAIN_POWERS = range(-6, 15)
_YEARS = (1800, 2100)  # Quartiles in this range may be years, which take no comma.
_PAIRS = (["no", "yes"], ["0", "1"])  # Only the second of each has a line in a Table 1.

_WITHHELD = "*"
_WHY_WITHHELD = (
    f"{_WITHHELD} Withheld: figures of fewer than {LEAST_ROWS} rows, and those beside them that would give "
    "them away. A small number of missing cells may still follow from the rest."
)
FOR_MORE = Paragraph(
    Message(
        f"Add {mention('details', True)} for a Table 1 and each column's bins, "
        f"or {mention('output', 'columns.html')} for both with plots."
    )
)

Row = tuple[str, ...]


def column_name(column: DescribedColumn) -> str:
    name = visible(column.title or column.name)
    return f"{name} ({column.unit})" if column.unit else name


def outcome_name(found: DescriptionRecord, group: int = 1) -> str:
    label = visible(found.outcomes[group].label)
    if found.horizon is not None and group != 1:
        return label
    name = f"{found.target} = {label}" if found.target else f"class {label}"
    return name if found.horizon is None else f"{name} by time {exact(found.horizon)}"


def _estimator(found: DescriptionRecord) -> str:
    return "Aalen-Johansen" if COMPETING in [each.label for each in found.outcomes[2:]] else "Kaplan-Meier"


def opening(found: DescriptionRecord) -> Paragraph:
    sizes = [f"{each.rows:,} with {outcome_name(found, group)}" for group, each in enumerate(found.outcomes)]
    if found.horizon is None:
        shares = (f"{percent(each.share)}{' by weight' * found.weighted}" for each in found.outcomes)
        text = ", ".join(
            [f"{size} ({part})" for size, part in zip(sizes, shares, strict=True)][found.risk is not None :]
        )
    else:
        ends = {COMPETING: "with a competing event", CENSORED: "censored earlier"}
        text = listed([sizes[1], *(f"{each.rows:,} {ends[each.label]}" for each in found.outcomes[2:])])
        text += f". The {_estimator(found)} risk by then is {share(found.risk)}"
    unlabelled = f" Left out: {counted(found.unlabelled, 'row')} without a label." * bool(found.unlabelled)
    return Paragraph(f"{counted(found.rows, 'row')}: {text}.{unlabelled}")


def first_screen(found: DescriptionRecord) -> Document:
    return [opening(found), ranking(found, _ON_SCREEN)]


def whole_description(found: DescriptionRecord, *, means: bool = False) -> Document:
    return [opening(found), ranking(found), table_one(found, means=means), *characteristics(found)]


def ranking(found: DescriptionRecord, most: int | None = None) -> Section:
    """The columns from the most telling down."""
    columns = found.ranked[:most]
    left = len(found.columns) - len(columns)
    more = [f"Not shown: {counted(left, 'weaker column')}."] * bool(left)
    if found.risk is None:
        rows = [(column_name(each), _difference(each), _missing(found, each)) for each in columns]
        why = Message(f"Weights of evidence need two classes; name the event with {mention('positive')}.")
        header = ("Column", "Standardised difference", "Missing")
        return Section("How far each column sets the classes apart", (*more, why), header, tuple(rows))
    return Section(
        f"What each column alone says about {outcome_name(found)}",
        (
            *more,
            "IV is the information value: weak from 0.02, medium from 0.1 and strong from 0.3, unless chance "
            "could give as much. Columns may overlap, so a card need not use the strongest.",
        ),
        ("Column", "Strength", "Lowest risk", "Highest risk", "IV", "Missing"),
        tuple(
            (
                column_name(each),
                str(each.strength),
                *_extremes(found, each),
                fixed(each.information_value),
                _missing(found, each),
            )
            for each in columns
        ),
        named=4,
    )


def _missing(found: DescriptionRecord, column: DescribedColumn) -> str:
    return short_percent(column.missing / found.rows) if column.missing else "-"


def _extremes(found: DescriptionRecord, column: DescribedColumn) -> Row:
    """Among the bins with rows enough to tell a risk. Of two with the same risk, the larger."""
    least = max(LEAST_ROWS, min(found.rows / 100, _ENOUGH_ROWS))
    bins = [each for each in column.bins if each.rows >= least and each.risk is not None]
    if len(bins) < 2 or column.strength == "within chance":
        return "", ""
    bins.sort(key=lambda each: -each.rows)
    ends = (choose(bins, key=lambda each: each.risk or 0) for choose in (min, max))
    return tuple(f"{short_percent(each.risk or 0)} if {_shortened(each.label)}" for each in ends)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def _difference(column: DescribedColumn) -> str:
    return fixed(column.standardised_difference, 2)


def table_one(found: DescriptionRecord, *, means: bool = False, public: bool = False) -> Section:
    """Numbers have their median and quartiles, or with `means` their mean and standard deviation.

    A `public` table withholds the figures of a few rows, which could point to a person.
    """
    least = LEAST_ROWS if public else 0
    rows = [row for column in found.columns for row in _column_rows(column, means, least)]
    withholds = any(_WITHHELD in row[2:] for row in rows)
    names = [outcome_name(found, group) for group in range(len(found.outcomes))]
    event = []
    if found.horizon is not None:
        names[1], event = "event", [f"An event is {names[1]}. Censored rows left earlier, without one."]
    sizes = ("Rows", "", f"{found.rows:,}", *(f"{group.rows:,}" for group in found.outcomes), "")
    numbers = "mean (standard deviation)" if means else "median (first to third quartile)"
    compared = "the mean over all pairs of classes"
    if found.risk is not None:
        compared = f"{names[1]} less {names[0]}, with no sign for three levels or more"
    return Section(
        "Characteristics of the rows, by outcome",
        (
            f"Figures are {numbers}, or rows (share). Each column is summarised over the rows that have a "
            "value in it. The shares of missing cells and special codes are of all rows.",
            *event,
            *["Rows are counted as they stand; all other figures are weighted."] * found.weighted,
            f"SMD is the standardised mean difference: {compared}. A few extreme values can sway it.",
            *[_WHY_WITHHELD] * withholds,
        ),
        ("Column", "", "All", *names, "SMD"),
        (sizes, *rows),
        named=2,
    )


def _column_rows(column: DescribedColumn, means: bool, least: int) -> Iterator[Row]:
    """No figure is of fewer rows than `least`, unless it is of none."""
    summaries = (column.overall, *column.by_outcome)
    valued = [each for each in column.bins if each.has_value]
    others = [each for each in column.bins if not each.has_value]
    if column.categorical:
        wholes = [sum(shares) for shares in zip(*map(_shares, valued), strict=True)]
        hidden = _hidden(list(map(_counts, valued)), least)
        lines = [_masked(_counted(each, wholes), mask) for each, mask in zip(valued, hidden, strict=True)]
        if [each.label for each in valued] in _PAIRS:
            del lines[0]
        elif column.kind not in ("text", "yesno"):  # Rare levels are pooled already, and rare numbers not.
            lines = [
                ("(a rare value)", *line[1:]) if each.rows < least else line
                for each, line in zip(valued, lines, strict=True)
            ]
    else:
        hidden = [[0 < each.rows < least for each in summaries]]
        figures = (_figures(each, column, means) for each in summaries)
        lines = [_masked(("mean" if means else "median", *figures), hidden[0])]
    if others:
        present = tuple(each.rows for each in summaries)
        rest = [_counted(each, [1] * len(summaries)) for each in others]
        rest.append(("rows with a value", *(f"{rows:,}" for rows in present)))
        lines += map(_masked, rest, _hidden([*map(_counts, others), present], least))
    yield column_name(column), *lines[0], _WITHHELD if any(map(any, hidden)) else _difference(column)
    yield from (("", *line, "") for line in lines[1:])


def _counts(each: DescribedBin) -> tuple[int, ...]:
    return each.rows, *each.counts


def _hidden(lines: Sequence[Sequence[int]], least: int) -> list[list[bool]]:
    """Which counts to withhold, of lines that each have a total and then its parts by outcome.

    The lines add up to known sizes, so where one would be withheld alone, the smallest other joins it.
    """

    def chosen(cells: slice) -> set[int]:
        small = {place for place, line in enumerate(lines) if any(0 < rows < least for rows in line[cells])}
        rest = sorted(set(range(len(lines))) - small, key=lambda place: lines[place][0])
        return small | set(rest[: len(small) == 1])

    totals = chosen(slice(1))
    parts = chosen(slice(None)) | totals
    return [[place in totals, *[place in parts] * (len(line) - 1)] for place, line in enumerate(lines)]


def _masked(line: Row, hidden: Sequence[bool]) -> Row:
    return line[0], *(_WITHHELD if hide else cell for cell, hide in zip(line[1:], hidden, strict=True))


def _shares(each: DescribedBin) -> tuple[float, ...]:
    return each.share, *each.shares


def _counted(each: DescribedBin, wholes: Sequence[float]) -> Row:
    parts = zip(_counts(each), _shares(each), wholes, strict=True)
    return each.label, *(
        f"{rows:,} ({share(part / whole if whole else None)})" for rows, part, whole in parts
    )


def _figures(summary: Summary, column: DescribedColumn, means: bool) -> str:
    if summary.mean is None or summary.quartiles is None:
        return "-"
    if means and column.kind == "number":
        return (
            f"{_number(summary.mean, column)} ({'-' if summary.sd is None else _number(summary.sd, column)})"
        )
    if means:
        return _number(summary.mean, column)
    low, median, high = (_number(value, column, trimmed=True) for value in summary.quartiles)
    return f"{median} ({low} to {high})"


def _number(value: float, column: DescribedColumn, *, trimmed: bool = False) -> str:
    """To the second digit of the column's spread, so that all of its figures have the same places."""
    if column.kind == "date" or column.kind == "datetime":
        return ordered_text(Decimal(math.floor(value)), column.kind)
    low, _, high = column.overall.quartiles or (0, 0, 0)
    power = Decimal(high - low or column.overall.sd or 1).adjusted()
    if power not in _PLAIN_POWERS or Decimal(value).adjusted() > _PLAIN_POWERS[-1]:
        return f"{value:.3g}"
    comma = "" if _YEARS[0] <= low <= high <= _YEARS[1] else ","
    text = f"{Decimal(fixed(value, max(1 - power, 1 if power < 2 else 0))):{comma}f}"
    return text.rstrip("0").rstrip(".") if trimmed and "." in text else text


def characteristics(found: DescriptionRecord) -> Document:
    """What the figures mean, and then each column's bins, from the most telling column down."""
    if found.risk is None:
        return []
    return [evidence_rules(found), *(characteristic(found, column) for column in found.ranked)]


def evidence_rules(found: DescriptionRecord) -> Section:
    adjusted = any(each.adjusted for column in found.columns for each in column.bins)
    unknown = any(each.risk is None for column in found.columns for each in column.bins)
    by_horizon = (
        f"Risks are {_estimator(found)} estimates, and those shares follow from them, so censored rows count."
        + " A bin in which nobody is followed to the horizon has no risk, and adds nothing to the IV."
        * unknown
    )
    return Section(
        "Weight of evidence",
        (
            f"An event is a row with {outcome_name(found)}. A bin's weight of evidence (WoE) is ln(its share "
            "of the other rows / its share of the events), so it is above 0 where the risk is low. Its "
            "information value (IV) is the difference of those shares times the WoE.",
            *[by_horizon] * (found.horizon is not None),
            *["Rows and events are counted as they stand; all other figures are weighted."] * found.weighted,
            *["A bin marked * lacks one class. Both of its shares gain half a row of that class."] * adjusted,
        ),
    )


def characteristic(found: DescriptionRecord, column: DescribedColumn) -> Section:
    others = [each.label.partition(" ")[0].capitalize() for each in found.outcomes[2:]]
    return Section(
        f"{column_name(column)}: IV {fixed(column.information_value)}, {column.strength}",
        header=("Bin", "Rows", "Share", "Events", *others, "Risk", "WoE", "IV"),
        rows=tuple(
            (
                each.label,
                f"{each.rows:,}",
                percent(each.share),
                *(f"{rows:,}" for rows in each.counts[1:]),
                share(each.risk),
                "* " * each.adjusted + fixed(each.weight_of_evidence),
                fixed(each.information_value),
            )
            for each in column.bins
        ),
    )
