"""All that a table shows against taking its certificate at face value. docs/pitfalls.md has the rules."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from pactron.base.events import warn
from pactron.base.messages import counted, mention
from pactron.core.columns import Column, Table, TextColumn
from pactron.core.labels import Labels
from pactron.core.record import Caution
from pactron.core.sample import Sample
from pactron.tables.roles import apparent_role
from pactron.tables.screening.groupings import (
    FEWEST_GROUPS,
    Grouping,
    Likeness,
    as_measure,
    by_value,
    evenly,
    in_order,
    label_likeness,
    likeness,
    near_copies,
)
from pactron.tables.screening.leaks import leaks
from pactron.tables.words import name_words, names_an_identifier

_CHANCE = 1e-3
_LEAST_DESIGN_EFFECT = 1.5  # The factor by which likeness within groups raises the variance of a mean.
_ALIKE_IN_FEATURE, _ALIKE_IN_LABEL, _ALIKE_IN_LABEL_ALONE = 0.25, 0.05, 0.15
_MANY_GROUPS = 12
_MOST_SUSPECTS, _MOST_FEATURES = 6, 100
_RUN_CORRELATION, _RUN_DEVIATIONS = 0.4, 4.0
_STRETCHES = 7
_ROW_NUMBERS = re.compile(
    r"index|idx|row|rownames?|nr|#|unnamed 0|(?:row|record|sample) ?(?:no|nr|num|number)"
)
_LEAST_COUNTING = 0.9  # Rows without a label leave gaps.
_ASSUMED = "The certificate assumes independent rows, and may be false if they are not."

_MOST_OF_A_KIND = 3


def find_cautions(
    sample: Sample, aside: Table | None = None, *, with_leaks: bool = True
) -> tuple[Caution, ...]:
    """Signs of related rows and of leaks. `aside` has columns of the same rows that no card may read.

    Where there are groups, one row of each is examined, as the certificate counts no more.
    """
    aside = Table({}, sample.table.rows) if aside is None else aside
    found, grouped = [], False
    if sample.groups is not None:
        rows = _one_of_each(sample)
        if grouped := len(rows) < sample.table.rows:
            sample, aside = sample.take(rows), aside.take(rows)
        elif sample.counts is None:
            found.append(_groups_of_one(sample.group_column or "groups"))
    # The lines of a tally are distinct by design, and come in any order.
    alike = _alike_rows(sample.table, sample.labels, aside) if sample.counts is None else None
    repeats = [] if grouped else [*_repeated_identifiers(aside), *_repeated_identifiers(sample.table)]
    found += repeats[:_MOST_OF_A_KIND] or filter(None, [alike])
    if sample.counts is None and not (repeats or (alike and alike.columns)):
        found += filter(None, [runs_of_labels(sample.labels, sample.table, aside)])
    # A few units can make any column seem to settle the label, and ignoring it would mend nothing.
    if with_leaks and alike is None:
        found += islice(leaks(sample), _MOST_OF_A_KIND)
    return tuple(found)


def screened(sample: Sample) -> Sample:
    """`sample` with its cautions. They are looked for and warned of once, by the reader or else here."""
    if sample.cautions is not None:
        return sample
    return replace(sample, cautions=warn_of(find_cautions(sample), sample))


def warn_of(cautions: Iterable[Caution], sample: Sample) -> tuple[Caution, ...]:
    cautions = tuple(cautions)
    for caution in cautions:
        warn(f"{caution.message} ({_remedy(caution, sample)})")
    return cautions


def _remedy(caution: Caution, sample: Sample) -> str:
    """The option to give. A model keeps the message without it, as any front end may show that."""
    columns = [name for name in caution.columns if name != sample.group_column]
    value = repr(columns[0]) if len(columns) == 1 else None
    return mention("ignore" if caution.kind == "leak" else "groups", value)


def _one_of_each(sample: Sample) -> np.ndarray:
    """Drawn at random, as the first rows of the groups may be unlike the rest."""
    assert sample.groups is not None
    order = np.random.RandomState(0).permutation(sample.table.rows)
    return np.sort(order[np.unique(sample.groups[order], return_index=True)[1]])


@dataclass(eq=False)
class _Suspect:
    """`features` has the likeness within groups of each other column."""

    grouping: Grouping
    label: Likeness
    features: list[Likeness]

    @property
    def alike_in_label(self) -> bool:
        size = len(self.grouping.rows) / self.grouping.count
        inflated = 1 + (size - 1) * self.label.correlation >= _LEAST_DESIGN_EFFECT
        return self.label.chance < _CHANCE and inflated

    @property
    def alike_in_features(self) -> list[float]:
        """The correlations that are high, and not explained by the order of the groups."""
        return [
            found.correlation
            for found in self.features
            if found.correlation >= _ALIKE_IN_FEATURE and found.chance < _CHANCE and not found.follows_order
        ]

    @property
    def is_measurement(self) -> bool:
        """Other columns rise or fall with a measurement, and not with an identifier."""
        trends = sum(found.follows_order and found.chance < _CHANCE for found in (self.label, *self.features))
        return (
            self.grouping.numeric and not self.grouping.regular and trends >= max(2, len(self.features) / 10)
        )

    @property
    def is_unit(self) -> bool:
        """A category such as a ward also bears on the label, so that alone takes hints to count."""
        by, label, alike = self.grouping, self.label, len(self.alike_in_features)
        in_many_features = alike >= max(2, len(self.features) / 3)
        if by.named:
            return self.alike_in_label or in_many_features
        if label.correlation < _ALIKE_IN_LABEL or self.is_measurement:
            return False
        like_an_identifier = by.coded or by.regular or (by.numeric and not label.follows_order)
        if in_many_features or (alike and like_an_identifier):
            return True
        needed = _MANY_GROUPS if by.regular else 2 * _MANY_GROUPS if by.numeric else _MANY_GROUPS + 3
        strong = label.correlation >= _ALIKE_IN_LABEL_ALONE and not label.follows_order
        return strong and like_an_identifier and by.count >= needed


def _caution(message: str, *columns: str) -> Caution:
    return Caution("related_rows", columns, message)


def _advice(column: str) -> str:
    return f"{_ASSUMED} If such rows belong together, group them by {column!r}."


def _alike_rows(table: Table, labels: Labels, aside: Table) -> Caution | None:
    """Of the column that best marks related rows, or else of rows that nearly repeat each other."""
    units = [suspect for suspect in _suspects(table, labels, aside) if suspect.is_unit]
    best = max(units, key=lambda unit: (unit.grouping.named, sum(unit.alike_in_features)), default=None)
    if best is None or (best.grouping.numeric and not (best.grouping.named or best.grouping.regular)):
        copies = near_copies(table)
        # A measurement of each unit splits it into several groups, and would be the wrong one to name.
        if (
            copies is not None
            and _judged(copies, labels).alike_in_label
            and (best is None or best.grouping.count > 1.3 * copies.count)
        ):
            return _caution(
                "The rows seem related: they fall into groups of near copies, with labels that are alike. "
                f"{_ASSUMED} If a group is one patient or other unit, group the rows by the column that "
                "identifies it. A grid search passes groups on by metadata routing."
            )
    if best is None:
        return None
    name = best.grouping.column
    respects = " and ".join(["label"] * best.alike_in_label + ["features"] * any(best.alike_in_features))
    which = (
        f"{name!r} is written once for each block of rows and seems to cover the rows below it, which are"
        if best.grouping.once_per_block
        else f"{name!r} repeats, and rows with the same value are"
    )
    return _caution(
        f"The rows seem related: {which} much more alike in {respects} than chance allows. {_advice(name)}",
        name,
    )


def _judged(grouping: Grouping, labels: Labels) -> _Suspect:
    return _Suspect(grouping, label_likeness(labels.codes[grouping.rows], grouping.groups), [])


def _suspects(table: Table, labels: Labels, aside: Table) -> list[_Suspect]:
    """The label clears most columns, so that only a few are set against the features."""
    suspects: list[_Suspect] = []
    for part in (aside, table):
        for grouping in filter(None, map(by_value, part)):
            suspect = _judged(grouping, labels)
            if suspect.alike_in_label or (grouping.named and grouping.count >= FEWEST_GROUPS):
                suspects = sorted([*suspects, suspect], key=_promise, reverse=True)[:_MOST_SUSPECTS]
    for index in evenly(len(table.names), _MOST_FEATURES) if suspects else ():
        column = table[table.names[index]]
        for suspect in suspects:
            if column.name != suspect.grouping.column:
                suspect.features.append(_feature_likeness(column, suspect.grouping))
    return suspects


def _promise(suspect: _Suspect) -> tuple[bool, bool, bool, float]:
    by, label = suspect.grouping, suspect.label
    return by.named, by.coded or by.regular, not label.follows_order, label.correlation


def _feature_likeness(column: Column, by: Grouping) -> Likeness:
    column = column.take(by.rows)
    renames = isinstance(column, TextColumn) and np.count_nonzero(column.rows_by_level()) == by.count
    return Likeness() if renames else likeness(as_measure(column), by.groups)


def _repeated_identifiers(columns: Table) -> Iterator[Caution]:
    """Any repeat counts in a column that has an identifier's name and many values, unless it numbers rows."""
    for name in filter(names_an_identifier, columns.names):
        column = columns[name]
        if apparent_role(column, unnamed=False) != "identifier":
            continue
        present = column.take(~column.missing)
        if isinstance(present, TextColumn):
            distinct = int(np.count_nonzero(present.rows_by_level()))
        else:
            distinct = len(np.unique(present.values if present.exact is None else present.scaled()[0]))
        if distinct < len(present) and not _numbers_rows_afresh(present):
            yield _caution(
                f"The identifier {name!r} repeats: {counted(len(present), 'row')} have "
                f"{counted(distinct, 'different value')}. {_advice(name)}",
                name,
            )


