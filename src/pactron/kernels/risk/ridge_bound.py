"""Two lower bounds on the log loss of sets of yes/no terms, one set to a lane.

A set of k terms splits the rows into 2^k *cells*. Term t holds in the cells whose number has bit t.

**Entropy.** A card gives each cell one risk, so its loss is at least the sum of the cells' entropies.

**Ridge.** Take any risks q for the cells, and let r be each cell's expected positives less its real ones.
For every logit z, a cell's loss is at least its weight × entropy(q) + r × z. Adding these up, and then
minimising over each term's coefficient with its penalty, gives

    loss ≥ Σ weight × entropy(q) − Σ over terms (Σ r where the term holds)² / (2 ridge) + offset × Σ r.

At the best offset the mean risk is the base rate, so |offset| ≤ |base logit| + Σ |coefficient|. The last
part is charged on that basis. As any q gives a true bound, q can come from a few rough Newton steps.
"""

from typing import NamedTuple

from pactron.base.arrays import Array
from pactron.kernels.compiler import inlined_step, step
from pactron.kernels.risk.reals import (
    SINGLES,
    Vector,
    absolute,
    below,
    decay,
    higher,
    if_positive,
    load_reals,
    log,
    lower,
    store_reals,
    zeros,
)

TINY = 1e-20
_NEWTON_STEPS = 4
# The lines of `SetFits.cells`.
NEGATIVES, POSITIVES, _RISKS, _LOGITS, _CURVATURES, _TARGETS, CELL_LINES = range(7)


class SetFits(NamedTuple):
    """One thread's memory, in float32, and the constants of the bound in the units of the cells' weights."""

    cells: Array  # [line, cell, lane]
    system: Array  # [feature, feature or the right-hand side, lane]
    ridge: float  # 0 leaves only the entropy.
    base_logit: float  # Its size.
    smoothing: float  # Half a row.
    rounding: float  # More than float32 can lose in a sum of weights over the cells.


@inlined_step
def entropy(risk: Vector) -> Vector:
    return 0 - risk * log(risk + TINY) - (1 - risk) * log(higher(1 - risk, TINY))


@inlined_step
def _sum_over_supersets(cells: Array, start: int, size: int) -> None:
    """Give each cell the sum over the cells in which all of its terms hold."""
    for term in range(size):
        gap = SINGLES << term
        for first in range(start, start + (SINGLES << size), 2 * gap):
            for spot in range(first, first + gap, SINGLES):
                store_reals(cells, spot, load_reals(cells, spot) + load_reals(cells, spot + gap))


@step
def _solve(fits: SetFits, size: int) -> None:
    """The weighted least squares of a Newton step. `_TARGETS` gets each cell's new logit."""
    cells, system, line, width = fits.cells, fits.system, SINGLES << size, (size + 2) * SINGLES
    _sum_over_supersets(cells, _CURVATURES * line, size)
    _sum_over_supersets(cells, _TARGETS * line, size)
    # Feature 0 is the offset, and feature t + 1 is term t. The last column is the right-hand side.
    for row in range(size + 1):
        own = (1 << row) >> 1
        for column in range(row, size + 2):
            source = _TARGETS * line + own * SINGLES
            if column <= size:
                source = _CURVATURES * line + (own | (1 << column) >> 1) * SINGLES
            entry = load_reals(cells, source) + (fits.ridge if 0 < row == column else TINY)
            for earlier in range(row):
                factor = load_reals(system, row * width + earlier * SINGLES)
                entry -= factor * load_reals(system, earlier * width + column * SINGLES)
            if column == row:
                entry = 1 / entry
            elif column <= size:
                pivot = load_reals(system, row * width + row * SINGLES)
                store_reals(system, column * width + row * SINGLES, entry * pivot)
            store_reals(system, row * width + column * SINGLES, entry)
    last = (size + 1) * SINGLES
    for row in range(size, -1, -1):
        rest = load_reals(system, row * width + last)
        for later in range(row + 1, size + 1):
            rest -= load_reals(system, row * width + later * SINGLES) * load_reals(
                system, later * width + last
            )
        store_reals(system, row * width + last, rest * load_reals(system, row * width + row * SINGLES))
    store_reals(cells, _TARGETS * line, load_reals(system, last))
    for term in range(size):
        coefficient, gap = load_reals(system, (term + 1) * width + last), SINGLES << term
        for spot in range(_TARGETS * line, _TARGETS * line + gap, SINGLES):
            store_reals(cells, spot + gap, load_reals(cells, spot) + coefficient)


@step
def open_lanes(fits: SetFits, size: int, lanes: int, limit: float) -> int:
    """Those of the bits `lanes` whose sets may have a loss below `limit`."""
    cells, line = fits.cells, SINGLES << size
    bound = zeros(cells)
    for spot in range(0, line, SINGLES):
        positives = load_reals(cells, POSITIVES * line + spot)
        weight = load_reals(cells, spot) + positives
        bound += weight * entropy(positives / (weight + TINY))
    lanes &= below(bound, limit)
    for turn in range(_NEWTON_STEPS if fits.ridge else 0):
        if not lanes:
            break
        for spot in range(0, line, SINGLES):
            negatives, positives = load_reals(cells, spot), load_reals(cells, POSITIVES * line + spot)
            if turn:
                logit = load_reals(cells, _LOGITS * line + spot)
                odds = decay(absolute(logit))
                risk = if_positive(logit, 1, odds) / (1 + odds)
            else:
                odds = (positives + fits.smoothing) / (negatives + fits.smoothing)
                logit, risk = log(odds), odds / (1 + odds)
                store_reals(cells, _LOGITS * line + spot, logit)
            expected = (positives + negatives) * risk
            curvature = expected * (1 - risk)
            store_reals(cells, _RISKS * line + spot, risk)
            store_reals(cells, _CURVATURES * line + spot, curvature)
            store_reals(cells, _TARGETS * line + spot, curvature * logit + positives - expected)
        _solve(fits, size)
        bound = zeros(cells)
        for spot in range(0, line, SINGLES):
            positives, risk = (
                load_reals(cells, POSITIVES * line + spot),
                load_reals(cells, _RISKS * line + spot),
            )
            weight, logit = load_reals(cells, spot) + positives, load_reals(cells, _TARGETS * line + spot)
            moved = risk + risk * (1 - risk) * (logit - load_reals(cells, _LOGITS * line + spot))
            moved = lower(higher(moved, 0), 1)
            bound += weight * entropy(moved)
            store_reals(cells, _LOGITS * line + spot, logit)
            store_reals(cells, _TARGETS * line + spot, weight * moved - positives)
        _sum_over_supersets(cells, _TARGETS * line, size)
        stray = absolute(load_reals(cells, _TARGETS * line)) + fits.rounding
        bound -= stray * fits.base_logit
        for term in range(size):
            residual = (
                absolute(load_reals(cells, _TARGETS * line + (SINGLES << term))) + stray + fits.rounding
            )
            bound -= residual * residual * (0.5 / fits.ridge)
        lanes &= below(bound, limit)
    return lanes
