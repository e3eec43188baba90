"""The report with what labelled rows add to it."""

import warnings

from pactron.assessment.evaluation import evaluate
from pactron.core.errors import DataError, PactronWarning, UsageError
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.report.page import lacks_size_path, render_report
from pactron.report.sizes import with_size_path
from pactron.search.problem import SearchSettings


def report_with_rows(
    model: ModelRecord,
    rows: Sample,
    sampling: Sampling,
    settings: SearchSettings,
    title: str | None,
) -> str:
    """New rows add how the model does on them, and the training rows the best card of each size."""
    result = evaluate(model, rows, sampling)
    if result.overlap == "many":
        raise DataError("The table mixes training rows with others; give the report one sort or the other.")
    if result.overlap == "all" and lacks_size_path(model):
        try:
            model = with_size_path(model, rows, settings)
        except (DataError, UsageError) as error:
            warnings.warn(f"The report has no error by size. {error}", PactronWarning, stacklevel=3)
    return render_report(model, result, title=title)
