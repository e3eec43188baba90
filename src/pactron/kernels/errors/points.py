"""The branch and bound that finds the points with the fewest errors for given sets of terms.

The box of a node (`kernels/scan/nodes.py`) is halved until its bound (`boxes.py`) rules it out or it holds
one card. When the work allowed runs out, the boxes that are still open go back to the caller as nodes, so no
card is lost.
"""

import math
from typing import NamedTuple

from pactron.base.arrays import Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step
from pactron.kernels.errors.boxes import (
    AGE,
    ALARMS,
    BOUND,
    COST,
    FIELDS,
    FRAME,
    FREE,
    MARGINS,
    MISSES,
    PATTERN_COUNT,
    POSITIVE_COUNT,
    T_BEST,
    T_HIGH,
    T_LOW,
    Arena,
    bound_child,
    copy_box,
    drop_decided,
    open_root,
    widest_weight,
)
from pactron.kernels.scan.nodes import (
    HIGH,
    INTERCEPT,
    LENGTH,
    LOW,
    NO_LIMIT,
    NONZERO,
    POINTS,
    TERM,
    VALUE,
    CardLimits,
)
from pactron.kernels.scan.rows import Cells, Rows, merge_cells, term_value
from pactron.kernels.scan.simd import at, is_raised, lane_count, put

_MOST_CELLS_FOR_RATES = 512


class WorkLimits(NamedTuple):
    """How much work one call may do, in patterns (`boxes.py`) visited, and what it reports."""

    budget: int  # Stop after this much, and hand back what is left.
    patience: int  # Give a node up for good after this much. Only a heuristic may set it.
    listing: bool  # List the cards that would replace the best, and leave it alone.
    list_ties: bool  # Also list those that are as good, small weights first.
    rate_bound: bool


@inlined_step
def _allowance(
    node: Ints, boxes: Ints, box: int, best: Ints, card_limits: CardLimits, list_ties: bool
) -> int:
    """The most that a card of the box may cost and still come before `best`.

    Cards go by value, then number of terms, then their terms in rising order. Only a card with just the
    terms that the box cannot drop has that few, so those terms decide a tie.
    """
    size = node.shape[1] - 1
    length, order, largest = 0, 0, 0
    for term in range(size):
        spot = box * boxes.shape[1] + FIELDS + term
        low, high = at(boxes, spot), at(boxes, spot + size)
        largest = max(largest, -low, high)
        if node[NONZERO, term] or low > 0 or high < 0:
            if order == 0 and length < best[LENGTH, -1]:
                order = node[TERM, term] - best[TERM, length]
            length += 1
    if largest <= card_limits.half_weight:
        return -1  # Twice such a card makes the same errors with the same terms, and is in another box.
    wins_tie = list_ties or length < best[LENGTH, -1] or (length == best[LENGTH, -1] and order < 0)
    return best[VALUE, -1] - card_limits.price * length - (0 if wins_tie else 1)


@inlined_step
def _pattern_cost(sums: Ints, cell: int, side: int, cancel: bool) -> int:
    """The cost of an error on one class of a cell, or a negative number if that class needs no pattern.

    With `cancel`, the two classes of a cell offset each other, as one of them is always an error. That is not
    allowed when errors are limited by class.
    """
    if cancel:
        return (sums[cell, side] - sums[cell, 1 - side]) or -1
    return sums[cell, side] if sums[cell, side] or sums[cell, 2 + side] else -1


@step
def _least_cost_within(sums: Ints, count: int, side: int, most: int) -> float:
    """The *rate bound*: the least cost of a card on these cells that errs on at most `most` rows of one side.

    Charge λ ≥ 0 more for each such row in error, and take λ × `most` off the total. A card within the limit
    then costs no more than before, and no less than each cell's cheaper choice. Bisection finds the best λ.
    """
    low, high, bound = 2.0**-20, 2.0**52, 0.0
    for _ in range(13):
        rate, total, wrong = math.sqrt(low * high), 0.0, 0
        for cell in range(0, 4 * count, 4):
            own, other = at(sums, cell + side) + rate * at(sums, cell + 2 + side), at(sums, cell + 1 - side)
            total, wrong = total + min(own, other), wrong + (at(sums, cell + 2 + side) if own < other else 0)
        bound = max(bound, total * (1 - 1e-12) - rate * most * (1 + 1e-12))
        low, high = (rate, high) if wrong > most else (low, rate)
    return bound


