"""The threshold bound, for sets of numeric and yes/no terms.

A set's yes/no terms divide the rows into cells, and in each cell their points only move the threshold of
the numeric score. So no card of the set beats the best numeric weights with a free threshold in every
cell. That leaves only the numeric weights to branch on, and all sets that share them share the work. A
set's *middle* term is its last but one. Sets that differ only in their last term take one lane each.

Over a box of weights, a positive row counts with its highest score and a negative row with its lowest.
Scores and thresholds go to buckets by one rising map, and a row is charged only where the buckets alone
show it to be wrong. A *slot* is one bucket of one cell, and holds what the cost gains as the threshold enters
that bucket. So the cost of a threshold is that of the cell's negative rows plus a running sum.
"""

from typing import NamedTuple

from pactron.base.arrays import Array, Codes, Floats, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step
from pactron.kernels.scan.rows import Rows
from pactron.kernels.scan.simd import (
    add,
    at,
    at_least,
    choose,
    is_raised,
    lane_count,
    load,
    lowest_bit,
    put,
    shift_right,
    smaller,
    splat,
    store,
    subtract,
)

_ALL_ROWS = -1
LOW, HIGH = range(2)


class Columns(NamedTuple):
    """The rows in the form that this bound reads. All threads share them."""

    bits: Ints  # [row, word]: the yes/no terms, the last rank first.
    gains: Array  # [row]: its cost, negated if it is negative. The lanes have this type.
    spreads: Floats  # [numeric term]: how far a unit of weight moves the scores.


class Histogram(NamedTuple):
    """By slot, the gains of some rows: of those with each lane's term, and of all."""

    lanes: Array
    totals: Ints


class ThresholdScratch(NamedTuple):
    """One thread's memory."""

    scores: Ints  # [row]
    cells: Codes  # [row]: under the outer yes/no terms.
    slots: Codes  # [row]
    whole: Histogram  # Of all rows, as running sums.
    part: Histogram  # Of one side of a middle term. All 0 between uses.
    boxes: Ints  # [box, low or high, numeric term], as a stack.
    alive: Ints  # [box, block × middle]: the lanes that are not ruled out there.
    passed: Ints  # [block × middle]: those that need no more testing.


class Sets(NamedTuple):
    """The sets with the terms `numeric` and `outer`, one from `first` up to `end`, and any later one."""

    numeric: Ints
    outer: Ints
    first: int
    end: int
    buckets: int  # The most slots that a cell may have.
    grain: int  # A range of weights is not split if its ends are this close.


@step
def _find_slots(rows: Rows, numeric: Ints, scratch: ThresholdScratch, box: int, buckets: int) -> int:
    """Give each row its slot for a box, and return how many slots a cell has."""
    count, scores, uncertainty = len(rows.positive), scratch.scores, 0
    for row in range(count):
        put(scores, row, 0)
    for place in range(len(numeric)):
        low, high = scratch.boxes[box, LOW, place], scratch.boxes[box, HIGH, place]
        start, centre = numeric[place] * count, rows.centres[numeric[place]] * rows.unit
        uncertainty += rows.blur * max(-low, high)
        for row in range(count):
            value = at(rows.numbers, start + row) - centre
            weight = high if (value > 0) == (at(rows.positive, row) > 0) else low
            put(scores, row, at(scores, row) + weight * value)
    least = most = at(scores, 0)
    for row in range(count):
        least, most = min(least, at(scores, row)), max(most, at(scores, row))
    least, most, shift = least - uncertainty - 1, most + uncertainty, 0
    while (most - least) >> shift > buckets - 2:
        shift += 1
    width = ((most - least) >> shift) + 2
    for row in range(count):
        # A positive row is wrong if its score less 1 is below the threshold: from the next bucket on.
        positive = at(rows.positive, row)
        bucket = (at(scores, row) + (uncertainty - 1 if positive else -uncertainty) - least) >> shift
        put(scratch.slots, row, at(scratch.cells, row) * width + bucket + positive)
    return width


