"""What the reader makes of a table, as plain data."""

from collections.abc import Sequence

import numpy as np

from pactron.base.frozen import Frozen
from pactron.base.messages import Message
from pactron.core.codes import likely_codes
from pactron.core.columns import Column, Kind, TextColumn
from pactron.core.labels import Label
from pactron.options.reading import ReadOptions
from pactron.tables.datasets import Dataset
from pactron.tables.for_training import (
    notes_on_columns,
    open_training,
    read_with_roles,
    training_set,
)
from pactron.tables.formats.files import Files
from pactron.tables.left_out import Screening, screen
from pactron.tables.reader import Data
from pactron.tables.roles import GivenRoles, Role, columns_with, why_left_out
from pactron.tables.screening.cautions import warn_of
from pactron.tables.screening.doubts import note_on_codes
from pactron.tables.screening.in_advance import off_card_roles

_LEVELS_SHOWN = 10


class ColumnSummary(Frozen, frozen=True):
    """`levels` has the most common ones. `use` says why a column is no candidate for a card."""

    position: int
    name: str
    use: str | None = None
    kind: Kind | None = None
    missing: int | None = None
    distinct: int | None = None
    low: str | None = None
    high: str | None = None
    levels: tuple[str, ...] = ()
    title: str | None = None
    likely_codes: tuple[str, ...] = ()


class ClassSummary(Frozen, frozen=True):
    label: Label
    rows: int
    positive: bool


class Inspection(Frozen, frozen=True):
    format: str
    separator: str | None
    header: bool
    rows: int
    columns: tuple[ColumnSummary, ...]
    classes: tuple[ClassSummary, ...]
    notes: tuple[Message, ...]
    roles: dict[str, Role]


def inspect_files(
    paths: Data, reading: ReadOptions, target: str | None, positive: Sequence[str], ignore: Sequence[str]
) -> Inspection:
    """Read as `fit` would. With a target, the summaries are of the rows that have a label."""
    files = open_training(paths, target, reading)
    given = GivenRoles.find(files.names, files.column(target), ignore=ignore, keep=reading.keep)
    if target is not None:
        dataset = training_set(files, given, positive)
        screening = screen(dataset)
        warn_of(
            [*(each for each in dataset.cautions or () if each.kind != "leak"), *screening.cautions], dataset
        )
        table, notes, classes = dataset.table, dataset.notes, _classes(dataset)
        notes += (f"{dataset.censoring.sign} A fit needs a horizon.",) if dataset.censoring else ()
    else:
        typed, roles = read_with_roles(files, given)
        table, notes, classes = typed.table, (*typed.notes, *notes_on_columns(typed, roles)), ()
        predictors = table.select(columns_with(roles, "predictor"))
        nameless = None if files.first.has_header else files.names[0]
        screening = Screening(
            roles={**roles, **off_card_roles(predictors, "", given.kept, nameless=nameless)}
        )
    uses = {name: role for name, role in screening.roles.items() if role != "predictor"} | {
        name: f"left out as {why}" for name, why in why_left_out(screening.roles, screening.leaked).items()
    }
    notes += tuple(screening.notes)
    columns = tuple(
        _summary(position, table[name], uses.get(name))
        if name in table.columns
        else ColumnSummary(position, name, uses.get(name))
        for position, name in enumerate(files.names, 1)
    )
    notes += tuple(note_on_codes(each.name, each.likely_codes) for each in columns if each.likely_codes)
    return Inspection(
        files.first.format,
        _separator(files),
        files.first.has_header,
        table.rows,
        columns,
        classes,
        tuple(map(Message, notes)),
        dict(screening.roles),
    )


def _separator(files: Files) -> str | None:
    return files.first.separator if len(files.names) > 1 else None


def _classes(dataset: Dataset) -> tuple[ClassSummary, ...]:
    labels = dataset.labels.target.classes
    rows = np.bincount(dataset.labels.codes, minlength=len(labels)).tolist()
    return tuple(
        ClassSummary(label, rows[index], len(labels) == 2 and index == 1)
        for index, label in enumerate(labels)
    )


def _summary(position: int, column: Column, use: str | None) -> ColumnSummary:
    missing = column.missing
    known = (position, column.name, use, column.kind, int(missing.sum()))
    if isinstance(column, TextColumn):
        rows = column.rows_by_level()
        common = [
            column.levels[code] for code in np.argsort(-rows, kind="stable")[:_LEVELS_SHOWN] if rows[code]
        ]
        return ColumnSummary(*known, int(np.count_nonzero(rows)), levels=tuple(common), title=column.title)
    if missing.all():
        return ColumnSummary(*known, 0, title=column.title)
    low, high = (column.text(int(end(column.values))) for end in (np.nanargmin, np.nanargmax))
    distinct, codes = len(np.unique(column.values[~missing])), () if use else likely_codes(column)
    return ColumnSummary(*known, distinct, low, high, title=column.title, likely_codes=codes)
