"""Signs that a column was recorded after the outcome. docs/pitfalls.md has the rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pactron.base.arrays import Array, Bools, Floats
from pactron.base.messages import listed
from pactron.core.columns import Column, NumberColumn, TextColumn
from pactron.core.record import Caution
from pactron.core.sample import Sample
from pactron.tables.roles import ENOUGH_ROWS, GLANCE
from pactron.tables.screening.groupings import FEWEST_GROUPS
from pactron.tables.words import name_words

_KNOWN_AFTERWARDS = re.compile(r"time|duration|futime|(.* )?(follow ?up|survival|time to event)( .*)?")
# Evidence is −ln of the chance that so many random rows are all of one class.
_IMPLAUSIBLE, _NOTABLE = 50.0, 15.0
_EXCEPTIONS = 0.02  # Of those that as many random rows would have.
_SHARE_BY_FLAGS, _SHARE_BY_CUT = 0.25, 0.5
_MOST_LEVELS, _MOST_FLAGS = 12, 6


@dataclass(frozen=True, eq=False)
class _Tally:
    """`rows[value, class]`. Line 0 is for missing cells, and numbers follow in rising order."""

    column: Column
    cells: Array
    rows: Floats

    @classmethod
    def of(cls, column: Column, sample: Sample, step: int = 1) -> Self | None:
        """Of every `step`th row. None where the values and classes are too many to tell anything."""
        part = slice(None, None, step)
        column, classes = column.take(part), len(sample.labels.target.classes)
        if isinstance(column, TextColumn):
            values, cells = len(column.levels) + 1, column.codes.astype(np.int64) + 1
        else:
            distinct, cells = np.unique(column.values, return_inverse=True)
            values, cells = int(np.isfinite(distinct).sum()) + 1, np.where(column.missing, 0, cells + 1)
        if values * classes > 4 * len(cells):
            return None
        counts = None if sample.counts is None else sample.counts[part]
        rows = np.bincount(cells * classes + sample.labels.codes[part], counts, values * classes)
        return cls(column, cells, rows.reshape(values, classes).astype(np.float64))

    @property
    def totals(self) -> Floats:
        return np.asarray(self.rows.sum(axis=0))

    def implies(self, rows: Floats, label: int, evidence: float) -> Bools:
        """For each line of `rows`, whether it is all but only of `label`, with so much evidence."""
        share, ours, size = self.totals[label] / self.totals.sum(), rows[:, label], rows.sum(axis=1)
        pure = size - ours <= _EXCEPTIONS * (1 - share) * size
        return np.asarray(pure & (-ours * np.log(share or 1) >= evidence))


def leaks(sample: Sample) -> Iterator[Caution]:
    if sample.table.rows < ENOUGH_ROWS:
        return
    step = sample.table.rows // GLANCE + 1
    flags: dict[int, list[tuple[float, str, Bools]]] = {}
    for column in sample.table:
        # A glance at evenly spaced rows clears almost every column; a warning rests on all of them.
        tally = _Tally.of(column, sample, step)
        if tally is None or not (_alone(tally, sample) or any(_flags(tally))):
            continue
        if step > 1 and (tally := _Tally.of(column, sample)) is None:
            continue
        if message := _alone(tally, sample):
            yield Caution("leak", (column.name,), message)
            continue
        for label, values in _flags(tally):
            found = (float(tally.rows[values, label].sum()), column.name, values[tally.cells])
            flags[label] = sorted([*flags.get(label, []), found], key=lambda flag: -flag[0])[:_MOST_FLAGS]
    for label, best in flags.items():
        yield from _together(sample, label, {name: rows for _, name, rows in best})


def _alone(tally: _Tally, sample: Sample) -> str | None:
    name, rows = tally.column.name, int(tally.totals.sum())
    advice = "If it is not known at prediction time, leave it out."
    if _KNOWN_AFTERWARDS.fullmatch(name_words(name)) and _separation(tally) >= 0.2:
        return (
            f"Column {name!r} is closely tied to the label, and its name suggests that it is known only "
            f"once the outcome is. {advice}"
        )
    if (right := _rows_right(tally)) is not None:
        if isinstance(tally.column, TextColumn) and len(tally.column.levels) >= FEWEST_GROUPS:
            advice = "If it names a patient or other unit, group the rows by it. Otherwise leave it out."
        return (
            f"Column {name!r} gives the label away: alone, it gets {right:,} of {rows:,} rows right. {advice}"
        )
    if (cut := _abrupt_cut(tally)) is not None:
        side, label, ours, size = cut
        return (
            f"Column {name!r} may be known only after the outcome: of its {size:,} {side} values, {ours:,} "
            f"are on rows of class {sample.labels.target.classes[label]!r}, and then the classes mix at "
            f"once. {advice}"
        )
    return None


def _rows_right(tally: _Tally) -> int | None:
    """By the best rule on this column alone, if that removes nearly all errors of the best constant."""
    rows, totals = tally.rows, tally.totals
    baseline = totals.sum() - totals.max()
    if baseline < 5:
        return None
    right = 0.0
    if rows.any(axis=1).sum() <= max(len(totals) + 1, baseline // 5):  # More could be learnt by heart.
        right = rows.max(axis=1).sum()
    if isinstance(tally.column, NumberColumn):
        below = np.cumsum(rows[1:], axis=0)
        by_cut = below.max(axis=1) + (totals - rows[0] - below).max(axis=1)
        right = max(right, by_cut.max(initial=0) + rows[0].max())
    return int(right) if totals.sum() - right <= _EXCEPTIONS * baseline else None


def _separation(tally: _Tally) -> float:
    """How far the chance that a row of the last class has the greater value is from a half."""
    ours, others = tally.rows[1:, -1], tally.rows[1:, :-1].sum(axis=1)
    if not isinstance(tally.column, NumberColumn) or min(ours.sum(), others.sum()) < 10:
        return 0.0
    return abs(float(ours @ (others.cumsum() - others / 2) / (ours.sum() * others.sum())) - 0.5)


def _abrupt_cut(tally: _Tally) -> tuple[str, int, int, int] | None:
    """The side, class, rows of it and all rows of a long tail of one class that ends abruptly.

    A strong honest measurement has such a tail too, but the other classes set in gradually, or take over.
    """
    if not isinstance(tally.column, NumberColumn) or len(tally.rows) <= _MOST_LEVELS:
        return None
    for side, rows in (("lowest", tally.rows[1:]), ("highest", tally.rows[:0:-1])):
        label, tails = int(rows[:_MOST_LEVELS].sum(axis=0).argmax()), np.cumsum(rows, axis=0)
        sizes = tails.sum(axis=1)
        others = sizes - tails[:, label]
        # The tail ends where its rows most outweigh its exceptions.
        end = int(np.argmax(tails[:, label] - others / _EXCEPTIONS))
        ours, size = tails[end, label], sizes[end]
        if ours < _SHARE_BY_CUT * tally.totals[label] or not tally.implies(tails[[end]], label, _IMPLAUSIBLE):
            continue
        width = max(ENOUGH_ROWS, size / 8)
        marks = size + width * np.array([0, 1, 2, 5])
        just_after, _, later = np.diff(np.interp(marks, sizes, others)) / np.diff(marks)
        if just_after >= 0.4 and later <= 0.9 and marks[-1] <= sizes[-1]:
            return side, label, int(ours), int(size)
    return None


def _flags(tally: _Tally) -> Iterator[tuple[int, Bools]]:
    """Each class that some values of a flag or category imply, or a missing cell, with those values."""
    few = len(tally.rows) - 1 <= (_MOST_LEVELS if isinstance(tally.column, TextColumn) else 2)
    lines = tally.rows if few else np.array([tally.rows[0], tally.totals - tally.rows[0]])
    for label in np.unique(lines.argmax(axis=1)).tolist():
        if (values := tally.implies(lines, label, _NOTABLE)).any():
            yield label, values if few else np.repeat(values, [1, len(tally.rows) - 1])


def _together(sample: Sample, label: int, flags: dict[str, Bools]) -> Iterator[Caution]:
    counts = np.ones(sample.table.rows, np.int64) if sample.counts is None else sample.counts
    ours, flagged = sample.labels.codes == label, np.logical_or.reduce(list(flags.values()))
    total, covered = int(counts[ours].sum()), int(counts[ours & flagged].sum())
    if covered < _SHARE_BY_FLAGS * total or covered * np.log(counts.sum() / total) < _IMPLAUSIBLE:
        return
    columns, each, them = ("Column", "it", "it") if len(flags) == 1 else ("Columns", "each", "them")
    yield Caution(
        "leak",
        tuple(flags),
        f"{columns} {listed(map(repr, flags))} may be known only after the outcome: a value of {each} all "
        f"but guarantees the class {sample.labels.target.classes[label]!r}, and such values mark {covered:,} "
        f"of its {total:,} rows. If so, leave {them} out.",
    )
