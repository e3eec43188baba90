"""What `core.scoring` answers for real weights, at the speed of floating point.

Floats settle every row whose answer rounding cannot change. The few others are scored in decimals.
"""

import math
from decimal import Decimal
from functools import reduce

import numpy as np

from pactron.core.arrays import Codes, Floats
from pactron.core.decimals import EXACT, WHOLE_IN_DOUBLE, from_float
from pactron.kernels.rosenblatt import TINY
from pactron.perceptron.rows import Rows


def rounding_error(rows: Rows, weights: Floats) -> float:
    """No score from `Rows.scores` is further than this from the exact one."""
    heaviest = max(TINY, float(np.abs(weights).max()))
    reach = heaviest * rows.largest * rows.longest
    if rows.whole and reach < WHOLE_IN_DOUBLE and np.array_equal(weights, np.rint(weights)):
        return 0.0
    return rows.doubt * heaviest if reach < 1e300 else math.inf


def decide_rows(rows: Rows, weights: Floats) -> tuple[Floats, Codes]:
    """Scores, with a column for each row of `weights`, and each row's class.

    One row of weights says class 1 where its score is above 0. Of several, the first highest wins.
    """
    scores = np.column_stack([rows.scores(card) for card in weights])
    binary = len(weights) == 1
    codes = (scores[:, 0] > 0 if binary else scores.argmax(axis=1)).astype(np.int32)
    if error := rounding_error(rows, weights):
        with np.errstate(all="ignore"):
            lead = np.abs(scores[:, 0]) if binary else np.diff(np.sort(scores)[:, -2:])[:, 0]
        for row in np.flatnonzero(~(lead > 2 * error)).tolist():
            exact = _exact_scores(rows, row, weights)
            codes[row] = exact[0] > 0 if binary else exact.index(max(exact))
            scores[row] = [float(score) for score in exact]
    return scores, codes


def _exact_scores(rows: Rows, row: int, weights: Floats) -> list[Decimal]:
    columns, values = rows.entries(row)
    cells = list(map(from_float, values))
    return [reduce(EXACT.add, map(EXACT.multiply, map(from_float, card[columns]), cells)) for card in weights]
