"""Reasons: the columns on which a row lost most points.

A higher score is riskier, so a column's best bin is the one with the fewest points, and a row loses what its
own bin has above that. A column on which it loses nothing is no reason. Of two columns that lose the same,
the one that the card names first comes first.
"""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pactron.core.arrays import Codes
from pactron.core.bins import Bin, bin_of, bins_of, has_bins
from pactron.core.checks import whole
from pactron.core.columns import Table
from pactron.core.decimals import EXACT
from pactron.core.errors import UsageError
from pactron.core.record import ColumnSpec, ModelRecord

MOST_REASONS = 100


@dataclass(frozen=True)
class ReasonColumn:
    """`best` is the points of the column's best bin."""

    name: str
    bins: tuple[Bin, ...]
    best: int | Decimal

    @property
    def losses(self) -> list[Decimal]:
        return [max(EXACT.subtract(each.points, self.best), Decimal(0)) for each in self.bins]


def check_reason_count(count: int) -> None:
    whole("The number of reasons", count, 1)
    if count > MOST_REASONS:
        raise UsageError(f"The number of reasons can be at most {MOST_REASONS}, not {count}.")


def why_no_reasons(model: ModelRecord) -> str | None:
    """What keeps this model from giving reasons, if anything does."""
    if len(model.cards) > 1:
        return "Reasons need a model of two classes."
    for term in model.cards[0].terms:
        if not has_bins(model.cards[0], term.column):
            return (
                f"Reasons compare a row with each column's best bin, and {term.column!r} has no bins: "
                "points multiply it, or a term joins it with another column."
            )
    return None


def reason_columns(model: ModelRecord) -> list[ReasonColumn]:
    """In the order in which the card names them."""
    if obstacle := why_no_reasons(model):
        raise UsageError(obstacle)
    card, specs = model.cards[0], {spec.name: spec for spec in model.columns}
    columns = []
    for name in dict.fromkeys(term.column for term in card.terms):
        bins = bins_of(card, specs[name])
        best = min(each.points for each in bins if _is_printed(each, specs[name]))
        columns.append(ReasonColumn(name, bins, best))
    return columns


def _is_printed(each: Bin, spec: ColumnSpec) -> bool:
    """Whether the printed card has the bin. It leaves out those that are empty and earn nothing."""
    if each.kind == "missing":
        return spec.had_missing or bool(each.points)
    return each.kind != "other" or spec.kind == "text" or bool(each.levels)


def ranked_reasons(columns: list[ReasonColumn], table: Table, count: int) -> Codes:
    """For each row, `count` indices into `columns`, the worst first. Where the reasons run out, −1."""
    sizes = sorted({Decimal(0), *(loss for column in columns for loss in column.losses)})
    # Places among the distinct losses compare as the losses do, and are small whole numbers.
    lost = np.zeros((table.rows, max(len(columns), count)), np.int32)
    for index, column in enumerate(columns):
        places = np.array([sizes.index(loss) for loss in column.losses])
        lost[:, index] = places[bin_of(column.bins, table[column.name])]
    order = np.argsort(-lost, axis=1, kind="stable")[:, :count]
    return np.where(np.take_along_axis(lost, order, axis=1) > 0, order, -1).astype(np.int32)


def reasons(model: ModelRecord, table: Table, n: int) -> list[list[str]]:
    """For each row, the names of up to `n` columns, the one that lost most points first."""
    check_reason_count(n)
    columns = reason_columns(model)
    ranked = ranked_reasons(columns, table, n).tolist()
    return [[columns[index].name for index in row if index >= 0] for row in ranked]
