"""How one column of new rows differs from the training rows."""

from typing import Literal

from pactron.core.frozen import Frozen

USUAL_MAX_PSI = 0.25

DriftReason = Literal["unit", "psi", "missing", "new_levels", "out_of_range"]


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
