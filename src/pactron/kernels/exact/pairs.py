"""Pair tables: for the rows of one cell, the signed weight under every pair of yes/no terms.

A row weighs +cost if it is positive and −cost if not. Its *tilt* for term j is that weight where j holds
and minus that weight where it does not. A table for terms below `top` is a run of vectors over j:

    vector 0            lane 0 holds the rows' total weight
    vectors 1..blocks   their tilt for each j
    the rest            for each block of j and each i above the block's start, the tilt of the rows with i

Nested terms, such as the cuts of one column, are neighbours: a *linked* term holds wherever the next one
does. Rows are added only to the tightest term of each run that they meet, and `settle` sums along the
runs. So a row costs one addition per column, and not one per cut.
"""

from typing import NamedTuple

from pactron.core.arrays import Array, Codes, Ints
from pactron.kernels.compiler import inlined_step, lean_kernel, step
from pactron.kernels.exact.intrinsics import at, is_raised, lowest_bit, put, shift_right
from pactron.kernels.exact.simd import (
    add,
    choose,
    lane_count,
    list_bits,
    load,
    masked,
    splat,
    splat_wide,
    store,
)

EVERY_ROW = -1
BATCH_ROWS = 192
_TOP_BIT = -(1 << 63)
_ROW_SHIFT = 23  # An event is a row of the batch above these bits, and a vector of a table below them.


class Bits(NamedTuple):
    """Yes/no terms over rows, both ways round. Rows are padded with weight 0 to a multiple of 64."""

    planes: Ints  # Term t is the bits of planes[source[t]] ^ flips[t].
    source: Ints
    flips: Ints
    rows: Ints  # Bit t of rows[r] is term t.
    weights: Array  # Signed, in the lane type, whose range holds the sum of their sizes.
    linked: Codes  # −1 where term t holds wherever t + 1 does, else 0. No link crosses a word.
    link_words: Ints  # The same as bits.
    first_differences: (
        Codes  # The lowest term in which a row differs from the one before, if they are sorted.
    )


class Visits(NamedTuple):
    """One thread's view of the rows, and its memory for adding them to tables in batches."""

    weights: Array  # As in `Bits`, but a row may stand for others.
    alive: Ints  # Bits of the rows that have weight.
    members: Ints  # Spare: 64 words.
    batch: Codes  # Rows.
    cells: Codes  # [row of the batch]: where its cell's table starts, in vectors.
    events: Codes
    event_counts: Ints  # [block]: how many events have a term in this block or above.
    signed_differences: Array  # [row of the batch, lane]
    owners: Codes  # [outer cell]: the row that stands for it in the current run of equal rows.