def _numbers_rows_afresh(column: Column) -> bool:
    """A row or sample number that counts up and starts again, as where tables were stacked.

    Its repeats say nothing by themselves. If its rows are alike, `_alike_rows` still finds that.
    """
    if not _ROW_NUMBERS.fullmatch(name_words(column.name)):
        return False
    cells, numeric = in_order(column)
    steps = np.diff(cells)
    return bool(numeric and steps.all() and np.mean(steps == 1) >= _LEAST_COUNTING)


def _groups_of_one(column: str) -> Caution:
    return _caution(
        f"Every group in {column!r} has one row, so grouping by it changes nothing. If rows are related, "
        "group them by the unit that they share, such as the patient and not the visit.",
        column,
    )


def runs_of_labels(labels: Labels, *tables: Table) -> Caution | None:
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
    return _caution(
        f"Labels come in runs: they change {changes:,} times from row to row, where independent rows would "
        f"give about {expected:,.0f}. If neighbouring rows are related, as in a log or repeated visits, the "
        "certificate does not hold: group the rows by the independent unit. If the table "
        "is merely sorted, all is well."
    )


def _is_sorted(column: Column) -> bool:
    """A column without ties may just number the rows."""
    cells, numeric = in_order(column)
    steps = np.diff(cells)
    return bool(numeric and steps.any() and not steps.all() and ((steps >= 0).all() or (steps <= 0).all()))
