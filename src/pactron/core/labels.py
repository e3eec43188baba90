"""The outcome: its classes, and each row's class."""

from dataclasses import dataclass, replace
from typing import Self

from pactron.base.arrays import Bools, Codes, Ints
from pactron.base.frozen import Frozen

Label = bool | int | float | str


class Target(Frozen, frozen=True):
    """The classes as `predict` returns them. Of two classes, the second is the positive one.

    `members` gives, for each class, the values of the training file's column that count as it.
    `positive_from_data` says that the rows decided which class is positive (it was the rarer).
    `has_rare_members` says that the first class also had rare values, which `members` leaves out.
    """

    classes: tuple[Label, ...]
    column: str | None = None
    members: tuple[tuple[str, ...], ...] = ()
    positive_from_data: bool = False
    has_rare_members: bool = False


@dataclass(frozen=True, eq=False)
class Labels:
    """`codes` indexes `target.classes`. Every row has a label."""

    target: Target
    codes: Codes

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, codes=self.codes[rows])