@inlined_step
def block_start(block: int, top: int, lanes: int) -> int:
    """The offset in a table from which the vector of `block` and term i lies i vectors on."""
    head = 1 + (top + lanes - 1) // lanes
    return (head + block * top - lanes * (block * (block + 1) // 2)) * lanes


@inlined_step
def table_size(top: int, lanes: int) -> int:
    blocks = (top + lanes - 1) // lanes
    return block_start(blocks, top, lanes) + blocks * lanes * lanes


@inlined_step
def _plane_of(bits: Bits, term: int, used: bool, unused_value: int) -> tuple[int, int, int]:
    """(start, keep, flip): word w of the term is `planes.flat[start + w] & keep ^ flip`."""
    if not used:
        return 0, 0, unused_value
    return at(bits.source, term) * bits.planes.shape[1], -1, at(bits.flips, term)


@inlined_step
def _word(planes: Ints, plane: tuple[int, int, int], word: int) -> int:
    return at(planes, plane[0] + word) & plane[1] ^ plane[2]


@inlined_step
def _cell_of(bits: Bits, row: int, terms: Ints) -> int:
    cell = 0
    for position in range(len(terms)):
        term = at(terms, position)
        cell |= (at(bits.rows, row * bits.rows.shape[1] + (term >> 6)) >> (term & 63) & 1) << position
    return cell


@step
def clear(tables: Array, start: int, length: int) -> None:
    for offset in range(start, start + length, lane_count(tables)):
        store(tables, offset, splat(tables, 0))


@step
def _add_batch(
    bits: Bits, visits: Visits, count: int, outer: Ints, tables: Array, start: int, top: int, below: int
) -> None:
    """List each (row, term) to add, then add them all. Neither loop branches on the data."""
    lanes, width = lane_count(tables), bits.rows.shape[1]
    vectors, blocks = table_size(top, lanes) // lanes, (below + lanes - 1) // lanes
    for slot in range(count):
        row = at(visits.batch, slot)
        cell = vectors * _cell_of(bits, row, outer)
        put(visits.cells, slot, cell)
        put(tables, start + cell * lanes, at(tables, start + cell * lanes) + at(visits.weights, row))
    events = 0
    for block in range(blocks - 1, -1, -1):
        part, offset = block * lanes >> 6, block * lanes & 63
        wanted, links = shift_right(-1, max(0, 64 * part + 64 - below)), at(bits.link_words, part)
        for slot in range(count):
            met = at(bits.rows, at(visits.batch, slot) * width + part) & wanted
            met = shift_right(met & ~(shift_right(met, 1) & links), offset)
            base = (slot << _ROW_SHIFT) + at(visits.cells, slot) + block * lanes
            for bit in range(0, lanes, 8):
                events = list_bits(visits.events, events, met >> bit & 255, base + bit)
        put(visits.event_counts, block, events)
    for block in range(blocks):
        for slot in range(count):
            row = at(visits.batch, slot)
            weight = at(visits.weights, row)
            signed_difference = choose(
                bits.rows, row * width, block, splat(tables, weight), splat(tables, -weight)
            )
            store(visits.signed_differences, slot * lanes, signed_difference)
            spot = start + (at(visits.cells, slot) + block + 1) * lanes
            store(tables, spot, add(load(tables, spot), signed_difference))
        first = start + block_start(block, top, lanes)
        for index in range(at(visits.event_counts, block)):
            event = at(visits.events, index)
            spot = first + (event & (1 << _ROW_SHIFT) - 1) * lanes
            store(
                tables,
                spot,
                add(load(tables, spot), load(visits.signed_differences, (event >> _ROW_SHIFT) * lanes)),
            )


@step
def add_rows(
    bits: Bits,
    visits: Visits,
    outer: Ints,
    first: tuple[int, bool],
    second: tuple[int, bool],
    tables: Array,
    start: int,
    top: int,
    below: int,
    stop: Ints,
) -> int:
    """Add the rows that meet two (term, continues) to the tables from `start`, one per cell of `outer`.

    Only terms under `below` are filled in. Returns the number of rows.
    """
    # Where a run of links continues, the rows of the next term are in the tables already.
    on = (
        _plane_of(bits, first[0], first[0] != EVERY_ROW, -1),
        _plane_of(bits, second[0], second[0] != EVERY_ROW, -1),
    )
    off = _plane_of(bits, first[0] + 1, first[1], 0), _plane_of(bits, second[0] + 1, second[1], 0)
    added = count = 0
    for chunk in range(0, len(visits.alive), 64):
        occupied = 0
        for offset in range(min(64, len(visits.alive) - chunk)):
            word = chunk + offset
            members = (
                _word(bits.planes, on[0], word) & _word(bits.planes, on[1], word) & at(visits.alive, word)
            )
            members &= ~(_word(bits.planes, off[0], word) | _word(bits.planes, off[1], word))
            put(visits.members, offset, members)
            occupied |= (members != 0) << offset
        while occupied:
            offset = lowest_bit(occupied)
            occupied &= occupied - 1
            members, row = at(visits.members, offset), 64 * (chunk + offset)
            for _ in range(4):  # Most words have few members, and this way need no branch.
                put(visits.batch, count, row + lowest_bit(members | _TOP_BIT))
                count += members != 0
                members &= members - 1
            if members:
                for bit in range(0, 64, 8):
                    count = list_bits(visits.batch, count, members >> bit & 255, row + bit)
            if count > BATCH_ROWS - 64:
                _add_batch(bits, visits, count, outer, tables, start, top, below)
                added, count = added + count, 0
        if is_raised(stop):
            break
    if count:
        _add_batch(bits, visits, count, outer, tables, start, top, below)
    return added + count


@step
def merge_rows(bits: Bits, visits: Visits, outer: Ints, highest: int) -> tuple[int, int]:
    """Let one row stand for all that agree on `outer` and on the terms up to `highest`.

    Returns how many rows still have weight, and the sum of their sizes. No card made of those terms can
    gain more than that, so it rules out all their sets at once.
    """
    run, weights, alive = 0, visits.weights, visits.alive
    for cell in range(len(visits.owners)):
        put(visits.owners, cell, -1)
    for word in range(len(alive)):
        members, starts = at(alive, word), 0
        for bit in range(64):
            starts |= (at(bits.first_differences, 64 * word + bit) <= highest) << bit
        while members:
            bit = lowest_bit(members)
            members &= members - 1
            row = 64 * word + bit
            run = row if starts << (63 - bit) else run
            starts &= -2 << bit
            cell = _cell_of(bits, row, outer)
            owner = at(visits.owners, cell) if at(visits.owners, cell) >= run else row
            weight = at(weights, row)
            put(weights, row, 0)
            put(weights, owner, at(weights, owner) + weight)
            put(visits.owners, cell, owner)
        run = 64 * word + 64 if starts else run
    rows = total = 0
    for word in range(len(alive)):
        members = 0
        for bit in range(64):
            weight = at(weights, 64 * word + bit)
            members |= (weight != 0) << bit
            rows += weight != 0
            total += abs(weight)
        put(alive, word, members)
    return rows, total


@step
def settle(
    bits: Bits, tables: Array, raw: int, earlier: int, target: int, cells: int, top: int, below: int
) -> None:
    """Sum the tables at `raw` along their links into `target`, on top of those at `earlier` if ≥ 0."""
    lanes = lane_count(tables)
    keep, earlier = splat(tables, -1 if earlier >= 0 else 0), max(earlier, 0)
    size = table_size(top, lanes)
    for table in range(0, cells * size, size):
        for spot in range(table, table + block_start(0, top, lanes), lanes):
            store(
                tables,
                target + spot,
                add(masked(load(tables, earlier + spot), keep), load(tables, raw + spot)),
            )
        for block in range((below + lanes - 1) // lanes):
            run = splat(tables, 0)
            for term in range(below - 1, block * lanes, -1):
                spot = table + block_start(block, top, lanes) + term * lanes
                run = add(masked(run, splat_wide(bits.linked, term, run)), load(tables, raw + spot))
                store(tables, target + spot, add(masked(load(tables, earlier + spot), keep), run))


@lean_kernel
def split_cells(bits: Bits, sets: Ints, totals: Ints, sums: Array) -> None:
    """Add the weight of each side (0 negative) in each cell of each set to `totals[set, side, cell]`.

    `sums[set, side, cell, j]` gets the part on which term j holds; j is padded to whole vectors.
    """
    lanes, width, cells = lane_count(sums), bits.rows.shape[1], sums.shape[2]
    zero = splat(sums, 0)
    for index in range(len(sets)):
        terms = sets[index]
        for row in range(len(bits.weights)):
            weight = at(bits.weights, row)
            cell = (2 * index + (weight > 0)) * cells + _cell_of(bits, row, terms)
            put(totals, cell, at(totals, cell) + abs(weight))
            size = splat(sums, abs(weight))
            for block in range(sums.shape[3] // lanes):
                spot = cell * sums.shape[3] + block * lanes
                store(sums, spot, add(load(sums, spot), choose(bits.rows, row * width, block, size, zero)))
