"""Rows that are equal more often than chance allows."""

import numpy as np

from pactron.base.arrays import Ints
from pactron.base.messages import counted
from pactron.core.columns import Table
from pactron.core.labels import Labels
from pactron.core.relatedness import Relatedness
from pactron.tables.screening.groupings import value_codes


def equal_rows(table: Table) -> Ints:
    """A number for each row, the same for rows that are equal."""
    groups = np.zeros(table.rows, np.int64)
    for column in table:
        groups = np.unique(groups * (table.rows + 1) + value_codes(column), return_inverse=True)[1]
    return groups


def copies(table: Table, labels: Labels) -> Relatedness | None:
    sizes = np.bincount(equal_rows(table))
    by_chance = np.prod([((np.bincount(value_codes(each)) / table.rows) ** 2).sum() for each in table])
    if 10 * len(sizes) > 9 * table.rows or by_chance * table.rows > 1e-3:
        return None
    return Relatedness(
        "copies", f"The rows seem related: {counted(table.rows, 'row')} are copies of {len(sizes):,}."
    )
