"""What a model file says about a model's rows. `train` writes it and `verify` works it out again."""

import numpy as np
from msgspec.structs import replace

from pactron.assessment.confusion import count_predictions, rows_and_errors
from pactron.assessment.fingerprint import fingerprint
from pactron.assessment.overlap import sketch
from pactron.assessment.risk import risk_table, score_counts
from pactron.core.arrays import Codes
from pactron.core.cards import columns_of
from pactron.core.record import ModelRecord, Sampling, Training
from pactron.core.sample import Sample
from pactron.core.scoring import decide, model_scores
from pactron.core.specs import describe_columns


def with_findings(model: ModelRecord, whole: Sample, training: Sample, sampling: Sampling) -> ModelRecord:
    """`model` with its columns, counts and risks on `training`, which is `whole` less any holdout."""
    table, labels, counts = training.table, training.labels, training.counts
    scores = model_scores(model, table)
    predicted = decide(model, scores)
    counted = count_predictions(predicted, labels, counts)
    model = replace(
        model,
        columns=describe_columns(model.cards, table),
        training=Training(
            rows=rows_and_errors(counted)[0],
            confusion=counted,
            table_columns=whole.table_columns,
            fingerprint=fingerprint(model.cards, whole.table, whole.labels, whole.counts),
            sampling=sampling,
            reading=whole.reading,
            sketch=sketch(whole),
            spellings={name: table[name].spelling for name in _read_by_variants_only(model)},
        ),
    )
    if len(model.cards) > 1:
        return replace(model, class_shares=_class_shares(predicted, training))
    positive = labels.codes == 1
    risk = risk_table(
        scores[0], positive, counts=counts, weights=training.weights, confidence=sampling.confidence
    )
    return replace(model, risk=risk, score_counts=score_counts(scores[0], positive, counts=counts))


def _read_by_variants_only(model: ModelRecord) -> list[str]:
    others = (*model.size_path, *model.weight_path, *model.alternatives)
    own = columns_of(model.cards)
    return [name for name in columns_of(card for other in others for card in other.cards) if name not in own]


def _class_shares(predicted: Codes, sample: Sample) -> tuple[tuple[float, ...], ...]:
    """The weighted share of each class among the rows given each label; all rows, if none was given it."""
    classes = len(sample.labels.target.classes)
    mass = np.ones(len(predicted)) if sample.weights is None else sample.weights / sample.weights.max()
    mass = mass if sample.counts is None else mass * sample.counts
    cells = predicted.astype(np.intp) * classes + sample.labels.codes
    totals = np.bincount(cells, mass, classes**2).reshape(classes, classes)
    totals[~totals.any(axis=1)] = totals.sum(axis=0)
    return tuple(map(tuple, (totals / totals.sum(axis=1, keepdims=True)).tolist()))