@step
def _make_frame(
    rows: Rows, node: Ints, cells: Cells, count: int, cancel: bool, arena: Arena
) -> tuple[int, int]:
    """Put the first frame at the start of the arena. Returns its positive patterns and all, with padding."""
    items, size, lanes = arena.items, len(arena.centres), lane_count(arena.items)
    positives = patterns = 0
    for side in range(1, -1, -1):
        positives = patterns
        for cell in range(count):
            arena.picks[patterns] = cell
            patterns += _pattern_cost(cells.sums, cell, side, cancel) >= 0
        while patterns % lanes:
            arena.picks[patterns] = -1
            patterns += 1
    for pattern in range(patterns):
        cell, side = arena.picks[pattern], pattern < positives
        put(
            items,
            size * patterns + pattern,
            _pattern_cost(cells.sums, cell, int(side), cancel) if cell >= 0 else 0,
        )
        put(items, (size + 1) * patterns + pattern, cells.sums[cell, 2 + side] if cell >= 0 else 0)
    for line in range(size):
        term, whole, part = node[TERM, line], 0, 0
        for pattern in range(patterns):
            cell, value = arena.picks[pattern], 0
            if cell >= 0:
                value = term_value(rows, term, at(cells.members, cell)) - rows.centres[term] * rows.unit
            put(items, line * patterns + pattern, value if pattern < positives else -value)
            whole, part = whole + (abs(value) >> 24), part + (abs(value) & 0xFFFFFF)
        # Summed in integers, so that the order of the rows cannot change how boxes are split.
        arena.centres[line], arena.spreads[line] = rows.centres[term], 1 + whole * 2.0**24 + part
    return positives, patterns


@step
def _write_card(node: Ints, boxes: Ints, box: int, centres: Ints, price: int, card: Ints) -> None:
    length, intercept = 0, -boxes[box, T_BEST]
    for term in range(len(centres)):
        weight = boxes[box, FIELDS + term]
        if weight:
            card[TERM, length], card[POINTS, length] = node[TERM, term], weight
            intercept -= weight * centres[term]
            length += 1
    card[VALUE, -1], card[INTERCEPT, -1], card[LENGTH, -1] = (
        boxes[box, BOUND] + price * length,
        intercept,
        length,
    )


@step
def _write_nodes(node: Ints, boxes: Ints, count: int, left: Ints) -> None:
    size = node.shape[1] - 1
    for box in range(count):
        for term in range(size):
            left[box, TERM, term], left[box, NONZERO, term] = node[TERM, term], node[NONZERO, term]
            left[box, LOW, term], left[box, HIGH, term] = (
                boxes[box, FIELDS + term],
                boxes[box, FIELDS + size + term],
            )
        left[box, TERM, size], left[box, NONZERO, size] = boxes[box, BOUND], 0
        left[box, LOW, size], left[box, HIGH, size] = boxes[box, T_LOW], boxes[box, T_HIGH]


@inlined_step
def _same_weights(boxes: Ints, first: int, second: int, size: int) -> bool:
    same = True
    for field in range(FIELDS, FIELDS + 2 * size):
        same = same and boxes[first, field] == boxes[second, field]
    return same


@step
def _descend(
    node: Ints,
    arena: Arena,
    card_limits: CardLimits,
    work_limits: WorkLimits,
    unit: int,
    best: Ints,
    ties: Ints,
    budget: int,
    stop: Ints,
) -> tuple[int, int, int]:
    """Search depth first from box 0. Returns the boxes still open, the work done and the ties listed."""
    boxes, size = arena.boxes, len(arena.centres)
    depth, work, listed = 1, 0, 0
    while depth:
        box = depth - 1
        if boxes[box, BOUND] > _allowance(node, boxes, box, best, card_limits, work_limits.list_ties):
            depth -= 1
            continue
        term = widest_weight(boxes, box, arena.spreads)
        if term == size and boxes[box, T_BEST] != NO_LIMIT:
            depth -= 1
            _write_card(
                node,
                boxes,
                box,
                arena.centres,
                card_limits.price,
                ties[listed] if work_limits.listing else best,
            )
            listed += work_limits.listing
            # These weights at their other thresholds could fill the list.
            while work_limits.list_ties and depth and _same_weights(boxes, depth - 1, box, size):
                depth -= 1
            if work_limits.listing and listed == len(ties):
                break
            continue
        count = boxes[box, PATTERN_COUNT]
        if work > budget or boxes[box, FREE] + 2 * count > len(arena.items) or is_raised(stop):
            break
        if boxes[box, AGE] > 2 + size // 2 and count > 4 * lane_count(arena.items):
            drop_decided(arena, box, unit)
            count = boxes[box, PATTERN_COUNT]
        work += count // 2 + 64
        boxes[box, AGE] += 1

        parent, free = depth + 1, boxes[box, FREE]
        copy_box(boxes, box, parent)
        low_field, high_field = (FIELDS + term, FIELDS + size + term) if term < size else (T_LOW, T_HIGH)
        low, high = boxes[parent, low_field], boxes[parent, high_field]
        end_of_lower = (low + high) >> 1
        start_of_upper = end_of_lower + 1
        if term < size and node[NONZERO, term] and low < 0 < high:
            end_of_lower, start_of_upper = -1, 1
        depth -= 1
        for half in range(2):
            copy_box(boxes, parent, depth)
            # The half that is further from 0 goes first on the stack, so it is searched last.
            if (half == 0) == (low + high >= 0):
                boxes[depth, low_field] = start_of_upper
            else:
                boxes[depth, high_field] = end_of_lower
            boxes[depth, MARGINS] = free
            allowed = _allowance(node, boxes, depth, best, card_limits, work_limits.list_ties)
            if allowed >= boxes[parent, BOUND] and bound_child(
                arena, card_limits, parent, depth, term, unit, allowed
            ):
                free += count
                depth += 1
        for child in range(box, depth):
            boxes[child, FREE] = free
        if depth == box + 2 and not work_limits.list_ties and boxes[box, BOUND] < boxes[box + 1, BOUND]:
            copy_box(boxes, box, parent)
            copy_box(boxes, box + 1, box)
            copy_box(boxes, parent, box + 1)
    return depth, work, listed


