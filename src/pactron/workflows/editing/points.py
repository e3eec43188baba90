"""Whole points for some bins of one column, fitted while the rest of the card stays as it is."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from pactron.base.arrays import Codes, Floats
from pactron.core.cards import Card
from pactron.core.hypothesis import Shape
from pactron.core.scoring import card_scores
from pactron.training.losses import LogLossRows

# A bin's move costs this times half its square in log odds, so one with few rows, or no event, moves little.
_RIDGE = 0.5
_NEWTON_STEPS = 25


def fitted_points(
    rows: LogLossRows,
    card: Card,
    slope: float,
    places: Codes,
    points: Sequence[float],
    free: Collection[int],
    shape: Shape = "free",
    ordered: int = 0,
) -> dict[int, int]:
    """By bin, the points of those that are `free`. `places` has each row's bin, and `points` each bin's.

    A point stays worth `slope` in log odds. The first so many bins are `ordered`, and take the `shape`.
    """
    scores, ranks = np.unique(card_scores(card, rows.table).floats(), return_inverse=True)
    weights = rows.searched_weights
    cells = (places * len(scores) + ranks) * 2 + (rows.codes == card.label)
    totals = np.bincount(cells, weights, len(points) * len(scores) * 2).reshape(len(points), -1, 2)
    totals = totals * (rows.table.rows if rows.counts is None else rows.counts.sum()) / totals.sum()
    logits = slope * scores + rows.totals(card).fit(0.0, slope)[0].offset
    moves, curvatures = np.zeros(len(points)), np.ones(len(points))
    for _ in range(_NEWTON_STEPS):
        risks = expit(logits + moves[:, None])
        curvatures = (totals.sum(axis=2) * risks * (1 - risks)).sum(axis=1) + _RIDGE
        pulls = (totals[..., 1] - totals.sum(axis=2) * risks).sum(axis=1) - _RIDGE * moves
        moves += (pulls / curvatures).clip(-1, 1)
    wanted = np.array(points, np.float64) + moves / slope
    if len(free) == len(points):  # Only differences count then, and the surest bin needs no rounding.
        surest = int(curvatures.argmax())
        wanted -= wanted[surest] - round(points[surest])
    wanted[:ordered] = _nearest_of_shape(wanted[:ordered], curvatures[:ordered], shape)
    return {place: round(wanted[place]) for place in free}


def has_shape(points: Sequence[float], shape: Shape) -> bool:
    values = np.array(points, np.float64)
    return bool(np.allclose(_nearest_of_shape(values, np.ones(len(values)), shape), values))


def _nearest_of_shape(values: Floats, weights: Floats, shape: Shape) -> Floats:
    if shape == "free" or len(values) < 2:
        return values
    return min(_of_shape(values, weights, shape), key=lambda each: float(weights @ (each - values) ** 2))


def _of_shape(values: Floats, weights: Floats, shape: Shape) -> Iterator[Floats]:
    """The nearest for each direction that the shape allows, and each place of its turn."""

    def monotone(part: slice, rises: bool) -> Floats:
        return np.asarray(isotonic_regression(values[part], weights=weights[part], increasing=rises).x)

    for rises in {"rising": [True], "falling": [False]}.get(shape, [True, False]):
        yield monotone(slice(None), rises)
        for turn in range(1, len(values)) if shape == "one-turn" else ():
            yield np.append(monotone(slice(turn), rises), monotone(slice(turn, None), not rises))
