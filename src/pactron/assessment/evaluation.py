"""A finished model on a labelled table: what it gets right, and what that certifies."""

from typing import Literal

from msgspec.structs import replace

from pactron.assessment.certify import certify_holdout
from pactron.assessment.confusion import Confusion, count_predictions, rows_and_errors
from pactron.assessment.fingerprint import Match, match_training
from pactron.core.arrays import Ints
from pactron.core.certificate import Certificate
from pactron.core.checks import check_rate, whole
from pactron.core.columns import Table
from pactron.core.errors import DataError, UsageError
from pactron.core.frozen import Frozen
from pactron.core.labels import Labels
from pactron.core.record import ModelRecord, Sampling
from pactron.core.scoring import predict_codes


class Evaluation(Frozen, frozen=True):
    """`confusion[actual][predicted]` counts all rows, and `certificate` bounds the true error from them.

    The training table gets no certificate. For any other it assumes that no row was trained on, which
    a model cannot tell: it keeps no rows.
    """

    confusion: Confusion
    match: Match | Literal["same_counts"]  # The last is all that a model without a fingerprint can tell.
    certificate: Certificate | None

    @property
    def rows(self) -> int:
        return rows_and_errors(self.confusion)[0]

    @property
    def errors(self) -> int:
        return rows_and_errors(self.confusion)[1]

    @property
    def is_training_table(self) -> bool:
        return self.match in ("same", "same_where_read", "same_counts")

    def recall(self, label: int) -> float | None:
        """The share of a class's rows that were found: sensitivity for 1 and specificity for 0."""
        rows = sum(self.confusion[label])
        return self.confusion[label][label] / rows if rows else None


def evaluation_sampling(
    model: ModelRecord, *, confidence: float | None = None, prevalence: float | None = None, seed: int = 0
) -> Sampling:
    """The confidence, costs and prevalence that `model` was fitted with, unless others are given."""
    fitted = Sampling() if model.training is None else model.training.sampling
    sampling = replace(
        fitted,
        confidence=fitted.confidence if confidence is None else confidence,
        prevalence=fitted.prevalence if prevalence is None else prevalence,
        seed=whole("seed", seed, 0),
    )
    check_rate("confidence", sampling.confidence)
    if sampling.prevalence is not None:
        check_rate("prevalence", sampling.prevalence)
        if len(model.target.classes) > 2:
            raise UsageError(f"prevalence needs two classes, but the model has {len(model.target.classes)}.")
    return sampling


def evaluate(
    model: ModelRecord,
    table: Table,
    labels: Labels,
    sampling: Sampling = Sampling(),  # noqa: B008
    *,
    counts: Ints | None = None,
    groups: Ints | None = None,
    models: int = 1,
) -> Evaluation:
    """Count the errors of `model`, and give the holdout bound unless these are its training rows.

    `labels` are in the model's classes. Of `sampling`, only the confidence, seed, costs and prevalence count.
    """
    whole("models", models, 1)
    counted = count_predictions(predict_codes(model, table), labels, counts)
    if not rows_and_errors(counted)[0]:
        raise DataError("There are no labelled rows to evaluate the model on.")
    match: Match | Literal["same_counts"] = match_training(model, table, labels, counts)
    if match == "unknown" and model.training is not None and model.training.confusion == counted:
        match = "same_counts"
    result = Evaluation(counted, match, None)
    if result.is_training_table:
        return result
    certificate = certify_holdout(model, table, labels, sampling, counts=counts, groups=groups, models=models)
    return Evaluation(counted, result.match, certificate)
