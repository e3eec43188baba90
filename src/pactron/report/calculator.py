"""What the report's calculator asks for, and the model in the form that its script reads."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import Any

from pactron.core.cards import Term
from pactron.core.columns import Kind
from pactron.core.decimals import EXACT, plain
from pactron.core.record import ColumnSpec, ModelRecord, RiskBand
from pactron.core.wording import printable
from pactron.explain import answer, class_name, percent
from pactron.explain.listings import interval_text

_LONGEST_HINT = 12


@dataclass(frozen=True)
class Field:
    """One input. `levels` are only those on the card: the others could be names from the data."""

    name: str
    kind: Kind
    levels: tuple[str, ...]
    has_other_levels: bool
    may_be_missing: bool
    span: tuple[str, str] | None
    unit: str | None


def fields(model: ModelRecord) -> list[Field]:
    """The inputs, in the order of the card's lines."""
    specs = {spec.name: spec for spec in model.columns}
    terms: dict[str, list[Term]] = {}
    for card in model.cards:
        for term in card.terms:
            terms.setdefault(term.column, []).append(term)
    return [_field(specs[name], its_terms) for name, its_terms in terms.items()]


def _field(spec: ColumnSpec, terms: list[Term]) -> Field:
    tested = tuple(dict.fromkeys(str(term.value) for term in terms if term.op == "="))
    levels = ("yes", "no") if spec.kind == "yesno" else tested
    return Field(
        spec.name, spec.kind, levels, spec.kind == "text", spec.had_missing, _span(spec), spec.spelling.unit
    )


def _span(spec: ColumnSpec) -> tuple[str, str] | None:
    """The range of training, which tells the reader the units. Widened, as its ends are cells of the data."""
    if spec.kind != "number" or spec.low is None or spec.high is None or spec.low == spec.high:
        return None
    step = Decimal(1).scaleb(EXACT.subtract(spec.high, spec.low).adjusted())
    low, high = (
        plain(end.quantize(step, rounding, EXACT))
        for end, rounding in ((spec.low, ROUND_FLOOR), (spec.high, ROUND_CEILING))
    )
    return (low, high) if max(len(low), len(high)) <= _LONGEST_HINT else None


def script_data(model: ModelRecord, inputs: list[Field]) -> dict[str, Any]:
    """Every number is a decimal string, so that none passes through a double."""
    places = {field.name: place for place, field in enumerate(inputs)}

    def term_data(term: Term) -> dict[str, Any]:
        place = places[term.column]
        data: dict[str, Any] = {"field": place, "op": term.op, "points": plain(term.points)}
        if term.op == "=":
            data["level"] = str(inputs[place].levels.index(str(term.value)))
        elif term.value is not None:
            data["number"] = plain(term.number)
        return data

    return {
        "fields": [
            {
                "name": printable(field.name),
                "kind": field.kind,
                "optional": field.may_be_missing,
                "span": field.span,
            }
            for field in inputs
        ],
        "cards": [
            {
                "label": printable(class_name(model, card.label)),
                "start": plain(card.intercept),
                "terms": [term_data(term) for term in card.terms],
            }
            for card in model.cards
        ],
        "otherwise": printable(class_name(model, model.default_label)) if model.rule == "first" else None,
        "positive": printable(answer(model, model.cards[0].label)),
        "risk": [_band_data(band, below) for below, band in pairwise((None, *model.risk)) if band],
    }


def _band_data(band: RiskBand, below: RiskBand | None) -> dict[str, Any]:
    """A band starts at its lowest score, but no score above 0 takes the risk of a band that ends below."""
    first_positive = below is not None and below.high <= 0 < band.low
    return {
        "low": None if first_positive else plain(band.low),
        "text": f"{percent(band.risk)} ({interval_text(band)})",
    }
