"""The gain bound, which is the scan's bound for log loss (`kernels/exact/scan.py`).

The label is the first outer term, so negative and positive rows are summed apart, and no weight is negated.

No card does better than the entropy of its set's cells (`ridge_bound.py`). Logarithms are slow, so the
scan bounds what the last term j can gain. Take a cell of the other terms with weight n and risk r, and let
m be the lesser of r and 1 − r. Since KL(q ‖ r) ≤ K (q − r)² for every q, with K = −ln(1 − m) / m², the term
j lowers that cell's entropy by at most

    K n E² / (n² − D²).

Here D is the cell's signed difference for j, and E is that of its positive rows less r × D. Sets that pass
go on to the exact entropy and the ridge bound.
"""

from typing import Any, NamedTuple

from pactron.base.arrays import Array, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step_for
from pactron.kernels.exact.histograms import Index
from pactron.kernels.exact.intrinsics import as_pointers, at, lowest_bit, put
from pactron.kernels.exact.scan import Pair, Scan, part_loss, prepare_part, scan_span, test_queue
from pactron.kernels.exact.simd import first_lane, load, subtract
from pactron.kernels.exact.tiles import Span, Tile
from pactron.kernels.risk.reals import (
    SINGLES,
    Vector,
    as_singles,
    as_whole,
    higher,
    item,
    lower,
    rough_reciprocal,
    store_reals,
)
from pactron.kernels.risk.ridge_bound import TINY, SetFits, entropy, open_lanes

STEPS_IN_A_UNIT = 128  # The scan adds whole numbers, so it counts a loss in these steps, rounded down.
# What is known of a cell before j splits it.
_RISK, _SQUARE, _FACTOR, _ENTROPY, _CONSTANTS = range(5)
PART_LINES = 2 * _CONSTANTS
_WIDER = 1 + 2.0**-20  # Keeps n² − D² above 0 in float32. The limit's margin covers what that hides.


class Entropies(NamedTuple):
    """One thread's memory for the gain bound, and for the bounds that follow it."""

    parts: Array  # [place, i off or on, constant, column]
    first_place: int  # Places start below 0.
    survivors: Ints  # [set]: its name.
    limit: float  # On the loss.
    fits: SetFits


@step_for(Entropies, prepare_part, inlined=True)
def _prepare_part(loss: Entropies, place: int, totals: Pair, by_i: Pair) -> None:
    for side in range(2):
        spot = ((loss.first_place + place) * PART_LINES + side * _CONSTANTS) * SINGLES
        negatives = as_singles(first_lane(totals[0])) * 0.5 + as_singles(by_i[0]) * (side - 0.5)
        positives = as_singles(first_lane(totals[1])) * 0.5 + as_singles(by_i[1]) * (side - 0.5)
        weight = negatives + positives
        inverse = 1 / (weight + TINY)
        rarer = lower(negatives, positives) * inverse
        # −ln(1 − m) ≤ m + m² / 2 + m³ / 3 + m⁴ / 2 up to m = ½.
        factor = (weight + TINY) * (1 / (rarer + 1e-9) + 0.5 + rarer * (1 / 3 + 0.5 * rarer))
        store_reals(loss.parts, spot + _RISK * SINGLES, positives * inverse)
        store_reals(loss.parts, spot + _SQUARE * SINGLES, weight * weight * _WIDER + 1e-3)
        store_reals(loss.parts, spot + _FACTOR * SINGLES, factor * STEPS_IN_A_UNIT)
        store_reals(loss.parts, spot + _ENTROPY * SINGLES, weight * entropy(rarer) / factor)


@inlined_step
def _entropy_left(parts: Array, spot: int, negative: Any, positive: Any) -> Vector:
    """The least entropy that one cell keeps under each j, given its signed differences."""
    difference = as_singles(negative) + as_singles(positive)
    excess = as_singles(positive) - difference * item(parts, spot + _RISK * SINGLES)
    spread = rough_reciprocal(item(parts, spot + _SQUARE * SINGLES) - difference * difference)
    left = higher(item(parts, spot + _ENTROPY * SINGLES) - excess * excess * spread, 0)
    return left * item(parts, spot + _FACTOR * SINGLES)


@step_for(Entropies, part_loss, inlined=True)
def _part_loss(loss: Entropies, place: int, column: int, by_j: Pair, with_i: Pair) -> Any:
    spot = (loss.first_place + place) * PART_LINES * SINGLES + column
    off = _entropy_left(loss.parts, spot, subtract(by_j[0], with_i[0]), subtract(by_j[1], with_i[1]))
    return as_whole(off + _entropy_left(loss.parts, spot + _CONSTANTS * SINGLES, with_i[0], with_i[1]))


@step_for(Entropies, test_queue)
def _test_queue(loss: Entropies, scan: Scan, size: int, waiting: int, survivors: int) -> int:
    count, bits = 1 << size, min(size, 5)
    for first in range(0, waiting, SINGLES):
        for line in range(2 * count):
            # In the queue, the label's bit comes between those of the outer terms and the others.
            label, cell = line >> bits & 1, (line >> bits + 1 << bits) + (line & (1 << bits) - 1)
            weights = as_singles(load(scan.queue, line * scan.queue_size + first))
            store_reals(loss.fits.cells, (label * count + cell) * SINGLES, weights)
        lanes = open_lanes(loss.fits, size, (1 << min(waiting - first, SINGLES)) - 1, loss.limit)
        while lanes:
            put(loss.survivors, survivors, at(scan.names, first + lowest_bit(lanes)))
            lanes &= lanes - 1
            survivors += 1
    return survivors


@lean_kernel
def scan_entropies(
    loss: Entropies,
    scan: Scan,
    index: Index,
    tile: Tile,
    outer: Ints,
    span: Span,
    limit: int,
    budget: int,
    stop: Ints,
) -> tuple[int, int, int]:
    """`scan_span`, where `limit` is in `STEPS_IN_A_UNIT`. The weights must add up to less than 2^23."""
    return scan_span(
        as_pointers(loss),
        as_pointers(scan),
        as_pointers(index),
        as_pointers(tile),
        outer,
        span,
        limit,
        budget,
        stop,
    )
