"""The cell bound for every set of yes/no terms, a vector of sets at a time.

A set is some *outer* terms and four more, b > c > i > j. Its terms split the rows into cells, and no card
does better than to give each cell its heavier side. Its *gain*, right weight less wrong weight, is so at
most the sum of the cells' |signed weight|. Two cells that differ only in j, with signed weight V together
and tilt E, add max(|V|, |E|) to that sum.
"""

from typing import NamedTuple

from pactron.core.arrays import Array, Codes, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step
from pactron.kernels.exact.intrinsics import at, is_raised, lowest_bit, put
from pactron.kernels.exact.order_bound import OrderBound, apply_order_bound
from pactron.kernels.exact.pairs import (
    Bits,
    Visits,
    block_start,
    merge_rows,
    table_size,
)
from pactron.kernels.exact.simd import (
    add,
    at_least,
    lane_count,
    larger,
    load,
    magnitude,
    masked,
    shifted_down,
    splat,
    splat_wide,
    store,
    store_wide,
    subtract,
)
from pactron.kernels.exact.spans import (
    WITH_B,
    WITH_BOTH,
    Span,
    continues_b,
    enter_b,
    enter_c,
    fill_heads,
    open_span,
    set_name,
)


class Scratch(NamedTuple):
    tables: Array
    heads: Array  # [outer cell, cell of (b, c)]: the total and tilts, as at the start of a pair table.
    sizes: Codes  # [outer cell, block of i, cell of (b, c), i off or on, lane]: |V|, for `splat_wide`.
    gains: Array  # [i, lane]
    hits: Ints  # [i]: lanes that pass the cell bound.
    survivors: Ints  # [set]: name, bound on the haul.


@step
def _fill_heads(scratch: Scratch, group: int, with_c: int, keep: int, cells: int, top: int) -> None:
    """Derive `heads` and `sizes` for the current b and c."""
    tables, heads = scratch.tables, scratch.heads
    lanes = lane_count(tables)
    head, one = block_start(0, top, lanes), splat(tables, 1)
    fill_heads(tables, heads, group, with_c, keep, cells, top)
    for cell in range(cells):
        for quarter in range(4):
            line = (4 * cell + quarter) * head
            total = at(heads, line)
            for offset in range(lanes, head, lanes):
                # V = (tilt + total) / 2, halved first so that it cannot wrap. Both have one parity.
                on = add(shifted_down(load(heads, line + offset), one), splat(heads, (total + 1) >> 1))
                spot = 8 * (cell * head + offset - lanes) + 2 * quarter * lanes
                store_wide(scratch.sizes, spot, magnitude(subtract(splat(heads, total), on)))
                store_wide(scratch.sizes, spot + lanes, magnitude(on))


@inlined_step
def _gain(sizes: Codes, spot: int, lanes: int, signed_difference: Array, difference_with_i: Array) -> Array:
    """What the four cells of (i, j) add within one cell of the other terms."""
    off = larger(
        splat_wide(sizes, spot, signed_difference), magnitude(subtract(signed_difference, difference_with_i))
    )
    on = larger(splat_wide(sizes, spot + lanes, signed_difference), magnitude(difference_with_i))
    return add(off, on)


@step
def _bound_block(
    linked: Codes,
    scratch: Scratch,
    starts: tuple[int, int, int],
    keep: int,
    cells: int,
    top: int,
    c: int,
    block: int,
    needed: int,
) -> int:
    """Mark in `hits` the sets of one block of j whose gain may reach `needed`; not 0 if there are any."""
    tables, heads, sizes, gains = scratch.tables, scratch.heads, scratch.sizes, scratch.gains
    group, with_c, raw = starts
    lanes = lane_count(tables)
    size, head = table_size(top, lanes), block_start(0, top, lanes)
    kept, goal, found = splat(tables, keep), splat(tables, needed), 0
    for cell in range(cells):
        line = 4 * cell * head + (block + 1) * lanes
        difference_neither, difference_c = load(heads, line), load(heads, line + head)
        difference_b, difference_both = load(heads, line + 2 * head), load(heads, line + 3 * head)
        run, first = splat(tables, 0), cell * size + block_start(block, top, lanes)
        for i in range(c - 1, block * lanes, -1):
            spot = first + i * lanes
            run = add(masked(run, splat_wide(linked, i, run)), load(tables, raw + spot))
            both = add(masked(load(tables, WITH_BOTH * group + spot), kept), run)
            store(tables, WITH_BOTH * group + spot, both)
            with_b, only_c = load(tables, WITH_B * group + spot), subtract(load(tables, with_c + spot), both)
            neither = subtract(subtract(load(tables, spot), with_b), only_c)
            known = 8 * (cell * head + (i & -lanes)) + (i & (lanes - 1))
            gain = add(
                add(
                    _gain(sizes, known, lanes, difference_neither, neither),
                    _gain(sizes, known + 2 * lanes, lanes, difference_c, only_c),
                ),
                add(
                    _gain(sizes, known + 4 * lanes, lanes, difference_b, subtract(with_b, both)),
                    _gain(sizes, known + 6 * lanes, lanes, difference_both, both),
                ),
            )
            if cell:
                gain = add(gain, load(gains, i * lanes))
            if cell < cells - 1:
                store(gains, i * lanes, gain)
            else:
                passed = at_least(gain, goal)
                put(scratch.hits, i, passed)
                found |= passed
    return found