@step
def _add_rows(rows: Rows, columns: Columns, scratch: ThresholdScratch, term: int, block: int) -> int:
    """Add to `scratch.part` the rows on the lighter side of `term`, as either will do. Returns how many."""
    count, part, words = len(rows.positive), scratch.part, columns.bits.shape[1]
    lanes, zero, added = lane_count(part.lanes), splat(part.lanes, 0), 0
    for first in range(0, count, 64):
        word = shift_right(-1, max(0, first + 64 - count))
        if term != _ALL_ROWS:
            word &= rows.planes[rows.plane_of[term], first >> 6] ^ -rows.centres[term]
        while word:
            row = first + lowest_bit(word)
            word &= word - 1
            slot, gain = at(scratch.slots, row), at(columns.gains, row)
            chosen = choose(columns.bits, row * words, block, splat(part.lanes, gain), zero)
            store(part.lanes, slot * lanes, add(load(part.lanes, slot * lanes), chosen))
            put(part.totals, slot, at(part.totals, slot) + gain)
            added += 1
    return added


@step
def _fill_whole(
    rows: Rows, columns: Columns, scratch: ThresholdScratch, block: int, cells: int, width: int
) -> None:
    whole, part, lanes = scratch.whole, scratch.part, lane_count(scratch.part.lanes)
    _add_rows(rows, columns, scratch, _ALL_ROWS, block)
    for cell in range(cells):
        sums, total = splat(part.lanes, 0), 0
        for slot in range(cell * width, (cell + 1) * width):
            sums, total = add(sums, load(part.lanes, slot * lanes)), total + at(part.totals, slot)
            store(whole.lanes, slot * lanes, sums)
            put(whole.totals, slot, total)
            store(part.lanes, slot * lanes, splat(part.lanes, 0))
            put(part.totals, slot, 0)


@inlined_step
def _lanes_within(scratch: ThresholdScratch, cells: int, width: int, allowed: int) -> int:
    """The lanes in which the cells' least running sums add up to `allowed` or less.

    The middle term and the last term divide each cell into four quarters.
    """
    whole, part, lanes = scratch.whole, scratch.part, lane_count(scratch.part.lanes)
    bound = zero = splat(part.lanes, 0)
    for cell in range(cells):
        both = least_both = least_middle = least_last = least_neither = zero
        total = 0
        for slot in range(cell * width, (cell + 1) * width):
            both, total = add(both, load(part.lanes, slot * lanes)), total + at(part.totals, slot)
            store(part.lanes, slot * lanes, zero)
            put(part.totals, slot, 0)
            last = subtract(load(whole.lanes, slot * lanes), both)
            neither = subtract(splat(part.lanes, at(whole.totals, slot) - total), last)
            least_both, least_last = smaller(least_both, both), smaller(least_last, last)
            least_middle = smaller(least_middle, subtract(splat(part.lanes, total), both))
            least_neither = smaller(least_neither, neither)
        bound = add(bound, add(add(least_both, least_middle), add(least_last, least_neither)))
    passed: int = at_least(splat(part.lanes, allowed), bound)
    return passed


@step
def _bound_box(
    rows: Rows, columns: Columns, sets: Sets, scratch: ThresholdScratch, box: int, allowed: int, stop: Ints
) -> int:
    """Clear the lanes of `scratch.alive` that the box rules out, and return the work."""
    cells, middles = 1 << len(sets.outer), sets.end - sets.first
    width = _find_slots(rows, sets.numeric, scratch, box, sets.buckets)
    work, filled = len(rows.positive), -1
    for word in range(len(scratch.passed)):
        if scratch.alive[box, word] and not is_raised(stop):
            block = word // middles
            if block != filled:
                _fill_whole(rows, columns, scratch, block, cells, width)
                filled, work = block, work + len(rows.positive)
            work += _add_rows(rows, columns, scratch, sets.first + word % middles, block) + cells * width
            scratch.alive[box, word] &= _lanes_within(scratch, cells, width, allowed)
    return work


