"""The small tables that go with a model: risk by score, the paths and the alternatives."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import count, pairwise
from typing import Literal

from pactron.core.cards import signed_bits
from pactron.core.decimals import plain
from pactron.core.record import ModelRecord, RiskBand, Variant
from pactron.core.wording import listed
from pactron.explain.cards import CardText, answer, card_texts
from pactron.explain.numbers import amount, percent, percent_down, percent_exact, percent_up

ListingKind = Literal["risk", "size_path", "weight_path", "alternatives"]
_FEWEST_DIGITS = 4
_APART_FROM_HOLDOUT = (
    "These bounds come from the training rows, not from the held-out ones. They are a claim of their own."
)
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


def interval_text(band: RiskBand) -> str:
    return f"{percent_down(band.risk_lower)} to {percent_up(band.risk_upper)}"


def _short_ends(bands: tuple[RiskBand, ...]) -> dict[int | Decimal, str]:
    """Whole scores as they are; the others to four digits, or as many as keep them apart."""
    ends = sorted({end for band in bands for end in (band.low, band.high)})
    for digits in count(_FEWEST_DIGITS):
        short = [end if end == int(end) else Context(prec=digits).plus(end) for end in ends]
        if all(lower < upper for lower, upper in pairwise(short)):
            break
    return {end: plain(rounded) for end, rounded in zip(ends, short, strict=True)}


def _risk(model: ModelRecord) -> Listing:
    ends = _short_ends(model.risk)
    rows = tuple(
        (
            ends[band.low] if band.low == band.high else f"{ends[band.low]} to {ends[band.high]}",
            f"{band.rows:,}",
            f"{band.positives:,}",
            percent(band.risk),
            interval_text(band),
        )
        for band in model.risk
    )
    level = f"{percent_exact(model.training.sampling.confidence)} interval" if model.training else "Interval"
    notes = []
    if any(text != plain(end) for end, text in ends.items()):
        notes.append("The scores are rounded here.")
    if model.training is not None and model.training.sampling.weight_column is not None:
        notes.append("The risks take the rows' weights into account; the counts do not.")
    title = f"Risk of {answer(model, model.cards[0].label)} by score: an estimate, not certified"
    return Listing("risk", title, ("Score", "Rows", "Positives", "Risk", level), rows, 5, " ".join(notes))


def _variants(
    model: ModelRecord, kind: ListingKind, title: str, limits: dict[str, list[int | None]]
) -> Listing:
    variants: tuple[Variant, ...] = getattr(model, kind)
    texts = tuple(
        VariantText(
            f"without {listed(variant.without)}" if variant.without else "",
            () if place and variant.cards == variants[place - 1].cards else card_texts(model, variant.cards),
        )
        for place, variant in enumerate(variants)
    )
    columns: dict[str, Iterable[str]] = {
        name: ["any" if limit is None else f"{limit:,}" for limit in values]
        for name, values in limits.items()
    }
    if any(variant.cost is not None for variant in variants):
        columns["Cost"] = ("" if variant.cost is None else amount(variant.cost) for variant in variants)
    columns["Errors"] = (f"{variant.errors:,}" for variant in variants)
    columns["Optimal"] = (_OPTIMAL.get(variant.status, "unproven") for variant in variants)
    columns["Error bound"] = (percent_up(variant.error_upper) for variant in variants)
    columns["Card"] = (text.text for text in texts)
    holdout = model.certificate is not None and model.certificate.method == "holdout"
    note = _APART_FROM_HOLDOUT if holdout else ""
    rows = tuple(zip(*columns.values(), strict=True))
    return Listing(kind, title, tuple(columns), rows, len(columns) - 1, note, texts)
