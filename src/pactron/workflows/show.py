"""A model as a job's input, and as its result: in words, as JSON, or as text to edit."""

import os
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, assert_never

import msgspec

from pactron.base.files import PathLike
from pactron.core.cards import Card, Term
from pactron.core.centres import centres_json
from pactron.core.claims import in_force
from pactron.core.conditions import AllOf, AnyOf, Comparison, InLevels, IsMissing, Scaled, meaning
from pactron.core.modelfile import read_model, write_model
from pactron.core.periods import periods_json
from pactron.core.printed import printed_card, total_scale
from pactron.core.record import ModelRecord, Proof, Variant
from pactron.core.zones import claims_in_force
from pactron.documents.blocks import Document
from pactron.wording.frames import card_rows
from pactron.wording.model import model_document
from pactron.wording.withheld import why_not_certified

# A model, or the path of its file.
GivenModel = ModelRecord | PathLike


def opened(model: GivenModel) -> ModelRecord:
    """A model that was changed after its fit comes without its claims."""
    return in_force(model) if isinstance(model, ModelRecord) else read_model(model)


def files_of(*given: object) -> list[PathLike]:
    """Those of a job's inputs that are files, which its output must not replace."""
    return [each for each in given if isinstance(each, str | os.PathLike)]


@dataclass(frozen=True)
class ShownModel:
    model: ModelRecord
    details: bool = False

    def document(self) -> Document:
        return model_document(self.model, details=self.details)

    def as_json(self) -> dict[str, Any]:
        return _summary(self.model)

    def save(self, path: PathLike) -> None:
        write_model(self.model, path)


def show(model: GivenModel, *, details: bool = False) -> ShownModel:
    return ShownModel(opened(model), details)


def editable(model: GivenModel) -> str:
    from pactron.card_text.editable import editable_text

    return editable_text(opened(model))


def _summary(model: ModelRecord) -> dict[str, Any]:
    """Every key at the top is always there, and null where the model has no such thing.

    With several cards, what belongs to one card is null at the top and found under `cards`.
    """
    proofs = model.proofs or (None,) * len(model.cards)
    cards = [{**_card(model, card), **_proof(proof)} for card, proof in zip(model.cards, proofs, strict=True)]
    only = cards[0] if len(cards) == 1 else dict.fromkeys(cards[0])
    training, scale = model.training, total_scale(model)
    binary = len(model.target.classes) == 2
    return {
        "target": model.target.column,
        "classes": model.target.classes,
        "positive": model.target.classes[1] if binary else None,
        "horizon": model.target.horizon and msgspec.structs.asdict(model.target.horizon),
        "censored": training and training.censored,
        "rows": training and training.rows,
        "unlabelled": training and training.unlabelled,
        "positives": sum(training.confusion[1]) if training and binary else None,
        "errors": training and training.errors,
        "confusion": training and training.confusion,
        **{key: value for key, value in only.items() if key != "label"},
        "status": model.status,
        "certificate": msgspec.to_builtins(model.certificate),
        "not_certified": why_not_certified(model),
        "independent": training and training.sampling.independent,
        "repairs": msgspec.to_builtins(training.sampling.repairs if training else ()),
        "held_out_confusion": (model.withheld and model.withheld.held_out) or None,
        "cautions": msgspec.to_builtins(model.cautions),
        "changed": model.origin and model.origin.change,
        "optimum": model.optimum
        and {**msgspec.structs.asdict(model.optimum), "card": _card(model, model.optimum.card)},
        "hypothesis": msgspec.to_builtins(model.hypothesis),
        "perceptron": msgspec.to_builtins(model.perceptron),
        "dense": msgspec.to_builtins(model.dense),
        "widths": msgspec.to_builtins(model.widths),
        "rule": model.rule,
        "cards": cards,
        "risk": [msgspec.structs.asdict(band) for band in model.risk],
        "cross_validation": msgspec.to_builtins(model.cross_validation),
        "not_cross_validated": model.not_cross_validated,
        "bootstrap": msgspec.to_builtins(model.bootstrap),
        "auc_by_size": [msgspec.structs.asdict(point) for point in model.auc_by_size],
        **centres_json(model.centres),
        **periods_json(model.periods),
        "validation": msgspec.to_builtins(model.validation, builtin_types=[Decimal]),
        "display_names": {spec.name: spec.title for spec in model.columns if spec.title},
        "units": {spec.name: spec.unit for spec in model.columns if spec.unit},
        "logistic": msgspec.to_builtins(model.logistic),
        "cox": msgspec.to_builtins(model.cox),
        "credit_scale": msgspec.to_builtins(model.credit_scale),
        "cutoffs": [
            {name: getattr(cutoff, name) for name in ("above", "approved", "bad_rate", "bads_declined")}
            for cutoff in model.cutoffs
        ],
        "total": {"origin": scale.origin, "factor": scale.factor} if len(cards) == 1 else None,
        "bins": printed_card(model) and list(map(asdict, card_rows(model, model.cards[0]))),
        "zones": [msgspec.structs.asdict(zone) for zone in claims_in_force(model.zones, model.cards)],
        "size_path": [_variant(model, variant) for variant in model.size_path],
        "weight_path": [_variant(model, variant) for variant in model.weight_path],
        "change_path": [_variant(model, variant) for variant in model.change_path],
        "alternatives": [_variant(model, variant) for variant in model.alternatives],
    }


def _number(text: str) -> Decimal | str:
    try:
        return Decimal(text)
    except ArithmeticError:  # A date.
        return text


def _value(term: Term) -> Decimal | str | None:
    match found := meaning(term):
        case Comparison() | Scaled():
            return None if term.value is None else _number(term.value)
        case InLevels() | IsMissing() | AllOf() | AnyOf():
            return term.value
        case _:
            assert_never(found)


def _term(term: Term) -> dict[str, Any]:
    where_present = {
        "levels": term.levels,
        "excluding": [_number(code) for code in term.excluding],
        "parts": [_term(part) for part in term.parts],
    }
    return {
        "column": term.column,
        "op": term.op,
        "value": _value(term),
        "text": term.text,
        "points": term.points,
        **{key: value for key, value in where_present.items() if value},
    }


def _card(model: ModelRecord, card: Card) -> dict[str, Any]:
    terms = [_term(term) for term in card.terms]
    return {"label": model.target.classes[card.label], "terms": terms, "intercept": card.intercept}


def _proof(proof: Proof | None) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(proof) if proof else dict.fromkeys(Proof.__struct_fields__)
    return fields


def _variant(model: ModelRecord, variant: Variant) -> dict[str, Any]:
    return {**msgspec.structs.asdict(variant), "cards": [_card(model, card) for card in variant.cards]}
