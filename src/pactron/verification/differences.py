"""Where two values of a model file differ."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

Mismatches = Iterator[str]


# Another machine's logarithms differ in their last digits, and sums of weights with the order of the rows.
BOUND_TOLERANCE = 1e-13
SUM_TOLERANCE = 1e-9


def differences(where: str, stated: object, found: object, tolerance: float = BOUND_TOLERANCE) -> Mismatches:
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
