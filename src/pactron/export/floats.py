"""Exact answers from engines that hold numbers as floats, where a float means its shortest decimal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import assert_never

import numpy as np

from pactron.base.errors import ExportError
from pactron.base.events import warn
from pactron.base.messages import mention
from pactron.base.numbers import EXACT, plain, unshifted
from pactron.core.conditions import Relation
from pactron.core.record import ModelRecord
from pactron.export.fixed import Grid, WholeModel, whole_model
from pactron.export.inputs import Input


@dataclass(frozen=True)
class Width:
    """Up to `largest`, every n / 10^d with d ≤ `decimals` is the shortest decimal of its nearest float.

    10^d is then a float too, so one division gives that nearest float.
    """

    type: type[np.float32] | type[np.float64]
    name: str
    largest: int
    decimals: int


DOUBLE = Width(np.float64, "a double", 10**15 - 1, 22)
SINGLE = Width(np.float32, "a float32", 8 * 10**6, 10)

# Sums of doubles that stay below this, counted in their last decimal, can be rounded back to the exact sum.
ROUNDING_ROOM = 10**14

# Later rows may be finer or larger than those of training: what is allowed for, where there is room.
_SPARE_DECIMALS = 6
_SPARE_DIGITS = 3


def threshold(relation: Relation, cut: Decimal, width: Width) -> float | None:
    """The float t that stands for `cut`: x is in `relation` to t just when its shortest decimal is to `cut`.

    None for `==` where no float is the cut.
    """
    limits = np.finfo(width.type)
    nearest = width.type(min(max(float(cut), float(limits.min)), float(limits.max)))
    with np.errstate(over="ignore"):
        around = [nearest, *(np.nextafter(nearest, width.type(side)) for side in (-np.inf, np.inf))]
    match relation:
        case ">" | "<=":
            return float(max(value for value in around if Decimal(str(value)) <= cut))
        case ">=" | "<":
            return float(min(value for value in around if Decimal(str(value)) >= cut))
        case "==":
            return next((float(value) for value in around if Decimal(str(value)) == cut), None)
        case _:
            assert_never(relation)


def float_grids(
    model: ModelRecord,
    inputs: list[Input],
    decimals: Mapping[str, int],
    width: Callable[[Input], Width],
    room: int,
    engine: str,
) -> tuple[dict[str, Grid], WholeModel]:
    """The most generous grids for the multiplied columns under which no sum exceeds `room`."""
    columns = [column for column in inputs if column.is_multiplied]
    for column in columns:
        if column.is_per_unit and decimals.get(column.name, column.spec.decimals) < column.spec.decimals:
            warn(
                f"Column {column.name!r} had {column.spec.decimals} decimals in training. Round it to "
                f"{decimals[column.name]} before {engine} scores it; the model's claims do not cover that."
            )
    for spare in (_SPARE_DECIMALS, 0):
        chosen = {
            column.name: _decimals(column, decimals, width(column), spare, engine) for column in columns
        }
        for headroom in range(15, (_SPARE_DIGITS if spare else 0) - 1, -1):
            grids = {
                column.name: _grid(column, chosen[column.name], headroom, width(column)) for column in columns
            }
            whole = whole_model(model, grids)
            if whole.fits(room) and 10**whole.digits <= room:
                return grids, whole
    raise ExportError(
        f"{engine} cannot score this model exactly: its sums need more than {len(str(room)) - 1} digits. "
        "Fit on data with fewer digits and without averaging, or export SQL for PostgreSQL, which is exact."
    )


def _whole_size(column: Input, decimals: int) -> int:
    return int(EXACT.scaleb(column.training_size, decimals).to_integral_value("ROUND_CEILING"))


def _decimals(column: Input, given: Mapping[str, int], width: Width, spare: int, engine: str) -> int:
    # A step needs no more decimals than it has itself: finer cells are rounded down, which is exact.
    decimals = given.get(column.name, column.spec.decimals if column.is_per_unit else 0)
    decimals = max(decimals, column.step_decimals)
    if decimals > width.decimals or _whole_size(column, decimals) > width.largest:
        raise ExportError(
            f"{engine} cannot multiply {column.name!r} exactly: values up to {plain(column.training_size)} "
            f"with {decimals} decimals have more digits than {width.name} keeps. Fit a card in "
            f"round steps, or round the column and give the option {mention('decimals')}. PostgreSQL is "
            "exact at any size."
        )
    if column.is_per_unit and column.kind == "number" and column.name not in given:
        while decimals < spare and _whole_size(column, decimals + 1) * 10**_SPARE_DIGITS <= width.largest:
            decimals += 1
    return decimals


def _grid(column: Input, decimals: int, headroom: int, width: Width) -> Grid:
    size = _whole_size(column, decimals)
    if headroom:
        size = min(10 ** (len(str(size)) + headroom) - 1, width.largest)
    return Grid(decimals, -size, size)


def grid_text(column: Input, grid: Grid) -> str:
    """What a multiplied cell must be like: `at most 999.99 in size, with at most 2 decimals`."""
    size = f"at most {plain(unshifted(grid.high, grid.decimals))} in size"
    return (
        f"{size}, with at most {grid.decimals} decimals"
        if column.is_per_unit and column.kind == "number"
        else size
    )
