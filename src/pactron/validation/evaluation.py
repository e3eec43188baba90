"""The whole of `pactron evaluate`: the errors of any model, and all else that two classes allow."""

from collections.abc import Sequence

from msgspec.structs import replace

from pactron.assessment.evaluation import Evaluation, evaluate
from pactron.core.columns import TextColumn
from pactron.core.errors import UsageError
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import model_scores
from pactron.theory.checks import confidence_nats
from pactron.validation.bounds import shared
from pactron.validation.comparison import Rival, compare
from pactron.validation.measures import measure, risks_by_score
from pactron.validation.rows import scored_rows
from pactron.validation.subgroups import subgroups


def validate(
    model: ModelRecord,
    sample: Sample,
    sampling: Sampling,
    models: int = 1,
    by: Sequence[TextColumn] = (),
    against: Rival | None = None,
) -> Evaluation:
    """Nothing is certified if the model was fitted on many of these rows."""
    if len(model.cards) > 1 and (by or against):
        raise UsageError(
            f"{'by' if by else 'against'} needs two classes, but the model has {len(model.target.classes)}."
        )
    scores = model_scores(model, sample.table)
    counted = evaluate(model, sample, sampling, models, scores)
    if len(scores) > 1:
        return counted
    rows, confidence = scored_rows(scores[0], sample, sampling.seed), sampling.confidence
    nats = None if counted.certificate is None else shared(confidence_nats(confidence), models)
    found = measure(model, rows, sampling, nats)
    return replace(
        counted,
        auc=found.auc,
        validation=found,
        start=model.cards[0].intercept,
        subgroups=subgroups(rows, by, risks_by_score(model, rows), confidence, nats),
        comparison=None if against is None else compare(rows, against, confidence, nats),
    )
