"""The scan's bounds for errors (`kernels/scan/spans.py`), and the sums that guide the beam search.

**Cell bound.** A row weighs its cost if it is positive, and minus its cost if not. A card predicts one class
for each cell, so it gets at least the cell's minority wrong. Twice that cost is Σ |weight| − |Σ weight|.

Take two cells that differ only in the last term j, with weight V together and signed difference E
(`kernels/scan/histograms.py`). Their two |Σ weight| add up to max(|V|, |E|). Sets that pass go on.

**Order bound.** A card's *positive gain* is the weight of the rows that it calls positive. The fewer its
errors, the larger that is. Take a few of a set's terms. Whatever their points, they put their own cells in
one order, which is the same for every value of the other terms, and a card calls one end of that order
positive. Letting each value of the other terms choose its own end can only help. So the best over all
possible orders bounds the card's positive gain. One lane serves one set.
"""

from typing import Any, NamedTuple

from pactron.base.arrays import Array, Codes, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step_for
from pactron.kernels.scan.histograms import LABEL, Index
from pactron.kernels.scan.simd import (
    add,
    as_pointers,
    at,
    at_least,
    choose,
    first_lane,
    lane_count,
    larger,
    load,
    magnitude,
    put,
    smaller,
    splat,
    splat_wide,
    store,
    store_wide,
    subtract,
)
from pactron.kernels.scan.spans import Pair, Scan, part_loss, prepare_part, scan_span, test_queue
from pactron.kernels.scan.tiles import Span, Tile, weight_with

FIRST_ORDER, END_OF_ORDERS, CHAIN_LENGTH, COMPACTS, TEST_FIELDS = range(5)

PART_LINES = 3


class OrderTests(NamedTuple):
    orders: Codes  # [order, position]: all cells, as chains of equal length. Reversals are implied.
    tests: Ints  # [test, field]. After a test that compacts, the sets that failed leave the queue.
    length: int


@inlined_step
def apply_order_bound(
    tests: OrderTests, queue: Array, names: Ints, stride: int, cells: int, count: int, needed: int
) -> int:
    """Keep those of the first `count` sets whose positive gain may reach `needed`. Returns how many.

    `queue` is [cell, set], with `stride` sets to a line. One more line gets the bound for each set.
    """
    lanes, bounds, zero = lane_count(queue), cells * stride, splat(queue, 0)
    for first in range(0, count, lanes):
        bound = zero
        for cell in range(cells):
            bound = add(bound, larger(load(queue, cell * stride + first), zero))
        store(queue, bounds + first, bound)
    for test in range(0, tests.length * TEST_FIELDS, TEST_FIELDS):
        length = at(tests.tests, test + CHAIN_LENGTH)
        for first in range(0, count, lanes):
            bound, best = load(queue, bounds + first), zero
            if not at_least(bound, splat(queue, needed)):
                continue
            for order in range(at(tests.tests, test + FIRST_ORDER), at(tests.tests, test + END_OF_ORDERS)):
                forwards = backwards = zero
                position = order * cells
                while position < (order + 1) * cells:
                    run = highest = lowest = zero
                    for _ in range(length):
                        run = add(run, load(queue, at(tests.orders, position) * stride + first))
                        highest, lowest, position = larger(highest, run), smaller(lowest, run), position + 1
                    forwards, backwards = add(forwards, highest), add(backwards, subtract(run, lowest))
                best = larger(best, larger(forwards, backwards))
            store(queue, bounds + first, smaller(bound, best))
        if at(tests.tests, test + COMPACTS):
            kept = 0
            for place in range(count):
                if at(queue, bounds + place) >= needed:
                    for line in range(cells + 1):
                        put(queue, line * stride + kept, at(queue, line * stride + place))
                    put(names, kept, at(names, place))
                    kept += 1
            count = kept
    return count


class Errors(NamedTuple):
    """One thread's memory for the cell bound, and the order tests that follow it."""

    parts: Codes  # [place, line, lane]: |V| for i off, for i on, and the head for block 0; for `splat_wide`.
    first_place: int  # Places start below 0.
    survivors: Ints  # [set]: its name, and a bound on its positive gain.
    orders: Codes
    tests: Ints
    test_count: int
    positive_gain: int  # The least that a set must be able to reach.


@step_for(Errors, prepare_part, inlined=True)
def _prepare_part(loss: Errors, place: int, totals: Pair, by_i: Pair) -> None:
    total, lanes = first_lane(totals[0]), lane_count(totals[0])
    spot, with_i = (loss.first_place + place) * PART_LINES * lanes, weight_with(total, by_i[0])
    store_wide(loss.parts, spot, magnitude(subtract(total, with_i)))
    store_wide(loss.parts, spot + lanes, magnitude(with_i))
    store_wide(loss.parts, spot + 2 * lanes, totals[0])


@step_for(Errors, part_loss, inlined=True)
def _part_loss(loss: Errors, place: int, column: int, by_j: Pair, with_i: Pair) -> Any:
    on, lanes = with_i[0], lane_count(with_i[0])
    spot = (loss.first_place + place) * PART_LINES * lanes
    off = larger(splat_wide(loss.parts, spot + column, on), magnitude(subtract(by_j[0], on)))
    gain = add(off, larger(splat_wide(loss.parts, spot + lanes + column, on), magnitude(on)))
    return subtract(splat_wide(loss.parts, spot + 2 * lanes + LABEL, on), gain)


@step_for(Errors, test_queue)
def _test_queue(loss: Errors, scan: Scan, size: int, waiting: int, survivors: int) -> int:
    tests = OrderTests(loss.orders, loss.tests, loss.test_count)
    kept = apply_order_bound(
        tests, scan.queue, scan.names, scan.queue_size, 1 << size, waiting, loss.positive_gain
    )
    for place in range(kept):
        put(loss.survivors, 2 * (survivors + place), at(scan.names, place))
        put(loss.survivors, 2 * (survivors + place) + 1, at(scan.queue, (scan.queue_size << size) + place))
    return survivors + kept


@lean_kernel
def scan_errors(
    loss: Errors,
    scan: Scan,
    index: Index,
    tile: Tile,
    outer: Ints,
    span: Span,
    limit: int,
    budget: int,
    stop: Ints,
) -> tuple[int, int, int]:
    """`scan_span`, where `limit` is twice the weight that may be in error."""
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


@lean_kernel
def split_cells(rows: Ints, weights: Array, sets: Ints, totals: Ints, sums: Array) -> None:
    """Add the weight of each side (0 negative) in each cell of each set to `totals[set, side, cell]`.

    Bit t of `rows[r]` is term t, and a negative row has a negative weight. `sums[set, side, cell, j]` gets
    the part on which term j holds; j is padded to whole vectors.
    """
    lanes, width, cells = lane_count(sums), rows.shape[1], sums.shape[2]
    zero = splat(sums, 0)
    for index in range(len(sets)):
        for row in range(len(weights)):
            weight = at(weights, row)
            cell = (2 * index + (weight > 0)) * cells
            for place in range(sets.shape[1]):
                term = at(sets, index * sets.shape[1] + place)
                cell += (at(rows, row * width + (term >> 6)) >> (term & 63) & 1) << place
            put(totals, cell, at(totals, cell) + abs(weight))
            size = splat(sums, abs(weight))
            for block in range(sums.shape[3] // lanes):
                spot = cell * sums.shape[3] + block * lanes
                store(sums, spot, add(load(sums, spot), choose(rows, row * width, block, size, zero)))
