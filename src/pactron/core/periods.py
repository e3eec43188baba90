"""How the rows and a card's results change from one month, quarter or year to the next."""

from typing import Any

import msgspec

from pactron.base.frozen import Frozen
from pactron.core.performance import Performance


class Period(Performance, frozen=True):
    """Its `name` is such as `2024-03` or `2024 Q1`. The measures leave out its `unlabelled` rows.

    `psi` is the population stability index of the score against the training rows, and None where the model
    holds no counts of those. `monitor` also gives the index of each column, and names those that drifted.
    """

    name: str
    psi: float | None = None
    score_drifted: bool = False
    unlabelled: int = 0
    column_psi: dict[str, float] = {}  # noqa: RUF012
    drifted_columns: tuple[str, ...] = ()

    @property
    def drifted(self) -> bool:
        return self.score_drifted or bool(self.drifted_columns)


class Periods(Frozen, frozen=True):
    """The `periods` that have rows, from the earliest. Each is as long as `length`: `month`, say.

    `undated` rows have no date in the `column`, and are in no period.
    """

    column: str
    length: str
    confidence: float
    periods: tuple[Period, ...]
    undated: int = 0


def periods_json(found: Periods | None) -> dict[str, Any]:
    """The two keys that every command's JSON has for them."""
    fields = msgspec.to_builtins(found)
    return {"periods": list(fields.pop("periods")) if found else [], "over_periods": fields}
