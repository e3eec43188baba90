"""What screening finds where the rows of a table are not independent, and what is done about it."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from pactron.base.arrays import Floats, Ints
from pactron.base.frozen import Frozen

RelatedKind = Literal["unit", "copies", "runs_in_time", "runs", "unexplained"]


@dataclass(frozen=True, eq=False)
class Relatedness:
    """`sign` says what was seen, in a sentence that names no option.

    - `unit`: `column` names the units. It is one of `columns_examined` that could have been chosen.
    - `copies`: exact copies, where chance would give almost no equal rows, so each may be counted once.
    - `runs_in_time`: rows come in runs in the order of `column`, which holds times.
    - `runs`: rows come in runs in the order of the file alone.
    - `unexplained`: near copies, or more equal rows than chance gives where it gives some.

    `groups` numbers, for every row, the rows to keep together; any groups that were given stay whole. They
    are independent of each other only for `unit` and `copies`.
    """

    kind: RelatedKind
    sign: str
    column: str | None = None
    groups: Ints | None = None
    columns_examined: int = 0

    def take(self, rows: Ints) -> Self:
        return self if self.groups is None else replace(self, groups=self.groups[rows])


class Repair(Frozen, frozen=True):
    """What was done about related rows of some `kind`, and all that it takes to do it again.

    Rows were grouped, except for `runs_in_time`, where the latest were held out. `column` has the units or
    the times, and was one of `choices`. Rows were `compared` in those columns, or else in the features.
    """

    kind: RelatedKind
    column: str | None = None
    choices: int = 1
    compared: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Repaired:
    """The `repairs` of some rows, their `given_groups` from before, and any `times` to split them by."""

    repairs: tuple[Repair, ...]
    given_groups: Ints | None
    times: Floats | None = None

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            given_groups=None if self.given_groups is None else self.given_groups[rows],
            times=None if self.times is None else self.times[rows],
        )
