"""The outcome: its classes, and each row's class."""

from dataclasses import dataclass, replace
from typing import Self

from pactron.base.arrays import Bools, Codes, Floats, Ints
from pactron.base.frozen import Frozen

Label = bool | int | float | str

# The members of the first class of a typed card that names only the second.
TYPED_REST = ("no", "false", "0")


class Horizon(Frozen, frozen=True):
    """The outcome is the event by the time `length`. The target column says how a row's follow-up ended.

    `time` is the column of follow-up times, or the columns of a start and an end date, and then `length` is
    in days. The `competing` labels are other events, after which this one cannot happen. They are None
    until the user has said whether there are any.
    """

    length: int | float
    time: tuple[str, ...] = ()
    competing: tuple[str, ...] | None = None


class Target(Frozen, frozen=True):
    """The classes as `predict` returns them. Of two classes, the second is the positive one.

    `members` gives, for each class, the values of the training file's column that count as it.
    `positive_from_data` says that the rows decided which class is positive (it was the rarer).
    `has_rare_members` says that the first class also had rare values, which `members` leaves out.
    `positive_guessed` says that neither the user nor the labels themselves said which class is the event.
    `codes` are the values of the column, such as 9 or "refused", that stand for no label.
    With a `horizon`, a row is positive only if it had the positive label by then.
    """

    classes: tuple[Label, ...]
    column: str | None = None
    members: tuple[tuple[str, ...], ...] = ()
    positive_from_data: bool = False
    has_rare_members: bool = False
    positive_guessed: bool = False
    codes: tuple[str, ...] = ()
    horizon: Horizon | None = None


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each row's time, cut at the `horizon`, and whether it was `censored` or had a `competing` event."""

    horizon: float
    times: Floats
    censored: Bools
    competing: Bools

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(self.horizon, self.times[rows], self.censored[rows], self.competing[rows])


@dataclass(frozen=True, eq=False)
class Labels:
    """`codes` indexes `target.classes`. Every row has a label, but the 0 of a censored row may be wrong."""

    target: Target
    codes: Codes
    follow_up: FollowUp | None = None

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, codes=self.codes[rows], follow_up=self.follow_up and self.follow_up.take(rows))
