"""What a model says about its rows. `assess` attaches it, and `verify` works it out again."""

import numpy as np
from msgspec.structs import replace

from pactron.assessment.confusion import count_predictions, rows_and_errors
from pactron.assessment.fingerprint import fingerprint
from pactron.assessment.methods import METHODS, method_name
from pactron.assessment.overlap import sketch
from pactron.assessment.risk import risk_table, score_counts
from pactron.assessment.sampling import SplitSample
from pactron.core.arrays import Codes
from pactron.core.cards import columns_of
from pactron.core.claims import in_force, sealed
from pactron.core.columns import Table
from pactron.core.profiling import training_profile
from pactron.core.record import ColumnSpec, ModelRecord, Sampling, Training
from pactron.core.sample import Sample
from pactron.core.scoring import decide, model_scores
from pactron.core.specs import describe_columns


def assess(model: ModelRecord, sample: Sample, sampling: Sampling) -> ModelRecord:
    """`model` with its certificate and findings, and the digest that ties all of its claims to its cards.

    `sample` is the whole table that it was fitted on, held-out rows included. The learner has put in what
    only it knows: the class, proofs and variants of a search, any logistic curve, or a perceptron's run and
    bound. Make later additions with `core.claims.amended`.
    """
    model, rows = in_force(model), SplitSample.of(sample, sampling)
    method = METHODS[method_name(sampling)]
    if method.held_out or model.hypothesis is not None:
        model = replace(model, certificate=method.certify(model, rows))
    return sealed(replace(with_findings(model, rows), origin=None))


def with_findings(model: ModelRecord, rows: SplitSample) -> ModelRecord:
    """`model` with its columns, counts and risks on the training rows."""
    whole, training, sampling = rows.whole, rows.training, rows.sampling
    table, labels, counts = training.table, training.labels, training.counts
    scores = model_scores(model, table)
    predicted = decide(model, scores)
    counted = count_predictions(predicted, labels, counts)
    model = replace(
        model,
        columns=_columns(model, table),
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
    model = replace(model, profile=training_profile(model, training))
    if len(model.cards) > 1:
        return replace(model, class_shares=_class_shares(predicted, training))
    positive = labels.codes == 1
    risk = risk_table(
        scores[0], positive, counts=counts, weights=training.weights, confidence=sampling.confidence
    )
    return replace(model, risk=risk, score_counts=score_counts(scores[0], positive, counts=counts))


def _columns(model: ModelRecord, table: Table) -> tuple[ColumnSpec, ...]:
    """Titles and units that the model has are kept, as the table need not know them."""
    given = {spec.name: spec for spec in model.columns}
    pairs = ((spec, given.get(spec.name, spec)) for spec in describe_columns(model.cards, table))
    return tuple(replace(spec, title=old.title or spec.title, unit=old.unit) for spec, old in pairs)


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
