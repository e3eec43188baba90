"""Checking a model's claims against the table that it was fitted on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.columns import Column, LazyColumns, Table
from pactron.core.errors import DataError, ModelFileError, UsageError
from pactron.core.frozen import Frozen
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ColumnSpec, ModelRecord, Proof, Sampling, Training, Variant
from pactron.core.wording import counted
from pactron.search.problem import Effort
from pactron.tables.arrays import as_labels, as_table, position_names
from pactron.tables.classes import labels_in
from pactron.tables.matching import table_for
from pactron.tables.names import match_names
from pactron.theory.code import CODE_VERSION
from pactron.training.costs import reported, whole_costs
from pactron.training.findings import count_errors, holdout_certificate, with_findings
from pactron.training.membership import breaches
from pactron.training.options import read_effort
from pactron.training.reproof import repeat_proofs
from pactron.training.sample import Sample
from pactron.training.searches import Watcher
from pactron.training.solver import certifies_minimums, certify_cards
from pactron.training.stages import Limits, Stage, training_limits
from pactron.training.variants import narrowed

Optimality = Literal["not_rechecked", "not_claimed", "confirmed", "refuted", "unfinished"]
Mismatches = Iterator[str]

# Another machine's logarithms differ in their last digits, and sums of weights with the order of the rows.
_BOUND_TOLERANCE = 1e-13
_SUM_TOLERANCE = 1e-9
_OPTIMALITY = {
    "not_rechecked": "Optimality was not rechecked: that takes a new search.",
    "not_claimed": "Optimality was not rechecked, as the model does not claim it.",
    "confirmed": "Optimality was rechecked: a new search confirms what the model claims.",
    "refuted": "Optimality was rechecked, and a new search contradicts the model.",
    "unfinished": "Optimality was not rechecked in full: the new search was stopped before its end.",
}


class Verification(Frozen, frozen=True):
    """What `verify` found. It is true when nothing is amiss.

    `checked` names the parts of the model that were worked out again.
    """

    mismatches: tuple[str, ...]
    checked: tuple[str, ...]
    optimality: Optimality

    @property
    def passed(self) -> bool:
        return not self.mismatches

    @property
    def optimality_rechecked(self) -> bool:
        return self.optimality in ("confirmed", "refuted")

    def __bool__(self) -> bool:
        return self.passed

    def lines(self) -> list[str]:
        if self.passed:
            verdict = [f"Verified: the model and the table agree on {', '.join(self.checked)}."]
        else:
            verdict = [f"Not verified: {counted(len(self.mismatches), 'mismatch', 'mismatches')}."]
        return [*verdict, *(f"  {text}" for text in self.mismatches), _OPTIMALITY[self.optimality]]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def verify(
    model: ModelRecord, sample: Sample, search: Effort | None = None, watcher: Watcher | None = None
) -> Verification:
    """Work out again every claim that needs no search, and with `search` the proofs too.

    `sample` is the whole training table, held-out rows included, with all of the model's features.
    """
    stated = training_of(model)
    _check_side_columns(stated.sampling, sample)
    paid_for = len(model.features) if stated.sampling.prespecified else sample.table_columns
    sample = changed(
        sample, table=_as_the_model_reads(sample.table, model), table_columns=stated.table_columns
    )
    training, held_out = sample.split(stated.sampling)
    audit = _Audit(model, stated, sample, training, held_out)
    mismatches = list(dict.fromkeys(audit.mismatches(paid_for)))
    optimality: Optimality = "not_rechecked" if model.proofs else "not_claimed"
    if search is not None and model.proofs and not mismatches:
        optimality, mismatches = repeat_proofs(model, audit.stage, search, watcher)
    return Verification(tuple(mismatches), _checked(model), optimality)


def verify_arrays(
    model: ModelRecord,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    counts: Any = None,
    groups: Any = None,
    optimality: bool = False,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Verification:
    """`verify` for what was given to an estimator's `fit`."""
    effort = read_effort(time_limit, n_jobs)
    table = feature_table(model, X)
    labels = labels_in(model.target, as_labels(y, table.rows))
    sample = Sample.from_arrays(table, labels, sample_weight, counts, groups)
    return verify(model, sample, effort if optimality else None)


