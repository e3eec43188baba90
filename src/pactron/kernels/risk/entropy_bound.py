"""The scan for log loss: it rules out sets of yes/no terms, 16 at a time.

Sets, spans and pair tables are those of `kernels/exact/spans.py`, with the label as the first outer term,
so that positive and negative rows have tables of their own. A set is the outer terms and b > c > i > j.
A *sector* is a cell of all those but i and j.

No card does better than the entropy of its set's cells (`ridge_bound.py`). Logarithms are slow, so the
scan first bounds what the last term can gain. Take a cell of the other terms with weight n and risk r, and
let m be the lesser of r and 1 − r. Since KL(q ‖ r) ≤ K (q − r)² for every q, with K = −ln(1 − m) / m², the
term j lowers that cell's entropy by at most

    K n E² / (n² − D²).

Here D is the cell's weight with j less its weight without, and E is the same for its positive rows, less
r × D. Sectors are taken from the highest entropy down, and a vector of sets is dropped as soon as all its
sums reach the limit. The few that are left get the exact entropy and the ridge bound.
"""

from typing import NamedTuple

from pactron.core.arrays import Array, Codes, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step
from pactron.kernels.exact.intrinsics import at, is_raised, lowest_bit, put
from pactron.kernels.exact.pairs import Bits, Visits, block_start, merge_rows, table_size
from pactron.kernels.exact.simd import add, load, masked, splat, splat_wide, store, subtract
from pactron.kernels.exact.spans import (
    WITH_B,
    WITH_BOTH,
    Span,
    enter_b,
    enter_c,
    fill_heads,
    open_span,
    set_name,
)
from pactron.kernels.risk.reals import (
    SINGLES,
    Vector,
    as_singles,
    below,
    higher,
    item,
    load_reals,
    lower,
    rough_reciprocal,
    store_reals,
)
from pactron.kernels.risk.ridge_bound import POSITIVES, TINY, SetFits, entropy, open_lanes

# What is known of a cell before j splits it. There is one of each for i off and then for i on.
_RISK, _SQUARE, _FACTOR, _ENTROPY, CONSTANTS = range(5)
_WIDER = 1 + 2.0**-20  # Keeps n² − D² above 0 in float32. The limit's margin covers what that hides.


class Scratch(NamedTuple):
    tables: Array
    heads: Array  # [outer cell, label, cell of (b, c)]: the total and the signed differences.
    sectors: Ints  # Those that hold both labels, the highest entropy first.
    entropies: Array  # [sector]
    constants: Array  # [place in `sectors`, block of i, i off or on, constant, lane]
    bounds: Array  # [i, lane]
    alive: Codes  # The i whose vectors are not yet ruled out.
    survivors: Ints  # [set]: its name.


class _Place(NamedTuple):
    """Where the tables of the current b and c are."""

    group: int  # The length of one table for every outer cell and label.
    with_c: int
    size: int  # Of one table.
    head: int


@inlined_step
def _head_of(sector: int, label: int, head: int) -> int:
    return (((sector >> 2) * 2 + label) * 4 + (sector & 3)) * head


@inlined_step
def _with_i(tables: Array, place: _Place, sector: int, label: int, offset: int) -> Vector:
    """The signed differences of a sector's rows with i, from the tables for all rows, b, c and both."""
    spot, quarter = ((sector >> 2) * 2 + label) * place.size + offset, sector & 3
    both = load(tables, WITH_BOTH * place.group + spot)
    if quarter == 3:
        return as_singles(both)
    only = subtract(load(tables, (place.with_c if quarter < 2 else WITH_B * place.group) + spot), both)
    if quarter:
        return as_singles(only)
    return as_singles(subtract(subtract(load(tables, spot), load(tables, WITH_B * place.group + spot)), only))


@step
def _rank_sectors(scratch: Scratch, count: int, head: int) -> int:
    """List the sectors that hold both labels, the highest entropy first. Returns how many they are."""
    sectors, entropies, mixed = scratch.sectors, scratch.entropies, 0
    for sector in range(count):
        negatives = at(scratch.heads, _head_of(sector, 0, head))
        positives = at(scratch.heads, _head_of(sector, 1, head))
        if negatives and positives:
            spot, size = (
                mixed,
                min(negatives, positives) + (negatives + positives) / 16,
            )  # About in that order.
            while spot and entropies[spot - 1] < size:
                sectors[spot], entropies[spot] = sectors[spot - 1], entropies[spot - 1]
                spot -= 1
            sectors[spot], entropies[spot] = sector, size
            mixed += 1
    return mixed


