"""Whether the rows of a table are related, and how. docs/pitfalls.md has the rules."""

from dataclasses import replace

import numpy as np

from pactron.base.arrays import Ints
from pactron.core.columns import Table
from pactron.core.relatedness import RelatedKind, Relatedness
from pactron.core.sample import Sample
from pactron.tables.memory.samples import block_of_each_row
from pactron.tables.screening.copies import copies, equal_rows
from pactron.tables.screening.groupings import value_codes
from pactron.tables.screening.runs import runs_of_labels
from pactron.tables.screening.units import alike_rows, repeated_identifiers


def find_relatedness(sample: Sample, aside: Table | None = None) -> Relatedness | None:
    """`aside` has columns of the same rows that no card may read.

    Where there are groups, one row of each is examined, as the certificate counts no more.
    """
    aside = Table({}, sample.table.rows) if aside is None else aside
    if (found := _sign(sample, aside)) is None:
        return None
    return replace(
        found,
        groups=related_groups(found.kind, found.column, sample, aside),
        columns_examined=len({*sample.table.names, *aside.names}) if found.kind == "unit" else 0,
    )


def related_groups(
    kind: RelatedKind, column: str | None, sample: Sample, aside: Table | None = None
) -> Ints | None:
    """The `groups` of a finding of this kind and column, worked out again without any test.

    `sample` has the columns that a card could read and any groups that were given. A unit's column is there
    or in `aside`. The rows in which it is missing make one group.
    """
    if kind == "unit":
        assert column is not None
        cells = (aside if aside is not None and column in aside.names else sample.table)[column]
        groups = value_codes(cells)
        blocks = block_of_each_row(np.where(cells.missing, np.nan, groups))
        groups = groups if blocks is None else blocks
    elif kind == "copies":
        groups = equal_rows(sample.table)
    else:
        return None
    return groups if sample.groups is None else _joined(groups, sample.groups)


def one_of_each(sample: Sample) -> Ints:
    """Drawn at random, as the first rows of the groups may be unlike the rest."""
    assert sample.groups is not None
    order = np.random.RandomState(0).permutation(sample.table.rows)
    return np.sort(order[np.unique(sample.groups[order], return_index=True)[1]])


def _sign(sample: Sample, aside: Table) -> Relatedness | None:
    if sample.groups is not None and len(rows := one_of_each(sample)) < sample.table.rows:
        sample, aside = sample.take(rows), aside.take(rows)
    elif repeats := [*repeated_identifiers(aside), *repeated_identifiers(sample.table)]:
        return repeats[0]
    if sample.counts is not None:  # The lines of a tally are distinct by design, and come in any order.
        return None
    table, labels = sample.table, sample.labels
    return copies(table, labels) or alike_rows(table, labels, aside) or runs_of_labels(labels, table, aside)


def _joined(first: Ints, second: Ints) -> Ints:
    """The smallest groups that split no group of either."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    second = np.unique(second, return_inverse=True)[1] + first.max() + 1
    size = int(second.max()) + 1
    links = coo_array((np.ones(len(first), np.bool_), (first, second)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], np.int64)