def feature_table(model: ModelRecord, X: Any) -> Table:
    """Every column of `X`, with the cards' own read as `predict` reads them."""
    read, given = table_for(model, X, warn=False), as_table(X)
    if list(given.names) == position_names(len(model.features)) or model.features == tuple(
        position_names(len(given.names))
    ):
        sources = dict(zip(model.features, given.names, strict=True))
    else:
        sources = match_names(model.features, given.names, "the frame")
    unused = [name for name in given.names if name not in {*sources.values(), *sources, model.target.column}]

    def load(name: str) -> Column:
        return read[name] if name in read.columns else changed(given[sources.get(name, name)], name=name)

    return Table(LazyColumns(dict.fromkeys([*sources, *unused]), load), given.rows)


def training_of(model: ModelRecord) -> Training:
    if model.training is None:
        raise ModelFileError("The model says nothing of its training rows, so there is nothing to verify.")
    return model.training


def _check_side_columns(sampling: Sampling, sample: Sample) -> None:
    for option, stated, given in (
        ("sample_weight", sampling.weight_column, sample.weights),
        ("counts", sampling.count_column, sample.counts),
        ("groups", sampling.group_column, sample.groups),
    ):
        if stated is not None and given is None:
            raise UsageError(f"The model was fitted with {option}; give the same to verify it.")
        if stated is None and given is not None:
            raise UsageError(f"The model was fitted without {option}; leave that out to verify it.")


def _as_the_model_reads(table: Table, model: ModelRecord) -> Table:
    """The certificate pays for the model's way of reading a column, however this copy spells it."""
    spellings = training_of(model).spellings | {spec.name: spec.spelling for spec in model.columns}

    def load(name: str) -> Column:
        column = table[name]
        return changed(column, spelling=spellings.get(name, column.spelling))

    return Table(LazyColumns(dict.fromkeys(model.features), load), table.rows)


def _tight_columns(model: ModelRecord, found: ModelRecord) -> Iterator[ColumnSpec]:
    """For floats of full precision, a perceptron states only an upper limit on a column's decimals."""
    decimals = {spec.name: spec.decimals for spec in found.columns}
    for spec in model.columns:
        loose = model.perceptron is not None and spec.decimals > max(
            15, decimals.get(spec.name, spec.decimals)
        )
        yield replace(spec, decimals=decimals[spec.name]) if loose else spec


def _checked(model: ModelRecord) -> tuple[str, ...]:
    parts = {
        "the rows": training_of(model).fingerprint,
        "the errors": True,
        "the certificate": model.certificate,
        "the class of cards": model.hypothesis,
        "the objective": model.proofs,
        "the risks": model.risk or model.class_shares,
        "the paths": model.size_path or model.weight_path,
        "the alternatives": model.alternatives,
    }
    return tuple(name for name, present in parts.items() if present)


