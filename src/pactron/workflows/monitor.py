"""Unlabelled rows against the training rows of a model."""

from pactron.base.errors import UsageError
from pactron.base.events import note_guesses
from pactron.base.messages import mention
from pactron.core.drift import table_profile
from pactron.evaluation import monitoring
from pactron.evaluation.baseline import with_weights
from pactron.options.monitor import MonitorOptions
from pactron.workflows.rows import Rows
from pactron.workflows.show import GivenModel, opened


def monitor(
    model: GivenModel, rows: Rows, options: MonitorOptions, training: Rows | None = None
) -> monitoring.Drift:
    """The `training` rows take the place of the counts that the model holds of them."""
    record = opened(model)
    profile = record.profile
    if training is not None:
        table, counts, weights = training.unlabelled(record, as_fitted=True)
        profile = with_weights(table_profile(record, table, counts), record, table, counts, weights)
    if profile is None:
        raise UsageError(
            "The model holds no counts of its training rows, as it was typed, edited or saved by an older "
            f"pactron. Give its training table with the option {mention('training')}."
        )
    fitted = record.training and record.training.sampling
    if training is None and fitted and fitted.weight_column and not fitted.reweighted:
        note_guesses(
            "The model counted its training rows without their weights, so they are compared unweighted. "
            f"To weight them, give its training table with the option {mention('training')}."
        )
    return monitoring.monitor(record, profile, *rows.unlabelled(record), options.max_psi)
