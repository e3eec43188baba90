"""The order bound, applied to the sets of terms that the cell bound could not rule out.

Take a few of a set's terms. Whatever their weights, they put their own cells in one order, the same for
every value of the other terms, and a card calls positive an end of that order. Letting each value of the
other terms choose its own end can only help, so the best over all possible orders bounds the card's
*haul*: the signed weight of the rows that it calls positive. One lane serves one set.
"""

from typing import NamedTuple

from pactron.core.arrays import Array, Codes, Ints
from pactron.kernels.compiler import step
from pactron.kernels.exact.intrinsics import at, put
from pactron.kernels.exact.simd import (
    add,
    at_least,
    lane_count,
    larger,
    load,
    smaller,
    splat,
    store,
    subtract,
)


class OrderBound(NamedTuple):
    """Sets that wait for the order bound, and the tests to put them through."""

    cells: Array  # [cell, set]: signed weights. One more line holds the bound on each set's haul.
    names: Ints  # [set]
    orders: Codes  # [order, position]: all cells, as chains of equal length. Reversals are implied.
    tests: Ints  # [test]: first order, end of its orders, length of a chain, whether to compact after it.


@step
def apply_order_bound(order_bound: OrderBound, count: int, needed: int) -> int:
    """Keep those of the first `count` sets whose haul may reach `needed`; return how many."""
    cells, orders = order_bound.cells, order_bound.orders
    lanes, stride, positions = lane_count(cells), cells.shape[1], orders.shape[1]
    bounds, zero = positions * stride, splat(cells, 0)
    for test in range(len(order_bound.tests)):
        length = order_bound.tests[test, 2]
        for first in range(0, count, lanes):
            bound = load(cells, bounds + first)
            if not at_least(bound, splat(cells, needed)):
                continue
            best = zero
            for order in range(order_bound.tests[test, 0], order_bound.tests[test, 1]):
                forwards = backwards = zero
                for chain in range(order * positions, (order + 1) * positions, length):
                    run = highest = lowest = zero
                    for position in range(chain, chain + length):
                        run = add(run, load(cells, at(orders, position) * stride + first))
                        highest, lowest = larger(highest, run), smaller(lowest, run)
                    forwards, backwards = add(forwards, highest), add(backwards, subtract(run, lowest))
                best = larger(best, larger(forwards, backwards))
            store(cells, bounds + first, smaller(bound, best))
        if order_bound.tests[test, 3]:
            kept = 0
            for index in range(count):
                if at(cells, bounds + index) >= needed:
                    for line in range(0, bounds + 1, stride):
                        put(cells, line + kept, at(cells, line + index))
                    order_bound.names[kept] = order_bound.names[index]
                    kept += 1
            count = kept
    return count
