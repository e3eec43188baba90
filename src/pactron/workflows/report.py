"""One HTML page on a model, with what any rows add to it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pactron.base.errors import DataError, UsageError
from pactron.base.events import warn
from pactron.base.files import PathLike, check_output, temporary_space
from pactron.core.record import ModelRecord
from pactron.options.declaration import several
from pactron.options.for_models import EvaluateOptions
from pactron.options.report import ReportOptions
from pactron.workflows.outputs import REPORT
from pactron.workflows.rows import Rows
from pactron.workflows.show import GivenModel, files_of, opened

with temporary_space():  # Matplotlib cannot load without a folder to write to.
    from pactron.report.page import lacks_size_path, render_report

if TYPE_CHECKING:
    from pactron.evaluation.evaluate import Evaluation


@dataclass(frozen=True)
class Report:
    """`lacks_sizes` says that the training rows would add the best card of each size."""

    html: str
    lacks_sizes: bool


def report(
    model: GivenModel,
    rows: Rows | None,
    options: ReportOptions,
    output: PathLike | None = None,
    *,
    force: bool = False,
) -> Report:
    """`output` is where the caller will save the page; it is checked first."""
    if output is not None:
        inputs = [*files_of(model, options.against), *(rows.files() if rows else ())]
        check_output(output, REPORT, inputs, force=force)
    record, evaluation = opened(model), None
    if rows is not None:
        record, evaluation = _with_rows(record, rows, options)
    authors = ", ".join(map(str, several(options.authors)))
    html = render_report(
        record, evaluation, title=options.title, authors=authors, description=options.description
    )
    return Report(html, lacks_size_path(record))


def _with_rows(model: ModelRecord, rows: Rows, options: ReportOptions) -> tuple[ModelRecord, "Evaluation"]:
    """The training table adds the best card of each size, and any other its validation."""
    from pactron.report.sizes import with_size_path
    from pactron.training.checked_options import search_settings
    from pactron.workflows.evaluate import evaluate_sample

    settings = search_settings(options.time_limit, options.n_jobs)
    asked = EvaluateOptions(
        by=options.by,
        against=options.against,
        confidence=options.confidence,
        prevalence=options.prevalence,
        positive=options.positive,
        models=options.models,
        independent=options.independent,
        new_rows=options.new_rows,
    )
    result, sample = evaluate_sample(model, rows, asked)
    if result.overlap == "many":
        raise DataError("The table mixes training rows with others; give the report one sort or the other.")
    if result.overlap == "all" and (result.subgroups or result.comparison):
        raise UsageError(
            "Subgroups and comparisons in a report need new rows, and this is the training table."
        )
    if result.overlap == "all" and lacks_size_path(model):
        try:
            model = with_size_path(model, sample, settings)
        except (DataError, UsageError) as error:
            warn(f"The report has no error by size. {error.message.source}")
    return model, result
