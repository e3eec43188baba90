"""The sketches of model files before version 3, which are of rows with their labels.

Each distinct row adds 1 or −1, by its hash, to one of a few sums. Multiplying two tables' sums and adding
up counts each common row once, and the other pairs of rows cancel on average.
"""

import math

import numpy as np

from pactron.base.arrays import Ints, Words
from pactron.core.columns import Table
from pactron.core.labels import Labels
from pactron.core.record import SKETCH_SUMS, Sketch
from pactron.core.sample import Sample
from pactron.evaluation.fingerprint import row_hashes, scrambled

_DEVIATIONS = 5.0
_MANY_REPEATS = 0.02
_FEWEST_SUMS_IN_USE = 20
_ENOUGH_ROWS_BITS = 17  # Of larger tables, the same share of all possible rows is sketched.


def labelled_sketch(sample: Sample, *, with_repeats: bool = False) -> Sketch | None:
    """None for a tally, as two tallies of one population list the same rows."""
    if sample.counts is not None:
        return None
    hashes = scrambled(row_hashes(sample.table, sample.labels))
    kept = _thinned(hashes, sample.table.rows)
    distinct = _distinct(kept)
    repeats = with_repeats and len(distinct) <= (1 - _MANY_REPEATS) * len(kept)
    return Sketch(
        sample.table.rows, tuple(_sums(distinct).tolist()), tuple(_sums(hashes).tolist()) if repeats else ()
    )


def shares_labelled_rows(stored: Sketch, table: Table, labels: Labels) -> bool:
    """Whether far more rows are in the training table than their own repeats explain."""
    trained = stored.rows
    hashes = scrambled(row_hashes(table, labels))
    if stored.all_sums and _too_close(stored, hashes):
        return True
    hashes = _thinned(hashes, trained)
    distinct = _distinct(hashes)
    theirs, ours = np.array(stored.sums, np.float64), _sums(distinct).astype(np.float64)
    noise = math.sqrt((theirs @ theirs) * (ours @ ours) / SKETCH_SUMS)
    # Independent rows repeat each other as readily as they repeat the training rows.
    repeats = len(hashes) - len(distinct)
    by_chance = 2 * (repeats + 5 + 4 * math.sqrt(repeats)) * trained / table.rows
    return bool(theirs @ ours > by_chance + _DEVIATIONS * noise)


def _too_close(stored: Sketch, hashes: Words) -> bool:
    """Whether the two tables repeat their rows in more nearly the same shares than two samples would.

    For independent samples, the squared distance is about its mean times χ² / `freedom`.
    """
    rows = len(hashes)
    shares = np.bincount((hashes % np.uint64(2 * SKETCH_SUMS)).astype(np.intp) // 2) / rows
    freedom = 1 / float(shares @ shares)
    if freedom < _FEWEST_SUMS_IN_USE:
        return False
    gaps = np.array(stored.all_sums) / stored.rows - _sums(hashes) / rows
    mean = (1 / stored.rows + 1 / rows) * (1 - 1 / freedom)
    spread = 2 / (9 * freedom)  # The variance of the cube root, by Wilson and Hilferty.
    return bool(gaps @ gaps < mean * (1 - spread - _DEVIATIONS * math.sqrt(spread)) ** 3)


def _distinct(hashes: Words) -> Words:
    """Asking for counts makes NumPy sort, which is many times faster on these than its hash table."""
    return np.unique(hashes, return_counts=True)[0]


def _thinned(hashes: Words, training_rows: int) -> Words:
    halvings = max(0, training_rows.bit_length() - _ENOUGH_ROWS_BITS)
    return hashes[hashes <= np.uint64((2**64 - 1) >> halvings)]


def _sums(hashes: Words) -> Ints:
    tally = np.bincount((hashes % np.uint64(2 * SKETCH_SUMS)).astype(np.intp), minlength=2 * SKETCH_SUMS)
    return np.asarray(tally[::2] - tally[1::2])
