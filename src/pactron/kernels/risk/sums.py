"""Sums over the rows for many terms at once, from which NumPy takes Newton steps."""

import numpy as np

from pactron.base.arrays import Array, Codes, Floats, Ints
from pactron.kernels.compiler import lean_kernel
from pactron.kernels.exact.intrinsics import at
from pactron.kernels.exact.simd import choose
from pactron.kernels.risk.reals import SINGLES, item, load_reals, total, zeros

LINES_AT_ONCE = 4
_ROWS_AT_ONCE = 2048  # Their lines stay in the fastest cache while every term passes over them.


@lean_kernel
def sum_where(planes: Ints, picks: Ints, lines: Array, sums: Floats) -> None:
    """Add to `sums[line, p]` the float32 `lines[line, row]` over the rows in `planes[picks[p]]`.

    The lines are padded to a multiple of `LINES_AT_ONCE`, and the rows as the planes are.
    """
    rows, zero = lines.shape[1], zeros(lines)
    for line in range(0, len(lines), LINES_AT_ONCE):
        for start in range(0, rows, _ROWS_AT_ONCE):
            for pick in range(len(picks)):
                plane = at(picks, pick) * planes.shape[1]
                first = second = third = fourth = zero
                for block in range(start // SINGLES, min(start + _ROWS_AT_ONCE, rows) // SINGLES):
                    holds, spot = choose(planes, plane, block, zero + 1, zero), line * rows + block * SINGLES
                    first += holds * load_reals(lines, spot)
                    second += holds * load_reals(lines, spot + rows)
                    third += holds * load_reals(lines, spot + 2 * rows)
                    fourth += holds * load_reals(lines, spot + 3 * rows)
                sums[line, pick] += total(first)
                sums[line + 1, pick] += total(second)
                sums[line + 2, pick] += total(third)
                sums[line + 3, pick] += total(fourth)


@lean_kernel
def add_products(starts: Codes, columns: Codes, values: Floats, weights: Floats, products: Floats) -> None:
    """Add weight × value × value to one triangle of `products`, for each pair in each compressed row."""
    for row in range(len(weights)):
        for entry in range(at(starts, row), at(starts, row + 1)):
            line, factor = products[at(columns, entry)], item(weights, row) * item(values, entry)
            for other in range(at(starts, row), entry + 1):
                line[np.uint64(at(columns, other))] += factor * item(values, other)
