"""The ridge regression with real weights, by L-BFGS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.events import Progress, send
from pactron.dense.curvature import Curvature, Factors
from pactron.dense.rows import Rows

_STEPS_OF_ROUNDS = (4, 6, 10, 20, 40, 80, 80, 80)
_WORK = 15e9
_RELATIVE_GAP = 1e-8


@dataclass(frozen=True, eq=False)
class Point:
    """Real weights, with their scores, probabilities and objective."""

    weights: Floats
    scores: Floats
    risks: Floats
    objective: float

    def gradient(self, rows: Rows, ridge: float) -> Floats:
        gradient = rows.sums(rows.mass * (self.risks - rows.truth))
        gradient[:, :-1] += ridge * self.weights[:, :-1]
        return gradient


def point_at(rows: Rows, ridge: float, weights: Floats, scores: Floats | None = None) -> Point:
    scores = rows.scores(weights) if scores is None else scores
    loss, risks = rows.loss(scores)
    return Point(weights, scores, risks, loss + ridge / 2 * float((weights[:, :-1] ** 2).sum()))


def descend(rows: Rows, ridge: float, point: Point, solve: Callable[[Floats], Floats], steps: int) -> Point:
    """`solve` stands in for the inverse Hessian. A weight to which it always gives 0 stays as it is."""
    history: list[tuple[Floats, Floats, float]] = []
    last: tuple[Floats, Floats] | None = None
    for _ in range(steps):
        gradient = point.gradient(rows, ridge)
        if last is not None and (product := float(np.vdot(last[0], gradient - last[1]))) > 0:
            history = [*history[-19:], (last[0], gradient - last[1], product)]
        direction, shares = -gradient, []
        for move, change, product in reversed(history):
            shares.append(np.vdot(move, direction) / product)
            direction = direction - shares[-1] * change
        direction = solve(direction)
        for (move, change, product), share in zip(history, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / product) * move
        fall = -float(np.vdot(gradient, direction))
        if not fall > 1e-14 * point.objective:
            break
        along, length = rows.scores(direction), 1.0
        for _ in range(40):
            trial = point_at(rows, ridge, point.weights + length * direction, point.scores + length * along)
            excess = trial.objective - point.objective + length * fall
            if excess <= 0.9 * length * fall:
                break
            length *= max(0.1, min(0.7, length * fall / (2 * excess)))
        else:
            break
        point, last = trial, (length * direction, gradient)
    return point


def solve_centred(factors: Factors, gradient: Floats) -> Floats:
    """The best weights of several cards add up to 0 in each column, since only the ridge sees their sum."""
    if len(gradient) == 1:
        return factors.solve(gradient, factors.size)
    step = factors.solve(gradient - gradient.mean(axis=0), factors.size)
    return np.asarray(step - step.mean(axis=0))


def constant_weights(rows: Rows) -> Floats:
    """The best that intercepts alone can do."""
    logs = np.log(np.bincount(rows.codes, rows.mass))
    weights = np.zeros((rows.cards, rows.columns + 1))
    weights[:, -1] = logs[1] - logs[0] if rows.cards == 1 else logs - logs.mean()
    return weights


def regress(rows: Rows, ridge: float) -> Point:
    point = point_at(rows, ridge, constant_weights(rows))
    left = max(60, int(_WORK / rows.pass_work))
    for steps in _STEPS_OF_ROUNDS if rows.columns else ():
        send(Progress("Fitting real weights", objective=point.objective))
        solve = partial(solve_centred, Factors(Curvature.at(rows, point.risks, ridge)))
        before, point = point, descend(rows, ridge, point, solve, min(steps, left))
        left -= steps
        gap = float((point.gradient(rows, ridge) ** 2).sum()) / (2 * ridge)
        if left < 10 or point is before or gap < _RELATIVE_GAP * point.objective:
            break
    return point
