"""The figures of the reports, for a front end that shows a result by itself."""

from pactron.base.files import temporary_space
from pactron.core.record import ModelRecord
from pactron.documents.blocks import Chart, Widget, flattened
from pactron.evaluation.evaluate import Evaluation

with temporary_space():  # Matplotlib cannot load without a folder to write to.
    from pactron.report import lending, of_rows
    from pactron.report.study import Study


def evaluation_charts(model: ModelRecord, evaluation: Evaluation) -> list[Chart]:
    """A scorecard has a lender's, and any other card a clinician's."""
    study = Study(model, "general", evaluation=evaluation)
    own = [lending.ks_chart(study), *lending.cutoffs(study)] if model.credit_scale else of_rows.benefit(study)
    blocks = [block for block in (of_rows.roc(study), *of_rows.calibrations(study), *own) if block]
    return [block for block in flattened(blocks) if isinstance(block, Chart)]


def calculator(model: ModelRecord) -> Widget | None:
    from pactron.report.controls import calculator

    return calculator(model)
