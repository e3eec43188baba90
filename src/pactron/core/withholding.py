"""A model without its certified figures."""

from typing import TypeVar

from msgspec.structs import replace

from pactron.core.record import ModelRecord

Record = TypeVar("Record", bound=ModelRecord)

_VARIANTS = ("size_path", "weight_path", "alternatives", "change_path")


def without_bounds(model: Record) -> Record:
    """`model` without its certificate, and without the bounds of its paths and alternatives."""
    variants = {
        name: tuple(replace(variant, error_upper=None) for variant in getattr(model, name))
        for name in _VARIANTS
    }
    return replace(model, certificate=None, **variants)
