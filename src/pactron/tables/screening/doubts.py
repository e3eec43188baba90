"""Columns that are read as they stand, though they may have been meant otherwise."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.base.messages import listed, mention, quoted, shell_command
from pactron.base.numbers import from_float, plain
from pactron.core.columns import Column, NumberColumn
from pactron.tables.names import bare
from pactron.tables.roles import GLANCE

_SERIAL_DAYS = (36_526, 49_310)  # The years 2000 to 2034, as Excel counts days.
_NUMBER_AND_UNIT = re.compile(r"[-+<>]?\d[\d.,]* ?[^\W\d]{1,8}(/\w{1,5})?")
_HEXADECIMAL = re.compile("0x[0-9a-f]+", re.IGNORECASE)

_MOST_CODES = 5  # At each end.
_LEAST_ROWS = 3
_NEIGHBOURS = 10
_USUAL_CODE = re.compile(r"-?(?:9+[5-9]|[7-9]|7+|8+|6{3,}|9+\.9+)")


def doubt_about(column: Column) -> str | None:
    """A note on a column that is read as it stands, though it may have been meant otherwise."""
    name = column.name
    if isinstance(column, NumberColumn):
        values = column.values[:GLANCE]
        values = values[~np.isnan(values)]
        in_range = len(values) >= 10 and _SERIAL_DAYS[0] <= values.min() and values.max() <= _SERIAL_DAYS[1]
        if column.kind == "number" and in_range and not (values % 1).any() and np.ptp(values) > 10:
            return f"Column {name!r} is read as numbers; if they are Excel's day numbers, save them as dates."
        return None
    levels = column.levels[:GLANCE]
    if len(levels) >= 3 and all(map(_HEXADECIMAL.fullmatch, levels)):
        return f"Column {name!r} is text, as in {quoted(levels[0])}; write it in base ten to have numbers."
    if len(levels) >= 10 and all(map(_NUMBER_AND_UNIT.fullmatch, levels)):
        return f"Column {name!r} is text, as in {quoted(levels[0])}; without the unit it would be numbers."
    return doubt_about_spelling(name, levels)


def doubt_about_spelling(name: str, levels: Iterable[str]) -> str | None:
    """A note on two levels of a column that differ by no more than a slip."""
    first: dict[str, str] = {}
    for level in levels:
        if (other := first.setdefault(bare(level), level)) != level:
            return f"Column {name!r} has both {quoted(other)} and {quoted(level)}, read as different levels."
    return None


def likely_codes(column: NumberColumn) -> tuple[str, ...]:
    """The likely codes, from the lowest up, spelled as on a card.

    A code stands apart from the other values, the bulk. It is a negative whole number where the bulk is never
    negative, or a number such as 99, 998 or -9999.
    """
    if column.kind != "number":
        return ()
    values, rows = np.unique(column.values[~column.missing], return_counts=True)
    high = _usual_codes_on_top(values, rows)
    rest = len(values) - high
    low = _negative_codes(values[:rest], rows[:rest]) or _usual_codes_on_top(
        -values[:rest][::-1], rows[:rest][::-1]
    )
    if low and not high:  # Codes at one end can hide how far out those at the other are.
        high = _usual_codes_on_top(values[low:], rows[low:])
    return tuple(map(_spelled, [*values[:low], *values[len(values) - high :]]))


def note_on_codes(name: str, codes: Sequence[str]) -> str:
    option = mention("special", shell_command([f"{name}={','.join(codes)}"]))
    return (
        f"Column {name!r} has values that look like special codes: {listed(codes)}. "
        f"If they are, give them points of their own with {option}."
    )


def _spelled(value: float) -> str:
    return plain(from_float(value))


def _gap(nearest_code: float, bulk: Floats) -> float:
    """How far a code is above the sorted bulk, in steps between the bulk's highest values."""
    return float((nearest_code - bulk[-1]) / np.diff(bulk[-_NEIGHBOURS:]).mean())


def _usual_codes_on_top(values: Floats, rows: Ints) -> int:
    """How many of the highest values are usual codes that stand apart."""
    for count in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        bulk, codes = values[:-count], list(map(_spelled, values[-count:]))
        if values[-count] <= 0 or not all(map(_USUAL_CODE.fullmatch, codes)) or codes[-1][0] != "9":
            continue
        is_far = values[-count] >= 99 and values[-count] - bulk[-1] > 3 * (bulk[-1] - bulk[0])
        # In a long tail the steps grow, but there the values do not heap up.
        is_heap = rows[-count:].max() >= _LEAST_ROWS and (
            len(bulk) <= _NEIGHBOURS or rows[-count:].max() > rows[-count - 1]
        )
        if is_far or (is_heap and _gap(values[-count], bulk) >= 3):
            return count
    return 0


def _negative_codes(values: Floats, rows: Ints) -> int:
    """How many values are negative, if they are a few whole numbers that stand apart or heap up."""
    count = int(np.searchsorted(values, 0))
    bulk = values[count:]
    if not 0 < count <= _MOST_CODES or len(bulk) < 2 or (values[:count] % 1).any():
        return 0
    if rows[:count].max() < _LEAST_ROWS:
        return 0
    # Whole numbers that run on without a break from below zero are a scale.
    is_apart = _gap(-values[count - 1], -bulk[::-1]) >= 3 and bulk[0] - values[count - 1] > 1
    is_heap = len(bulk) > 2 * _NEIGHBOURS and rows[:count].max() > 3 * rows[count : count + 3].max()
    return count if is_apart or is_heap else 0
