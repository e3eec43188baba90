"""Typed columns as labelled rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pactron.base.arrays import Bools, Codes, Floats, Ints
from pactron.base.errors import DataError, UsageError
from pactron.base.messages import counted, mention, quoted_list
from pactron.base.numbers import WHOLE_IN_DOUBLE
from pactron.core.columns import Column, Kind, LazyColumns, NumberColumn, Table, TextColumn
from pactron.core.labels import Labels, Target
from pactron.core.sample import Sample
from pactron.tables import limits
from pactron.tables.dates import as_dates
from pactron.tables.follow_up import cut_at, follow_up_times
from pactron.tables.formats.files import Files
from pactron.tables.labels import rows_labelled, too_many_labels
from pactron.tables.memory.samples import block_of_each_row
from pactron.tables.names import resolve_columns
from pactron.tables.parsing.conversion import NO_KEY
from pactron.tables.parsing.evidence import Wanted
from pactron.tables.reader import Typed
from pactron.tables.roles import GivenRoles, Role, Roles
from pactron.tables.screening.censoring import Censoring
from pactron.tables.unit_keys import unit_keys


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Sample):
    """The rows that have a label, with the reader's guesses and the role of every column of the source.

    The predictors still include dates, follow-up times, site codes and serial numbers, which can show that
    rows are related. `left_out.py` finds those in the training rows, unless the user has `kept` them.
    """

    notes: tuple[str, ...]
    roles: Roles
    labelled: Bools
    kept: Sequence[str] = ()
    has_header: bool = True
    censoring: Censoring | None = None  # Where the outcome is unknown without a horizon, and none was given.


def wanted_sides(given: GivenRoles) -> dict[str, Wanted]:
    """The columns that describe the rows, with the kinds that their roles need."""
    kinds: dict[Role, Kind | None] = {"counts": "number", "weight": "number", "date": None, "follow_up": None}
    return {name: Wanted(kinds.get(role, "text")) for name, role in given.sides.items()}


def wanted_columns(files: Files, without: Sequence[str] = ()) -> dict[str, Wanted]:
    """Every column but those named, with the kinds that options or the file itself declare."""
    reading, names = files.reading, files.names
    as_text, as_number = (
        set(resolve_columns(given, names)) for given in (reading.as_text, reading.as_number)
    )
    if both := as_text & as_number:
        raise UsageError(
            f"{mention('as_text')} and {mention('as_number')} both name {quoted_list(sorted(both))}."
        )
    as_text |= files.first.declared_text | files.strays
    left = set(without)
    return {
        name: Wanted("number" if name in as_number else "text" if name in as_text else None)
        for name in names
        if name not in left
    }


def label_column(typed: Typed, given: GivenRoles) -> TextColumn:
    name = given.target
    assert name is not None
    if name in typed.keys:
        raise too_many_labels(name, f"over {limits.LEVELS:,}")
    column = typed.table[name]
    assert isinstance(column, TextColumn)
    return column


def identities(typed: Typed, name: str) -> Floats:
    """For a column read as text, a number that differs for each value, and NaN where it is missing."""
    if name in typed.keys:
        hashes = typed.keys[name].keys()
        return np.where(hashes == NO_KEY, np.nan, np.unique(hashes, return_inverse=True)[1])
    column = typed.table[name]
    assert isinstance(column, TextColumn)
    return np.where(column.missing, np.nan, column.codes)


def set_aside(typed: Typed, names: Sequence[str]) -> Table:
    """Columns that no card may read, to be examined for signs of related rows."""

    def load(name: str) -> Column:
        return NumberColumn(name, identities(typed, name)) if name in typed.keys else typed.table[name]

    return Table(LazyColumns(names, load), typed.table.rows)


def with_unit_keys(dataset: Dataset, typed: Typed, names: Sequence[str | None], labelled: Bools) -> Dataset:
    """`names` are columns that may tell patients or other units apart."""
    keys = {
        name: typed.keys[name].unit_keys(labelled)
        if name in typed.keys
        else unit_keys(typed.table[name].take(labelled))
        for name in names
        if name is not None and (name in typed.keys or name in typed.table.columns)
    }
    return replace(dataset, unit_keys=keys)


def assemble(
    files: Files,
    typed: Typed,
    table: Table,
    given: GivenRoles,
    roles: Roles,
    target: Target,
    codes: Codes,
    notes: list[str],
) -> Dataset:
    follow_up = None
    if target.horizon is not None:
        times = follow_up_times([typed.table[name] for name in given.time])
        competing = rows_labelled(label_column(typed, given), target.horizon.competing or ())
        codes, follow_up = cut_at(target.horizon.length, times, codes, competing, files.place)
    labels, labelled = Labels(target, codes, follow_up), codes >= 0
    unlabelled = len(codes) - int(np.count_nonzero(labelled))
    if unlabelled == len(codes):
        raise DataError(f"The target {given.target!r} has no labels at all in {files.name}.")
    if unlabelled:
        table, labels = table.take(labelled), labels.take(labelled)
        first = files.place(int(labelled.argmin()))
        notes = [*notes, f"Left out {counted(unlabelled, 'row')} without a label, first {first}."]
    if typed.in_memory:
        table = Table(dict(table.columns), table.rows)
    side = _SideReader(typed, labelled, files.place, [])
    groups = None if given.group is None else side.groups(given.group)
    centres = None if given.centre is None else side.centres(given.centre)
    dates = None if given.date is None else as_dates(typed.table[given.date].take(labelled))
    return Dataset(
        table,
        labels,
        tuple(files.names),
        len(files.names) - 1,  # A card could have used any, had none been ignored or left out.
        None if given.weights is None else side.amounts(given.weights, whole=False),
        None if given.counts is None else side.amounts(given.counts, whole=True).astype(np.int64),
        groups,
        given.weights,
        given.counts,
        given.group,
        files.stored_reading(),
        notes=(*typed.notes, *notes, *side.notes),
        roles=roles,
        kept=given.kept,
        has_header=files.first.has_header,
        labelled=labelled,
        unlabelled=side.unlabelled(given.counts),
        centres=centres,
        dates=dates,
    )


@dataclass(frozen=True, eq=False)
class _SideReader:
    typed: Typed
    labelled: Bools
    place: Callable[[int], str]
    notes: list[str]

    def groups(self, name: str) -> Ints:
        cells = identities(self.typed, name)
        gaps = np.isnan(cells)
        if (gaps & self.labelled).any() and (blocks := block_of_each_row(cells)) is not None:
            self.notes.append(f"Each value of {name!r} is taken to cover the empty cells below it.")
            return blocks[self.labelled]
        if (gaps := gaps & self.labelled).any():
            raise DataError(
                f"Column {name!r} is missing in {self.place(int(gaps.argmax()))}; every row needs a group."
            )
        return np.unique(cells[self.labelled], return_inverse=True)[1].astype(np.int64, copy=False)

    def centres(self, name: str) -> TextColumn:
        if name in self.typed.keys:
            raise DataError(f"Column {name!r} has over {limits.LEVELS:,} values, too many for centres.")
        column = self.typed.table[name]
        assert isinstance(column, TextColumn)
        if (gaps := column.missing & self.labelled).any():
            raise DataError(
                f"Column {name!r} is missing in {self.place(int(gaps.argmax()))}; every row needs a centre."
            )
        return column.take(self.labelled)

    def unlabelled(self, counts: str | None) -> int:
        """A row without a label stands for its count, or for one if it has no usable count."""
        if counts is None:
            return int(np.count_nonzero(~self.labelled))
        column = self.typed.table[counts]
        assert isinstance(column, NumberColumn)
        values = column.values[~self.labelled]
        return int(np.where((values >= 0) & (values < WHOLE_IN_DOUBLE), np.ceil(values), 1).sum())

    def amounts(self, name: str, *, whole: bool) -> Floats:
        column = self.typed.table[name]
        assert isinstance(column, NumberColumn)
        values = column.values
        sound = (values >= 0) & (values % 1 == 0) & (values < WHOLE_IN_DOUBLE) if whole else values >= 0
        if (bad := ~sound & self.labelled).any():
            row = int(bad.argmax())
            found = "is missing" if column.missing[row] else f"holds {column.text(row)}"
            rule = "a row count is a whole number" if whole else "a weight is a number"
            raise DataError(f"Column {name!r} {found} in {self.place(row)}; {rule} of at least 0.")
        return values[self.labelled]
