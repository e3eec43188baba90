"""The training rows as bits and numbers: transposing them, finding equal ones, and merging them into cells.

A *plane* here is one yes/no term as bits, with one bit for each row.

A *cell* is the rows that agree on every term of the set. Any card made of those terms gives them one score,
so the search for points needs only each cell's totals.
"""

from typing import NamedTuple

from pactron.base.arrays import Bools, Codes, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step
from pactron.kernels.scan.simd import at, lowest_bit, put, shift_right

# 2^64 divided by the golden ratio, as a signed word: multiplying by it spreads keys over the top bits.
SCRAMBLE = -7046029254386353131

BLOCK_ROWS = 512


@lean_kernel
def transpose_bits(source: Ints, picks: Ints, flips: Ints, target: Ints, tile: Ints) -> None:
    """Set bit p of `target[r]` to bit r of `source[picks[p]] ^ flips[p]`. `tile` is 64 spare words."""
    for word in range(source.shape[1]):
        for block in range(target.shape[1]):
            for line in range(64):
                pick = 64 * block + line
                tile[line] = source[picks[pick], word] ^ flips[pick] if pick < len(picks) else 0
            half, mask = 32, 0xFFFFFFFF
            while half:
                line = 0
                while line < 64:
                    swap = (shift_right(at(tile, line), half) ^ at(tile, line + half)) & mask
                    put(tile, line, at(tile, line) ^ (swap << half))
                    put(tile, line + half, at(tile, line + half) ^ swap)
                    line = (line + half + 1) & ~half
                half >>= 1
                mask ^= mask << half
            for line in range(64):
                target[64 * word + line, block] = tile[line]


@lean_kernel
def group_rows(rows: Ints, slots: Codes, slot_bits: int, group_of: Codes, firsts: Codes) -> int:
    """Number the distinct rows in order of appearance, and return how many there are.

    `slots` is a hash table of 2^slot_bits zeros, more than there are rows.
    """
    width, groups = rows.shape[1], 0
    for row in range(rows.shape[0]):
        code = 0
        for word in range(width):
            code = (code ^ shift_right(code, 29) ^ at(rows, row * width + word)) * SCRAMBLE
        slot = shift_right((code ^ shift_right(code, 29)) * SCRAMBLE, 64 - slot_bits)
        while True:
            group = at(slots, slot) - 1
            if group < 0:
                group, firsts[groups] = groups, row
                groups += 1
                put(slots, slot, groups)
                break
            differences = 0
            for word in range(width):
                differences |= at(rows, row * width + word) ^ at(rows, at(firsts, group) * width + word)
            if not differences:
                break
            slot = (slot + 1) & (len(slots) - 1)
        put(group_of, row, group)
    return groups


@lean_kernel
def weigh_planes(planes: Ints, positive: Bools, costs: Ints, masses: Ints) -> None:
    """Add to `masses[plane, side]` the cost of each row whose bit is set. Empty `costs` are all 1."""
    for plane in range(len(planes)):
        both = positives = 0
        for word in range(planes.shape[1]):
            members = planes[plane, word]
            while members:
                row = 64 * word + lowest_bit(members)
                members &= members - 1
                cost = at(costs, row) if len(costs) else 1
                both += cost
                positives += cost * positive[row]
        masses[plane, 0] += both - positives
        masses[plane, 1] += positives


class Rows(NamedTuple):
    """The training rows under all terms, the numeric terms first. A checkpoint's key hashes these fields."""

    numbers: Ints  # [numeric term, row], in units of 1 / `unit`.
    planes: Ints  # Yes/no terms as bits. Where one holds, its value is `unit`.
    plane_of: Ints  # [term]
    lows: Ints  # [term]: the least value of a numeric term.
    spans: Ints  # [term]: how many values lie from its least to its greatest; 2 for a yes/no term.
    centres: Ints  # [term]: a whole number near the decision boundary.
    positive: Bools
    costs: Ints  # Empty where all are 1.
    counts: Ints  # Likewise.
    unit: int
    blur: int  # The largest rounding error in `numbers`, where only odd ones are rounded; else 0.


class Cells(NamedTuple):
    """One thread's memory for the cells of a set."""

    sums: Ints  # [cell]: cost of its negative rows, of its positive rows, then the same in counts.
    members: Codes  # [cell]: one of its rows.
    keys: Ints  # [cell]
    homes: Codes  # [cell]: its place in `slots`.
    slots: Codes  # A hash table of cell numbers plus 1, all 0 between uses; a power of two long.
    block: Ints  # Keys for `BLOCK_ROWS` rows.


@inlined_step
def term_value(rows: Rows, term: int, row: int) -> int:
    if term < len(rows.numbers):
        return rows.numbers[term, row]
    return (rows.planes[rows.plane_of[term], row >> 6] >> (row & 63) & 1) * rows.unit


@step
def _fill_keys(rows: Rows, terms: Ints, first: int, count: int, block: Ints) -> None:
    """Number each row's values in mixed radix."""
    for offset in range(BLOCK_ROWS):
        put(block, offset, 0)
    for term in terms:
        if term < len(rows.numbers):
            span, low, start = rows.spans[term], rows.lows[term], term * rows.numbers.shape[1] + first
            for offset in range(count):
                put(block, offset, at(block, offset) * span + at(rows.numbers, start + offset) - low)
            continue
        for start in range(0, count, 64):
            word = rows.planes[rows.plane_of[term], (first + start) >> 6]
            for bit in range(64):
                put(block, start + bit, 2 * at(block, start + bit) + (word >> bit & 1))


@step
def merge_cells(rows: Rows, terms: Ints, cells: Cells) -> int:
    """Fill `cells` for `terms` and return how many there are. Where keys would overflow, each row is one."""
    keys, slots, sums = 1.0, cells.slots, cells.sums
    for term in terms:
        keys *= rows.spans[term]
    scramble, shift = 1, 0
    if keys > len(slots):
        scramble, shift = SCRAMBLE, 64
        while 1 << (64 - shift) < len(slots):
            shift -= 1
    found = 0
    for first in range(0, len(rows.positive), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows.positive) - first)
        _fill_keys(rows, terms, first, count, cells.block)
        for row in range(first, first + count):
            key = at(cells.block, row - first) if keys < 2.0**62 else row
            slot = shift_right(key * scramble, shift)
            while at(slots, slot) and at(cells.keys, at(slots, slot) - 1) != key:
                slot = (slot + 1) & (len(slots) - 1)
            if not at(slots, slot):
                cells.keys[found], cells.members[found], cells.homes[found] = key, row, slot
                for part in range(4):
                    sums[found, part] = 0
                found += 1
                put(slots, slot, found)
            spot = 4 * at(slots, slot) - 4 + rows.positive[row]
            put(sums, spot, at(sums, spot) + (at(rows.costs, row) if len(rows.costs) else 1))
            put(sums, spot + 2, at(sums, spot + 2) + (at(rows.counts, row) if len(rows.counts) else 1))
    for cell in range(found):
        put(slots, at(cells.homes, cell), 0)
    return found


@lean_kernel
def count_cells(rows: Rows, terms: Ints, cells: Cells) -> int:
    return merge_cells(rows, terms, cells)