@step
def _fill_constants(scratch: Scratch, sector: int, start: int, c: int, head: int) -> None:
    heads, constants = scratch.heads, scratch.constants
    negative, positive = _head_of(sector, 0, head), _head_of(sector, 1, head)
    for i in range(0, c, SINGLES):
        for side in range(2):
            sign, spot = side - 0.5, start + (2 * i + side * SINGLES) * CONSTANTS
            negatives = as_singles(load(heads, negative + SINGLES + i)) * sign + at(heads, negative) / 2
            positives = as_singles(load(heads, positive + SINGLES + i)) * sign + at(heads, positive) / 2
            inverse = 1 / (negatives + positives + TINY)
            weight, rarer = negatives + positives, lower(negatives, positives) * inverse
            # −ln(1 − m) ≤ m + m² / 2 + m³ / 3 + m⁴ / 2 up to m = ½.
            factor = (weight + TINY) * (1 / (rarer + 1e-9) + 0.5 + rarer * (1 / 3 + 0.5 * rarer))
            store_reals(constants, spot + _RISK * SINGLES, positives * inverse)
            store_reals(constants, spot + _SQUARE * SINGLES, weight * weight * _WIDER + 1e-3)
            store_reals(constants, spot + _FACTOR * SINGLES, factor)
            store_reals(constants, spot + _ENTROPY * SINGLES, weight * entropy(rarer) / factor)


@inlined_step
def _entropy_left(constants: Array, spot: int, negatives: Vector, positives: Vector) -> Vector:
    """The least entropy that one cell keeps under each j, given its signed differences."""
    difference = negatives + positives
    excess = positives - difference * item(constants, spot + _RISK * SINGLES)
    spread = rough_reciprocal(item(constants, spot + _SQUARE * SINGLES) - difference * difference)
    left = higher(item(constants, spot + _ENTROPY * SINGLES) - excess * excess * spread, 0)
    return left * item(constants, spot + _FACTOR * SINGLES)


@inlined_step
def _add_sector(
    scratch: Scratch, place: _Place, sector: int, start: int, first: int, block: int, count: int, limit: float
) -> int:
    """Add one sector to the bounds of the `count` vectors that are alive, and return how many still are."""
    heads, constants, bounds, alive, kept = scratch.heads, scratch.constants, scratch.bounds, scratch.alive, 0
    negatives = as_singles(load(heads, _head_of(sector, 0, place.head) + (block + 1) * SINGLES))
    positives = as_singles(load(heads, _head_of(sector, 1, place.head) + (block + 1) * SINGLES))
    for index in range(count):
        i = at(alive, index)
        negatives_on = _with_i(scratch.tables, place, sector, 0, first + i * SINGLES)
        positives_on = _with_i(scratch.tables, place, sector, 1, first + i * SINGLES)
        spot = start + 2 * CONSTANTS * (i & -SINGLES) + (i & (SINGLES - 1))
        bound = load_reals(bounds, i * SINGLES)
        bound += _entropy_left(constants, spot, negatives - negatives_on, positives - positives_on)
        bound += _entropy_left(constants, spot + CONSTANTS * SINGLES, negatives_on, positives_on)
        store_reals(bounds, i * SINGLES, bound)
        put(alive, kept, i)
        kept += below(bound, limit) != 0
    return kept


@inlined_step
def _update_both(
    linked: Codes, tables: Array, place: _Place, keep: int, first: int, block: int, c: int
) -> None:
    """Add the rows that are new to b and c, along the links, to one block of the tables for both."""
    kept = splat(tables, keep)
    for table in range(first, first + place.group, place.size):
        run = splat(tables, 0)
        for i in range(c - 1, block * SINGLES, -1):
            spot = table + i * SINGLES
            run = add(
                masked(run, splat_wide(linked, i, run)), load(tables, place.with_c + place.group + spot)
            )
            spot += WITH_BOTH * place.group
            store(tables, spot, add(masked(load(tables, spot), kept), run))


