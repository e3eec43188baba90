"""What comes of a threshold, in rows: as a clinician counts them, or as a lender does."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from pactron.core.printed import shown_scale
from pactron.core.record import ModelRecord
from pactron.core.strategy import Cutoff
from pactron.core.validation import ThresholdRates, own_row
from pactron.wording.cards import flagged
from pactron.wording.numbers import share

_CLINICAL = (
    "Flag a total",
    "Events flagged",
    "Events missed",
    "False alarms",
    "Rightly cleared",
    "Sensitivity",
    "Specificity",
)
_CREDIT = (
    "Decline a score",
    "Bads declined",
    "Bads approved",
    "Goods declined",
    "Goods approved",
    "Approved",
    "Their bad rate",
)


@dataclass(frozen=True)
class CountRow:
    above: int | Decimal
    cells: tuple[str, ...]
    is_own: bool
    marks: tuple[str, ...]


@dataclass(frozen=True)
class Counts:
    header: tuple[str, ...]
    rows: list[CountRow]

    def near_own(self, reach: int, step: int = 1) -> "Counts":
        own = next((place for place, row in enumerate(self.rows) if row.is_own), 0)
        near = (
            row
            for place, row in enumerate(self.rows)
            if abs(place - own) <= reach * step and not (place - own) % step
        )
        return Counts(self.header, list(near))


def counts_of(
    thresholds: Sequence[ThresholdRates],
    strategy: Sequence[Cutoff],
    negatives: int,
    positives: int,
    model: ModelRecord,
) -> Counts:
    """One row for each way to part the rows, and for each threshold in use."""
    scale = shown_scale(model)
    own, lends, by_limit = own_row(thresholds), scale.factor < 0, {each.above: each for each in strategy}
    distinct = {(row.true_positives, row.false_positives): row for row in thresholds}
    distinct |= {(row.true_positives, row.false_positives): row for row in thresholds if row.in_use}
    rows = []
    for row in sorted(
        {*distinct.values(), *(row for row in thresholds if row.in_use)}, key=lambda row: row.above
    ):
        caught, alarms = row.true_positives, row.false_positives
        cutoff = by_limit[row.above] if lends else None
        rates = (cutoff.approved, cutoff.bad_rate) if cutoff else (row.sensitivity, row.specificity)
        cells = (
            flagged(model, 0 if row is own else row.above),
            *(f"{count:,}" for count in (caught, positives - caught, alarms, negatives - alarms)),
            *map(share, rates),
        )
        rows.append(CountRow(row.above, cells, row is own, row.in_use))
    header = _CREDIT if lends else (f"Flag a {scale.noun}", *_CLINICAL[1:])
    return Counts(header, rows)
