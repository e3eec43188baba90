"""Counting rows into the bins of a `Profile`, and how a column of new rows differs from the training rows.

Bins need no exact arithmetic, so they work on doubles.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from pactron.base.arrays import Bools, Floats, Ints
from pactron.base.frozen import Frozen
from pactron.core.cards import columns_of
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.conditions import Comparison, Scaled, leaves_on
from pactron.core.profile import Histogram, LevelProfile, NumberProfile, Profile
from pactron.core.record import ModelRecord
from pactron.core.scoring import Scores, model_scores

DriftReason = Literal["unit", "psi", "missing", "new_levels", "out_of_range"]

_BINS = 10


class ColumnDrift(Frozen, frozen=True):
    """`reasons` names the changes that count as drift.

    `new_levels` lists the commonest levels that training never saw. `size_factor` is the median size of the
    numbers that are not 0, over the same in training.
    """

    name: str
    psi: float
    drifted: bool
    reasons: tuple[DriftReason, ...]
    missing_share: float
    training_missing_share: float
    new_levels: tuple[str, ...]
    new_level_share: float
    out_of_range_share: float
    size_factor: float | None


def table_profile(model: ModelRecord, table: Table, counts: Ints | None = None) -> Profile:
    """The profile of the rows that `model` was fitted on. It follows counts, and ignores weights."""
    counts = np.broadcast_to(np.int64(1), table.rows) if counts is None else counts
    columns = (table[name] for name in columns_of(model.cards))
    return Profile(
        int(counts.sum()),
        tuple(_histogram(finite_scores(scores), counts, [0.0]) for scores in model_scores(model, table)),
        tuple(
            level_profile(column, counts)
            if isinstance(column, TextColumn)
            else _number_profile(model, column, counts)
            for column in columns
        ),
    )


def finite_scores(scores: Scores) -> Floats:
    return np.nan_to_num(scores.floats())


def level_profile(column: TextColumn, counts: Ints) -> LevelProfile:
    levels = sorted(zip(column.levels, column.rows_by_level(counts), strict=True))
    missing = int(counts[column.missing].sum())
    return LevelProfile(column.name, missing, {level: int(rows) for level, rows in levels if rows})


def _number_profile(model: ModelRecord, column: NumberColumn, counts: Ints) -> NumberProfile:
    leaves = leaves_on(model.cards, column.name)
    codes = {
        float(code) for leaf in leaves if isinstance(leaf, Comparison | Scaled) for code in leaf.excluding
    }
    if model.hypothesis is not None:
        codes.update(map(float, model.hypothesis.constraints.special.get(column.name, ())))
    plain = is_plain(column, codes, counts)
    card_cuts = [float(leaf.number) for leaf in leaves if isinstance(leaf, Comparison)]
    cuts = _histogram(column.values[plain], counts[plain], card_cuts).cuts
    return number_profile(column, counts, sorted(codes), cuts)


def number_profile(
    column: NumberColumn, counts: Ints, codes: Sequence[float], cuts: tuple[float, ...]
) -> NumberProfile:
    """The column in bins that are already chosen."""
    plain = is_plain(column, codes, counts)
    values, rows = column.values[plain], counts[plain]
    sizes, size_rows = _distinct(np.abs(values[values != 0]), rows[values != 0])
    return NumberProfile(
        column.name,
        int(counts[column.missing].sum()),
        tuple((code, int(counts[column.values == code].sum())) for code in codes),
        binned(values, rows, cuts),
        float(values.min()) if len(values) else None,
        float(values.max()) if len(values) else None,
        float(sizes[np.searchsorted(size_rows.cumsum(), size_rows.sum() / 2)]) if len(sizes) else None,
    )


def is_plain(column: NumberColumn, codes: Iterable[float], counts: Ints) -> Bools:
    """Where a row that counts has a cell that is neither missing nor a code."""
    return ~column.missing & ~np.isin(column.values, list(codes)) & (counts > 0)


def binned(values: Floats, counts: Ints, cuts: tuple[float, ...]) -> Histogram:
    totals = np.bincount(np.searchsorted(cuts, values), counts, len(cuts) + 1)
    return Histogram(cuts, tuple(map(int, totals)))


def _histogram(values: Floats, counts: Ints, card_cuts: list[float]) -> Histogram:
    """Bins at the deciles and at the card's own cuts. A value that fills a tenth of the rows has its own."""
    distinct, rows = _distinct(values, counts)
    if not len(distinct):
        return Histogram((), (0,))
    ends = np.searchsorted(rows.cumsum(), np.arange(1, _BINS) * (rows.sum() / _BINS))
    before_common = np.flatnonzero(rows[1:] * _BINS >= rows.sum())
    chosen = {*distinct[ends].tolist(), *distinct[before_common].tolist(), *card_cuts}
    # Of cuts with no value between them, the last will do. Adding 0 makes one cut of 0 and −0.
    by_place = {int(np.searchsorted(distinct, cut, "right")): cut + 0.0 for cut in sorted(chosen)}
    return binned(distinct, rows, tuple(cut for place, cut in by_place.items() if 0 < place < len(distinct)))


def _distinct(values: Floats, counts: Ints) -> tuple[Floats, Ints]:
    if (counts == 1).all():  # Then a plain sort will do, which takes a fraction of the memory.
        return np.unique(values, return_counts=True)
    distinct, inverse = np.unique(values[counts > 0], return_inverse=True)
    return distinct, np.bincount(inverse, counts[counts > 0], len(distinct)).astype(np.int64)
