"""A finished model on a labelled table: what it gets right, and what that certifies."""

import dataclasses
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace

from pactron.assessment.certify import certify_holdout
from pactron.assessment.confusion import Confusion, count_predictions, rows_and_errors
from pactron.assessment.fingerprint import columns_match_training, match_training
from pactron.assessment.overlap import shares_rows
from pactron.core.cards import columns_of
from pactron.core.certificate import Certificate
from pactron.core.checks import check_rate, whole
from pactron.core.columns import Table
from pactron.core.errors import DataError, UsageError
from pactron.core.labels import Label
from pactron.core.record import Caution, ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import Scores, decide, model_scores, predict_codes
from pactron.core.validation import Calibration, Comparison, NetBenefit, Subgroup, ThresholdRates, Validation
from pactron.explain import validation as wording
from pactron.explain.evaluation import Overlap, bound_section, cautions, errors_section
from pactron.explain.sections import Section, Shown
from pactron.tables.screening.cautions import find_cautions, warn_of
from pactron.tables.screening.leaks import leaks

SEEN: tuple[Overlap, ...] = ("all", "many")


class Evaluation(Shown, frozen=True):
    """What a model does on labelled rows. `print` shows it.

    `confusion[actual][predicted]` counts the rows by `classes`, and `certificate` bounds the true error
    from them. `overlap` says how many the model was fitted on: `all`, `many`, `none_found` or `unknown`.
    The first two get no certificate. `auc` is the area under the ROC curve, for two classes, and `notes`
    says what the bounds rest on. `cautions` are signs of related rows or of a leak in these rows.

    For two classes, `validation` holds the other measures, and the commonest are attributes here too. A name
    that ends in `_lower` or `_upper` is certified. All else is an estimate.
    """

    classes: tuple[Label, ...]
    confusion: Confusion
    auc: float | None
    overlap: Overlap
    certificate: Certificate | None
    notes: tuple[str, ...]
    validation: Validation | None = None
    subgroups: tuple[Subgroup, ...] = ()
    comparison: Comparison | None = None
    confidence: float = 0.95
    cautions: tuple[Caution, ...] = ()
    start: int | Decimal = 0  # Of a card for two classes. Every score includes it.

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

    @property
    def auc_interval(self) -> tuple[float, float] | None:
        return None if self.validation is None else self.validation.auc_interval

    @property
    def auc_lower(self) -> float | None:
        return None if self.validation is None else self.validation.auc_lower

    @property
    def gini(self) -> float | None:
        return None if self.validation is None else self.validation.gini

    @property
    def ks(self) -> float | None:
        return None if self.validation is None else self.validation.ks

    @property
    def brier(self) -> float | None:
        return None if self.validation is None else self.validation.brier

    @property
    def log_loss(self) -> float | None:
        return None if self.validation is None else self.validation.log_loss

    @property
    def calibration(self) -> Calibration | None:
        return None if self.validation is None else self.validation.calibration

    @property
    def thresholds(self) -> tuple[ThresholdRates, ...]:
        return () if self.validation is None else self.validation.thresholds

    @property
    def net_benefit(self) -> tuple[NetBenefit, ...]:
        return () if self.validation is None else self.validation.net_benefit

    def summary(self) -> list[Section]:
        """The errors, the main estimates and the main claims."""
        names, found = [str(name) for name in self.classes], self.validation
        estimates = [] if found is None else [wording.estimates(found, self.confidence)]
        claims = list(wording.certified_sentences(found, names)) if found and self.certificate else []
        return [
            errors_section(names, self.confusion),
            *estimates,
            bound_section(self.certificate, self.rows, claims, self.notes),
        ]

    def sections(self) -> list[Section]:
        sections, found = self.summary(), self.validation
        if found is None:
            return sections
        if self.comparison is not None:
            sections.append(wording.comparison_section(self.comparison, self.rows, self.confidence))
        if self.subgroups:
            sections.append(wording.subgroup_table(self.subgroups))
        sections += [
            wording.threshold_table(found, self.start),
            wording.band_table(found),
            wording.benefit_table(found),
        ]
        if self.certificate is not None:
            sections.append(wording.joint_claims(found, self.subgroups, self.comparison))
        return sections

    def as_json(self) -> dict[str, Any]:
        """What `evaluate --json` prints. With more than two classes, the measures for two are None."""
        fields = msgspec.to_builtins(self, builtin_types=[Decimal])
        measures = fields.pop("validation") or dict.fromkeys(Validation.__struct_fields__)
        figures = ("rows", "errors", "error_rate", "sensitivity", "specificity")
        return {
            **{name: getattr(self, name) for name in figures},
            "positives": sum(self.confusion[1]) if len(self.classes) == 2 else None,
            **fields,
            **{name: value for name, value in measures.items() if name not in (*fields, "rows", "positives")},
        }


def evaluation_sampling(
    model: ModelRecord, *, confidence: float | None = None, prevalence: float | None = None, seed: int = 0
) -> Sampling:
    """The confidence, costs and prevalence that `model` was fitted with, unless others are given."""
    fitted = Sampling() if model.fitted_on is None else model.fitted_on.sampling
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
    sample: Sample,
    sampling: Sampling,
    models: int = 1,
    scores: list[Scores] | None = None,
) -> Evaluation:
    """Count the errors of `model`, and give the holdout bound unless it was fitted on many of these rows.

    `validation.evaluation.validate` adds the measures for two classes, and passes the `scores` that it has.
    """
    whole("models", models, 1)
    predicted = decide(model, scores or model_scores(model, sample.table))
    counted = count_predictions(predicted, sample.labels, sample.counts)
    if not rows_and_errors(counted)[0]:
        raise DataError("There are no labelled rows to evaluate the model on.")
    overlap = overlap_with_training(model, sample)
    certificate = None
    signs: tuple[Caution, ...] = ()
    if overlap not in SEEN:
        signs = check_independence(model, sample, sampling)
        certificate = certify_holdout(model, sample, sampling, models=models)
    notes = tuple(cautions(model, overlap))
    return Evaluation(
        model.target.classes,
        counted,
        None,
        overlap,
        certificate,
        notes,
        confidence=sampling.confidence,
        cautions=signs,
    )


def overlap_with_training(model: ModelRecord, sample: Sample) -> Overlap:
    match = match_training(model, sample.table, sample.labels, sample.counts)
    if match == "unknown" and model.training is None:
        return "all" if columns_match_training(model, sample) else "unknown"
    if match == "unknown" and model.training is not None:  # Equal counts are all there is to go by.
        counted = count_predictions(predict_codes(model, sample.table), sample.labels, sample.counts)
        return "all" if model.training.confusion == counted else "unknown"
    if match != "different":
        return "all"
    shared = shares_rows(model, sample)
    return "unknown" if shared is None else "many" if shared else "none_found"


def cautions_for(model: ModelRecord, sample: Sample, aside: Table | None = None) -> tuple[Caution, ...]:
    """Signs of related rows in any column, or else of a leak in a column that the cards read."""
    read = dataclasses.replace(sample, table=sample.table.select(columns_of(model.cards)))
    return find_cautions(sample, aside, with_leaks=False) or tuple(leaks(read))


def check_independence(model: ModelRecord, sample: Sample, sampling: Sampling) -> tuple[Caution, ...]:
    """New rows need groups or counts if the fit had them, or their bound would rest on the wrong unit.

    It warns of their cautions, and returns them.
    """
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
    return warn_of(cautions_for(model, sample) if sample.cautions is None else sample.cautions)
