"""A dense perceptron as a matrix, for the exports that take its inputs as one array."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pactron.base.arrays import Ints
from pactron.base.errors import ExportError
from pactron.core.cards import Term
from pactron.core.record import ModelRecord
from pactron.export.fixed_point import WholeCard, WholeModel
from pactron.export.inputs import Input, model_inputs


@dataclass(frozen=True)
class DenseInput:
    """`column` is None for an input whose weights are all 0: the model knows nothing else of it."""

    term: Term
    column: Input | None

    @property
    def step(self) -> Decimal:
        return self.term.number if self.term.op == "per" else Decimal(1)


def dense_inputs(model: ModelRecord) -> list[DenseInput]:
    assert model.dense is not None
    columns, weighed = model_inputs(model), {_key(term) for card in model.cards for term in card.terms}
    return [
        DenseInput(term, columns[term.column] if _key(term) in weighed else None)
        for term in model.dense.inputs
    ]


def _key(term: Term) -> tuple[object, ...]:
    return term.column, term.op, term.value, term.levels


def weight_matrix(model: ModelRecord) -> Ints:
    """A row for each card, and a column for each input."""
    assert model.dense is not None
    place = {_key(term): index for index, term in enumerate(model.dense.inputs)}
    weights = np.zeros((len(model.cards), len(place)), np.int64)
    for row, card in zip(weights, model.cards, strict=True):
        for term in card.terms:
            if term.excluding:
                raise ExportError(f"An array of inputs cannot mark the special codes of {term.column!r}.")
            row[place[_key(term)]] += int(term.points)
    return weights


def whole_sums(model: ModelRecord, reach: int) -> WholeModel:
    """For scores that stay within `reach`."""
    scale = model.credit_scale
    credit_reach = abs(scale.origin) + scale.multiplier * max(reach, 1) if scale else 0
    cards = tuple(WholeCard(int(card.intercept), (), reach) for card in model.cards)
    return WholeModel(0, cards, 0, credit_reach)
