"""Labelled rows for a finished model, as `evaluate` and `report` take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pactron.cli.reading import print_notes
from pactron.core.errors import DataError
from pactron.tables.options import Reading

if TYPE_CHECKING:
    from pactron.assessment.evaluation import Evaluation
    from pactron.core.record import ModelRecord, Sampling
    from pactron.tables.datasets import Dataset

AS_FITTED = "[default: as in the fit]"


def _column(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=f"{text} {AS_FITTED}", show_default=False)


TargetColumn = Annotated[str | None, _column("--target", "The column of labels.")]
GroupColumn = Annotated[
    str | None, _column("--group", "Certify on one random row of each of its values; none for every row.")
]
CountColumn = Annotated[
    str | None, _column("--counts", "How many rows each row stands for; none for one each.")
]


@dataclass(frozen=True)
class LabelledSource:
    """Where the rows are, and the options as they were typed."""

    paths: Sequence[str]
    target: str | None
    group: str | None
    counts: str | None
    reading: Reading

    def read(self, model: "ModelRecord", **options: Any) -> "Dataset":
        from pactron.assessment.evaluation import evaluation_sampling
        from pactron.core.wording import quoted
        from pactron.tables.datasets import read_labelled

        fitted = evaluation_sampling(model)
        try:
            return read_labelled(
                self.paths,
                model,
                target=self.target,
                group=_side_column(self.group, fitted.group_column),
                counts=_side_column(self.counts, fitted.count_column),
                reading=self.reading,
                **options,
            )
        except DataError as error:
            for flag, name in (("--group", fitted.group_column), ("--counts", fitted.count_column)):
                if name is not None and f"no column {quoted(name)}" in str(error):
                    raise DataError(
                        f"{error} The fit used it for {flag}; name another, or give {flag} none."
                    ) from None
            raise

    def evaluate(self, model: "ModelRecord", sampling: "Sampling", models: int = 1) -> "Evaluation":
        from pactron.assessment.evaluation import evaluate
        from pactron.assessment.sampling import warn_if_labels_run

        rows = self.read(model)
        print_notes(rows.notes)
        groups = None if rows.groups is None else rows.groups.astype("int64")
        result = evaluate(
            model, rows.table, rows.labels, sampling, counts=rows.counts, groups=groups, models=models
        )
        if not result.is_training_table and groups is None and rows.counts is None:
            warn_if_labels_run(rows.labels)
        return result


def _side_column(given: str | None, fitted: str | None) -> str | None:
    return fitted if given is None else None if given == "none" else given
