"""Improving whole weights by changing one or two of a card's by 1, with its intercept following."""

import numpy as np

from pactron.base.arrays import Array, Floats, Ints
from pactron.dense.curvature import Curvature
from pactron.dense.rows import Rows, stop_if_cancelled
from pactron.dense.whole import Whole, with_best_slope

_FIRST_MOVES = 48  # The single moves for which a partner is sought.
_TRIED_MOVES = 48
_MOST_FAILURES = 8
_LEAST_GAIN = 1e-9
_SAFE_LEAD = 8.0  # In nats.
_BLOCK = 2048


def sweep_work(rows: Rows) -> int:
    """In the units of `Rows.pass_work`."""
    tries = rows.cards * (1_000_000 + rows.count * (_TRIED_MOVES * 8 + rows.columns // 2))
    return tries + 6 * rows.pass_work


def improved(rows: Rows, ridge: float, model: Whole, limit: int, sweeps: int) -> Whole:
    """Up to `sweeps` visits to each card. The quadratic model proposes moves, and the objective judges."""
    curvature = None
    for sweep in range(sweeps):
        points, slope = model.points.copy(), model.slope
        if rows.cards > 1:
            # The same change in every card leaves the loss alone, and may lower the penalty or make room.
            weights = points[:, :-1]
            room = weights.max(axis=0) - limit, weights.min(axis=0) + limit
            weights -= np.clip(np.rint(weights.mean(axis=0)), *room)
        scores = rows.scores(points)
        if curvature is None or sweep % 4 == 0:
            curvature = Curvature.at(rows, rows.loss(slope * scores)[1], ridge)
        for card in range(rows.cards):
            visit = _Visit(rows, ridge, slope, points[card], scores, card)
            visit.try_moves(*visit.proposals(curvature, limit), limit, _LEAST_GAIN * model.objective)
        better = with_best_slope(rows, ridge, points, slope, scores)
        if not better.objective < model.objective * (1 - _LEAST_GAIN):
            break
        model = better
    return model


def _softplus(values: Array) -> Array:
    return np.asarray(np.maximum(values, 0) + np.log(1 + np.exp(-np.minimum(np.abs(values), 40))))


class _Visit:
    """One card against the rest, which is a regression with two classes. It changes `points` and `scores`."""

    def __init__(
        self, rows: Rows, ridge: float, slope: float, points: Floats, scores: Floats, card: int
    ) -> None:
        self.rows, self.ridge, self.slope, self.card = rows, ridge, slope, card
        self.points, self.scores = points, scores[card]
        self.rest = np.zeros(rows.count)
        if rows.cards > 1:
            others = slope * np.delete(scores, card, axis=0)
            top = others.max(axis=0)
            self.rest = top + np.log(np.exp(np.maximum(others - top, -200)).sum(axis=0))
        self.against = 1 - 2 * rows.truth[card]

    def _loss(self, scores: Floats) -> float:
        return float(_softplus((self.slope * scores - self.rest) * self.against) @ self.rows.mass)

    def proposals(self, curvature: Curvature, limit: int) -> tuple[Ints, Floats, Floats]:
        """For each move, two columns, the change in each one's weight, and that in the intercept."""
        rows, slope, weights = self.rows, self.slope, self.points[:-1]
        risks = (1 + np.tanh((slope * self.scores - self.rest) / 2)) / 2
        sums = rows.sums((rows.mass * (risks - rows.truth[self.card]))[None])[0]
        means, hessians = curvature.means[self.card], curvature.hessians[self.card]
        gradient = (sums[:-1] - means * sums[-1]) / slope + self.ridge * weights
        size = hessians.shape[1]
        columns, signs = np.tile(np.arange(rows.columns), 2), np.repeat([1.0, -1.0], rows.columns)
        allowed = np.abs(weights[columns] + signs) <= limit
        columns, signs = columns[allowed], signs[allowed]
        groups, places = np.divmod(columns, size)
        diagonal = hessians[groups, places, places]
        costs = signs * gradient[columns] + diagonal / 2
        first = np.argsort(costs / diagonal, kind="stable")[:_FIRST_MOVES]
        joint = hessians[groups[first], places[first]][:, places] * (groups[first, None] == groups)
        pairs = costs[first, None] + costs + signs[first, None] * signs * joint
        pairs[columns[first, None] == columns] = np.inf
        pairs[:, first] += np.where(np.tri(len(first), dtype=np.bool_), np.inf, 0)
        second = pairs.argmin(axis=1)
        pair_costs = pairs[np.arange(len(first)), second]
        # A third of the tries are single moves, whose large steps the quadratic model judges worst.
        singles = np.arange(min(len(first), _TRIED_MOVES // 3))
        doubles = np.argsort(pair_costs, kind="stable")[: _TRIED_MOVES - len(singles)]
        doubles = doubles[np.isfinite(pair_costs[doubles])]
        tried = np.concatenate([singles, doubles])
        moves = np.column_stack([first[tried], second[tried]])
        changes = signs[moves]
        changes[: len(singles), 1] = 0
        drift = -sums[-1] / (curvature.totals[self.card] * slope)
        followed = (changes * means[columns[moves]]).sum(axis=1)
        shifts = np.rint(np.clip(drift, -1 / slope, 1 / slope) - followed)
        alone = [1.0, -1.0, np.rint(drift), np.rint(drift / 4)]
        return (
            np.vstack([columns[moves], np.zeros((len(alone), 2), np.int64)]),
            np.vstack([changes, np.zeros((len(alone), 2))]),
            np.concatenate([shifts, alone]),
        )

    def _penalties(self, columns: Ints, changes: Floats) -> Floats:
        squares = (changes * (2 * self.points[columns] + changes)).sum(axis=-1)
        return np.asarray(self.ridge / 2 * self.slope**2 * squares)

    def _estimates(self, columns: Ints, changes: Floats, shifts: Floats) -> Floats:
        """Each move's change in the objective, in single precision and without the rows that are far safe."""
        rows, estimates = self.rows, self._penalties(columns, changes)
        used, places = np.unique(columns, return_inverse=True)
        moves = np.zeros((len(shifts) + 1, len(used) + 2), np.float32)  # The last changes nothing.
        np.add.at(
            moves, (np.arange(len(shifts))[:, None], places.reshape(columns.shape)), self.slope * changes
        )
        moves[:-1, -2], moves[:, -1] = self.slope * shifts, 1
        leads = (self.slope * self.scores - self.rest) * self.against
        for start in range(0, rows.count, _BLOCK):
            stop_if_cancelled()
            block = slice(start, start + _BLOCK)
            near = np.flatnonzero(leads[block] > -_SAFE_LEAD)
            cells = np.ones((len(used) + 2, len(near)), np.float32)
            cells[:-2] = rows.values[used, block].take(near, axis=1)
            cells *= self.against[block][near].astype(np.float32)
            cells[-1] = leads[block][near]
            losses = _softplus(moves @ cells)
            estimates += (losses[:-1] - losses[-1]) @ rows.mass[block][near]
        return estimates

    def try_moves(self, columns: Ints, changes: Floats, shifts: Floats, limit: int, least: float) -> None:
        """Make the moves that gain more than `least`, likeliest first, each judged after those before."""
        estimates = self._estimates(columns, changes, shifts)
        loss, failures = self._loss(self.scores), 0
        for move in np.argsort(estimates, kind="stable")[: np.count_nonzero(estimates < -least)]:
            stop_if_cancelled()
            if np.abs(self.points[columns[move]] + changes[move]).max() > limit:
                continue
            scores = self.scores + changes[move] @ self.rows.values[columns[move]] + shifts[move]
            after = self._loss(scores)
            if after + self._penalties(columns[move], changes[move]) < loss - least:
                np.add.at(self.points, columns[move], changes[move])
                self.points[-1] += shifts[move]
                self.scores[:], loss, failures = scores, after, 0
            elif (failures := failures + 1) == _MOST_FAILURES:
                break
