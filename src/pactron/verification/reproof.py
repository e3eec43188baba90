"""Repeating the searches behind a model's claims of optimality."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from pactron.core.cards import Card
from pactron.core.hypothesis import HypothesisClass
from pactron.core.interrupts import watching_interrupts
from pactron.core.record import ModelRecord, Proof, Variant
from pactron.search.problem import Result, SearchSettings
from pactron.training.budget import Budget
from pactron.training.card_rows import CardRows, Limits
from pactron.training.costs import reported
from pactron.training.searches import ProgressLabel, Searches
from pactron.training.variants import class_of, narrowed
from pactron.verification.result import Optimality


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
    return "confirmed" if all(
        proof.status == "optimal" for proof in model.proofs
    ) else "confirmed_in_part", []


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
