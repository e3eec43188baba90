"""Kernels that transpose bit matrices, find equal rows and add up costs.

A *plane* here is one yes/no term as bits, with one bit for each row.
"""

from pactron.base.arrays import Bools, Codes, Ints
from pactron.kernels.compiler import lean_kernel
from pactron.kernels.exact.intrinsics import at, lowest_bit, put, shift_right

# 2^64 divided by the golden ratio, as a signed word: multiplying by it spreads keys over the top bits.
SCRAMBLE = -7046029254386353131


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
