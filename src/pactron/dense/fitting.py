"""Fitting a dense perceptron. docs/internals/dense.md has the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Floats
from pactron.base.errors import DataError, UsageError
from pactron.base.events import Progress, send
from pactron.core.cards import Card, Term
from pactron.core.columns import Table
from pactron.core.labels import Labels
from pactron.dense.bound import lower_bound
from pactron.dense.curvature import Curvature, Factors
from pactron.dense.inputs import scalings_of
from pactron.dense.local_search import improved, sweep_work
from pactron.dense.objective import objective_of
from pactron.dense.regression import regress
from pactron.dense.rounding import STEPS_OF_STAGE, rounded
from pactron.dense.rows import Rows, rows_of, serial_blas
from pactron.dense.whole import Whole, constant_model

MOST_BITS = 32
_PRIOR_VARIANCE = 16.0
_NEVER = 40.0  # The nats by which a class without rows trails.
_WORK = 3e9
_LARGE_PASS = 2e7


@dataclass(frozen=True)
class DenseFit:
    """`inputs` has a term without points for every column of the table, in its order.

    No model on `inputs` has an objective below `lower_bound`. If `optimal`, that is said only of models of
    this width.
    """

    cards: tuple[Card, ...]
    inputs: tuple[Term, ...]
    slope: float
    ridge: float
    objective: float
    lower_bound: float
    optimal: bool


def default_ridge(rows: Rows) -> float:
    """The inputs' summed variances over 16.

    The penalty is then a normal prior under which slope × score has a standard deviation of about 4 over
    the rows, whatever the number of columns and the size of their counts.
    """
    return (rows.total_variance() if rows.columns else 0.0) / _PRIOR_VARIANCE or 1.0


class _Scaling:
    """One choice of inputs, with the regression on it, which all widths share."""

    def __init__(self, inputs: tuple[Term, ...], rows: Rows, ridge: float | None) -> None:
        self.inputs, self.rows = inputs, rows
        self.ridge = default_ridge(rows) if ridge is None else ridge
        real = regress(rows, self.ridge)
        self.real = real.weights
        self.curvature = Curvature.at(rows, real.risks, self.ridge) if self.real[:, :-1].any() else None
        self.complexity = Factors(self.curvature).log_determinant(self.ridge) / 2 if self.curvature else 0.0

    def search(self, bits: int) -> Whole:
        rows, ridge, limit = self.rows, self.ridge, 2 ** (bits - 1) - 1
        models = [constant_model(rows, ridge)]
        if self.curvature is None:
            return models[0]
        top = float(np.abs(self.real[:, :-1]).max()) / limit
        quick: dict[float, Whole] = {}
        for step in range(-1, 24):
            slope = top * 2 ** (-step / 2)
            quick[slope] = rounded(rows, ridge, self.real, self.curvature, slope, limit, 1)
            if min(quick, key=lambda each: quick[each].objective) > 2.5 * slope:
                break
        centre = min(quick, key=lambda each: quick[each].objective)
        models.append(quick[centre])
        stages = int(np.clip(_WORK / (16 * STEPS_OF_STAGE * rows.pass_work), 12, 32))
        sweeps = int(np.clip(_WORK / (8 * sweep_work(rows)), 4, 30))
        work = stages * (STEPS_OF_STAGE + 1) * rows.pass_work + min(sweeps, 8) * sweep_work(rows)
        starts = int(np.clip(_WORK / work, 2, 16))
        for start in range(starts):
            text = f"Searching weights of {bits} bits"
            send(Progress(text, done=start / starts, objective=min(model.objective for model in models)))
            slope = centre * 2 ** ((start + 0.5) / starts * 1.2 - 0.7)
            model = rounded(rows, ridge, self.real, self.curvature, slope, limit, stages)
            models.append(improved(rows, ridge, model, limit, sweeps))
        return min(models, key=lambda model: model.objective)

    def cards(self, model: Whole, classes: int) -> tuple[Card, ...]:
        rows, cards = self.rows, {}
        for label, line in zip(rows.classes[-rows.cards :], model.points, strict=True):
            *weights, intercept = map(int, line)
            terms = zip(rows.varying, weights, strict=True)
            cards[label] = Card(
                tuple(replace(self.inputs[at], points=points) for at, points in terms if points),
                intercept - sum(points * at for points, at in zip(weights, rows.centres, strict=True)),
                label,
            )
        if classes == 2 or len(cards) == classes:
            return tuple(cards.values())
        never = math.floor(rows.scores(model.points).max(axis=0).min() - _NEVER / model.slope)
        return tuple(cards.get(label, Card((), never, label)) for label in range(classes))


def fit_dense(
    table: Table,
    labels: Labels,
    mass: Floats | None,
    bits: int,
    *,
    threads: int = 1,
    ridge: float | None = None,
) -> DenseFit:
    """Weights of `bits` bits. `mass` is each row's weight times its count, and `ridge` is `default_ridge`."""
    return fit_widths(table, labels, mass, [bits], threads=threads, ridge=ridge)[0]


def fit_widths(
    table: Table,
    labels: Labels,
    mass: Floats | None,
    widths: Sequence[int],
    *,
    threads: int = 1,
    ridge: float | None = None,
) -> list[DenseFit]:
    """What `fit_dense` gives for each of `widths`. They may differ in their inputs, and so in their ridge."""
    _check(table, mass, widths, ridge)
    scalings, classes = scalings_of(table, mass), len(labels.target.classes)
    best: dict[int, tuple[float, DenseFit]] = {}
    with serial_blas():
        for inputs in dict.fromkeys([scalings.shared, scalings.separate]):
            rows = rows_of(inputs, table, labels, mass)
            if len(rows.classes) == 1:
                return [_one_class(inputs, rows.classes[0], table, labels, mass, ridge)] * len(widths)
            scaling = _Scaling(inputs, rows, ridge)
            bound = lower_bound(rows, scaling.ridge, scaling.real, table.rows)
            for bits in dict.fromkeys(widths):
                model = scaling.search(bits)
                cost = model.objective + scaling.complexity
                if bits not in best or cost < 0.98 * best[bits][0] - 2:
                    cards = scaling.cards(model, classes)
                    objective = objective_of(cards, model.slope, scaling.ridge, table, labels, mass)
                    best[bits] = (
                        cost,
                        DenseFit(cards, inputs, model.slope, scaling.ridge, objective, bound, False),
                    )
            if scalings.is_alike and rows.pass_work > _LARGE_PASS:
                break
    return [best[bits][1] for bits in widths]


def _check(table: Table, mass: Floats | None, widths: Sequence[int], ridge: float | None) -> None:
    for bits in widths:
        if not 2 <= bits <= MOST_BITS:
            raise UsageError(f"A dense perceptron's weights have from 2 to {MOST_BITS} bits, not {bits}.")
    if ridge is not None and not 0 < ridge < math.inf:
        raise UsageError(f"A dense perceptron needs a positive ridge, not {ridge}.")
    if not table.rows or (mass is not None and not (mass > 0).any()):
        raise DataError("A dense perceptron needs a row with a positive weight.")


def _one_class(
    inputs: tuple[Term, ...],
    only: int,
    table: Table,
    labels: Labels,
    mass: Floats | None,
    ridge: float | None,
) -> DenseFit:
    classes = len(labels.target.classes)
    spoken = [1] if classes == 2 else range(classes)
    cards = tuple(Card((), 1 if label == only else -1, label) for label in spoken)
    ridge = ridge or 1.0
    return DenseFit(
        cards, inputs, _NEVER, ridge, objective_of(cards, _NEVER, ridge, table, labels, mass), 0.0, False
    )
