"""The scan's bounds for log loss (`kernels/scan/spans.py`), with one set of yes/no terms to a lane.

A set of k terms splits the rows into 2^k *cells*. Term t holds in the cells whose number has bit t. The label
is the first outer term, so negative and positive rows are summed apart, and no weight is negated.

**Entropy.** A card gives each cell one risk, so its loss is at least the sum of the cells' entropies.

**Ridge.** Take any risks q for the cells, and let r be each cell's expected positives less its real ones.
For every logit z, a cell's loss is at least its weight × entropy(q) + r × z. Adding these up, and then
minimising over each term's coefficient with its penalty, gives

    loss ≥ Σ weight × entropy(q) − Σ over terms (Σ r where the term holds)² / (2 ridge) + offset × Σ r.

At the best offset the mean risk is the base rate, so |offset| ≤ |base logit| + Σ |coefficient|. The last
part is charged on that basis. As any q gives a true bound, q can come from a few rough Newton steps.

**Gain.** Logarithms are slow, so the scan first bounds what the last term j can gain. Take a cell of the
other terms with weight n and risk r, and let m be the lesser of r and 1 − r. Since KL(q ‖ r) ≤ K (q − r)² for
every q, with K = −ln(1 − m) / m², the term j lowers that cell's entropy by at most

    K n E² / (n² − D²).

Here D is the cell's signed difference for j, and E is that of its positive rows less r × D. Sets that pass
go on to the exact entropy and the ridge bound.
"""

from typing import Any, NamedTuple

from pactron.base.arrays import Array, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step, step_for
from pactron.kernels.log_loss.reals import (
    SINGLES,
    Vector,
    absolute,
    as_singles,
    as_whole,
    below,
    decay,
    higher,
    if_positive,
    item,
    load_reals,
    log,
    lower,
    rough_reciprocal,
    store_reals,
    zeros,
)
from pactron.kernels.scan.histograms import Index
from pactron.kernels.scan.simd import as_pointers, at, first_lane, load, lowest_bit, put, subtract
from pactron.kernels.scan.spans import Pair, Scan, part_loss, prepare_part, scan_span, test_queue
from pactron.kernels.scan.tiles import Span, Tile

TINY = 1e-20
_NEWTON_STEPS = 4
# The lines of `SetFits.cells`.
NEGATIVES, POSITIVES, _RISKS, _LOGITS, _CURVATURES, _TARGETS, CELL_LINES = range(7)

STEPS_IN_A_UNIT = 128  # The scan adds whole numbers, so it counts a loss in these steps, rounded down.
# What is known of a cell before j splits it.
_RISK, _SQUARE, _FACTOR, _ENTROPY, _CONSTANTS = range(5)
PART_LINES = 2 * _CONSTANTS
_WIDER = 1 + 2.0**-20  # Keeps n² − D² above 0 in float32. The limit's margin covers what that hides.


class SetFits(NamedTuple):
    """One thread's memory, in float32, and the constants of the bound in the units of the cells' weights."""

    cells: Array  # [line, cell, lane]
    system: Array  # [feature, feature or the right-hand side, lane]
    ridge: float  # 0 leaves only the entropy.
    base_logit: float  # Its size.
    smoothing: float  # Half a row.
    rounding: float  # More than float32 can lose in a sum of weights over the cells.


@inlined_step
def entropy(risk: Vector) -> Vector:
    return 0 - risk * log(risk + TINY) - (1 - risk) * log(higher(1 - risk, TINY))


@inlined_step
def _sum_over_supersets(cells: Array, start: int, size: int) -> None:
    """Give each cell the sum over the cells in which all of its terms hold."""
    for term in range(size):
        gap = SINGLES << term
        for first in range(start, start + (SINGLES << size), 2 * gap):
            for spot in range(first, first + gap, SINGLES):
                store_reals(cells, spot, load_reals(cells, spot) + load_reals(cells, spot + gap))


