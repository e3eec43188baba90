"""A model without its certified figures: withheld by the gate, or withdrawn from an earlier release."""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from pactron.core.record import ModelRecord, Withheld
from pactron.core.validation import PairedTest, Validation

Record = TypeVar("Record", bound=ModelRecord)

_VARIANTS = ("size_path", "weight_path", "alternatives", "change_path")
_WITH_BOUNDS = ("certificate", "validation", "zones", *_VARIANTS)

_WITHDRAWN = "The bounds that this model was stored with are withdrawn"
_GROUPS_OF_ONE = "Every group in "  # That caution is about an option, and shows nothing of the rows.


def without_bounds(model: Record) -> Record:
    """`model` without any bound that rests on its own table."""
    return replace(model, **_unbounded_fields(model))


def withdrawn(model: Record) -> Record:
    """`model`, less its bounds if it shows by itself that they were false. No new fit does."""
    if model.certificate is None or (reason := _why_false(model)) is None:
        return model
    withheld = Withheld("withdrawn", reason, released=ModelRecord(**asdict(model)))
    return replace(model, **_unbounded_fields(model), withheld=withheld)


def as_released(model: ModelRecord) -> ModelRecord:
    """`model` with any bounds that were withdrawn from it, except in parts that were replaced since."""
    if model.withheld is None or (released := model.withheld.released) is None:
        return model
    shown = _unbounded_fields(released)
    restored = {name: getattr(released, name) for name in _WITH_BOUNDS if getattr(model, name) == shown[name]}
    return ModelRecord(**{**asdict(model), **restored, "withheld": None})


def _why_false(model: ModelRecord) -> str | None:
    signs = [
        caution.message.partition(" The certificate assumes")[0].partition(" If neighbouring")[0]
        for caution in model.cautions
        if caution.kind == "related_rows" and not caution.message.startswith(_GROUPS_OF_ONE)
    ]
    if signs:
        return f"{_WITHDRAWN}, as they took related rows for independent. {' '.join(signs)}"
    start = model.hypothesis and model.hypothesis.near
    sampling = model.training and model.training.sampling
    # A holdout that states its number of models is of a release that asks what the start has seen.
    if start and not start.fixed_beforehand and sampling and sampling.holdout and sampling.models is None:
        return f"{_WITHDRAWN}, as the card that its search started from may have seen the held-out rows."
    return None


def _unbounded_fields(model: ModelRecord) -> dict[str, Any]:
    fields = {name: _unbounded(getattr(model, name)) for name in ("validation", *_VARIANTS)}
    zones = (
        replace(zone, claim=None) if zone.claim and zone.claim.held_out else zone for zone in model.zones
    )
    return {**fields, "certificate": None, "zones": tuple(zones)}


def _unbounded(part: Any) -> Any:
    if isinstance(part, tuple):
        return tuple(map(_unbounded, part))
    if isinstance(part, PairedTest):
        return PairedTest(part.wins, part.losses)
    if not isinstance(part, Struct):
        return part
    fields = {
        name: None if name.endswith(("_lower", "_upper")) else _unbounded(value)
        for name, value in asdict(part).items()
    }
    return replace(part, **(fields | {"confidence": None} if isinstance(part, Validation) else fields))
