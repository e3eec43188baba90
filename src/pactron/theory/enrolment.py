"""From the independent, complete rows that a plan counts to the units that a study enrols, and back."""

import math
from dataclasses import dataclass

from pactron.base.checks import LARGEST_SIZE, check_positive, check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction
from pactron.theory.binomial import first_passing
from pactron.theory.checks import miss_chance
from pactron.theory.goals import likely_errors

ASSURANCE = 0.99  # The chance that enough units remain.


@dataclass(frozen=True)
class Enrolment:
    """Of the `units` that are enrolled, with their `rows`, at least `complete` are likely to remain."""

    units: int
    rows: int
    complete: int


@dataclass(frozen=True)
class Recruitment:
    """Each unit drops out with the chance `dropout`. A certificate counts one row of each that remains."""

    dropout: float = 0.0
    rows_per_unit: float = 1.0

    def __post_init__(self) -> None:
        check_rate("dropout", self.dropout, zero=True)
        check_positive("rows_per_unit", self.rows_per_unit)
        if self.rows_per_unit < 1:
            raise UsageError(f"{mention('rows_per_unit')} must be at least 1, not {self.rows_per_unit!r}.")

    @property
    def has_groups(self) -> bool:
        return self.rows_per_unit > 1

    @property
    def is_plain(self) -> bool:
        return not (self.dropout or self.has_groups)

    def needed(self, complete: int) -> Enrolment:
        units = first_passing(lambda units: self._remaining(units) >= complete, complete, LARGEST_SIZE)
        if units is None or units * self.rows_per_unit > LARGEST_SIZE:
            raise UsageError("This plan needs more than 10^18 rows, which is the limit.")
        return Enrolment(units, math.ceil(units * as_fraction(self.rows_per_unit)), complete)

    def given(self, rows: int) -> Enrolment:
        units = math.floor(whole("rows", rows, 1) / as_fraction(self.rows_per_unit))
        if (complete := self._remaining(units)) < 1:
            raise UsageError(f"So few {mention('rows')} may leave no complete unit.")
        return Enrolment(units, rows, complete)

    def _remaining(self, units: int) -> int:
        return units - likely_errors(units, self.dropout, miss_chance(ASSURANCE))
