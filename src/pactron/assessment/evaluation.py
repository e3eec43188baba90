"""A finished model on a labelled table: what it gets right, and what that certifies."""

from msgspec.structs import replace

from pactron.assessment.certify import certify_holdout
from pactron.assessment.confusion import Confusion, count_predictions, rows_and_errors
from pactron.assessment.fingerprint import match_training
from pactron.assessment.overlap import shares_rows
from pactron.assessment.risk import area_under_curve
from pactron.assessment.sampling import warn_if_labels_run
from pactron.core.certificate import Certificate
from pactron.core.checks import check_rate, whole
from pactron.core.errors import DataError, UsageError
from pactron.core.frozen import Frozen
from pactron.core.labels import Label
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import decide, model_scores
from pactron.explain.evaluation import Overlap, cautions, evaluation_lines


class Evaluation(Frozen, frozen=True):
    """What a model does on labelled rows. `print` shows it.

    `confusion[actual][predicted]` counts the rows by `classes`, and `certificate` bounds the true error
    from them. `overlap` says how many the model was fitted on: `all`, `many`, `none_found` or `unknown`.
    The first two get no certificate. `auc` is the area under the ROC curve, for two classes, and `notes`
    has the cautions that go with the result.
    """

    classes: tuple[Label, ...]
    confusion: Confusion
    auc: float | None
    overlap: Overlap
    certificate: Certificate | None
    notes: tuple[str, ...]

    @property
    def rows(self) -> int:
        return rows_and_errors(self.confusion)[0]

    @property
    def errors(self) -> int:
        return rows_and_errors(self.confusion)[1]

    @property
    def error_rate(self) -> float:
        return self.errors / self.rows

    @property
    def sensitivity(self) -> float | None:
        """None without positive rows, or with more than two classes."""
        return self._recall(1)

    @property
    def specificity(self) -> float | None:
        return self._recall(0)

    def _recall(self, label: int) -> float | None:
        rows = sum(self.confusion[label])
        return self.confusion[label][label] / rows if rows and len(self.classes) == 2 else None

    def __str__(self) -> str:
        return "\n".join(
            evaluation_lines(self.classes, self.confusion, self.auc, self.certificate, self.notes)
        )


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


def evaluate(model: ModelRecord, sample: Sample, sampling: Sampling, models: int = 1) -> Evaluation:
    """Count the errors of `model`, and give the holdout bound unless it was fitted on many of these rows."""
    whole("models", models, 1)
    scores = model_scores(model, sample.table)
    counted = count_predictions(decide(model, scores), sample.labels, sample.counts)
    if not rows_and_errors(counted)[0]:
        raise DataError("There are no labelled rows to evaluate the model on.")
    overlap = _overlap(model, sample, counted)
    certificate = None
    if overlap in ("none_found", "unknown"):
        _check_independence(sample, sampling)
        certificate = certify_holdout(model, sample, sampling, models=models)
    auc = None
    if len(scores) == 1:
        auc = area_under_curve(scores[0], sample.labels.codes == 1, sample.counts)
    return Evaluation(
        model.target.classes, counted, auc, overlap, certificate, tuple(cautions(model, overlap))
    )


def _overlap(model: ModelRecord, sample: Sample, counted: Confusion) -> Overlap:
    match = match_training(model, sample.table, sample.labels, sample.counts)
    if match == "unknown":  # Without a fingerprint, equal counts are all there is to go by.
        return "all" if model.training is not None and model.training.confusion == counted else "unknown"
    if match != "different":
        return "all"
    shared = shares_rows(model, sample)
    return "unknown" if shared is None else "many" if shared else "none_found"


def _check_independence(sample: Sample, sampling: Sampling) -> None:
    """New rows need groups or counts if the fit had them, or their bound would rest on the wrong unit."""
    for option, fitted, given, otherwise in (
        (
            "groups",
            sampling.group_column,
            sample.groups,
            "If they are independent, give groups=range(len(y))",
        ),
        ("counts", sampling.count_column, sample.counts, "If each stands for one, give counts=[1] * len(y)"),
    ):
        if fitted is not None and given is None:
            raise UsageError(
                f"The model was fitted with {option}; give {option} for these rows too. {otherwise}."
            )
    if sample.groups is None and sample.counts is None:
        warn_if_labels_run(sample.labels)