@step
def _copy_cells(
    scratch: Scratch, order_bound: OrderBound, index: int, group: int, with_c: int, top: int, i: int, j: int
) -> None:
    """Put one set's cells in the sieve. From the lowest, a cell's bits are j, i, c, b and the outer terms."""
    tables, heads, cells = scratch.tables, scratch.heads, order_bound.cells
    lanes, stride, count = lane_count(tables), cells.shape[1], cells.shape[0] - 1
    size, head = table_size(top, lanes), block_start(0, top, lanes)
    first, positive_gain = block_start(j // lanes, top, lanes) + i * lanes + j % lanes, 0
    for quarter in range(count >> 2):
        spot = (quarter >> 2) * size + first
        signed_difference = at(tables, WITH_BOTH * group + spot)
        if quarter & 3 == 0:
            signed_difference += (
                at(tables, spot) - at(tables, WITH_B * group + spot) - at(tables, with_c + spot)
            )
        elif quarter & 3 < 3:
            signed_difference = (
                at(tables, (with_c if quarter & 1 else WITH_B * group) + spot) - signed_difference
            )
        total = at(heads, quarter * head)
        with_i = (at(heads, quarter * head + lanes + i) + total) >> 1
        with_j = (at(heads, quarter * head + lanes + j) + total) >> 1
        both = (with_i + signed_difference) >> 1
        neither, only_j, only_i = total - with_i - with_j + both, with_j - both, with_i - both
        line = 4 * quarter * stride + index
        put(cells, line, neither)
        put(cells, line + stride, only_j)
        put(cells, line + 2 * stride, only_i)
        put(cells, line + 3 * stride, both)
        positive_gain += max(neither, 0) + max(only_j, 0) + max(only_i, 0) + max(both, 0)
    put(cells, count * stride + index, positive_gain)


@step
def _release(
    scratch: Scratch, order_bound: OrderBound, waiting: int, survivors: int, positive_gain: int
) -> int:
    for index in range(apply_order_bound(order_bound, waiting, positive_gain)):
        scratch.survivors[survivors, 0] = order_bound.names[index]
        scratch.survivors[survivors, 1] = order_bound.cells[-1, index]
        survivors += 1
    return survivors


@lean_kernel
def scan_sets(
    bits: Bits,
    visits: Visits,
    outer: Ints,
    span: Span,
    positive_gain: int,
    gain: int,
    budget: int,
    scratch: Scratch,
    order_bound: OrderBound,
    stop: Ints,
) -> tuple[int, int, int]:
    """List in `survivors` the sets of `span` that may reach `positive_gain`, which as a gain is `gain`.

    Returns their number, and the b and position to resume from; that b is below the span when it is
    done. Stops early on `stop`, after about `budget` vector steps, or when many sets have survived.
    """
    tables, top, cells = scratch.tables, span.c_high, 1 << len(outer)
    lanes = lane_count(tables)
    group = cells * table_size(top, lanes)
    alive, next_merge = 0, -1
    if len(bits.first_differences):
        alive, most = merge_rows(bits, visits, outer, span.b_high)
        if most < gain:
            return 0, span.b_low - 1, 0
        next_merge = span.b_high - 2
    # Setting up again after a pause must stay a small part of the work.
    budget += 32 * open_span(bits, visits, outer, span, tables, stop)
    waiting = survivors = 0
    for b in range(span.b_high, span.b_low - 1, -1):
        if b <= next_merge:
            before, (alive, most) = alive, merge_rows(bits, visits, outer, b + continues_b(bits, span, b))
            if most < gain:
                break
            next_merge = b - (2 if 8 * alive < 7 * before else 2 + b // 4)
        budget -= 2 * enter_b(bits, visits, outer, span, b, tables, stop)
        for c in range(min(top, b - 1), span.c_low - 1, -1):
            rows, with_c, keep = enter_c(bits, visits, outer, span, b, c, tables, stop)
            budget -= 2 * rows
            position = (top - c) * top * top
            if is_raised(stop):
                resume = max(position, span.resume) if b == span.b_high else position
                return _release(scratch, order_bound, waiting, survivors, positive_gain), b, resume
            _fill_heads(scratch, group, with_c, keep, cells, top)
            budget -= cells * c * (1 + c // lanes) // 2
            for block in range((c + lanes - 2) // lanes):
                if not _bound_block(
                    bits.linked, scratch, (group, with_c, with_c + group), keep, cells, top, c, block, gain
                ):
                    continue
                for i in range(block * lanes + 1, c):
                    passed = scratch.hits[i] & ((1 << min(i - block * lanes, lanes)) - 1)
                    if not passed or (b == span.b_high and position + block * top + i < span.resume):
                        continue
                    if waiting + lanes > len(order_bound.names):
                        survivors, waiting = (
                            _release(scratch, order_bound, waiting, survivors, positive_gain),
                            0,
                        )
                        if survivors + len(order_bound.names) > len(scratch.survivors):
                            return survivors, b, position + block * top + i
                    while passed:
                        j = block * lanes + lowest_bit(passed)
                        passed &= passed - 1
                        _copy_cells(scratch, order_bound, waiting, group, with_c, top, i, j)
                        order_bound.names[waiting] = set_name(b, c, i, j)
                        waiting += 1
                        budget -= 8 * cells
        if budget < 0:
            return _release(scratch, order_bound, waiting, survivors, positive_gain), b - 1, 0
    return _release(scratch, order_bound, waiting, survivors, positive_gain), span.b_low - 1, 0
