"""How each further yes/no term would split the cells of a few sets, which guides the beam search."""

from pactron.base.arrays import Array, Ints
from pactron.kernels.compiler import lean_kernel
from pactron.kernels.exact.intrinsics import at, put
from pactron.kernels.exact.simd import add, choose, lane_count, load, splat, store


@lean_kernel
def split_cells(rows: Ints, weights: Array, sets: Ints, totals: Ints, sums: Array) -> None:
    """Add the weight of each side (0 negative) in each cell of each set to `totals[set, side, cell]`.

    Bit t of `rows[r]` is term t, and a negative row has a negative weight. `sums[set, side, cell, j]` gets
    the part on which term j holds; j is padded to whole vectors.
    """
    lanes, width, cells = lane_count(sums), rows.shape[1], sums.shape[2]
    zero = splat(sums, 0)
    for index in range(len(sets)):
        for row in range(len(weights)):
            weight = at(weights, row)
            cell = (2 * index + (weight > 0)) * cells
            for place in range(sets.shape[1]):
                term = at(sets, index * sets.shape[1] + place)
                cell += (at(rows, row * width + (term >> 6)) >> (term & 63) & 1) << place
            put(totals, cell, at(totals, cell) + abs(weight))
            size = splat(sums, abs(weight))
            for block in range(sums.shape[3] // lanes):
                spot = cell * sums.shape[3] + block * lanes
                store(sums, spot, add(load(sums, spot), choose(rows, row * width, block, size, zero)))
