"""Bounds on the cost of all cards whose weights lie in a box.

A *box* gives each weight a range, and the threshold (minus the intercept, for centred columns) another. A
*pattern* is the rows of one label that agree on the set's terms. Its *margin* is the best that the box can do
for it: the highest score if it is positive, and minus the lowest if not. A positive pattern whose margin is
not above the threshold is an error whatever the weights, and likewise a negative one. Sweeping the threshold
bounds the cost from below and narrows the threshold's range.

Patterns lie in a *frame*: a line of values for each term (negated for negative patterns), one of costs and
one of counts. The positive patterns come first, and both sides are padded to whole vectors. Now and then a
box gets a smaller frame, without the patterns that are right, or wrong, all over it.
"""

from typing import NamedTuple

from pactron.base.arrays import Array, Floats, Ints
from pactron.kernels.compiler import inlined_step, step
from pactron.kernels.scan.nodes import (
    NO_LIMIT,
    CardLimits,
)
from pactron.kernels.scan.simd import (
    add,
    at,
    at_least,
    lane_count,
    lane_sum,
    larger,
    load,
    lowest_bit,
    magnitude,
    multiply,
    put,
    smaller,
    splat,
    store,
    subtract,
    where_at_least,
)

# A box is a line of these fields, then the low weights, then the high ones.
T_LOW, T_HIGH, BOUND, T_BEST = range(4)  # T_BEST attains BOUND; NO_LIMIT if the sweep was too coarse to say.
COST, MISSES, ALARMS = range(4, 7)  # Of the errors that are not in its frame.
FRAME, POSITIVE_COUNT, PATTERN_COUNT, AGE = range(7, 11)  # AGE counts splits since the frame was reviewed.
MARGINS, FREE, FIELDS = range(11, 14)  # Offsets in the arena, like FRAME.
MAX_BUCKETS = 1024


class Arena(NamedTuple):
    """One thread's memory for a depth-first search of boxes."""

    items: Array  # Frames and margins, as a stack. A quarter of a lane's range holds every score.
    boxes: Ints
    changes: Ints  # [cost, misses or alarms, bucket of thresholds]
    picks: Ints  # Spare: one word a pattern.
    spreads: Floats  # [term]: how far a unit of weight moves the scores.
    centres: Ints  # [term]


