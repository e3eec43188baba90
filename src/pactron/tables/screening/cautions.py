"""All that a table shows against taking its certificate at face value. See docs/internals/screening.md."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from pactron.base.events import warn
from pactron.base.messages import mention
from pactron.core.columns import Table
from pactron.core.record import Caution
from pactron.core.relatedness import Relatedness
from pactron.core.sample import Sample
from pactron.tables.screening.leaks import leaks
from pactron.tables.screening.related import find_relatedness, one_of_each

AnySample = TypeVar("AnySample", bound=Sample)

MOST_LEAKS = 3


def examined(
    sample: AnySample, aside: Table | None = None, *, read: Iterable[str] | None = None
) -> AnySample:
    """`sample` with its `relatedness` and its `cautions`, of which nobody has been warned.

    `aside` has columns of the same rows that no card may read. Leaks are looked for in the columns that are
    `read`, or else in all.
    """
    related = find_relatedness(sample, aside)
    found = [*_groups_of_one(sample), *([] if related is None else [_caution(related)])]
    sample = replace(sample, relatedness=related, aside=aside)
    found += (leak.caution for leak in islice(leaks(rows_to_screen(sample, read)), MOST_LEAKS))
    return replace(sample, cautions=tuple(found))


def rows_to_screen(sample: Sample, read: Iterable[str] | None = None) -> Sample:
    """The columns that are `read`, with one row for each unit whose rows all have one label.

    A few such units can make any column seem to settle the label, and ignoring it would mend nothing.
    """
    related = sample.relatedness
    groups = sample.groups if related is None or related.groups is None else related.groups
    names = sample.table.names if read is None else read
    if groups is not None and sample.counts is None:
        units = np.unique(groups, return_inverse=True)[1]
        drawn, codes = one_of_each(replace(sample, groups=units)), sample.labels.codes
        label = np.empty(len(drawn), codes.dtype)
        label[units[drawn]] = codes[drawn]
        is_mixed = np.bincount(units, codes != label[units]) > 0
        sample = sample.take(np.union1d(drawn, np.flatnonzero(is_mixed[units])))
    return replace(sample, table=sample.table.select(names))


def screened(sample: AnySample, aside: Table | None = None) -> AnySample:
    """`sample` as `examined`. That is done once, by the reader or else here. The gate does the warning."""
    return examined(sample, aside) if sample.cautions is None else sample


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


def _caution(related: Relatedness) -> Caution:
    columns = (related.column,) if related.kind == "unit" and related.column else ()
    return Caution("related_rows", columns, related.sign)


def _groups_of_one(sample: Sample) -> list[Caution]:
    if (
        sample.groups is None
        or sample.counts is not None
        or len(np.unique(sample.groups)) < sample.table.rows
    ):
        return []
    column = sample.group_column or "groups"
    message = (
        f"Every group in {column!r} has one row, so grouping by it changes nothing. If rows are related, "
        "group them by the unit that they share, such as the patient and not the visit."
    )
    return [Caution("related_rows", (column,), message)]
