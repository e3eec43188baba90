"""Files as a table with labels: to fit a model, or to test one."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pactron.core.arrays import Array, Bools, Codes, Floats, Ints
from pactron.core.columns import Column, LazyColumns, NumberColumn, Table, TextColumn
from pactron.core.decimals import WHOLE_IN_DOUBLE
from pactron.core.errors import DataError, PactronWarning, UsageError
from pactron.core.labels import Labels, Target
from pactron.core.record import ModelRecord
from pactron.core.wording import counted, quoted_list
from pactron.tables import limits, screening
from pactron.tables.binding import Binding
from pactron.tables.files import Files, open_sources
from pactron.tables.inference import Wanted
from pactron.tables.layout import Expected
from pactron.tables.matching import conform, warn_of_unfamiliar
from pactron.tables.names import find_name, resolve_column
from pactron.tables.options import Reading
from pactron.tables.reader import Typed, read_columns
from pactron.tables.sources import Paths
from pactron.tables.stores import NO_KEY
from pactron.tables.targets import assign_classes, make_classes, too_many_labels
from pactron.tables.words import Gaps, names_an_identifier

_NO_OPTIONS = Reading()
_MOST_WARNINGS_OF_A_SORT = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that have a label. `table` has the columns that a card may use, and `names` has all."""

    table: Table
    labels: Labels
    names: tuple[str, ...]
    unlabelled: int
    notes: tuple[str, ...]
    reading: dict[str, Any]
    left_out: dict[str, str] = field(default_factory=dict)
    groups: Codes | None = None
    counts: Ints | None = None
    weights: Floats | None = None
    group_column: str | None = None
    count_column: str | None = None
    weight_column: str | None = None

    @property
    def table_columns(self) -> int:
        """The columns that a card could have used, had none been ignored or left out."""
        return len(self.names) - 1


@dataclass(frozen=True)
class _Sides:
    """The columns that describe rows rather than predict them."""

    target: str
    group: str | None
    counts: str | None
    weights: str | None

    @classmethod
    def find(cls, names: Sequence[str], target: str, *others: str | None) -> "_Sides":
        sides = cls(
            resolve_column(target, names),
            *(None if name is None else resolve_column(name, names) for name in others),
        )
        if len(sides.wanted) < 1 + sum(name is not None for name in others):
            raise UsageError("The target, groups, row counts and weights each need a column of their own.")
        return sides

    @property
    def wanted(self) -> dict[str, Wanted]:
        roles = zip(
            (self.target, self.group, self.counts, self.weights),
            ("text", "text", "number", "number"),
            strict=True,
        )
        return {name: Wanted(kind) for name, kind in roles if name is not None}  # type: ignore[arg-type]


def wanted_columns(files: Files, without: Sequence[str] = ()) -> dict[str, Wanted]:
    """Every column but those named, with the kinds that options or the file itself declare."""
    reading, names = files.reading, files.names
    as_text, as_number = (
        {resolve_column(name, names) for name in given} for given in (reading.as_text, reading.as_number)
    )
    if both := as_text & as_number:
        raise UsageError(f"--as-text and --as-number both name {quoted_list(sorted(both))}.")
    as_text |= files.first.declared_text
    left = set(without)
    return {
        name: Wanted("number" if name in as_number else "text" if name in as_text else None)
        for name in names
        if name not in left
    }


def read_training(
    paths: Paths,
    target: str,
    *,
    positive: Sequence[str] = (),
    ignore: Sequence[str] = (),
    group: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    keep: Sequence[str] = (),
    reading: Reading = _NO_OPTIONS,
) -> Dataset:
    """Read files to fit on. Columns are named as on the command line; those in `keep` are never left out."""
    files = open_training(paths, target, reading)
    return training_set(files, target, positive, ignore, group, counts, weights, keep)


def open_training(paths: Paths, target: str | None, reading: Reading) -> Files:
    by_name = target is not None and not target.isdigit() and target != "last"
    return Files(open_sources(paths), reading, Expected([str(target)] if by_name else ()))