@step
def _solve(fits: SetFits, size: int) -> None:
    """The weighted least squares of a Newton step. `_TARGETS` gets each cell's new logit."""
    cells, system, line, width = fits.cells, fits.system, SINGLES << size, (size + 2) * SINGLES
    _sum_over_supersets(cells, _CURVATURES * line, size)
    _sum_over_supersets(cells, _TARGETS * line, size)
    # Feature 0 is the offset, and feature t + 1 is term t. The last column is the right-hand side.
    for row in range(size + 1):
        own = (1 << row) >> 1
        for column in range(row, size + 2):
            source = _TARGETS * line + own * SINGLES
            if column <= size:
                source = _CURVATURES * line + (own | (1 << column) >> 1) * SINGLES
            entry = load_reals(cells, source) + (fits.ridge if 0 < row == column else TINY)
            for earlier in range(row):
                factor = load_reals(system, row * width + earlier * SINGLES)
                entry -= factor * load_reals(system, earlier * width + column * SINGLES)
            if column == row:
                entry = 1 / entry
            elif column <= size:
                pivot = load_reals(system, row * width + row * SINGLES)
                store_reals(system, column * width + row * SINGLES, entry * pivot)
            store_reals(system, row * width + column * SINGLES, entry)
    last = (size + 1) * SINGLES
    for row in range(size, -1, -1):
        rest = load_reals(system, row * width + last)
        for later in range(row + 1, size + 1):
            rest -= load_reals(system, row * width + later * SINGLES) * load_reals(
                system, later * width + last
            )
        store_reals(system, row * width + last, rest * load_reals(system, row * width + row * SINGLES))
    store_reals(cells, _TARGETS * line, load_reals(system, last))
    for term in range(size):
        coefficient, gap = load_reals(system, (term + 1) * width + last), SINGLES << term
        for spot in range(_TARGETS * line, _TARGETS * line + gap, SINGLES):
            store_reals(cells, spot + gap, load_reals(cells, spot) + coefficient)


@step
def open_lanes(fits: SetFits, size: int, lanes: int, limit: float) -> int:
    """Those of the bits `lanes` whose sets may have a loss below `limit`."""
    cells, line = fits.cells, SINGLES << size
    bound = zeros(cells)
    for spot in range(0, line, SINGLES):
        positives = load_reals(cells, POSITIVES * line + spot)
        weight = load_reals(cells, spot) + positives
        bound += weight * entropy(positives / (weight + TINY))
    lanes &= below(bound, limit)
    for turn in range(_NEWTON_STEPS if fits.ridge else 0):
        if not lanes:
            break
        for spot in range(0, line, SINGLES):
            negatives, positives = load_reals(cells, spot), load_reals(cells, POSITIVES * line + spot)
            if turn:
                logit = load_reals(cells, _LOGITS * line + spot)
                odds = decay(absolute(logit))
                risk = if_positive(logit, 1, odds) / (1 + odds)
            else:
                odds = (positives + fits.smoothing) / (negatives + fits.smoothing)
                logit, risk = log(odds), odds / (1 + odds)
                store_reals(cells, _LOGITS * line + spot, logit)
            expected = (positives + negatives) * risk
            curvature = expected * (1 - risk)
            store_reals(cells, _RISKS * line + spot, risk)
            store_reals(cells, _CURVATURES * line + spot, curvature)
            store_reals(cells, _TARGETS * line + spot, curvature * logit + positives - expected)
        _solve(fits, size)
        bound = zeros(cells)
        for spot in range(0, line, SINGLES):
            positives, risk = (
                load_reals(cells, POSITIVES * line + spot),
                load_reals(cells, _RISKS * line + spot),
            )
            weight, logit = load_reals(cells, spot) + positives, load_reals(cells, _TARGETS * line + spot)
            moved = risk + risk * (1 - risk) * (logit - load_reals(cells, _LOGITS * line + spot))
            moved = lower(higher(moved, 0), 1)
            bound += weight * entropy(moved)
            store_reals(cells, _LOGITS * line + spot, logit)
            store_reals(cells, _TARGETS * line + spot, weight * moved - positives)
        _sum_over_supersets(cells, _TARGETS * line, size)
        stray = absolute(load_reals(cells, _TARGETS * line)) + fits.rounding
        bound -= stray * fits.base_logit
        for term in range(size):
            residual = (
                absolute(load_reals(cells, _TARGETS * line + (SINGLES << term))) + stray + fits.rounding
            )
            bound -= residual * residual * (0.5 / fits.ridge)
        lanes &= below(bound, limit)
    return lanes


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
