"""A first look at a table, which shows no column against another."""

from dataclasses import dataclass

import polars as pl

from pactron.base.errors import DataError
from pactron.base.messages import mention, quoted
from pactron.core.columns import TextColumn
from pactron.tables import limits
from pactron.tables.for_training import open_training
from pactron.tables.labels import make_classes, rows_labelled, too_many_labels, values_of
from pactron.tables.names import resolve_column
from pactron.tables.parsing.evidence import Wanted
from pactron.tables.reader import read_columns
from pactron.workflows.table_rows import TableRows


@dataclass(frozen=True)
class LabelCount:
    """`is_event` says that a fit would take the label for the positive one, without having to guess."""

    label: str
    rows: int
    is_event: bool


def first_cells(rows: TableRows, count: int) -> dict[str, list[str]]:
    """The first rows as text, by column."""
    first = next(open_training(rows.source, None, rows.reading).batches({}))
    return {
        name: cells.head(count).cast(pl.String).fill_null("").to_list()
        for name, cells in first.columns.items()
    }


def label_counts(rows: TableRows, target: str) -> list[LabelCount]:
    """Each value of a column that is to be the outcome."""
    files = open_training(rows.source, target, rows.reading)
    name = resolve_column(target, files.names)
    typed = read_columns(files, {name: Wanted("text")})
    if name in typed.keys:
        raise too_many_labels(name, f"over {limits.LEVELS:,}")
    column = typed.table[name]
    assert isinstance(column, TextColumn)
    if len(values := values_of(column, files.gaps)) > limits.CLASSES:
        raise DataError(
            f"{quoted(name)} has {len(values):,} different values, so it does not say whether an event "
            f"happened. Choose another {mention('target')}, or add a column of yes and no to the table."
        )
    classes, codes, _ = make_classes(column, (), files.gaps, files.reading, files.place)
    is_plain = len(classes.classes) == 2 and not (classes.positive_guessed or classes.positive_from_data)
    found = ((value, codes[rows_labelled(column, [value])]) for value in values)
    return [LabelCount(value, len(own), is_plain and own[0] == 1) for value, own in found if own[0] >= 0]
