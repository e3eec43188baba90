"""The small tables that go with a model: risk by score, the paths and the alternatives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from pactron.base.messages import listed
from pactron.core.cards import signed_bits
from pactron.core.record import ModelRecord, Variant
from pactron.wording.cards import CardText, card_texts
from pactron.wording.classes import answer
from pactron.wording.numbers import amount, percent_up
from pactron.wording.risks import has_typed_risks, interval_text, risk_columns

__all__ = ["Listing", "interval_text", "listings"]

ListingKind = Literal["risk", "size_path", "weight_path", "alternatives"]
_APART_FROM_HOLDOUT = (
    "These bounds come from the training rows, not from the held-out ones. They are a claim of their own."
)
_UNSCALED = "These cards are not on the credit scale: here, more points mean more risk."
_OPTIMAL = {"optimal": "yes", "optimal_per_card": "per card"}


@dataclass(frozen=True)
class Listing:
    """A table. Its first `figures` columns are numbers; one more gives its `variants` in words."""

    kind: ListingKind
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    figures: int
    note: str = ""
    variants: tuple["VariantText", ...] = ()


@dataclass(frozen=True)
class VariantText:
    """`without` is empty, or says `without age`. `cards` is empty where they are those of the row above."""

    without: str
    cards: tuple[CardText, ...]

    @property
    def text(self) -> str:
        parts = [self.without] if self.without else []
        for card in self.cards:
            parts.append(f"{card.title}, start {card.start}" if card.title else f"start {card.start}")
            parts.extend(f"{line.points} {line.phrase}" for line in card.lines)
        return "; ".join(parts if self.cards else [*parts, "as above"])


def listings(model: ModelRecord) -> tuple[Listing, ...]:
    """The tables that the model has."""
    sizes = [variant.max_terms for variant in model.size_path]
    weights = [variant.max_weight for variant in model.weight_path]
    bits = [weight and signed_bits(weight) for weight in weights]
    tables = (
        _risk(model),
        _variants(model, "size_path", "Best card by number of terms", {"Max terms": sizes}),
        _variants(model, "weight_path", "Best card by size of points", {"Max points": weights, "Bits": bits}),
        _variants(model, "alternatives", "Best card without a column", {}),
    )
    return tuple(table for table in tables if table.rows)


def _risk(model: ModelRecord) -> Listing:
    columns, notes = risk_columns(model)
    standing = "as typed, not checked" if has_typed_risks(model) else "an estimate, not certified"
    title = f"Risk of {answer(model, model.cards[0].label)} by score: {standing}"
    rows = tuple(zip(*columns.values(), strict=True))
    return Listing("risk", title, tuple(columns), rows, len(columns), " ".join(notes))


def _variants(
    model: ModelRecord, kind: ListingKind, title: str, limits: dict[str, list[int | None]]
) -> Listing:
    variants: tuple[Variant, ...] = getattr(model, kind)
    unscaled = replace(model, credit_scale=None)
    texts = tuple(
        VariantText(
            f"without {listed(variant.without)}" if variant.without else "",
            ()
            if place and variant.cards == variants[place - 1].cards
            else card_texts(unscaled, variant.cards),
        )
        for place, variant in enumerate(variants)
    )
    columns: dict[str, Iterable[str]] = {
        name: ["any" if limit is None else f"{limit:,}" for limit in values]
        for name, values in limits.items()
    }
    if any(variant.cost is not None for variant in variants):
        name = "Cost" if model.logistic is None else "Log loss"
        columns[name] = ("" if variant.cost is None else amount(variant.cost) for variant in variants)
    columns["Errors"] = (f"{variant.errors:,}" for variant in variants)
    columns["Optimal"] = (_OPTIMAL.get(variant.status, "unproven") for variant in variants)
    columns["Error bound"] = (percent_up(variant.error_upper) for variant in variants)
    columns["Card"] = (text.text for text in texts)
    holdout = model.certificate is not None and model.certificate.method == "holdout"
    notes = [_APART_FROM_HOLDOUT] * holdout + [_UNSCALED] * (model.credit_scale is not None)
    rows = tuple(zip(*columns.values(), strict=True))
    return Listing(kind, title, tuple(columns), rows, len(columns) - 1, " ".join(notes), texts)