@inlined_step
def _weight_to_split(boxes: Ints, box: int, sets: Sets, spreads: Floats) -> tuple[int, bool, int]:
    """The weight to split next or −1, whether its sign is still open, and the box's largest weight."""
    choice, widest, largest = -1, 0.0, 0
    for place in range(len(sets.numeric)):
        low, high = boxes[box, LOW, place], boxes[box, HIGH, place]
        if low < 0 < high:
            return place, True, 0
        width = (high - low) * spreads[sets.numeric[place]]
        if high - low > sets.grain and width > widest:
            choice, widest = place, width
        largest = max(largest, -low, high)
    return choice, False, largest


@step
def _open_sets(rows: Rows, sets: Sets, scratch: ThresholdScratch) -> None:
    count, middles, lanes = len(rows.positive), sets.end - sets.first, lane_count(scratch.part.lanes)
    for row in range(count):
        put(scratch.cells, row, 0)
    for term in sets.outer:
        start = rows.plane_of[term] * rows.planes.shape[1]
        for row in range(count):
            bit = at(rows.planes, start + (row >> 6)) >> (row & 63) & 1
            put(scratch.cells, row, 2 * at(scratch.cells, row) + bit)
    for word in range(len(scratch.passed)):
        later = len(rows.plane_of) - 1 - (sets.first + word % middles) - word // middles * lanes
        scratch.alive[0, word], scratch.passed[word] = (1 << min(max(later, 0), lanes)) - 1, 0


@step
def _list_passed(rows: Rows, sets: Sets, scratch: ThresholdScratch, pairs: Ints) -> int:
    middles, lanes, listed = sets.end - sets.first, lane_count(scratch.part.lanes), 0
    for middle in range(middles):
        for last in range(sets.first + middle + 1, len(rows.plane_of)):
            place = len(rows.plane_of) - 1 - last
            if scratch.passed[place // lanes * middles + middle] >> place % lanes & 1:
                pairs[listed, 0], pairs[listed, 1] = sets.first + middle, last
                listed += 1
    return listed


@lean_kernel
def bound_mixed_sets(
    rows: Rows,
    columns: Columns,
    sets: Sets,
    scratch: ThresholdScratch,
    allowed: int,
    patience: int,
    pairs: Ints,
    stop: Ints,
) -> int:
    """List in `pairs` the last two terms of each set whose running sums might be `allowed` or less.

    Box 0 must hold the double of each of its small weight vectors. Once `patience` is used up or `stop`
    is raised, all that is still open passes. Returns how many are listed.
    """
    boxes, alive, passed = scratch.boxes, scratch.alive, scratch.passed
    _open_sets(rows, sets, scratch)
    half, depth = max(-boxes[0, LOW, 0], boxes[0, HIGH, 0]) // 2, 1
    while depth:
        depth -= 1
        place, unsigned, largest = _weight_to_split(boxes, depth, sets, columns.spreads)
        if not unsigned and largest <= half:
            continue  # Twice these weights order the rows alike, and are in another box.
        for word in range(len(passed)):
            alive[depth, word] &= ~passed[word]
        giving_up, open_lanes = patience < 0 or is_raised(stop), 0
        if not (unsigned or giving_up):
            patience -= _bound_box(rows, columns, sets, scratch, depth, allowed, stop)
        for word in range(len(passed)):
            passed[word] |= alive[depth, word] if place < 0 or giving_up else 0
            alive[depth + 1, word] = alive[depth, word]
            open_lanes |= alive[depth, word] & ~passed[word]
        if open_lanes:
            for other in range(len(sets.numeric)):
                for end in range(2):
                    boxes[depth + 1, end, other] = boxes[depth, end, other]
            middle = (boxes[depth, LOW, place] + boxes[depth, HIGH, place]) >> 1
            boxes[depth, HIGH, place] = -1 if unsigned else middle
            boxes[depth + 1, LOW, place] = 1 if unsigned else middle + 1
            depth += 2
    return _list_passed(rows, sets, scratch, pairs)
