"""Each column of a table against the outcome: the figures of a Table 1, and of a characteristic analysis.

Rows are counted with their counts. Shares, risks and summaries follow any sampling weights as well.
"""

from typing import Literal

from pactron.base.frozen import Frozen
from pactron.core.columns import Kind

BinKind = Literal["range", "level", "other", "code", "missing"]
Strength = Literal["within chance", "negligible", "weak", "medium", "strong"]
EVENT_FREE, COMPETING, CENSORED = "event-free", "competing event", "censored"


class OutcomeGroup(Frozen, frozen=True):
    """The rows of one class, or those whose follow-up ended in one way."""

    label: str
    rows: int
    share: float


class DescribedBin(Frozen, frozen=True):
    """A range lies `above` one cut and `up_to` another. The kind `other` pools rare levels.

    `counts` has its rows in each outcome group, and `shares` the part of each group that they are.
    The weight of evidence is above 0 where the risk is lower than that of all rows. It is `adjusted` where
    the bin lacks a class. The last four are None or False unless there are two classes.
    """

    label: str
    kind: BinKind
    above: str | None
    up_to: str | None
    rows: int
    share: float
    counts: tuple[int, ...]
    shares: tuple[float, ...]
    risk: float | None = None
    weight_of_evidence: float | None = None
    information_value: float | None = None
    adjusted: bool = False

    @property
    def has_value(self) -> bool:
        return self.kind not in ("code", "missing")


class Summary(Frozen, frozen=True):
    """Of the `rows` whose cell is neither missing nor a special code. Dates are days, and times seconds."""

    rows: int
    mean: float | None = None
    sd: float | None = None
    quartiles: tuple[float, float, float] | None = None


class DescribedColumn(Frozen, frozen=True):
    """A `categorical` column has levels, or so few numbers that each is counted.

    An unrelated column with as many bins has an information value below `by_chance` 19 times in 20.
    """

    name: str
    title: str | None
    unit: str | None
    kind: Kind
    categorical: bool
    missing: int
    information_value: float | None
    by_chance: float | None
    strength: Strength | None
    standardised_difference: float | None
    overall: Summary
    by_outcome: tuple[Summary, ...]
    bins: tuple[DescribedBin, ...]


class DescriptionRecord(Frozen, frozen=True):
    """Of two classes, the second of the `outcomes` is the positive one, and `risk` is its share.

    With a `horizon`, the first two are the rows free of any event at that time and those with the event.
    Any with a competing event follow, and any censored rows. Every risk is then Aalen and Johansen's, and
    that of a bin is None if its follow-up ends sooner.
    """

    target: str | None
    rows: int
    unlabelled: int
    weighted: bool
    horizon: int | float | None
    risk: float | None
    outcomes: tuple[OutcomeGroup, ...]
    columns: tuple[DescribedColumn, ...]

    @property
    def ranked(self) -> list[DescribedColumn]:
        """The most telling columns first. Those within chance come last."""
        return sorted(
            self.columns,
            key=lambda column: (
                column.strength == "within chance",
                -(column.information_value or 0),
                -abs(column.standardised_difference or 0),
            ),
        )
