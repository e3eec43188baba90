"""Neighbouring rows that are alike, as in a log."""

import math

import numpy as np

from pactron.core.columns import Column, Table
from pactron.core.labels import Labels
from pactron.core.relatedness import Relatedness
from pactron.tables.screening.groupings import in_order

_RUN_CORRELATION, _RUN_DEVIATIONS = 0.4, 4.0
_STRETCHES = 7


def runs_of_labels(labels: Labels, *tables: Table) -> Relatedness | None:
    """Where neighbouring rows share a label far more often than independent rows would.

    A table that is simply sorted by its label says nothing about time, and passes. So does one that is
    sorted by a column of `tables`, if a slow change in the classes' shares explains the runs.
    """
    codes = labels.codes
    changes = int(np.count_nonzero(codes[1:] != codes[:-1]))

    def expected_in(parts: int) -> float:
        return sum(
            len(part) - float((np.bincount(part) ** 2.0).sum()) / max(len(part), 1)
            for part in np.array_split(codes, parts)
        )

    def too_few(expected: float) -> bool:
        return expected - changes >= max(_RUN_CORRELATION * expected, _RUN_DEVIATIONS * math.sqrt(expected))

    if changes < np.count_nonzero(np.bincount(codes)) or not too_few(expected := expected_in(1)):
        return None
    if not too_few(expected_in(_STRETCHES)) and any(_is_sorted(each) for table in tables for each in table):
        return None
    sign = (
        f"Labels come in runs: they change {changes:,} times from row to row, where independent rows would "
        f"give about {expected:,.0f}."
    )
    times = (each for table in tables for each in table if each.kind in ("date", "datetime"))
    for time in times:
        steps = np.diff(in_order(time)[0])
        if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
            return Relatedness("runs_in_time", sign, time.name)
    return Relatedness("runs", sign)


def _is_sorted(column: Column) -> bool:
    """A column without ties may just number the rows."""
    cells, numeric = in_order(column)
    steps = np.diff(cells)
    return bool(numeric and steps.any() and not steps.all() and ((steps >= 0).all() or (steps <= 0).all()))
