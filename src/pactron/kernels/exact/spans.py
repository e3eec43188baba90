"""The walk through sets of yes/no terms that both scans share, and the pair tables that it keeps up to date.

A set is some *outer* terms and four more, at positions b > c > i > j. A *span* is the sets with given outer
terms and with b and c in given ranges. For each cell of the outer terms, the walk keeps the pair tables
(`pairs.py`) of all its rows, of those with b, of those with c, and of those with both. The four cells of
(b, c) follow from these by subtraction, and a table's entries give the four cells of (i, j) within each.

Only the table for both needs rows for each (b, c). Along links it needs only the rows that are new to both
terms. Those go to a *raw* table, which the scan adds to the table for both as it reads it.
"""

from typing import NamedTuple

from pactron.core.arrays import Array, Ints
from pactron.kernels.compiler import inlined_step, step
from pactron.kernels.exact.pairs import (
    EVERY_ROW,
    Bits,
    Visits,
    add_rows,
    block_start,
    clear,
    settle,
    table_size,
)
from pactron.kernels.exact.simd import add, lane_count, load, masked, splat, store, subtract

_EVERYTHING = (EVERY_ROW, False)
# The tables of a scan, each once per outer cell. After them come two for each c: settled, and raw with b.
ALL, WITH_B, RAW_B, WITH_BOTH, SPARE, SHARED_TABLES = range(6)
NAME_BITS = 15  # A set is named by b, c, i and j in this many bits each.


class Span(NamedTuple):
    """The sets with b and c in these ranges, ends included, from the top down.

    Sets of three have no b, and sets of two no c; the range is then the number of terms. Under the
    first b, sets before the position `resume` are done already.
    """

    size: int
    b_high: int
    b_low: int
    c_high: int
    c_low: int
    resume: int


@inlined_step
def set_name(b: int, c: int, i: int, j: int) -> int:
    return ((b << NAME_BITS | c) << NAME_BITS | i) << NAME_BITS | j


@inlined_step
def continues_b(bits: Bits, span: Span, b: int) -> bool:
    """Whether b holds wherever the b before it did."""
    return bool(b < span.b_high and bits.linked[b] != 0)


@inlined_step
def _group(outer: Ints, span: Span, tables: Array) -> int:
    return table_size(span.c_high, lane_count(tables)) << len(outer)


@step
def open_span(bits: Bits, visits: Visits, outer: Ints, span: Span, tables: Array, stop: Ints) -> int:
    """Fill the tables for all rows and for each c. Returns how many rows were added."""
    top, cells, group = span.c_high, 1 << len(outer), _group(outer, span, tables)
    clear(tables, 0, SHARED_TABLES * group)
    rows = add_rows(bits, visits, outer, _EVERYTHING, _EVERYTHING, tables, SPARE * group, top, top, stop)
    settle(bits, tables, SPARE * group, -1, ALL * group, cells, top, top)
    for c in range(top, span.c_low - 1, -1):
        with_c = (SHARED_TABLES + 2 * (top - c)) * group
        continues = c < top and bits.linked[c] != 0
        clear(tables, with_c + group, group)
        if span.size > 2:
            rows += add_rows(
                bits, visits, outer, _EVERYTHING, (c, continues), tables, with_c + group, top, c, stop
            )
        settle(bits, tables, with_c + group, with_c - 2 * group if continues else -1, with_c, cells, top, c)
    return rows


@inlined_step
def enter_b(bits: Bits, visits: Visits, outer: Ints, span: Span, b: int, tables: Array, stop: Ints) -> int:
    """Bring the table for b up to date. Returns how many rows were added."""
    top, group, continues, rows = span.c_high, _group(outer, span, tables), continues_b(bits, span, b), 0
    if not continues:
        clear(tables, RAW_B * group, group)
    if span.size > 3:
        rows = add_rows(
            bits, visits, outer, (b, continues), _EVERYTHING, tables, RAW_B * group, top, top, stop
        )
        settle(bits, tables, RAW_B * group, -1, WITH_B * group, 1 << len(outer), top, top)
    return rows


@inlined_step
def enter_c(
    bits: Bits, visits: Visits, outer: Ints, span: Span, b: int, c: int, tables: Array, stop: Ints
) -> tuple[int, int, int]:
    """Bring the raw table for b and c up to date. It follows the table for c.

    Returns how many rows were added, where the table for c is, and a mask that is −1 if the raw table is
    to be added to the last one for both, and 0 if it replaces it.
    """
    top, group, rows = span.c_high, _group(outer, span, tables), 0
    with_c = (SHARED_TABLES + 2 * (top - c)) * group
    continues = c < min(top, b - 1) and bits.linked[c] != 0
    # The first c under a b stands for all its rows. Where that c is new to the role, its table held only
    # the rows that its link adds, so it starts afresh.
    afresh = not continues_b(bits, span, b) or (c == b - 1 and c < top and bits.linked[c] != 0)
    if afresh:
        clear(tables, with_c + group, group)
    if span.size > 3:
        rows = add_rows(
            bits, visits, outer, (b, not afresh), (c, continues), tables, with_c + group, top, c, stop
        )
    return rows, with_c, -1 if continues else 0


@inlined_step
def fill_heads(tables: Array, heads: Array, group: int, with_c: int, keep: int, cells: int, top: int) -> None:
    """Update the head of each table for both, and give `heads` one for each [outer cell, cell of (b, c)]."""
    lanes = lane_count(tables)
    size, head = table_size(top, lanes), block_start(0, top, lanes)
    for cell in range(cells):
        for offset in range(0, head, lanes):
            spot, line = cell * size + offset, 4 * cell * head + offset
            kept = masked(load(tables, WITH_BOTH * group + spot), splat(tables, keep))
            both = add(kept, load(tables, with_c + group + spot))
            store(tables, WITH_BOTH * group + spot, both)
            with_b, only_c = load(tables, WITH_B * group + spot), subtract(load(tables, with_c + spot), both)
            store(heads, line, subtract(subtract(load(tables, spot), with_b), only_c))
            store(heads, line + head, only_c)
            store(heads, line + 2 * head, subtract(with_b, both))
            store(heads, line + 3 * head, both)
