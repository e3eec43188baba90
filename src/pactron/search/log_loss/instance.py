"""What an instance needs beyond its terms where the objective is the log loss."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pactron.base.arrays import Floats
from pactron.core.scales import ScaleRequest
from pactron.kernels.log_loss.points import KEPT_BITS, LEAST_STEP, ScaledLogLoss
from pactron.kernels.scan.rows import Rows
from pactron.search.instance import Instance, RankedCard
from pactron.search.presolve import presolve
from pactron.search.problem import LogLoss, Problem
from pactron.search.rules import Rules

_LARGEST_VALUE = 2**61


def loss_value(loss: float, log_loss: ScaledLogLoss) -> int:
    """A loss as the whole number by which the search compares cards. It is rounded down."""
    value = int(loss / log_loss.value_unit)
    return value & -max(LEAST_STEP, 1 << max(value.bit_length() - KEPT_BITS, 0))


def constant_loss(totals: tuple[int, int]) -> float:
    """The log loss of the card with no terms."""
    return sum(side * math.log1p(other / side) for side, other in (totals, totals[::-1]) if side)


@dataclass(frozen=True, eq=False)
class LogLossInstance(Instance):
    log_loss: ScaledLogLoss

    @property
    def _worst_loss(self) -> int:
        # On a given slope, a card can be far worse than none.
        return _LARGEST_VALUE if self.log_loss.slope else loss_value(sum(self.totals), self.log_loss)

    @property
    def has_ridge(self) -> bool:
        return bool(self.log_loss.ridge)

    @property
    def loss_key(self) -> tuple[float, ...]:
        loss = self.log_loss
        return loss.ridge, loss.resolution, *((loss.slope, loss.phase) if loss.slope else ())


def presolve_log_loss(problem: Problem, rules: Rules) -> LogLossInstance:
    assert problem.log_loss is not None
    instance = presolve(problem, rules.for_log_loss(), by_sign=False, sort_rows=True)
    rows, log_loss = _for_kernels(instance, problem.log_loss, problem.hypothesis.scale)
    return LogLossInstance(**vars(replace(instance, rows=rows)), log_loss=log_loss)


def _for_kernels(
    instance: Instance, log_loss: LogLoss, scale: ScaleRequest | None
) -> tuple[Rows, ScaledLogLoss]:
    """The rows with the label as a last plane, for the scan, and the loss in the units of their numbers."""
    rows, exact, totals, price = instance.rows, instance.exact, instance.totals, instance.card_limits.price
    label = np.zeros((1, rows.planes.shape[1]), np.int64)
    packed = np.packbits(rows.positive, bitorder="little")
    label.view(np.uint8)[0, : len(packed)] = packed
    rows, numeric, unit = rows._replace(planes=np.vstack([rows.planes, label])), len(rows.numbers), rows.unit
    centres = rows.centres[:numeric, None]
    values: Floats = (rows.numbers - centres * unit).astype(np.float64)
    if exact is not None:
        # Rounded numbers carry the label in their last digit, so cells and values come from the true ones.
        centred = exact.values[exact.codes] - centres.astype(object) * exact.unit
        values = (centred / exact.unit).astype(np.float64)
        spans = np.concatenate([np.full(numeric, len(exact.values)), rows.spans[numeric:]])
        rows, unit = rows._replace(numbers=exact.codes, lows=0 * rows.lows, spans=spans), 1
    base_logit = math.log(totals[1] / totals[0]) if all(totals) else 0.0
    ridge = log_loss.ridge * float(unit) ** 2
    slope, phase = (0.0, 0.0) if scale is None else (scale.slope, scale.phase)
    return rows, ScaledLogLoss(
        values, float(unit), ridge, log_loss.resolution, log_loss.value_unit, base_logit, price, slope, phase
    )


def constant_log_loss_cards(instance: LogLossInstance) -> Iterator[RankedCard]:
    log_loss, loss = instance.log_loss, constant_loss(instance.totals)
    if log_loss.slope:
        below = log_loss.base_logit - (log_loss.base_logit - log_loss.phase) % log_loss.slope
        offsets = below, below + log_loss.slope
        loss = min(float(np.logaddexp(0, [offset, -offset]) @ instance.totals) for offset in offsets)
    yield RankedCard(loss_value(loss, log_loss), 0, (), (), 0)
