"""The steps of a verification: read the rows as the model did, audit it, and repeat its proofs."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from pactron.base.control import watching_interrupts
from pactron.base.errors import DataError, ModelFileError, UsageError
from pactron.base.frozen import Frozen
from pactron.base.messages import Message, counted, listed, mention, quoted_list
from pactron.core.cards import Card
from pactron.core.claims import change_since_fit, why_no_claims
from pactron.core.columns import Column, LazyColumns, Table
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ColumnSpec, Feature, ModelRecord, Origin, Proof, Sampling, Training, Variant
from pactron.core.sample import Sample
from pactron.core.withholding import as_released, withdrawn
from pactron.documents.blocks import Document, Lines, Paragraph
from pactron.documents.text import text_lines
from pactron.evaluation.fingerprint import as_in_training
from pactron.evaluation.repairs import as_repaired
from pactron.evaluation.row_keys import with_keys_of
from pactron.evaluation.splits import SplitSample
from pactron.search.problem import Result, SearchSettings
from pactron.training.card_rows import CardRows, Limits
from pactron.training.costs import reported
from pactron.training.searches import Budget, ProgressLabel, Searches
from pactron.training.variants import class_of, narrowed
from pactron.verification.audit import Audit
from pactron.verification.dense import repeat_dense_proof

Optimality = Literal[
    "not_rechecked", "not_claimed", "confirmed", "confirmed_in_part", "refuted", "unfinished"
]


_UNLABELLED = "the count of rows without a label"
_OPTIMALITY = {
    "not_rechecked": "Optimality was not rechecked: that takes a new search.",
    "not_claimed": "Optimality was not rechecked, as the model does not claim it.",
    "confirmed": "Optimality was rechecked: a new search confirms what the model claims.",
    "confirmed_in_part": "The model is not proven optimal. A new search confirms the part that was proven.",
    "refuted": "Optimality was rechecked, and a new search contradicts the model.",
    "unfinished": "Optimality was not rechecked in full: the new search was stopped before its end.",
}


class Verification(Frozen, frozen=True):
    """What `verify` found. It is true when nothing is amiss.

    `checked` names the parts of the model that were worked out again, and `unchecked` those that were not.
    `withdrawn` says why bounds that the model was stored with do not hold, though their arithmetic may.
    """

    mismatches: tuple[Message, ...]
    checked: tuple[str, ...]
    optimality: Optimality
    unchecked: tuple[str, ...] = ()
    withdrawn: str | None = None

    @property
    def verified(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.verified

    def document(self) -> Document:
        if self.verified:
            verdict = f"Verified: the model and the table agree on {', '.join(self.checked)}."
        else:
            verdict = f"Not verified: {counted(len(self.mismatches), 'mismatch', 'mismatches')}."
        mismatches = (Message(f"  {text.source}") for text in self.mismatches)
        lines = [verdict, *mismatches, _OPTIMALITY[self.optimality]]
        if self.withdrawn:
            lines.append("Withdrawn: the certificate, and every other bound from this table.")
        if self.unchecked:
            lines.append(f"Not checked: {listed(self.unchecked)}.")
        return [Lines(tuple(lines)), *([Paragraph(self.withdrawn)] if self.withdrawn else [])]

    def as_json(self) -> dict[str, Any]:
        return {"verified": self.verified, **asdict(self)}

    def __str__(self) -> str:
        return "\n".join(text_lines(self.document()))


@dataclass(frozen=True, eq=False)
class _Claim:
    """No card of `hypothesis` within `limits` is below `lower_bound`, as the search counts."""

    where: str
    card_rows: CardRows
    label: int
    hypothesis: HypothesisClass
    limits: Limits
    lower_bound: int | float

    def contradictions(self, result: Result) -> Iterator[str]:
        if (
            result.value is not None
            and (value := reported(self.card_rows.unit * result.value)) < self.lower_bound
        ):
            yield f"{self.where} is not so: a new search found a card with {value}, below {self.lower_bound}."

    def confirmed_by(self, result: Result) -> bool:
        return (
            result.status == "infeasible"
            or reported(self.card_rows.unit * result.lower_bound) >= self.lower_bound
        )


def repeat_proofs(
    model: ModelRecord, first: CardRows, settings: SearchSettings
) -> tuple[Optimality, list[str]]:
    claims = list(_claims(model, first))
    budget, confirmed = Budget(settings.time_limit), True
    with watching_interrupts() as interrupts:
        searches = Searches(settings, interrupts)
        for claim in claims:
            progress_label = ProgressLabel("Repeating the proof", first.kind, first.unit)
            # What a stopped search proved can be confirmed without finishing it.
            searches.settings = replace(settings, goal=math.ceil(Fraction(claim.lower_bound) / first.unit))
            result = searches.run(
                claim.card_rows.problem(claim.label, claim.hypothesis, claim.limits), budget, progress_label
            )
            if searches.stopped == "interrupted":
                raise KeyboardInterrupt
            if contradictions := list(claim.contradictions(result)):
                return "refuted", contradictions
            confirmed = confirmed and claim.confirmed_by(result)
    if not (claims and confirmed):
        return "unfinished" if claims else "not_claimed", []
    proven = all(proof.status == "optimal" for proof in model.proofs)
    return "confirmed" if proven else "confirmed_in_part", []


def _claims(model: ModelRecord, first: CardRows) -> Iterator[_Claim]:
    hypothesis = model.hypothesis
    assert hypothesis is not None
    each_card_rows = first.along(model.cards)
    for index, (card_rows, card, proof) in enumerate(
        zip(each_card_rows, model.cards, model.proofs, strict=True)
    ):
        yield from _card_claims(f"What proofs[{index}] claims", card_rows, card, proof, hypothesis)
    for name in ("size_path", "weight_path", "alternatives", "change_path"):
        for index, variant in enumerate(getattr(model, name)):
            yield from _variant_claims(f"What {name}[{index}] claims", first, model, variant)


def _card_claims(
    where: str, card_rows: CardRows, card: Card, proof: Proof, hypothesis: HypothesisClass
) -> Iterator[_Claim]:
    limits = Limits.of(proof)
    if proof.status == "optimal" or proof.lower_bound > 0:
        yield _Claim(where, card_rows, card.label, hypothesis, limits, proof.lower_bound)
    if proof.status != "optimal" and proof.proven_terms >= 0:
        smaller = narrowed(hypothesis, proof.proven_terms)
        yield _Claim(where, card_rows, card.label, smaller, limits, _as_searched(card_rows, card))


def _variant_claims(where: str, first: CardRows, model: ModelRecord, variant: Variant) -> Iterator[_Claim]:
    assert model.hypothesis is not None
    if variant.status not in ("optimal", "optimal_per_card"):
        return
    hypothesis = class_of(variant, model.hypothesis)
    limits = Limits.of(model.proofs[0])
    if hypothesis.constraints.certified_minimums:
        # A variant does not keep its limits, but they were no tighter than its own errors.
        made = first.errors_by_class(variant.cards[0])
        limits = Limits(*(None if limit is None else own for limit, own in zip(limits, made, strict=True)))
    for card_rows, card in zip(first.along(variant.cards), variant.cards, strict=True):
        yield _Claim(where, card_rows, card.label, hypothesis, limits, _as_searched(card_rows, card))


def _as_searched(card_rows: CardRows, card: Card) -> int | float:
    return reported(card_rows.as_searched(card))


def verify(model: ModelRecord, sample: Sample, search: SearchSettings | None = None) -> Verification:
    """Work out again every claim that needs no search, and with `search` the proofs too.

    `sample` is the whole training table, held-out rows included, with all of the model's features.
    """
    if change := change_since_fit(model):
        return _of_changed(Origin(change, as_written=model), sample)
    if model.training is None and model.origin is not None:
        return _of_changed(model.origin, sample)
    withheld = withdrawn(model).withheld
    found = _verified(as_released(model), sample, search)
    return (
        msgspec.structs.replace(found, withdrawn=withheld.reason) if withheld and withheld.released else found
    )


def _of_changed(origin: Origin, sample: Sample) -> Verification:
    """A changed model never verifies. Where its old claims are at hand, this says which of them fail."""
    changed_model = f"The model was edited. {why_no_claims(origin)}"
    if origin.as_written is not None and origin.as_written.training is not None:
        with suppress(UsageError, DataError):
            found = _verified(as_released(origin.as_written), sample, None)
            return Verification((Message(changed_model), *found.mismatches), found.checked, "not_claimed")
    return Verification((Message(changed_model),), (), "not_claimed")


def _verified(model: ModelRecord, sample: Sample, search: SearchSettings | None) -> Verification:
    stated = training_of(model)
    _check_side_columns(stated.sampling, sample)
    if absent := [name for name in model.features if name not in sample.table.columns]:
        raise DataError(f"That takes every column of the fit, and {quoted_list(absent)} could not be read.")
    repaired = as_repaired(sample, stated.sampling.repairs, model.features)
    paid_for = len(model.features) if stated.sampling.prespecified else sample.table_columns
    unlabelled = sample.unlabelled
    sample = replace(
        repaired,
        table=_as_the_model_reads(sample.table, model),
        table_columns=stated.table_columns,
        unlabelled=stated.unlabelled,
    )
    sample = with_keys_of(stated.sampling.draw, replace(sample, weight_column=stated.sampling.weight_column))
    audit = Audit(model, stated, SplitSample.of(sample, stated.sampling))
    mismatches = list(dict.fromkeys(audit.mismatches(paid_for)))
    if not mismatches and None not in (stated.unlabelled, unlabelled) and stated.unlabelled != unlabelled:
        rows = counted(stated.unlabelled or 0, "row")
        mismatches.append(f"The model states {rows} without a label, but the table has {unlabelled:,}.")
    proven = model.dense if model.dense and model.dense.optimal else None
    optimality: Optimality = "not_rechecked" if model.proofs or proven else "not_claimed"
    if search is not None and proven and not mismatches:
        optimality, mismatches = repeat_dense_proof(proven, audit.training, stated.sampling)
    if search is not None and model.proofs and not mismatches:
        optimality, mismatches = repeat_proofs(model, audit.card_rows, search)
    checked, unchecked = _checked(model), _unchecked(model)
    if stated.unlabelled and unlabelled is None:  # Arrays hold only the rows that have a label.
        unchecked += (_UNLABELLED,)
    elif stated.unlabelled:
        checked += (_UNLABELLED,)
    return Verification(tuple(map(Message, mismatches)), checked, optimality, unchecked)


def training_of(model: ModelRecord) -> Training:
    if model.fitted_on is None:
        raise ModelFileError("The model says nothing of its training rows, so there is nothing to verify.")
    return model.fitted_on


def _check_side_columns(sampling: Sampling, sample: Sample) -> None:
    for option, stated, given in (
        ("sample_weight", sampling.weight_column, sample.weights),
        ("counts", sampling.count_column, sample.counts),
        ("groups", sampling.group_column, sample.groups),
    ):
        if stated is not None and given is None:
            raise UsageError(f"The model was fitted with {mention(option)}; give the same to verify it.")
        if stated is None and given is not None:
            raise UsageError(f"The model was fitted without {mention(option)}; leave that out to verify it.")


def _as_the_model_reads(table: Table, model: ModelRecord) -> Table:
    """The certificate pays for the model's way of reading a column, however this copy spells it."""
    training, table = training_of(model), as_in_training(model, table)
    described: tuple[Feature | ColumnSpec, ...] = (*training.features, *model.columns)
    spellings = training.spellings | {spec.name: spec.spelling for spec in described}

    def load(name: str) -> Column:
        column = table[name]
        return replace(column, spelling=spellings.get(name, column.spelling))

    return Table(LazyColumns(dict.fromkeys(model.features), load), table.rows)


def _unchecked(model: ModelRecord) -> tuple[str, ...]:
    parts = {
        "the rows behind the zones": any(zone.claim and not zone.claim.held_out for zone in model.zones),
        "the cross-validation": model.cross_validation,
        "the centres": model.centres,
        "the periods": model.periods,
        "the bootstrap": model.bootstrap,
        "the AUC by size": model.auc_by_size,
        "the comparison of widths": model.widths,
    }
    return tuple(name for name, present in parts.items() if present)


def _checked(model: ModelRecord) -> tuple[str, ...]:
    claims = [zone.claim for zone in model.zones if zone.claim]
    parts = {
        "the rows": training_of(model).fingerprint,
        "the errors": True,
        "the certificate": model.certificate,
        "the class of cards": model.hypothesis or model.dense,
        "the objective": model.proofs or model.dense,
        "the lower bound": model.dense and not model.dense.optimal,
        "the risks": model.risk or model.class_shares,
        "the paths": model.size_path or model.weight_path or model.change_path,
        "the alternatives": model.alternatives,
        "the validation": model.validation,
        "the zones": any(claim.held_out for claim in claims),
    }
    return tuple(name for name, present in parts.items() if present)
