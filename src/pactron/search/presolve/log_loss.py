"""What an instance needs beyond its terms where the objective is the log loss."""

import math

import numpy as np

from pactron.base.arrays import Bools, Floats, Ints
from pactron.candidates.matrix import Exact
from pactron.kernels.exact.cells import Rows
from pactron.kernels.risk.points import KEPT_BITS, LEAST_STEP, Objective
from pactron.search.presolve.bitsets import transposed
from pactron.search.problem import LogLoss


def loss_value(loss: float, objective: Objective) -> int:
    """A loss as the whole number by which the search compares cards. It is rounded down."""
    value = int(loss / objective.value_unit)
    return value & -max(LEAST_STEP, 1 << max(value.bit_length() - KEPT_BITS, 0))


def constant_loss(totals: tuple[int, int]) -> float:
    """The log loss of the card with no terms."""
    return sum(side * math.log1p(other / side) for side, other in (totals, totals[::-1]) if side)


def in_fixed_order(
    numbers: Ints, planes: Ints, positive: Bools, costs: Ints, counts: Ints
) -> tuple[Ints, Ints, Bools, Ints, Ints]:
    """Folded rows, sorted. Sums of floats then come out the same for any order of the table's rows."""
    bits = transposed(planes, np.arange(len(planes)))[: len(positive)]
    order = np.lexsort([positive, *numbers, *bits.T])
    planes = transposed(bits, order)[: len(planes)]
    costs, counts = (each[order] if len(each) else each for each in (costs, counts))
    return np.ascontiguousarray(numbers[:, order]), planes, positive[order], costs, counts


def with_objective(
    rows: Rows, exact: Exact | None, totals: tuple[int, int], log_loss: LogLoss, price: int
) -> tuple[Rows, Objective]:
    """The rows with the label as a last plane, for the scan, and the objective as the kernels see it."""
    label = np.zeros((1, rows.planes.shape[1]), np.int64)
    packed = np.packbits(rows.positive, bitorder="little")
    label.view(np.uint8)[0, : len(packed)] = packed
    rows, numeric, unit = rows._replace(planes=np.vstack([rows.planes, label])), len(rows.numbers), rows.unit
    centres = rows.centres[:numeric, None]
    values: Floats = (rows.numbers - centres * unit).astype(np.float64)
    if exact is not None:
        # Rounded numbers carry the label in their last digit, so cells and values come from the true ones.
        values = ((exact.values[exact.codes] - centres.astype(object) * exact.unit) / exact.unit).astype(
            np.float64
        )
        spans = np.concatenate([np.full(numeric, len(exact.values)), rows.spans[numeric:]])
        rows, unit = rows._replace(numbers=exact.codes, lows=0 * rows.lows, spans=spans), 1
    base_logit = math.log(totals[1] / totals[0]) if all(totals) else 0.0
    ridge = log_loss.ridge * float(unit) ** 2
    return rows, Objective(
        values, float(unit), ridge, log_loss.resolution, log_loss.value_unit, base_logit, price
    )
