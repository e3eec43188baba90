"""The best whole weights for two classes and few columns, by branch and bound.

Each `Cut` of `bound.py` gives weights w, at any slope s ≥ 0, an objective of at least
entropy + s (tilt·w − slack ‖w‖) + ridge / 2 × s² ‖w‖². The least of that over s reaches a `target` where

    −tilt·w ≤ (√(2 ridge (entropy − target)) − slack) ‖w‖.

A node has chosen the first weights. The others add at most limit × Σ |tilt| to the left side and only
lengthen w, so one test rules out all that lies below it. A negative slope is the same as negated weights.
"""

from dataclasses import replace

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.events import Progress, send
from pactron.dense.bound import Cut, cut_at
from pactron.dense.regression import constant_weights
from pactron.dense.rows import Rows, stop_if_cancelled
from pactron.dense.whole import Whole, constant_model, with_best_slope

_WORK = 1.5e9  # In the units of `Rows.pass_work`.
_MOST_BITS_IN_ALL = 48  # The work would run out on more.
_MOST_LIMIT = 127
_BATCH = 2048


def tolerance(objective: float) -> float:
    """An optimal model is within this many nats of the best."""
    return 1e-6 * max(1.0, objective)


def _leaf_work(rows: Rows) -> int:
    return 1_500_000 + rows.count * (1000 + 4 * rows.columns)


def proven(rows: Rows, ridge: float, limit: int, model: Whole, summed_rows: int) -> tuple[Whole, bool]:
    """`model` or a better one, and whether no model with weights up to `limit` beats that by `tolerance`."""
    if not _is_worth_trying(rows, limit):
        return model, False
    send(Progress("Proving the weights best", objective=model.objective))
    best = min(model, constant_model(rows, ridge), key=lambda each: each.objective)
    search = _Search(rows, ridge, limit, best, summed_rows)
    finished = search.run(_WORK)
    return search.best, finished


def confirms(rows: Rows, ridge: float, limit: int, objective: float, summed_rows: int) -> bool | None:
    """Whether no model beats `objective` by `tolerance`, or None if the search does not finish."""
    if not _is_worth_trying(rows, limit):
        return None
    constant = constant_model(rows, ridge)
    best = replace(constant, objective=min(objective, constant.objective))
    search = _Search(rows, ridge, limit, best, summed_rows)
    finished = search.run(20 * _WORK)  # It takes another path than the fit's, which may be longer.
    if search.best.objective < objective - tolerance(objective) / 2:
        return False
    return True if finished else None


def _is_worth_trying(rows: Rows, limit: int) -> bool:
    is_small = limit <= _MOST_LIMIT and rows.columns * np.log2(2 * limit + 1) <= _MOST_BITS_IN_ALL
    # The scores must be exact in doubles.
    return bool(
        rows.cards == 1
        and is_small
        and _leaf_work(rows) < _WORK / 20
        and rows.values.dtype == np.float64
        and np.abs(rows.values).max(initial=0) < 2**32
    )


