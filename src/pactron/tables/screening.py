"""Columns that should not be on a card: identifiers, free text, and those that give the label away."""

import re

import numpy as np

from pactron.core.arrays import Array, Codes
from pactron.core.columns import Column, NumberColumn, TextColumn
from pactron.core.wording import counted, quoted
from pactron.tables.names import bare
from pactron.tables.words import name_words, names_an_identifier

IDENTIFIER = "an identifier"
FREE_TEXT = "free text"
EMPTY = "empty"

_ENOUGH_ROWS = 20
_GLANCE = 20_000
_SENTENCE_WORDS = 4
_SERIAL_DAYS = (36_526, 49_310)  # The years 2000 to 2034, as Excel counts days.
_NUMBER_AND_UNIT = re.compile(r"[-+<>]?\d[\d.,]* ?[^\W\d]{1,8}(/\w{1,5})?")
_HEXADECIMAL = re.compile("0x[0-9a-f]+", re.IGNORECASE)
_KNOWN_AFTERWARDS = re.compile(r"time|duration|futime|(.* )?(follow ?up|survival|time to event)( .*)?")


def reason_to_leave_out(column: Column, *, unnamed: bool) -> str | None:
    """A column of numbers needs a name that says so, or none at all, to pass for an identifier."""
    by_name = names_an_identifier(column.name)
    if isinstance(column, NumberColumn):
        if np.isnan(column.values[0]) and column.missing.all():
            return EMPTY
        if column.kind != "number" or not (by_name or unnamed):
            return None
        values = column.values[~column.missing]
        if (values % 1).any():
            return None
        distinct = len(np.unique(values[:_GLANCE]))
        is_many = distinct >= min(_ENOUGH_ROWS, max(3, len(values) // 2))
        return IDENTIFIER if (is_many if by_name else distinct == min(len(values), _GLANCE) > 2) else None
    if column.kind == "yesno":
        return None
    levels = len(column.levels)
    if not levels:
        return EMPTY
    if levels < 3:
        return None
    rows = column.rows_by_level()
    present = int(rows.sum())
    if by_name and levels >= min(_ENOUGH_ROWS, present // 2):
        return IDENTIFIER
    words = np.mean([len(level.split()) for level in column.levels[:_GLANCE]])
    if words >= _SENTENCE_WORDS and levels >= 5 and 2 * np.count_nonzero(rows <= 2) > levels:
        return FREE_TEXT
    if (levels >= _ENOUGH_ROWS and 2 * levels > present) or levels == present >= _ENOUGH_ROWS // 2:
        return FREE_TEXT if words > 2 else IDENTIFIER
    return None


def doubt_about(column: Column) -> str | None:
    """A note on a column that is read as it stands, though it may have been meant otherwise."""
    name = column.name
    if isinstance(column, NumberColumn):
        values = column.values[:_GLANCE]
        values = values[~np.isnan(values)]
        in_range = len(values) >= 10 and _SERIAL_DAYS[0] <= values.min() and values.max() <= _SERIAL_DAYS[1]
        if column.kind == "number" and in_range and not (values % 1).any() and np.ptp(values) > 10:
            return f"Column {name!r} is read as numbers; if they are Excel's day numbers, save them as dates."
        return None
    levels = column.levels[:_GLANCE]
    if len(levels) >= 3 and all(map(_HEXADECIMAL.fullmatch, levels)):
        return f"Column {name!r} is text, as in {quoted(levels[0])}; write it in base ten to have numbers."
    if len(levels) >= 10 and all(map(_NUMBER_AND_UNIT.fullmatch, levels)):
        return f"Column {name!r} is text, as in {quoted(levels[0])}; without the unit it would be numbers."
    first: dict[str, str] = {}
    for level in levels:
        if (other := first.setdefault(bare(level), level)) != level:
            return f"Column {name!r} has both {quoted(other)} and {quoted(level)}, read as different levels."
    return None


def warning_of_repeats(name: str, cells: Array) -> str | None:
    """`cells` holds something different for each identifier, and no gaps."""
    ordered = np.sort(cells)
    repeats = int(np.count_nonzero(ordered[1:] == ordered[:-1]))
    if not repeats:
        return None
    return (
        f"The identifier {name!r} repeats: {counted(len(cells), 'row')} have "
        f"{counted(len(cells) - repeats, 'different value')}. The certificate assumes independent rows; "
        f"if rows with one identifier belong together, use --group {name!r}."
    )


def warning_of_leak(column: Column, classes: Codes) -> str | None:
    """Say so if the column alone all but settles the class, or does much and is likely recorded later."""
    if len(classes) < _ENOUGH_ROWS:
        return None
    # A glance at evenly spaced rows clears almost every column; a warning rests on all of them.
    step = len(classes) // _GLANCE + 1
    late = _KNOWN_AFTERWARDS.fullmatch(name_words(column.name)) is not None
    if (
        late
        and isinstance(column, NumberColumn)
        and _separation(column.values[::step], classes[::step]) >= 0.2
    ):
        return (
            f"Column {column.name!r} is closely tied to the label, "
            "and its name suggests that it is known only "
            f"once the outcome is. If so, leave it out with --ignore {column.name!r}."
        )
    if step > 1 and _errors_left(column.take(slice(None, None, step)), classes[::step])[1] > 0.2:
        return None
    errors, share = _errors_left(column, classes)
    if share > 0.02:
        return None
    return (
        f"Column {column.name!r} gives the label away: alone, it gets {len(classes) - errors:,} of "
        f"{len(classes):,} rows right. If it is not known at prediction time, use --ignore {column.name!r}."
    )


def _errors_left(column: Column, classes: Codes) -> tuple[int, float]:
    """The errors of the best rule on this column alone, and their share of those of the best constant."""
    totals = np.bincount(classes)
    baseline = len(classes) - int(totals.max())
    if baseline < 5:
        return baseline, 1.0
    cells: Array
    if isinstance(column, TextColumn):
        values, cells = len(column.levels) + 1, column.codes + 1
    else:
        distinct, cells = np.unique(column.values, return_inverse=True)
        values = len(distinct)
    if values * len(totals) > 4 * len(classes):
        return baseline, 1.0
    tally = np.bincount(cells * len(totals) + classes, minlength=values * len(totals)).reshape(values, -1)
    right = 0
    if values <= max(len(totals) + 1, baseline // 5):  # With more, each value could be learnt by heart.
        right = int(tally.max(axis=1).sum())
    if isinstance(column, NumberColumn):
        gaps = tally[-1] if np.isnan(distinct[-1]) else 0 * totals
        below = np.cumsum(tally[: values - bool(gaps.any())], axis=0)
        by_cut = below.max(axis=1) + (totals - gaps - below).max(axis=1)
        right = max(right, int(by_cut.max(initial=0) + gaps.max()))
    return len(classes) - right, (len(classes) - right) / baseline


def _separation(values: Array, classes: Codes) -> float:
    """How far the chance that a row of the last class has the greater value is from a half."""
    known = ~np.isnan(values)
    chosen = classes == classes.max()
    ours, others = values[known & chosen], np.sort(values[known & ~chosen])
    if min(len(ours), len(others)) < 10:
        return 0.0
    beaten = np.searchsorted(others, ours, "left") + np.searchsorted(others, ours, "right")
    return abs(float(beaten.mean()) / (2 * len(others)) - 0.5)
