"""Transposing bit matrices, and *folding*: merging equal rows into one that has their total cost.

A *plane* is one yes/no term as bits, with one bit for each row.
"""

import numpy as np

from pactron.base.arrays import Array, Bools, Codes, Ints
from pactron.kernels.scan.rows import group_rows, transpose_bits, weigh_planes

# Beyond this many distinct rows, the counts cost more memory than folding saves.
MAX_FOLDED_ROWS = 1 << 20
ALL_ONES = np.zeros(0, np.int64)


def or_ones(values: Ints, rows: int) -> Ints:
    """`values`, or a 1 for each row if it is the empty array `ALL_ONES`."""
    return values if len(values) else np.broadcast_to(np.int64(1), rows)


def aligned(length: int, dtype: type) -> Array:
    """Zeros that start on a cache line, as vectors that straddle two take twice as long."""
    item = np.dtype(dtype).itemsize
    spare: Array = np.zeros(length + 64 // item, dtype)
    start = -spare.ctypes.data % 64 // item
    return spare[start : start + length]


def packed(flags: Bools) -> Ints:
    """Flags as the bits of words. Their number must be a multiple of 64."""
    return np.packbits(flags, bitorder="little").view(np.int64)


def transposed(matrix: Ints, picks: Array, flips: Ints | None = None) -> Ints:
    """The picked lines of a bit matrix as columns, padded with zeros both ways."""
    result = np.empty((64 * matrix.shape[1], -(-len(picks) // 64)), np.int64)
    flips = np.zeros(len(picks), np.int64) if flips is None else flips
    transpose_bits(
        np.ascontiguousarray(matrix), picks.astype(np.int64), flips, result, np.empty(64, np.int64)
    )
    return result


def distinct_rows(rows: Ints) -> tuple[Codes, Codes]:
    """Each row's group, and each group's first row."""
    bits = (2 * len(rows)).bit_length() + 1
    group_of, firsts = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    count = group_rows(np.ascontiguousarray(rows), np.zeros(1 << bits, np.int32), bits, group_of, firsts)
    return group_of, firsts[:count]


def group_sums(group_of: Codes, values: Array) -> Ints:
    """Exact, as all totals are below 2^53. Empty `values` are all 1."""
    return np.bincount(group_of, values if len(values) else None).astype(np.int64)


def side_masses(planes: Ints, positive: Bools, costs: Ints) -> Ints:
    """[plane, side]: the cost of the negative and of the positive rows in each plane."""
    masses = np.zeros((len(planes), 2), np.int64)
    weigh_planes(planes, positive, costs, masses)
    return masses


def fold_rows(
    numbers: Ints, planes: Ints, positive: Bools, costs: Ints, counts: Ints
) -> tuple[Ints, Ints, Bools, Ints, Ints]:
    """The same arrays with equal rows of one label as one, or as they came if too many rows differ."""
    picks, width = np.arange(len(planes)), -(-len(planes) // 64)
    kept = np.zeros((0, width + len(numbers) + 1), np.int64)
    kept_sums = [ALL_ONES, ALL_ONES]
    for start in range(0, len(positive), MAX_FOLDED_ROWS):
        part = slice(start, start + MAX_FOLDED_ROWS)
        size = len(positive[part])
        bits = transposed(planes[:, start // 64 : (start + MAX_FOLDED_ROWS) // 64], picks)[:size]
        rows = np.concatenate([kept, np.column_stack([bits, numbers[:, part].T, positive[part]])])
        group_of, firsts = distinct_rows(rows)
        if len(firsts) > MAX_FOLDED_ROWS or (len(firsts) > 0.9 * MAX_FOLDED_ROWS and size < len(positive)):
            return numbers, planes, positive, costs, counts
        kept = rows[firsts]
        kept_sums = [
            group_sums(group_of, np.concatenate([before, or_ones(now[part], size)]))
            for before, now in zip(kept_sums, (costs, counts), strict=True)
        ]
    planes = transposed(kept[:, :width], np.arange(len(kept)))[: len(planes)]
    return np.ascontiguousarray(kept[:, width:-1].T), planes, kept[:, -1] == 1, kept_sums[0], kept_sums[1]
