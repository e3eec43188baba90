"""The card that a fit must stay near."""

import os
from typing import Any

from pactron.assessment.evaluation import overlap_with_training
from pactron.core.cards import Card, columns_of
from pactron.core.changes import with_whole_points
from pactron.core.errors import DataError, UsageError
from pactron.core.hypothesis import Near
from pactron.core.modelfile import read_model
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.wording import quoted


def starting_model(given: Any) -> ModelRecord:
    """`given` is a model, a fitted estimator or the path of a model file."""
    model = read_model(given) if isinstance(given, str | os.PathLike) else getattr(given, "model_", given)
    if not isinstance(model, ModelRecord):
        raise UsageError(f"near takes a model or the path of a model file, not {quoted(given)}.")
    if len(model.cards) > 1 or model.perceptron is not None:
        raise UsageError("near needs one card of points, for two classes.")
    return model


def read_near(model: ModelRecord, max_changes: int, sample: Sample) -> Near:
    for name in columns_of(model.cards):
        if name not in sample.table.columns:
            raise DataError(
                f"The starting card reads {quoted(name)}, which is not among the table's columns."
            )
    card = with_whole_points(model.cards[0])
    card = Card(tuple(term for term in card.terms if term.points), 0)
    fixed_beforehand = model.fitted_on is None or overlap_with_training(model, sample) == "none_found"
    return Near(card, max_changes, fixed_beforehand)
