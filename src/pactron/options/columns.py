"""The options that name the columns which describe the rows of a table."""

from dataclasses import dataclass
from typing import Any

from pactron.options.declaration import Section, option
from pactron.options.syntax import number_text, one, texts

AS_FITTED = "as in the fit"
NO_COMPETING = NO_TIME = "none"

LENGTH = one("T", float, "a number in the unit of the follow-up times", number_text)
_HORIZON = Section("Risk by a horizon")


@dataclass(kw_only=True, eq=False, repr=False)
class HorizonOptions:
    """For an outcome that takes time. A finished model has those of its fit, unless others are given."""

    time: Any = option(
        None,
        texts("COLUMN"),
        "Each row's follow-up time, or a start and an end date as in START,END, or none.",
        _HORIZON,
        python="A `Model` also takes a time for each row.",
    )
    horizon: float | None = option(
        None, LENGTH, "The outcome is the event by this time, which is in days for dates.", _HORIZON
    )
    competing: Any = option(
        None, texts("LABELS"), "The labels of other events that rule this one out, or none.", _HORIZON
    )


@dataclass(kw_only=True)
class FittedColumns(HorizonOptions):
    """The columns that describe the rows of a table. None is the fit's own, and `none` is no column."""

    target: str | None = option(None, "COLUMN", "The column of labels.", usual=AS_FITTED)
    groups: str | None = option(
        None, "COLUMN", "The column that marks related rows, or none.", flag="--group", usual=AS_FITTED
    )
    counts: str | None = option(
        None, "COLUMN", "The column of how many rows each stands for, or none.", usual=AS_FITTED
    )
    sample_weight: str | None = option(
        None, "COLUMN", "The column of the rows' sampling weights, or none.", usual=AS_FITTED
    )