def training_set(
    files: Files,
    target: str,
    positive: Sequence[str] = (),
    ignore: Sequence[str] = (),
    group: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    sides = _Sides.find(files.names, target, group, counts, weights)
    ignored = [resolve_column(name, files.names) for name in ignore]
    if sides.target in ignored:
        raise UsageError(f"The target {sides.target!r} cannot be ignored.")
    features = wanted_columns(files, [*ignored, *sides.wanted])
    kept = [resolve_column(name, files.names) for name in (*keep, *files.reading.keep)]
    typed = read_columns(files, features | sides.wanted)
    classes, codes, notes = make_classes(
        _label_column(typed, sides.target), positive, _gaps(files), files.place
    )
    left_out = screen(files, typed, list(features), kept)
    usable = [name for name in features if name not in left_out]
    if not usable:
        why = (
            f": left out {quoted_list(left_out)} (--keep)" if left_out else "; check --separator and --ignore"
        )
        raise DataError(f"There is no column to predict {sides.target!r} from in {files.name}{why}.")
    notes += notes_on_screening(typed, left_out)
    dataset = _dataset(files, typed, typed.table.select(usable), sides, classes, codes, notes, left_out)
    if sides.group is None:
        named = [name for name, reason in left_out.items() if reason == screening.IDENTIFIER]
        _warn(
            [
                screening.warning_of_repeats(name, _identities(typed, name))
                for name in named
                if names_an_identifier(name)
            ]
        )
    _warn([screening.warning_of_leak(column, dataset.labels.codes) for column in dataset.table])
    return dataset


def screen(files: Files, typed: Typed, names: Sequence[str], kept: Sequence[str]) -> dict[str, str]:
    """The columns to leave out, and why."""
    first = files.first
    unnamed = first.names[0] if first.has_header and not first.headings[0].strip() else None
    reasons = {}
    for name in names:
        if name in typed.keys and name in kept:
            raise DataError(
                f"Column {name!r} has more levels than the limit of {limits.LEVELS:,}; it cannot be kept."
            )
        if name in typed.keys:
            reasons[name] = screening.IDENTIFIER
        elif name not in kept and (
            reason := screening.reason_to_leave_out(typed.table[name], unnamed=name == unnamed)
        ):
            reasons[name] = reason
    return reasons


def notes_on_screening(typed: Typed, left_out: dict[str, str]) -> list[str]:
    notes = [note for column in typed.table if (note := screening.doubt_about(column))]
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        notes.append(f"Left out as {reason}: {quoted_list(names, 12)} (--keep).")
    return notes


def _identities(typed: Typed, name: str) -> Array:
    if name in typed.keys:
        keys = typed.hashes(name)
        return np.compress(keys != NO_KEY, keys)
    column = typed.table[name]
    if isinstance(column, TextColumn):
        return column.codes[~column.missing]
    if column.exact is not None:
        return np.array([column.text(row) for row in np.flatnonzero(~column.missing).tolist()])
    return column.values[~column.missing]


def _warn(messages: list[str | None]) -> None:
    for message in [message for message in messages if message][:_MOST_WARNINGS_OF_A_SORT]:
        warnings.warn(message, PactronWarning, stacklevel=3)


def read_labelled(
    paths: Paths,
    model: ModelRecord,
    *,
    target: str | None = None,
    group: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    all_features: bool = False,
    reading: Reading = _NO_OPTIONS,
    warn: bool = True,
) -> Dataset:
    """Read files with the model's columns, kinds and classes. `all_features` adds those it does not use."""
    needed = model.features if all_features else [spec.name for spec in model.columns]
    binding = Binding.open(paths, model, reading, needed)
    files = binding.files
    if target is None:
        if model.target.column is None:
            raise UsageError("The model does not say which column holds the label; name it with --target.")
        target = find_name(model.target.column, files.names)
        if target is None or (not files.first.has_header and target in binding.names.values()):
            raise DataError(
                f"There is no label column {model.target.column!r} in {files.name}; name it with --target."
            )
    sides = _Sides.find(files.names, target, group, counts, weights)
    if clash := set(sides.wanted) & set(binding.names.values()):
        raise UsageError(
            f"The model reads {quoted_list(sorted(clash))}, which cannot also describe the rows."
        )
    wanted = binding.wanted
    if all_features:
        wanted = wanted_columns(files, sorted(set(files.names) - set(binding.names.values()))) | wanted
    typed = read_columns(files, wanted | sides.wanted)
    codes = assign_classes(_label_column(typed, sides.target), model.target, _gaps(files), files.place)
    table = _for_model(binding, typed, warn)
    return _dataset(files, typed, table, sides, model.target, codes, [], {})


def read_unlabelled(
    paths: Paths, model: ModelRecord, *, reading: Reading = _NO_OPTIONS, warn: bool = True
) -> Table:
    """Read the columns that the model uses."""
    binding = Binding.open(paths, model, reading, [spec.name for spec in model.columns])
    return _for_model(binding, read_columns(binding.files, binding.wanted), warn)


def _for_model(binding: Binding, typed: Typed, warn: bool) -> Table:
    specs, gaps = {spec.name: spec for spec in binding.model.columns}, _gaps(binding.files)
    if too_many := [name for name in binding.names.values() if name in typed.keys]:
        raise DataError(f"Column {too_many[0]!r} has more levels than the limit of {limits.LEVELS:,}.")

    def load(name: str) -> Column:
        column = typed.table[binding.names[name]]
        return (
            conform(column, specs[name], gaps, from_file=True)
            if name in specs
            else replace(column, name=name)
        )

    table = Table(LazyColumns(binding.names, load), typed.table.rows)
    binding.warn_of_other_units(typed.types)
    if warn:
        warn_of_unfamiliar(binding.model, table, binding.files.place)
    return table


def _gaps(files: Files) -> Gaps:
    return Gaps.of(files.reading.missing, files.reading.not_missing)


def _label_column(typed: Typed, name: str) -> TextColumn:
    if name in typed.keys:
        raise too_many_labels(name, f"over {limits.LEVELS:,}")
    column = typed.table[name]
    assert isinstance(column, TextColumn)
    return column


def _dataset(
    files: Files,
    typed: Typed,
    table: Table,
    sides: _Sides,
    target: Target,
    codes: Codes,
    notes: list[str],
    left_out: dict[str, str],
) -> Dataset:
    labelled = codes >= 0
    unlabelled = len(codes) - int(np.count_nonzero(labelled))
    if unlabelled == len(codes):
        raise DataError(f"The target {sides.target!r} has no labels at all in {files.name}.")
    if unlabelled:
        table, codes = table.take(labelled), codes[labelled]
        first = files.place(int(labelled.argmin()))
        notes = [*notes, f"Left out {counted(unlabelled, 'row')} without a label, first {first}."]
    if typed.in_memory:
        table = Table(dict(table.columns), table.rows)
    side = _SideReader(typed, labelled, files.place)
    return Dataset(
        table,
        Labels(target, codes),
        tuple(files.names),
        unlabelled,
        (*typed.notes, *notes),
        files.reading.stored(files.first.source.digest, None if files.first.has_header else len(files.names)),
        left_out,
        None if sides.group is None else side.groups(sides.group),
        None if sides.counts is None else side.amounts(sides.counts, whole=True).astype(np.int64),
        None if sides.weights is None else side.amounts(sides.weights, whole=False),
        sides.group,
        sides.counts,
        sides.weights,
    )


@dataclass(frozen=True, eq=False)
class _SideReader:
    typed: Typed
    labelled: Bools
    place: Callable[[int], str]

    def groups(self, name: str) -> Codes:
        if name in self.typed.keys:
            cells: Array = self.typed.hashes(name)
            gaps = cells == NO_KEY
        else:
            column = self.typed.table[name]
            assert isinstance(column, TextColumn)
            cells, gaps = column.codes, column.missing
        if (gaps := gaps & self.labelled).any():
            raise DataError(
                f"Column {name!r} is missing in {self.place(int(gaps.argmax()))}; every row needs a group."
            )
        return np.unique(cells[self.labelled], return_inverse=True)[1].astype(np.int32)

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
