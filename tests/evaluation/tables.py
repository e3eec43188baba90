"""Small tables for the tests of certificates."""

import numpy as np

from pactron.core.columns import YES_NO, NumberColumn, Table, TextColumn
from pactron.core.labels import Labels, Target
from pactron.core.sample import Sample


def column(name, cells):
    """Text from strings (None is missing), yes/no from booleans, and numbers otherwise."""
    cells = list(cells)
    if any(isinstance(cell, str) for cell in cells):
        levels = tuple(sorted({str(cell) for cell in cells if cell is not None}))
        codes = [-1 if cell is None else levels.index(cell) for cell in cells]
        return TextColumn(name, np.array(codes, dtype=np.int32), levels)
    if isinstance(cells[0], bool | np.bool_):
        return TextColumn(name, np.array(cells, dtype=np.int32), YES_NO, "yesno")
    return NumberColumn(name, np.array(cells, dtype=np.float64))


def table_of(**columns):
    return Table.of(column(name, cells) for name, cells in columns.items())


def labels_of(codes, classes=2, **target):
    return Labels(Target(tuple(range(classes)), **target), np.asarray(codes).astype(np.int32))


def sample_of(table, labels, table_columns=None, counts=None, groups=None):
    return Sample(table, labels, table.names, table_columns or len(table.names), counts=counts, groups=groups)
