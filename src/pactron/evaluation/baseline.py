"""Weighted rows as the counts that `monitor` compares.

Shares follow the weights. Totals are Kish's effective number of rows, so that the tests allow for chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Floats, Ints
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.drift import binned, finite_scores, level_profile, number_profile, round_size
from pactron.core.profile import Histogram, LevelProfile, NumberProfile, Profile
from pactron.core.record import ModelRecord
from pactron.core.sample import MOST_COUNTED
from pactron.core.scoring import model_scores


@dataclass(frozen=True, eq=False)
class Mass:
    """Each row weighs a whole number of `units`, which add up alike in any order. A unit is `worth` rows."""

    units: Ints
    worth: float | None = None  # None where the rows weigh the same, and the units are their counts.

    @classmethod
    def of(cls, rows: int, counts: Ints | None, weights: Floats | None) -> Self:
        counts = np.ones(rows, np.int64) if counts is None else counts
        if weights is None or len(np.unique(weights[counts > 0])) < 2:
            return cls(counts)
        weights = np.where(counts > 0, weights, 0)
        each = np.rint(weights / weights.max() * (MOST_COUNTED // int(counts.sum())))
        return cls(each.astype(np.int64) * counts, float(each @ counts / (each**2 @ counts)))

    @property
    def rows(self) -> int:
        return self.as_rows([int(self.units.sum())])[0]

    def as_rows(self, units: Sequence[int]) -> list[int]:
        """Rounded so that their total is right."""
        if self.worth is None:
            return list(units)
        return [int(rows) for rows in np.diff(np.rint(np.cumsum([0, *units]) * self.worth))]


def with_weights(
    profile: Profile, model: ModelRecord, table: Table, counts: Ints | None, weights: Floats | None
) -> Profile:
    """The `profile` of these rows, with their weighted counts in the same bins if the weights differ."""
    mass = Mass.of(table.rows, counts, weights)
    if mass.worth is None:
        return profile
    scores = (
        Histogram(then.cuts, tuple(mass.as_rows(binned(finite_scores(now), mass.units, then.cuts).counts)))
        for then, now in zip(profile.scores, model_scores(model, table), strict=True)
    )
    columns = (_column(then, table, mass) for then in profile.columns)
    return replace(profile, weighted=Profile(mass.rows, tuple(scores), tuple(columns)))


def _column(then: NumberProfile | LevelProfile, table: Table, mass: Mass) -> NumberProfile | LevelProfile:
    column = table[then.name]
    if isinstance(then, LevelProfile):
        assert isinstance(column, TextColumn)
        found = level_profile(column, mass.units)
        listed = [found.levels.get(level, 0) for level in then.levels]
        missing, *rows, rare = mass.as_rows(
            [found.missing, *listed, sum(found.levels.values()) - sum(listed)]
        )
        levels = dict(zip(then.levels, rows, strict=True))
        return replace(then, missing=missing, levels=levels, rare=None if then.rare is None else rare)
    assert isinstance(column, NumberColumn)
    codes, cuts = [code for code, _ in then.codes], then.histogram.cuts
    now = number_profile(column, mass.units, codes, cuts)
    missing, *rows = mass.as_rows([now.missing, *(units for _, units in now.codes), *now.histogram.counts])
    return replace(
        then,
        missing=missing,
        codes=tuple(zip(codes, rows, strict=False)),
        histogram=Histogram(cuts, tuple(rows[len(codes) :])),
        typical_size=then.typical_size and now.typical_size and round_size(now.typical_size),
    )
