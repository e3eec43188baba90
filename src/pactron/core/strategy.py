"""A card as a lender uses it: it approves the low scores, and a positive row is a bad one.

All figures are estimates, and shares of the population. A row without an answer is not approved.
"""

from decimal import Decimal

from pactron.base.frozen import Frozen

OWN = "this card"  # How a table marks the card's own threshold.
NEIGHBOURS = (0.1, 0.2)  # How far the approval rates of the cut-offs on one screen are from the card's own.
LEAST_GROUP = 0.02  # Of the rows. A smaller group's rate is too much chance to measure the others by.


class Approval(Frozen, frozen=True):
    """A cut-off within the rows that have one `level` of one `column`. None is a missing cell.

    `ratio` is `approved` over that of the column's most approved level that has `LEAST_GROUP` of the rows.
    """

    column: str
    level: str | None
    approved: float | None
    bad_rate: float | None
    ratio: float | None


class Part(Frozen, frozen=True):
    """Some of the rows that a card and its rival both score."""

    share: float
    bad_rate: float | None


class SwapSets(Frozen, frozen=True):
    """The rows by who approves them. The rival has its own cut, or one that gives `equal_approval` rates."""

    equal_approval: bool
    card: Part
    rival: Part
    both: Part
    only_card: Part
    only_rival: Part
    neither: Part


class Cutoff(Frozen, frozen=True):
    """What comes of declining the scores `above` this.

    `ks` is the share of the bads that it declines, less that of the goods. `in_use` is as in
    `ThresholdRates`. Only the card's own cut-off has `swaps`.
    """

    above: int | Decimal
    approved: float  # Of all rows.
    bad_rate: float | None  # Of the approved rows, if there are any.
    bads_declined: float | None  # Of the positive rows.
    ks: float | None = None
    in_use: tuple[str, ...] = ()
    groups: tuple[Approval, ...] = ()
    swaps: tuple[SwapSets, ...] = ()
