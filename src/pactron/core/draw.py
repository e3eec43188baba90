"""What a holdout is drawn from, which no option of a fit changes."""

from dataclasses import dataclass, replace
from typing import Self

from pactron.base.arrays import Bools, Codes, Ints, Words
from pactron.base.frozen import Frozen
from pactron.core.columns import Table


class Draw(Frozen, frozen=True):
    """The rows were told apart by their labels and `columns`, and where those are equal by `tie_columns`.

    `as_written` names those, the target among them, that the fit left out or read in another way than the
    default. Only then does repeating the draw take the source itself. `digest` is of all that was read.
    """

    columns: tuple[str, ...]
    digest: str
    tie_columns: tuple[str, ...] = ()
    as_written: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class DefaultRows:
    """Every row and column of a source, read without any option that gives a cell another meaning.

    `codes` numbers the values of the label, with −1 for none. `left_out` are the columns that a fit would
    leave out unasked, and `in_sample` marks the rows that this fit has.
    """

    table: Table
    codes: Codes
    left_out: tuple[str, ...]
    in_sample: Bools


@dataclass(frozen=True, eq=False)
class RowKeys:
    """A hash of each row of a sample, and `ties` to order the rows whose hashes are equal.

    Options can change which rows have a label. `absent` are the hashes and ties of the rows that lost
    theirs, and `added` marks the rows that gained one.
    """

    draw: Draw
    hashes: Words
    ties: Words
    added: Bools
    absent: tuple[Words, Words]

    def take(self, rows: Ints) -> Self:
        return replace(self, hashes=self.hashes[rows], ties=self.ties[rows], added=self.added[rows])
