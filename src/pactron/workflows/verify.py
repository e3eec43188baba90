"""A training table that may have gained columns since the fit, made ready for verification."""

from collections.abc import Sequence
from dataclasses import replace

from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.tables.names import resolve_columns


def as_at_the_fit(rows: Sample, model: ModelRecord, added_columns: Sequence[str]) -> Sample:
    """`rows`, counting only the columns that the fit could choose from, for which its certificate paid."""
    unseen = {*resolve_columns(added_columns, rows.names), *rows.side_columns} - set(model.features)
    return replace(rows, table_columns=rows.table_columns - len(unseen))
