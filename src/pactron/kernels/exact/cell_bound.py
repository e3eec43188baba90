"""The cell bound, which is the scan's bound for errors (`scan.py`).

A row weighs its cost if it is positive, and minus its cost if not. A card predicts one class for each
cell, so it gets at least the cell's minority wrong. Twice that cost is Σ |weight| − |Σ weight|.

Take two cells that differ only in the last term j, with weight V together and signed difference E
(`histograms.py`). Their two |Σ weight| add up to max(|V|, |E|). Sets that pass go on to the order bound.
"""

from typing import Any, NamedTuple

from pactron.base.arrays import Codes, Ints
from pactron.kernels.compiler import lean_kernel, step_for
from pactron.kernels.exact.histograms import LABEL, Index
from pactron.kernels.exact.intrinsics import as_pointers, at, put
from pactron.kernels.exact.order_bound import OrderTests, apply_order_bound
from pactron.kernels.exact.scan import Pair, Scan, part_loss, prepare_part, scan_span, test_queue
from pactron.kernels.exact.simd import (
    add,
    first_lane,
    lane_count,
    larger,
    magnitude,
    splat_wide,
    store_wide,
    subtract,
)
from pactron.kernels.exact.tiles import Span, Tile, weight_with

PART_LINES = 3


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
