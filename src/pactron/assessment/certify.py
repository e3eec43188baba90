"""Certificates for a model on labelled rows: those it was fitted on, or rows that it never saw."""

import math
from collections.abc import Sequence

import numpy as np

from pactron.assessment.bounds import certificate_from, most_errors
from pactron.assessment.confusion import Confusion, confusion, count_predictions
from pactron.assessment.sampling import independent_rows
from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.checks import whole
from pactron.core.errors import UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import holds, predict_codes
from pactron.theory.code import CODE_VERSION, ColumnType, Cost, Setting, check_version, is_listed, model_cost

_ROWS = "The rows are independent draws from the population that the model will be used on."
_GROUPS = (
    "The groups are independent draws from the population. The bounds are for a random row of a new group."
)
_UNFITTED = "No step before this fit, such as scaling or choosing columns, was fitted on these rows."
_CLASSES = "The population has no class beyond those of the model."
_PRESPECIFIED = "The class of cards and its columns were fixed before anyone saw these rows."
_CLOSED = "So were the columns' types, and no cell in the population is missing."
_UNSEEN = "These rows played no part in making or choosing the model."
_PREVALENCE = (
    "The error bound is for the classes as they are mixed in these rows, not at the given prevalence."
)


def certify(
    cards: Sequence[Card],
    sample: Sample,
    sampling: Sampling,
    hypothesis: HypothesisClass,
    code_version: int = CODE_VERSION,
) -> Certificate:
    """Bound the true error of one card, or a decision list, however these rows led to it.

    With probability `sampling.confidence` the bound holds for all models at once, so it may be used to
    choose among them. `hypothesis` matters only when it is prespecified, and then the sample's
    `table_columns` may leave out ignored columns.
    """
    trials = independent_rows(sample, sampling.seed)
    counted = confusion(cards, trials)
    setting = _setting(cards, sample, trials, sampling, hypothesis)
    assumptions = (
        _ROWS if sample.groups is None else _GROUPS,
        _UNFITTED,
        *[_CLASSES] * (setting.classes > 2),
        *[_PRESPECIFIED] * sampling.prespecified,
        *[_CLOSED] * setting.closed,
        *[_PREVALENCE] * (sampling.prevalence is not None),
    )
    method = "prespecified" if sampling.prespecified else "occam"
    cost = model_cost(cards, setting, code_version)
    return certificate_from(counted, cost, sampling, method, assumptions, code_version)


def certify_holdout(
    model: ModelRecord,
    sample: Sample,
    sampling: Sampling,
    *,
    models: int = 1,
    code_version: int = CODE_VERSION,
) -> Certificate:
    """Bound the true error of any model from rows that played no part in making it.

    `models` counts those, all made without these rows, among which the result will be used to choose.
    """
    check_version(code_version)
    trials = independent_rows(sample, sampling.seed)
    counted = count_predictions(predict_codes(model, trials.table), trials.labels, trials.counts)
    assumptions = (
        _ROWS if sample.groups is None else _GROUPS,
        _UNSEEN,
        *[_PREVALENCE] * (sampling.prevalence is not None),
    )
    cost = Cost(math.log(whole("models", models, 1)))
    return certificate_from(counted, cost, sampling, "holdout", assumptions, code_version)


def allowed_errors(
    certificate: Certificate, counted: Confusion, sampling: Sampling, label: int, rate: float
) -> int:
    """The most errors on the class `label` at which a card that costs as much is certified at `rate`.

    It is −1 if none is. `counted` is the confusion of the certified rows; only its totals are read. A
    search may be repeated under such limits at will, as the bound holds for all cards at once. That is
    not so for a holdout.
    """
    if certificate.method == "holdout":
        raise UsageError("A card cannot be tuned to its holdout; certify minimum rates without one.")
    cost = Cost(certificate.cost_nats, certificate.rows - certificate.trials)
    return most_errors(rate, sum(counted[label]), cost, sampling)


def _setting(
    cards: Sequence[Card],
    sample: Sample,
    trials: Sample,
    sampling: Sampling,
    hypothesis: HypothesisClass,
) -> Setting:
    table = sample.table
    terms = [term for card in cards for term in card.terms]
    names = {term.column for term in terms}
    columns = whole("table_columns", sample.table_columns, len(names))
    if sampling.prespecified:
        offered = set(table.names) - set(hypothesis.constraints.forbidden)
        if not names <= offered:
            raise UsageError(f"The card reads {min(names - offered)!r}, which was not prespecified.")
        names, columns = offered, max(columns, len(table.names)) - (len(table.names) - len(offered))
    # A column that is counted but absent may have been screened out for what these rows show.
    types, complete = {}, sampling.prespecified and columns == len(names)
    for name in names:
        column = table[name]
        types[name] = ColumnType(column.kind, column.spelling)
        complete = complete and is_listed(hypothesis, name, column.kind) and not column.missing.any()
    present = None if trials.counts is None else trials.counts > 0
    held = frozenset(
        (term.column, str(term.value))
        for term in terms
        if term.op == "="
        and np.any(holds(term, trials.table[term.column]), where=True if present is None else present)
    )
    target = trials.labels.target
    return Setting(
        columns=columns,
        rows=trials.table.rows if trials.counts is None else int(trials.counts.sum()),
        types=types,
        held=held,
        classes=len(target.classes),
        declared=hypothesis if sampling.prespecified else None,
        closed=complete,
        positive_fixed=sampling.prespecified and not target.positive_from_data,
    )
