"""How large the weights need to be, as judged by rows that they were not fitted on."""

from typing import Literal

from pactron.base.frozen import Frozen


class Width(Frozen, frozen=True):
    """The mean `loss` of weights up to `max_weight`, and the standard error of its gap to the lowest."""

    max_weight: int
    loss: float
    standard_error: float


class Widths(Frozen, frozen=True):
    """`rows` judged `each`: those `held_out`, the `latest` training rows, or those left out in `folds`."""

    on: Literal["held_out", "latest", "folds"]
    rows: int
    measure: Literal["error", "cost", "log_loss"]
    each: tuple[Width, ...]

    @property
    def enough(self) -> int:
        """The smallest limit whose loss is within one standard error of the lowest."""
        lowest = min(width.loss for width in self.each)
        return min(width.max_weight for width in self.each if width.loss <= lowest + width.standard_error)
