"""How a card does in each of several hospitals or branches, and over them all."""

from typing import Any, Literal

import msgspec

from pactron.base.frozen import Frozen
from pactron.core.performance import Interval, Performance

# Each is a field of `Performance`, with another that ends in `_interval`, and a field of `Centres`.
Measure = Literal["auc", "slope", "intercept", "observed_expected"]

LEAST_EVENTS = 3


class Centre(Performance, frozen=True):
    """The `name` is None for the rows that name no centre.

    Those are not `pooled`. Nor is a centre too small to expect `LEAST_EVENTS` rows of the rarer class.
    """

    name: str | None
    pooled: bool = False


class Pooled(Frozen, frozen=True):
    """The mean of a measure over so many `centres`, by random effects.

    `prediction_interval` is for the true value in one more centre, and needs three. `tau` is the standard
    deviation of the true values: of the log odds for the AUC, and of the logarithm for observed / expected.
    `i_squared` is the share of the figures' variance that is not chance.
    """

    centres: int
    value: float
    interval: Interval
    prediction_interval: Interval | None
    tau: float
    i_squared: float


class Centres(Frozen, frozen=True):
    """A measure is pooled where two centres or more give it.

    Where the fit was repeated without each centre, `refits` counts those fits. If there are fewer than
    centres, several were left out at a time. `failed` fits gave no card, and their centres have only counts.
    """

    column: str
    confidence: float
    centres: tuple[Centre, ...]
    auc: Pooled | None = None
    slope: Pooled | None = None
    intercept: Pooled | None = None
    observed_expected: Pooled | None = None
    refits: int = 0
    failed: int = 0


def centres_json(found: Centres | None) -> dict[str, Any]:
    """The two keys that every command's JSON has for them."""
    fields = msgspec.to_builtins(found)
    return {"centres": list(fields.pop("centres")) if found else [], "over_centres": fields}