class _Search:
    """`best` starts as a model that is no worse than the best without weights."""

    def __init__(self, rows: Rows, ridge: float, limit: int, best: Whole, summed_rows: int) -> None:
        self.rows, self.ridge, self.limit, self.summed_rows = rows, ridge, limit, summed_rows
        self.best = best
        self._order = np.argsort(-(rows.values**2 @ rows.mass), kind="stable")
        self._cuts: list[Cut] = []
        self._work = 0.0

    def run(self, most_work: float) -> bool:
        """Whether `best` ends as the optimum, to within `tolerance`."""
        if not self.rows.columns:
            return True
        choices = np.arange(-self.limit, self.limit + 1.0)
        if self.best.points[0, :-1].any():
            self._settle(self.best.points[0, :-1])
        stack = [np.zeros((1, 0))]
        while stack:
            stop_if_cancelled()
            parents = stack.pop()
            nodes = np.column_stack([parents.repeat(len(choices), axis=0), np.tile(choices, len(parents))])
            nodes = self._open(nodes, self._cuts)
            if nodes.shape[1] < self.rows.columns:
                size = max(1, _BATCH // len(choices))
                stack += [nodes[start : start + size] for start in range(0, len(nodes), size)]
                nodes = nodes[:0]
            nodes = nodes[nodes.any(axis=1)]
            while len(nodes) and self._work < most_work:
                weights = np.empty(self.rows.columns)
                weights[self._order] = nodes[len(nodes) // 2]
                if not self._settle(weights):
                    return False
                nodes = self._open(np.delete(nodes, len(nodes) // 2, axis=0), self._cuts[-1:])
            if self._work >= most_work:
                return False
        return True

    def _open(self, nodes: Floats, cuts: list[Cut]) -> Floats:
        """The nodes that none of `cuts` rules out."""
        target = self.best.objective - tolerance(self.best.objective) / 2
        cuts = [cut for cut in cuts if cut.entropy > target]
        self._work += 60_000 + 2000 * len(cuts) + len(nodes) * (100 + 5 * len(cuts))
        if not cuts:
            return nodes
        depth = nodes.shape[1]
        tilts = np.concatenate([cut.tilt for cut in cuts])[:, self._order]
        entropies, slacks = np.array([(cut.entropy, cut.slack) for cut in cuts]).T
        # A second slack is more than the rounding of this test, and keeps a room from being negative.
        rooms = np.sqrt(2 * self.ridge * (entropies - target)) * (1 - 1e-12) - 2 * slacks
        tilts, rooms = tilts[rooms >= 0], rooms[rooms >= 0]
        sides = np.column_stack([tilts[:, :depth], rooms, -self.limit * np.abs(tilts[:, depth:]).sum(axis=1)])
        spare = sides @ np.column_stack([nodes, np.linalg.norm(nodes, axis=1), np.ones(len(nodes))]).T
        return np.asarray(nodes[spare.max(axis=0, initial=-1) < 0])

    def _settle(self, weights: Floats) -> bool:
        """Find the best slope and whole intercept for `weights`, and keep the cut. False if that failed.

        The objective is convex in (slope, slope × intercept), and each intercept is a line through the origin
        of that plane. The lines that meet a convex set are an interval, perhaps through infinity. So if a
        whole intercept does as well as some value above that of a real one, so does one of the two whole
        intercepts beside the real one. The real one is within the cut's gap of the best of all.
        """
        rows = self.rows
        self._work += _leaf_work(rows)
        scores, stiffness = weights @ rows.values, self.ridge * float(weights @ weights)
        slope, offset, value = self._relaxed(scores, stiffness)
        cut = cut_at(rows, slope * scores[None] + offset, self.summed_rows)
        self._cuts.append(cut)
        pull = abs(float(cut.tilt[0] @ weights)) + 2 * cut.slack * float(np.linalg.norm(weights))
        least, allowed = cut.entropy - pull**2 / (2 * stiffness), tolerance(self.best.objective) / 4
        if least >= self.best.objective - allowed:
            return True
        if value - least > allowed or not abs(offset) < 2**40 * abs(slope):
            return False
        for intercept in np.floor(offset / slope) + np.arange(2):
            points = np.append(weights, intercept)[None]
            line = scores[None] + intercept
            # The objective falls from a slope of 0 in one direction at most.
            sign = np.sign(rows.mass @ ((rows.truth[0] - 0.5) * line[0]))
            if sign:
                model = with_best_slope(rows, self.ridge, sign * points, abs(slope), sign * line)
                if not self._is_converged(model, sign * line, stiffness):
                    return False
                self.best = min(self.best, model, key=lambda each: each.objective)
        return value - least <= tolerance(self.best.objective) / 4

    def _is_converged(self, model: Whole, scores: Floats, stiffness: float) -> bool:
        """In the slope, the objective's second derivative is at least `stiffness`."""
        risks = self.rows.loss(model.slope * scores)[1]
        first = float(((risks - self.rows.truth) * scores)[0] @ self.rows.mass) + stiffness * model.slope
        gain = first**2 / (2 * stiffness)
        least = min(model.objective, self.best.objective)
        return model.objective - gain >= least - tolerance(least) / 4

    def _relaxed(self, scores: Floats, stiffness: float) -> tuple[float, float, float]:
        """The best slope and real offset for `scores`, by Newton's method, and their objective."""
        rows, design = self.rows, np.vstack([scores, np.ones(len(scores))])
        penalty = np.diag([stiffness, 0.0])
        best, step, value = np.array([0.0, constant_weights(rows)[0, -1]]), np.zeros(2), np.inf
        for _ in range(100):
            trial = best + step
            loss, risks = rows.loss((trial @ design)[None])
            if (objective := loss + stiffness / 2 * trial[0] ** 2) > value * (1 + 1e-14):
                step /= 2
                continue
            best, value = trial, objective
            gradient = design @ (rows.mass * (risks - rows.truth)[0]) + penalty @ best
            hessian = (design * (rows.mass * (risks * (1 - risks) + 1e-14)[0])) @ design.T + penalty
            step = -np.linalg.solve(hessian, gradient)
            if -gradient @ step < 1e-20 * value:
                break
        return float(best[0]), float(best[1]), float(value)
