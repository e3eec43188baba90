"""Every claim of a model that needs no search, set against its table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from pactron.assessment.confusion import count_errors
from pactron.assessment.fingerprint import column_digest, match_training
from pactron.assessment.methods import METHODS, method_name
from pactron.assessment.sampling import SplitSample
from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.decimals import SAFE_DIGITS
from pactron.core.errors import DataError, UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ColumnSpec, ModelRecord, Proof, Training, Variant
from pactron.core.sample import Sample
from pactron.core.wording import counted, quoted_list
from pactron.theory.code import CODE_VERSION
from pactron.training.card_rows import CardRows, Limits, training_limits
from pactron.training.costs import reported, whole_costs
from pactron.training.findings import with_findings
from pactron.training.minimums import certifies_minimums
from pactron.training.variants import narrowed
from pactron.verification.differences import SUM_TOLERANCE, Mismatches, differences
from pactron.verification.membership import breaches

_SURE_DECIMALS = 8
_LAST_DIGITS = "Some numbers differ in their last digits; have pandas read with float_precision='round_trip'."


def _in_columns(names: list[str], only_in_gaps: bool) -> str:
    hint = " A level such as 'None' is missing on one side; pandas keeps it with keep_default_na=False."
    which = "column" if len(names) == 1 else "columns"
    return (
        f"The table is not the one that the model was fitted on: it differs in the {which} "
        f"{quoted_list(names)}.{hint * only_in_gaps}"
    )


def _comparable(model: ModelRecord, found: ModelRecord, exactly: bool) -> Iterator[ColumnSpec]:
    """The model's columns, less what need not agree.

    For floats of full precision, a perceptron states only an upper limit on a column's decimals. Unless the
    table is `exactly` that of the fit, the last digits of a range may differ.
    """
    recounted = {spec.name: spec for spec in found.columns}
    for spec in model.columns:
        other = recounted.get(spec.name, spec)
        if not exactly and spec.decimals > _SURE_DECIMALS:
            yield replace(spec, low=other.low, high=other.high, decimals=other.decimals)
        elif model.perceptron is not None and spec.decimals > max(SAFE_DIGITS, other.decimals):
            yield replace(spec, decimals=other.decimals)
        else:
            yield spec


@dataclass(eq=False)
class Audit:
    """`rows` are split as the model says."""

    model: ModelRecord
    stated: Training
    rows: SplitSample

    @property
    def training(self) -> Sample:
        return self.rows.training

    @cached_property
    def stage(self) -> CardRows:
        rows = self.training
        return CardRows.first(rows, whole_costs(rows, self.stated.sampling))

    def mismatches(self, paid_for: int) -> Mismatches:
        rows = self.rows.whole
        match = match_training(self.model, rows.table, rows.labels, rows.counts)
        differing = [
            feature.name
            for feature in self.stated.features
            if feature.digest != column_digest(rows.table[feature.name], rows)
        ]
        if differing and (match == "same" or len(differing) < len(self.stated.features)):
            yield _in_columns(differing, only_in_gaps=match == "same")
            return
        if match == "different":
            yield (
                "The table is not the one that the model was fitted on, or the cards read other columns. "
                "To test the model on new rows, use evaluate."
            )
            return
        if self.stated.table_columns < paid_for:
            yield (
                f"The certificate pays for a choice among {counted(self.stated.table_columns, 'column')}, "
                f"but the table has {paid_for:,}. Name those that the fit never saw with --added-column."
            )
        for check in (self._findings, self._class, self._certificate, self._proofs, self._variants):
            try:
                yield from check()
            except (UsageError, DataError) as error:
                yield str(error)

    def _findings(self) -> Mismatches:
        model, stated = self.model, self.stated
        found = with_findings(model, self.rows, version_1=not stated.features)
        recounted = found.training
        assert recounted is not None
        exactly = stated.fingerprint in ("", recounted.fingerprint)
        nearly = bool(stated.features) and stated.loose_fingerprint == recounted.loose_fingerprint
        if not (exactly or nearly):
            yield "The table is not the one that the model was fitted on, in columns that no card reads."
        elif not exactly and (self.rows.held_out is not None or self.training.groups is not None):
            yield f"The rows that were drawn depend on every digit. {_LAST_DIGITS}"
        if (stated.errors, stated.rows) != (recounted.errors, recounted.rows):
            yield (
                f"The model states {counted(stated.errors, 'error')} on {counted(stated.rows, 'row')}, "
                f"but makes {recounted.errors:,} on {recounted.rows:,}."
            )
        else:
            yield from differences("training.confusion", stated.confusion, recounted.confusion)
        if stated.sketch not in (None, recounted.sketch) or stated.card_sketch not in (
            None,
            recounted.card_sketch,
        ):
            yield "The sketch of the training rows is not that of the table."
        yield from differences("columns", tuple(_comparable(model, found, exactly)), found.columns)
        for name in ("risk", "score_counts", "class_shares", *["profile"] * exactly):
            if getattr(model, name):
                yield from differences(name, getattr(model, name), getattr(found, name), SUM_TOLERANCE)

    def _class(self) -> Mismatches:
        if self.model.hypothesis is not None:
            yield from self._members("The", self.model.cards, self.model.hypothesis)

    def _members(self, whose: str, cards: tuple[Card, ...], hypothesis: HypothesisClass) -> Mismatches:
        rows, constraints = self.training, hypothesis.constraints
        limits = training_limits(constraints, rows) if len(cards) == 1 else Limits()
        for stage, card in zip(self.stage.along(cards), cards, strict=True):
            clauses = breaches(card, hypothesis, rows.table, stage.candidates(card, hypothesis, limits))
            yield from (f"{whose} card {clause}." for clause in clauses)
        if constraints.min_sensitivity is None and constraints.min_specificity is None:
            return
        if len(cards) > 1:
            yield "Minimum rates need two classes."
        elif constraints.certified_minimums:
            if not certifies_minimums(self._on_training_rows(cards), constraints):
                yield f"{whose} card's certified rates fall short of the stated minimums."
        elif not self._within(cards, limits):
            yield f"{whose} card's training rates fall short of the stated minimums."

    def _within(self, cards: tuple[Card, ...], limits: Limits) -> bool:
        pairs = zip(self.stage.errors_by_class(cards[0]), limits, strict=True)
        return all(limit is None or errors <= limit for errors, limit in pairs)

    @property
    def _code_version(self) -> int | None:
        return self.model.certificate.code_version if self.model.certificate else None

    def _on_training_rows(self, cards: tuple[Card, ...]) -> Certificate:
        method = METHODS[method_name(replace(self.stated.sampling, holdout=None))]
        return method.certify(replace(self.model, cards=cards), self.rows, self._code_version)

    def _certificate(self) -> Mismatches:
        model, sampling, stated = self.model, self.stated.sampling, self.model.certificate
        found: Certificate | None = None
        if model.perceptron is not None:
            from pactron.training.rosenblatt import repeat_run

            run, found = repeat_run(model, self.training, sampling)
            yield from differences("perceptron", model.perceptron, run or model.perceptron, SUM_TOLERANCE)
        if stated is None:
            return
        if model.perceptron is None or sampling.holdout is not None:
            method = METHODS.get(stated.method)
            if method is None or method.held_out != (sampling.holdout is not None):
                yield from differences("certificate.method", stated.method, method_name(sampling))
                return
            found = method.certify(model, self.rows, stated.code_version)
        if found is not None and found.code_version != CODE_VERSION:
            found = replace(found, assumptions=stated.assumptions)  # Their wording may have moved on.
        yield from differences("certificate", stated, found)

    def _proofs(self) -> Mismatches:
        model = self.model
        if not model.proofs or model.hypothesis is None:
            return
        stages = self.stage.along(model.cards)
        for index, (stage, card, proof) in enumerate(zip(stages, model.cards, model.proofs, strict=True)):
            where = f"proofs[{index}]"
            yield from differences(where, proof, self._restated(stage, card, proof, model.hypothesis))
            if proof.status in ("infeasible", "no_feasible_found"):
                yield f"{where}.status is {proof.status}, but there is a card."
            if proof.lower_bound > proof.objective.value:
                yield f"{where}.lower_bound is above the objective of the card itself."
            if not self._within(model.cards, Limits.of(proof)):
                yield f"The card makes more errors than the limits of {where} allow."

    def _restated(self, stage: CardRows, card: Card, proof: Proof, hypothesis: HypothesisClass) -> Proof:
        problem = stage.problem(card.label, hypothesis, Limits.of(proof))
        found = replace(stage.restated(proof, card)[0], candidates=len(problem.usable_candidates()))
        if proof.status == "optimal":
            found = replace(found, lower_bound=reported(stage.as_searched(card)), covered=1.0)
        if hypothesis.constraints.certified_minimums:
            return found
        limits = training_limits(hypothesis.constraints, self.training)
        return replace(found, max_false_positives=limits[0], max_false_negatives=limits[1])

    def _variants(self) -> Mismatches:
        for name in ("size_path", "weight_path", "alternatives"):
            for index, variant in enumerate(getattr(self.model, name)):
                yield from self._variant(f"{name}[{index}]", variant)

    def _variant(self, where: str, variant: Variant) -> Mismatches:
        error_upper = self._on_training_rows(variant.cards).error_upper
        assert self.model.hypothesis is not None
        hypothesis = narrowed(self.model.hypothesis, variant.max_terms, variant.max_weight, variant.without)
        yield from self._members(f"In {where}, the", variant.cards, hypothesis)
        cost = reported(self.stage.total(variant.cards)) if self.stage.costs.kind == "cost" else None
        errors = count_errors(variant.cards, self.training)
        yield from differences(
            where, variant, replace(variant, errors=errors, error_upper=error_upper, cost=cost)
        )