@inlined_step
def _always_right(items: Array) -> int:
    """A margin that is right at every threshold. Padding patterns get it."""
    return 1 << (512 // lane_count(items) - 2)


@inlined_step
def _error_edges(side: int, low: int, high: int, unit: int) -> tuple[int, int]:
    """The highest margins that are errors at every threshold, and at some. Side 0 is positive."""
    return (-high * unit - 1, -low * unit - 1) if side else (low * unit, high * unit)


@step
def open_root(arena: Arena, unit: int, blur: int, bounded: bool) -> None:
    """Give box 0, whose frame starts the arena, its margins and a finite range of thresholds."""
    items, boxes, size = arena.items, arena.boxes, len(arena.centres)
    patterns, reach = boxes[0, PATTERN_COUNT], 0
    margins = (size + 2) * patterns
    for pattern in range(patterns):
        put(items, margins + pattern, 0)
    for term in range(size):
        low, high, largest = boxes[0, FIELDS + term], boxes[0, FIELDS + size + term], 0
        uncertainty = blur * max(-low, high)
        for pattern in range(patterns):
            value = at(items, term * patterns + pattern)
            best = max(low * value, high * value) + (uncertainty if value & 1 else 0)
            put(items, margins + pattern, at(items, margins + pattern) + best)
            largest = max(largest, abs(value))
        reach += largest * max(-low, high) + uncertainty
    for pattern in range(patterns):
        if not (at(items, size * patterns + pattern) or at(items, (size + 1) * patterns + pattern)):
            put(items, margins + pattern, _always_right(items))
    if not bounded and boxes[0, T_HIGH] == NO_LIMIT:
        # A free intercept gains nothing beyond the scores.
        boxes[0, T_LOW], boxes[0, T_HIGH] = -(reach // unit) - 1, reach // unit + 1
    boxes[0, MARGINS], boxes[0, FREE], boxes[0, AGE] = margins, margins + patterns, 0


@step
def bound_child(
    arena: Arena, card_limits: CardLimits, parent: int, child: int, changed: int, unit: int, allowed: int
) -> bool:
    """Bound the box `child`, which is `parent` but for the weight `changed` or the threshold.

    False if no card in it can cost `allowed` or less.
    """
    items, boxes, changes, size = arena.items, arena.boxes, arena.changes, len(arena.centres)
    box, origin, lanes = child * boxes.shape[1], parent * boxes.shape[1], lane_count(items)
    low, high = at(boxes, box + T_LOW), at(boxes, box + T_HIGH)
    if card_limits.max_intercept < NO_LIMIT:
        # Centring moved the intercept by Σ weight × centre.
        least, most = -card_limits.max_intercept, card_limits.max_intercept
        for term in range(size):
            ends = at(boxes, box + FIELDS + term), at(boxes, box + FIELDS + size + term)
            least -= max(ends[0] * arena.centres[term], ends[1] * arena.centres[term])
            most -= min(ends[0] * arena.centres[term], ends[1] * arena.centres[term])
        low, high = max(low, least), min(high, most)
    if low > high:
        return False
    raised = lowered = zero = splat(items, 0)
    if changed < size:
        spot = FIELDS + changed
        raised = splat(items, at(boxes, box + spot) - at(boxes, origin + spot))
        lowered = splat(items, at(boxes, origin + size + spot) - at(boxes, box + size + spot))

    positives, patterns = at(boxes, box + POSITIVE_COUNT), at(boxes, box + PATTERN_COUNT)
    values, costs = at(boxes, box + FRAME) + changed * patterns, at(boxes, box + FRAME) + size * patterns
    before, margins = at(boxes, origin + MARGINS), at(boxes, box + MARGINS)
    limited = min(card_limits.max_misses, card_limits.max_alarms) < NO_LIMIT
    misses, alarms, lost, words = at(boxes, box + MISSES), at(boxes, box + ALARMS), zero, 0
    for side in range(2):
        edges, end = _error_edges(side, low, high, unit), patterns if side else positives
        surely, maybe, counted = splat(items, edges[0]), splat(items, edges[1]), zero
        for start in range(positives if side else 0, end, 64):
            undecided, pattern = 0, start
            while pattern < min(start + 64, end):
                value = load(items, values + pattern)
                loss = subtract(
                    multiply(lowered, larger(value, zero)), multiply(raised, smaller(value, zero))
                )
                margin = subtract(load(items, before + pattern), loss)
                store(items, margins + pattern, margin)
                lost = add(lost, where_at_least(surely, margin, load(items, costs + pattern)))
                if limited:
                    counted = add(
                        counted, where_at_least(surely, margin, load(items, costs + patterns + pattern))
                    )
                undecided |= (at_least(maybe, margin) ^ at_least(surely, margin)) << (pattern - start)
                pattern += lanes
            put(arena.picks, words, undecided)
            words += 1
        if limited:
            misses, alarms = misses + (1 - side) * lane_sum(counted), alarms + side * lane_sum(counted)
    cost = at(boxes, box + COST) + lane_sum(lost)
    if cost > allowed:
        return False

    # A bucket of thresholds is charged only with the patterns that are errors all over it.
    shift, line, words = 0, changes.shape[1], 0
    while (high - low) >> shift >= min(MAX_BUCKETS, 16 + patterns // 4):
        shift += 1
    buckets, slack = ((high - low) >> shift) + 1, (1 << shift) - 1
    for kind in range(3 if limited else 1):
        for bucket in range(0, buckets, 8):
            store(changes, kind * line + bucket, splat(changes, 0))
    for side in range(2):
        sign, rounding = 1 - 2 * side, 0 if side else slack
        for start in range(positives if side else 0, patterns if side else positives, 64):
            undecided = at(arena.picks, words)
            words += 1
            while undecided:
                pattern = start + lowest_bit(undecided)
                undecided &= undecided - 1
                score = sign * at(items, margins + pattern)
                # The score is above a whole threshold exactly when its ceiling is.
                bucket = ((score if unit == 1 else -(-score // unit)) - low + rounding) >> shift
                cost += side * at(items, costs + pattern)
                put(changes, bucket, at(changes, bucket) + sign * at(items, costs + pattern))
                if limited:
                    alarms += side * at(items, costs + patterns + pattern)
                    bucket += (1 + side) * line
                    put(changes, bucket, at(changes, bucket) + sign * at(items, costs + patterns + pattern))

    bound, best, lowest, highest = NO_LIMIT, 0, buckets, -1
    for bucket in range(buckets):
        cost += at(changes, bucket)
        value_here = cost
        if limited:
            misses += at(changes, line + bucket)
            alarms += at(changes, 2 * line + bucket)
            value_here = (
                NO_LIMIT if misses > card_limits.max_misses or alarms > card_limits.max_alarms else cost
            )
        lowest = min(lowest, bucket if value_here <= allowed else buckets)
        highest = bucket if value_here <= allowed else highest
        best = bucket if value_here < bound else best
        bound = min(bound, value_here)
    put(boxes, box + T_LOW, low + (lowest << shift))
    put(boxes, box + T_HIGH, min(high, low + (highest << shift) + slack))
    put(boxes, box + BOUND, bound)
    put(boxes, box + T_BEST, NO_LIMIT if shift else low + best)
    return highest >= 0


@step
def drop_decided(arena: Arena, box: int, unit: int) -> None:
    """Give the box a frame of only its undecided patterns, if that is much smaller and there is room."""
    items, boxes, picks, size = arena.items, arena.boxes, arena.picks, len(arena.centres)
    frame, margins, free = boxes[box, FRAME], boxes[box, MARGINS], boxes[box, FREE]
    positives, patterns, lanes = boxes[box, POSITIVE_COUNT], boxes[box, PATTERN_COUNT], lane_count(items)
    cost = misses = alarms = kept = kept_positives = 0
    for side in range(2):
        edges = _error_edges(side, boxes[box, T_LOW], boxes[box, T_HIGH], unit)
        surely, maybe = splat(items, edges[0]), splat(items, edges[1])
        kept_positives, lost, counted = kept, splat(items, 0), splat(items, 0)
        for start in range(positives if side else 0, patterns if side else positives, lanes):
            worst = margin = load(items, margins + start)
            for term in range(size):
                width = splat(items, boxes[box, FIELDS + size + term] - boxes[box, FIELDS + term])
                worst = subtract(
                    worst, multiply(width, magnitude(load(items, frame + term * patterns + start)))
                )
            lost = add(lost, where_at_least(surely, margin, load(items, frame + size * patterns + start)))
            counted = add(
                counted, where_at_least(surely, margin, load(items, frame + (size + 1) * patterns + start))
            )
            undecided = at_least(maybe, worst) & ~at_least(surely, margin)
            for lane in range(lanes):
                put(picks, kept, start + lane)
                kept += undecided >> lane & 1
        while kept % lanes:
            put(picks, kept, -1)
            kept += 1
        cost += lane_sum(lost)
        misses, alarms = misses + (1 - side) * lane_sum(counted), alarms + side * lane_sum(counted)
    boxes[box, AGE] = 0
    if 3 * kept > 2 * patterns or free + (size + 5) * kept > len(items):
        return
    for line in range(size + 3):
        source, padding = (frame + line * patterns, 0) if line < size + 2 else (margins, _always_right(items))
        for index in range(kept):
            pick = at(picks, index)
            put(items, free + line * kept + index, at(items, source + pick) if pick >= 0 else padding)
    boxes[box, COST] += cost
    boxes[box, MISSES] += misses
    boxes[box, ALARMS] += alarms
    boxes[box, FRAME], boxes[box, POSITIVE_COUNT], boxes[box, PATTERN_COUNT] = free, kept_positives, kept
    boxes[box, MARGINS], boxes[box, FREE] = free + (size + 2) * kept, free + (size + 3) * kept


@inlined_step
def copy_box(boxes: Ints, source: int, target: int) -> None:
    """Lines of `boxes` are whole vectors."""
    width = boxes.shape[1]
    for field in range(0, width, 8):
        store(boxes, target * width + field, load(boxes, source * width + field))


@inlined_step
def widest_weight(boxes: Ints, box: int, spreads: Floats) -> int:
    """The weight whose range moves the scores most, or the number of weights if all are fixed."""
    size = len(spreads)
    choice, widest = size, 0.0
    for term in range(size):
        spot = box * boxes.shape[1] + FIELDS + term
        width = (at(boxes, spot + size) - at(boxes, spot)) * spreads[term]
        choice = term if width > widest else choice
        widest = max(widest, width)
    return choice
