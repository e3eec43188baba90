"""The order bound, applied to the sets of terms that the cell bound could not rule out.

A card's *positive gain* is the weight of the rows that it calls positive, where a negative row has a negative
weight. The fewer its errors, the larger that is. Take a few of a set's terms. Whatever their points, they put
their own cells in one order, which is the same for every value of the other terms, and a card calls one end
of that order positive. Letting each value of the other terms choose its own end can only help. So the best
over all possible orders bounds the card's positive gain. One lane serves one set.
"""

from typing import NamedTuple

from pactron.base.arrays import Array, Codes, Ints
from pactron.kernels.compiler import inlined_step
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

FIRST_ORDER, END_OF_ORDERS, CHAIN_LENGTH, COMPACTS, TEST_FIELDS = range(5)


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