@dataclass(eq=False)
class _Audit:
    model: ModelRecord
    stated: Training
    whole: Sample
    training: Sample
    held_out: Sample | None

    @cached_property
    def stage(self) -> Stage:
        rows = self.training
        return Stage.first(rows, whole_costs(rows.labels, self.stated.sampling, rows.weights, rows.counts))

    def mismatches(self, paid_for: int) -> Mismatches:
        if self.stated.table_columns < paid_for:
            yield (
                f"The certificate pays for a choice among {counted(self.stated.table_columns, 'column')}, "
                f"but the table has {paid_for:,}. Leave out (--ignore) only those that the fit never saw."
            )
        for check in (self._findings, self._class, self._certificate, self._proofs, self._variants):
            try:
                yield from check()
            except (UsageError, DataError) as error:
                yield str(error)

    def _findings(self) -> Mismatches:
        model, stated = self.model, self.stated
        found = with_findings(model, self.whole, self.training, stated.sampling)
        recounted = training_of(found)
        if stated.fingerprint not in ("", recounted.fingerprint):
            yield "The table is not the one that the model was fitted on, or the cards read other columns."
        if (stated.errors, stated.rows) != (recounted.errors, recounted.rows):
            yield (
                f"The model states {counted(stated.errors, 'error')} on {counted(stated.rows, 'row')}, "
                f"but makes {recounted.errors:,} on {recounted.rows:,}."
            )
        else:
            yield from differences("training.confusion", stated.confusion, recounted.confusion)
        yield from differences("columns", tuple(_tight_columns(model, found)), found.columns)
        for name in ("risk", "score_counts", "class_shares"):
            if getattr(model, name):
                yield from differences(name, getattr(model, name), getattr(found, name), _SUM_TOLERANCE)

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
    def _code_version(self) -> int:
        return self.model.certificate.code_version if self.model.certificate else CODE_VERSION

    def _on_training_rows(self, cards: tuple[Card, ...]) -> Certificate:
        if self.model.hypothesis is None:
            raise UsageError("The model states no class of cards, which its certificate needs.")
        return certify_cards(
            cards, self.training, self.stated.sampling, self.model.hypothesis, code_version=self._code_version
        )

    def _certificate(self) -> Mismatches:
        model, sampling = self.model, self.stated.sampling
        found: Certificate | None = None
        if model.perceptron is not None:
            from pactron.training.rosenblatt import repeat_run

            run, found = repeat_run(model, self.training, sampling)
            yield from differences("perceptron", model.perceptron, run or model.perceptron, _SUM_TOLERANCE)
        if model.certificate is None:
            return
        if self.held_out is not None:
            found = holdout_certificate(model, self.held_out, sampling, code_version=self._code_version)
        elif model.perceptron is None:
            found = self._on_training_rows(model.cards)
        if found is not None and found.code_version != CODE_VERSION:
            found = replace(
                found, assumptions=model.certificate.assumptions
            )  # Their wording may have moved on.
        yield from differences("certificate", model.certificate, found)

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
            if not self._within(model.cards, Limits(proof.max_false_positives, proof.max_false_negatives)):
                yield f"The card makes more errors than the limits of {where} allow."

    def _restated(self, stage: Stage, card: Card, proof: Proof, hypothesis: HypothesisClass) -> Proof:
        found = stage.restated(proof, card)[0]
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


def differences(where: str, stated: object, found: object, tolerance: float = _BOUND_TOLERANCE) -> Mismatches:
    """Where two values of a model file differ. A list is followed only to its first entry that does."""
    if isinstance(stated, msgspec.Struct) and type(stated) is type(found):
        for name in stated.__struct_fields__:
            yield from differences(f"{where}.{name}", getattr(stated, name), getattr(found, name), tolerance)
    elif isinstance(stated, tuple) and isinstance(found, tuple):
        if len(stated) != len(found):
            yield f"{where} has a length of {len(stated):,}, but the table gives {len(found):,}."
            return
        for index, pair in enumerate(zip(stated, found, strict=True)):
            if different := list(differences(f"{where}[{index}]", *pair, tolerance)):
                yield from different
                return
    elif not _same(stated, found, tolerance):
        yield f"{where} is {_shown(stated)}, but the table gives {_shown(found)}."


def _same(stated: object, found: object, tolerance: float) -> bool:
    if isinstance(found, float) and isinstance(stated, int | float):
        return abs(stated) < 1e308 and math.isclose(stated, found, rel_tol=tolerance)
    return stated == found


def _shown(value: Any) -> str:
    if isinstance(value, msgspec.Struct):
        return "present"
    return "none" if value is None else repr(value) if isinstance(value, str) else str(value)
