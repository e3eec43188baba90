"""The small tables that go with a model: risk by score, the paths and the alternatives."""

from collections.abc import Iterable

from msgspec.structs import replace

from pactron.base.messages import listed
from pactron.core.cards import signed_bits
from pactron.core.record import ModelRecord, Variant
from pactron.documents.blocks import Listing, VariantText
from pactron.wording.cards import card_texts
from pactron.wording.classes import answer
from pactron.wording.numbers import amount, percent_up
from pactron.wording.risks import has_typed_risks, risk_columns

_APART_FROM_HOLDOUT = (
    "These bounds come from the training rows, not from the held-out ones. They are a claim of their own."
)
_UNSCALED = "These cards are not on the credit scale: here, more points mean more risk."
_OPTIMAL = {"optimal": "yes", "optimal_per_card": "per card"}


def risk_listing(model: ModelRecord) -> Listing | None:
    columns, notes = risk_columns(model)
    standing = "as typed, not checked" if has_typed_risks(model) else "an estimate, not certified"
    title = f"Risk of {answer(model, model.cards[0].label)} by score: {standing}"
    rows = tuple(zip(*columns.values(), strict=True))
    return Listing(title, tuple(columns), rows, " ".join(notes)) if rows else None


def variant_listings(model: ModelRecord) -> dict[str, Listing]:
    """The tables of other cards that the model has, under the names of its fields."""
    sizes = [variant.max_terms for variant in model.size_path]
    weights = [variant.max_weight for variant in model.weight_path]
    bits = [weight and signed_bits(weight) for weight in weights]
    tables = {
        "size_path": _variants(model, model.size_path, "Best card by number of terms", {"Max terms": sizes}),
        "weight_path": _variants(
            model, model.weight_path, "Best card by size of points", {"Max points": weights, "Bits": bits}
        ),
        "alternatives": _variants(model, model.alternatives, "Best card without a column", {}),
    }
    return {name: table for name, table in tables.items() if table.rows}


def _variants(
    model: ModelRecord, variants: tuple[Variant, ...], title: str, limits: dict[str, list[int | None]]
) -> Listing:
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
    holdout = model.certificate is not None and model.certificate.method == "holdout"
    notes = [_APART_FROM_HOLDOUT] * holdout + [_UNSCALED] * (model.credit_scale is not None)
    rows = tuple(zip(*columns.values(), strict=True))
    return Listing(title, tuple(columns), rows, " ".join(notes), texts)
