"""A number from a formula, which keeps with it how far the formula can be trusted."""

import math
from dataclasses import dataclass
from typing import Literal

Standing = Literal["sound", "corrected", "comparison only"]


@dataclass(frozen=True)
class FormulaValue:
    """The `value` of the formula `name`.

    A `sound` formula holds as printed, and a `corrected` one holds as computed here. A formula for
    `comparison only` is false or unproven, and promises nothing. `printed` is the value of the formula as it
    was published, where that differs: NaN if it is undefined there.
    """

    name: str
    value: float
    standing: Standing
    note: str = ""
    printed: float | None = None

    def __float__(self) -> float:
        return float(self.value)


class SampleSize(FormulaValue):
    """A formula whose value is a number of rows."""

    @property
    def rows(self) -> int:
        return math.ceil(self.value)