@step
def _fill_cells(
    scratch: Scratch, place: _Place, cells: Array, size: int, first: int, block: int, i: int
) -> None:
    """The cells of the sets of one i. From the lowest, a cell's bits are j, i, c, b and the outer terms."""
    heads = scratch.heads
    for sector in range(1 << (size - 2)):
        for label in range(2):
            line, spot = (
                _head_of(sector, label, place.head),
                ((label * POSITIVES << size) + 4 * sector) * SINGLES,
            )
            on = _with_i(scratch.tables, place, sector, label, first + i * SINGLES)
            off = as_singles(load(heads, line + (block + 1) * SINGLES)) - on
            weight_on = (at(heads, line) + at(heads, line + SINGLES + i)) >> 1
            weight_off = at(heads, line) - weight_on
            store_reals(cells, spot, (weight_off - off) * 0.5)
            store_reals(cells, spot + SINGLES, (weight_off + off) * 0.5)
            store_reals(cells, spot + 2 * SINGLES, (weight_on - on) * 0.5)
            store_reals(cells, spot + 3 * SINGLES, (weight_on + on) * 0.5)


@lean_kernel
def scan_entropies(
    bits: Bits,
    visits: Visits,
    outer: Ints,
    span: Span,
    limit: float,
    gain_bound: bool,
    budget: int,
    scratch: Scratch,
    fits: SetFits,
    stop: Ints,
) -> tuple[int, int, int]:
    """List in `survivors` the sets of `span` whose loss may be below `limit`. Weights add up to below 2^23.

    Returns their number, and the b and position to resume from; that b is below the span when it is
    done. Stops early on `stop`, after about `budget` vector steps, or when many sets have survived.
    """
    tables, top, cells, sectors = scratch.tables, span.c_high, 1 << len(outer), 1 << (span.size - 2)
    size, head = table_size(top, SINGLES), block_start(0, top, SINGLES)
    if len(bits.first_differences):
        merge_rows(bits, visits, outer, span.b_high)
    budget += 32 * open_span(bits, visits, outer, span, tables, stop)
    survivors = 0
    for b in range(span.b_high, span.b_low - 1, -1):
        budget -= 2 * enter_b(bits, visits, outer, span, b, tables, stop)
        for c in range(min(top, b - 1), span.c_low - 1, -1):
            rows, with_c, keep = enter_c(bits, visits, outer, span, b, c, tables, stop)
            position, done = (top - c) * top * top, span.resume if b == span.b_high else 0
            if is_raised(stop):
                return survivors, b, max(position, done)
            place = _Place(cells * size, with_c, size, head)
            fill_heads(tables, scratch.heads, place.group, with_c, keep, cells, top)
            mixed, filled = _rank_sectors(scratch, sectors, head) if gain_bound else 0, 0
            budget -= 2 * rows + cells * c * (1 + c // SINGLES) // 2
            for block in range((c + SINGLES - 2) // SINGLES):
                first, count = block_start(block, top, SINGLES), 0
                _update_both(bits.linked, tables, place, keep, first, block, c)
                for i in range(max(block * SINGLES + 1, done - position - block * top), c):
                    # Lanes from i on are no sets, and start above every limit.
                    store_reals(
                        scratch.bounds, i * SINGLES, _unused_lanes(scratch.bounds, i - block * SINGLES)
                    )
                    put(scratch.alive, count, i)
                    count += 1
                for turn in range(mixed):
                    sector, start = scratch.sectors[turn], 2 * CONSTANTS * head * turn
                    if not count:
                        break
                    if turn == filled:
                        _fill_constants(scratch, sector, start, c, head)
                        filled += 1
                    count = _add_sector(scratch, place, sector, start, first, block, count, limit)
                for index in range(count):
                    i = at(scratch.alive, index)
                    if survivors + SINGLES > len(scratch.survivors):
                        return survivors, b, position + block * top + i
                    _fill_cells(scratch, place, fits.cells, span.size, first, block, i)
                    lanes = below(load_reals(scratch.bounds, i * SINGLES), limit)
                    lanes = open_lanes(fits, span.size, lanes, limit)
                    budget -= 8 * sectors
                    while lanes:
                        scratch.survivors[survivors] = set_name(b, c, i, block * SINGLES + lowest_bit(lanes))
                        lanes &= lanes - 1
                        survivors += 1
        if budget < 0:
            return survivors, b - 1, 0
    return survivors, span.b_low - 1, 0


@inlined_step
def _unused_lanes(bounds: Array, used: int) -> Vector:
    """`bounds` ends with a vector of zeros and one of huge numbers, and this is read across the two."""
    return load_reals(bounds, len(bounds) - SINGLES - min(used, SINGLES))
