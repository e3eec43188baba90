"""A perceptron on a matrix, which can go on learning from further batches."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Codes, Floats, Ints
from pactron.core.cards import Term
from pactron.core.labels import Labels, Target
from pactron.core.record import ModelRecord, Sampling
from pactron.perceptron.fitting import Claims, assemble, describe_run, make_claims
from pactron.perceptron.guarantees import Layout
from pactron.perceptron.inputs import Ranges, weighted_cards
from pactron.perceptron.learning import Learned
from pactron.perceptron.rows import Rows, decide_rows


@dataclass(frozen=True, eq=False)
class MatrixFit:
    """A model kept as arrays, since a wide one takes longer to spell out as cards than to fit.

    Each card has a row of `weights`, and of the `last` weights that learning goes on from.
    """

    target: Target
    weights: Floats
    last: Floats
    visits: Ints
    ranges: Ranges
    claims: Claims

    def record(self, names: list[str]) -> ModelRecord:
        cards = weighted_cards(tuple(Term(name, "times") for name in names), self.weights)
        used = np.flatnonzero(self.weights[:, :-1].any(axis=0)).tolist()
        return assemble(self.target, cards, tuple(self.ranges.specs(names, used)), tuple(names), self.claims)

    def decide(self, rows: Rows) -> tuple[Floats, Codes]:
        return decide_rows(rows, self.weights)


def whole_fit(rows: Rows, labels: Labels, learned: Learned, sampling: Sampling) -> MatrixFit:
    _, predicted = decide_rows(rows, learned.weights)
    layout = Layout(rows.width, rows.width, rows.width)
    return _fit(rows, labels.target, learned, make_claims(learned, rows, layout, labels, predicted, sampling))


def continued_fit(earlier: MatrixFit | None, rows: Rows, target: Target, learned: Learned) -> MatrixFit:
    """After one more batch. The rows are never all seen at once, so nothing is counted or certified."""
    run = replace(describe_run(learned), converged=False)
    fit = _fit(rows, target, learned, Claims(run), earlier.ranges if earlier else None)
    if earlier is None:
        return fit
    before = earlier.claims.perceptron
    run = replace(run, passes=before.passes + run.passes, updates=before.updates + run.updates)
    weights, visits = fit.weights, earlier.visits + fit.visits
    if run.variant == "averaged":
        weights = earlier.weights + (fit.weights - earlier.weights) * (fit.visits / visits)[:, np.newaxis]
    return MatrixFit(target, weights, fit.last, visits, fit.ranges, Claims(run))


def _fit(
    rows: Rows, target: Target, learned: Learned, claims: Claims, earlier: Ranges | None = None
) -> MatrixFit:
    last = np.array([run.last for run in learned.runs])
    visits = np.array([run.visits for run in learned.runs])
    return MatrixFit(target, learned.weights, last, visits, Ranges.of(rows, earlier), claims)
