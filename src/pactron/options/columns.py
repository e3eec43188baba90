"""The columns that describe the rows of a table, for the jobs that take a finished model."""

from dataclasses import dataclass

from pactron.options.declaration import option

AS_FITTED = "as in the fit"


@dataclass(kw_only=True)
class FittedColumns:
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
