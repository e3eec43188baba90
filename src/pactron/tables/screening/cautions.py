"""All that a table shows against taking a certificate from it at face value."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from pactron.base.events import warn
from pactron.base.messages import mention
from pactron.core.columns import Table
from pactron.core.record import Caution
from pactron.core.sample import Sample
from pactron.tables.screening.leaks import leaks
from pactron.tables.screening.related import (
    alike_rows,
    groups_of_one,
    repeated_identifiers,
    runs_of_labels,
)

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
            found.append(groups_of_one(sample.group_column or "groups"))
    # The lines of a tally are distinct by design, and come in any order.
    alike = alike_rows(sample.table, sample.labels, aside) if sample.counts is None else None
    repeats = [] if grouped else [*repeated_identifiers(aside), *repeated_identifiers(sample.table)]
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
