"""Unlabelled rows against the training rows of a model."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from pactron.base.arrays import Ints
from pactron.base.errors import DataError, UsageError
from pactron.base.messages import mention, quoted
from pactron.core.columns import Table
from pactron.core.drift import table_profile
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.evaluation.monitoring import Drift, monitor
from pactron.options.reading import ReadOptions
from pactron.tables.for_model import read_unlabelled
from pactron.tables.memory.samples import row_amounts

# A table, and how many rows each of its rows stands for, if not one.
Counted = tuple[Table, Ints | None]


def check_reference(model: ModelRecord, has_training_table: bool) -> None:
    if model.profile is None and not has_training_table:
        raise UsageError(
            "The model holds no counts of its training rows, as it was typed, edited "
            "or saved by an older pactron. "
            f"Give its training table with the option {mention('training')}."
        )


def drift_from_training(model: ModelRecord, rows: Counted, training: Counted | None, max_psi: float) -> Drift:
    """The `training` table takes the place of the counts in the model."""
    check_reference(model, training is not None)
    profile = model.profile if training is None else table_profile(model, *training)
    assert profile is not None
    return monitor(model, profile, *rows, max_psi)


def read_counted(
    paths: Sequence[str],
    model: ModelRecord,
    reading: ReadOptions,
    counts: str | None,
    on_notes: Callable[[Sequence[str]], None],
) -> Counted:
    """New levels and missing cells are what drift reports, so they bring no warning here."""
    if counts is None:
        return read_unlabelled(paths, model, reading=reading, warn=False, on_notes=on_notes), None
    if counts in (spec.name for spec in model.columns):
        raise UsageError(f"The model reads {quoted(counts)}, which cannot also count the rows.")
    wanting = replace(model, columns=(*model.columns, ColumnSpec(counts, "number")))
    table = read_unlabelled(paths, wanting, reading=reading, warn=False, on_notes=on_notes)
    return table, whole_counts(getattr(table[counts], "values", None), table.rows)


def whole_counts(given: object, rows: int) -> Ints | None:
    if given is None:
        return None
    amounts = row_amounts("counts", given, rows)
    if (amounts % 1).any() or amounts.sum() >= 2**52:
        raise DataError(f"{mention('counts')} must be whole numbers of rows, and add up to less than 2^52.")
    return amounts.astype("int64")
