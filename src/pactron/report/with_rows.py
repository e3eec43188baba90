"""What the training table adds to a report."""

from pactron.base.errors import DataError, UsageError
from pactron.base.events import warn
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.evaluation.evaluate import Evaluation
from pactron.report.page import lacks_size_path
from pactron.report.sizes import with_size_path
from pactron.search.problem import SearchSettings


def completed(model: ModelRecord, rows: Sample, result: Evaluation, settings: SearchSettings) -> ModelRecord:
    """`model`, with the best card of each size if `result` shows that `rows` are its training table."""
    if result.overlap == "many":
        raise DataError("The table mixes training rows with others; give the report one sort or the other.")
    if result.overlap == "all" and (result.subgroups or result.comparison):
        raise UsageError(
            "Subgroups and comparisons in a report need new rows, and this is the training table."
        )
    if result.overlap == "all" and lacks_size_path(model):
        try:
            return with_size_path(model, rows, settings)
        except (DataError, UsageError) as error:
            warn(f"The report has no error by size. {error.message.source}")
    return model
