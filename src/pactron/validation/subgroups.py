"""A card's rates within each level of some columns."""

import warnings
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np

from pactron.core.arrays import Floats
from pactron.core.columns import Column, NumberColumn, TextColumn
from pactron.core.dates import ordered_text
from pactron.core.errors import DataError, PactronWarning, UsageError
from pactron.core.validation import Subgroup
from pactron.core.wording import quoted
from pactron.tables.screening.columns import doubt_about_spelling
from pactron.validation.bounds import rate_lower, rate_upper, shared
from pactron.validation.discrimination import auc, auc_interval, certified_auc
from pactron.validation.rows import ScoredRows, ratio

MOST_LEVELS = 50


def as_subgroups(column: Column, cuts: Sequence[Decimal] = ()) -> TextColumn:
    """The column's levels or distinct numbers, or else the ranges between rising `cuts`."""
    if isinstance(column, TextColumn):
        if cuts:
            raise UsageError(f"Column {quoted(column.name)} holds text, so it cannot be cut into ranges.")
        present = [column.levels[code] for code in np.flatnonzero(column.rows_by_level())]
        _check_few(column, len(present))
        if doubt := doubt_about_spelling(column.name, present):
            warnings.warn(f"{doubt} Each is a subgroup of its own.", PactronWarning, stacklevel=2)
        order = sorted(range(len(column.levels)), key=column.levels.__getitem__)
        codes = np.append(np.argsort(order), -1).astype(np.int32)[column.codes]
        return TextColumn(column.name, codes, tuple(sorted(column.levels)))
    codes, levels = _ranges(column, cuts) if cuts else _numbers(column)
    return TextColumn(column.name, np.where(column.missing, -1, codes).astype(np.int32), tuple(levels))


def _numbers(column: NumberColumn) -> tuple[np.ndarray, list[str]]:
    distinct, first, codes = np.unique(column.values, return_index=True, return_inverse=True)
    first = first[~np.isnan(distinct)]
    _check_few(column, len(first))
    return codes, [column.text(row) for row in first]


def _ranges(column: NumberColumn, cuts: Sequence[Decimal]) -> tuple[np.ndarray, list[str]]:
    texts = [ordered_text(cut, column.kind) for cut in cuts]
    between = [f"{low} to under {high}" for low, high in pairwise(texts)]
    codes = np.sum([column.above(cut, or_equal=True) for cut in cuts], axis=0)
    return codes, [f"under {texts[0]}", *between, f"{texts[-1]} or more"]


def _check_few(column: Column, levels: int) -> None:
    if levels > MOST_LEVELS:
        advice = f" Name cuts, as in {quoted(column.name + '=40,65')}." * isinstance(column, NumberColumn)
        raise DataError(
            f"Column {quoted(column.name)} has {levels:,} values, and subgroups take "
            f"at most {MOST_LEVELS}.{advice}"
        )


def subgroups(
    rows: ScoredRows, by: Sequence[TextColumn], risks: Floats | None, confidence: float, nats: float | None
) -> tuple[Subgroup, ...]:
    """Each kind of bound holds in all subgroups together.

    Given which rows fall in which subgroup, each one's rows are a sample of it. So it is enough to pay for
    those that have rows.
    """
    parts = [
        (column.name, level, rows.take(column.codes == code))
        for column in by
        for code, level in (*enumerate(column.levels), (-1, None))
        if (column.codes == code).any()
    ]
    each = None if nats is None else shared(nats, len(parts))
    return tuple(_subgroup(name, level, part, risks, confidence, each) for name, level, part in parts)


def _subgroup(
    name: str,
    level: str | None,
    rows: ScoredRows,
    risks: Floats | None,
    confidence: float,
    nats: float | None,
) -> Subgroup:
    tally = rows.tally
    cleared, alarms, missed, caught = tally.confusion(tally.place(0))
    return Subgroup(
        name,
        level,
        tally.rows,
        tally.positives,
        ratio(alarms + missed, tally.rows),
        ratio(caught, tally.positives),
        ratio(cleared, tally.negatives),
        auc(tally),
        auc_interval(rows, confidence),
        None if risks is None else ratio((tally.counts * risks).sum(), tally.rows),
        *(() if nats is None else _bounds(rows, nats)),
    )


def _bounds(rows: ScoredRows, nats: float) -> tuple[float, ...]:
    tally = rows.independent
    cleared, alarms, missed, caught = tally.confusion(tally.place(0))
    return (
        rate_upper(alarms + missed, tally.rows, nats),
        rate_lower(caught, tally.positives, nats),
        rate_lower(cleared, tally.negatives, nats),
        certified_auc(tally, nats),
    )