@lean_kernel
def solve_nodes(
    rows: Rows,
    nodes: Ints,
    card_limits: CardLimits,
    work_limits: WorkLimits,
    best: Ints,
    cells: Cells,
    arena: Arena,
    left: Ints,
    ties: Ints,
    stop: Ints,
) -> tuple[int, int, int, int]:
    """Improve the card `best` in place. No range of a node may end at a 0 that it forbids.

    Returns how many nodes were begun, how many parts of the last are in `left`, how many of its cards are
    in `ties`, and the work done.
    """
    boxes, size = arena.boxes, nodes.shape[2] - 1
    cancel = min(card_limits.max_misses, card_limits.max_alarms) == NO_LIMIT
    work = listed = count = forced = positives = 0
    made, known, least = -1, -1, 0.0
    for index in range(len(nodes)):
        if work > work_limits.budget or listed or is_raised(stop):
            return index, 0, listed, work
        node = nodes[index]
        for term in range(size):
            boxes[0, FIELDS + term], boxes[0, FIELDS + size + term] = node[LOW, term], node[HIGH, term]
        allowed = _allowance(node, boxes, 0, best, card_limits, work_limits.list_ties)
        if node[TERM, size] > allowed:
            continue
        same = known >= 0
        for term in range(size):
            same = same and node[TERM, term] == nodes[known, TERM, term]
        if not same:
            count, known, made, forced = merge_cells(rows, node[TERM, :size], cells), index, -1, 0
            work, least = work + len(rows.positive) // 2, 0.0
            for cell in range(count):
                forced += min(cells.sums[cell, 0], cells.sums[cell, 1])
            for side in range(2):
                most = card_limits.max_misses if side else card_limits.max_alarms
                if most < NO_LIMIT and count <= _MOST_CELLS_FOR_RATES and work_limits.rate_bound:
                    least = max(least, _least_cost_within(cells.sums, count, side, most))
        if forced > allowed or least > allowed:
            continue  # Every card gets the minority of each cell wrong, and obeys the rate bound.
        if made < 0:
            positives, made = _make_frame(rows, node, cells, count, cancel, arena)
        boxes[0, COST], boxes[0, MISSES], boxes[0, ALARMS] = forced if cancel else 0, 0, 0
        boxes[0, FRAME], boxes[0, POSITIVE_COUNT], boxes[0, PATTERN_COUNT] = 0, positives, made
        boxes[0, T_LOW], boxes[0, T_HIGH] = node[LOW, size], node[HIGH, size]
        open_root(arena, rows.unit, rows.blur, card_limits.max_intercept < NO_LIMIT)
        work += made + 64
        if not bound_child(arena, card_limits, 0, 0, size, rows.unit, allowed):
            continue
        budget = min(work_limits.patience, max(work_limits.budget - work, 32 * made))
        unfinished, spent, listed = _descend(
            node, arena, card_limits, work_limits, rows.unit, best, ties, budget, stop
        )
        work += spent
        if unfinished and work_limits.patience == NO_LIMIT:
            _write_nodes(node, boxes, unfinished, left)
            return index + 1, unfinished, listed, work
    return len(nodes), 0, listed, work
