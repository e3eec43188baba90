"""Certificates for a model on labelled rows: those it was fitted on, or rows that it never saw."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from pactron.assessment.bounds import certificate_from, most_errors
from pactron.assessment.confusion import Confusion, confusion, count_predictions
from pactron.assessment.sampling import independent_rows
from pactron.core.cards import Card, columns_of
from pactron.core.certificate import Certificate
from pactron.core.checks import whole
from pactron.core.columns import TextColumn
from pactron.core.conditions import InLevels, leaves_on
from pactron.core.errors import UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import predict_codes
from pactron.theory.code import (
    CODE_VERSION,
    ColumnType,
    Cost,
    Setting,
    check_version,
    is_listed,
    model_cost,
    version_for,
)

_ROWS = "The rows are independent draws from the population that the model will be used on."
_GROUPS = (
    "The groups are independent draws from the population. The bounds are for a random row of a new group."
)
_UNFITTED = "No step before this fit, such as scaling or choosing columns, was fitted on these rows."
_CLASSES = "The population has no class beyond those of the model."
_PRESPECIFIED = "The class of cards and its columns were fixed before anyone saw these rows."
_CLOSED = "So were the columns' types, and no cell in the population is missing."
_START = "The starting card, and the way that its columns are read, were fixed before anyone saw these rows."
_UNSEEN = "These rows played no part in making or choosing the model."
_PREVALENCE = (
    "The error bound is for the classes as they are mixed in these rows, not at the given prevalence."
)


def certify(
    cards: Sequence[Card],
    sample: Sample,
    sampling: Sampling,
    hypothesis: HypothesisClass | None,
    code_version: int | None = None,
) -> Certificate:
    """Bound the true error of one card, or a decision list, however these rows led to it.

    With probability `sampling.confidence` the bound holds for all models at once, so it may be used to
    choose among them. `hypothesis` is None for a typed card. It settles the default `code_version`, and
    lowers the cost only if it, or its starting card, was fixed beforehand. The sample's `table_columns` may
    leave out ignored columns if the class is prespecified.
    """
    version = version_for(hypothesis, sampling) if code_version is None else code_version
    trials = independent_rows(sample, sampling.seed)
    counted = confusion(cards, trials)
    setting = _setting(cards, sample, trials, sampling, hypothesis)
    assumptions = (
        _ROWS if sample.groups is None else _GROUPS,
        _UNFITTED,
        *[_CLASSES] * (setting.classes > 2),
        *[_PRESPECIFIED] * sampling.prespecified,
        *[_CLOSED] * setting.closed,
        *[_START] * (setting.start is not None and version > 1),
        *[_PREVALENCE] * (sampling.prevalence is not None),
    )
    method = "prespecified" if sampling.prespecified else "occam"
    cost = model_cost(cards, setting, version)
    return certificate_from(counted, cost, sampling, method, assumptions, version)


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
    hypothesis: HypothesisClass | None,
) -> Setting:
    table, declared = sample.table, _declared(hypothesis, sampling)
    names = set(columns_of(cards))
    columns = whole("table_columns", sample.table_columns, len(names))
    if declared is not None:
        offered = set(table.names) - set(declared.constraints.forbidden)
        if not names <= offered:
            raise UsageError(f"The card reads {min(names - offered)!r}, which was not prespecified.")
        names, columns = offered, max(columns, len(table.names)) - (len(table.names) - len(offered))
    # A column that is counted but absent may have been screened out for what these rows show.
    types, complete = {}, columns == len(names)
    for name in names:
        column = table[name]
        types[name] = ColumnType(column.kind, column.spelling)
        if complete and declared is not None:
            complete = is_listed(declared, name, column.kind) and not column.missing.any()
    target, near = trials.labels.target, hypothesis and hypothesis.near
    start = near.card if near and near.fixed_beforehand else None
    return Setting(
        columns=columns,
        rows=trials.table.rows if trials.counts is None else int(trials.counts.sum()),
        types=types,
        held=frozenset(_held_levels(cards, trials)),
        classes=len(target.classes),
        declared=declared,
        closed=complete and declared is not None,
        positive_fixed=(sampling.prespecified or start is not None) and not target.positive_from_data,
        start=start,
        log_loss=sampling.ridge is not None,
    )


def _declared(hypothesis: HypothesisClass | None, sampling: Sampling) -> HypothesisClass | None:
    """The class, if it was fixed before anyone saw the rows."""
    if not sampling.prespecified:
        return None
    if hypothesis is None:
        raise UsageError("A typed card belongs to no class of cards, so it cannot be prespecified.")
    if hypothesis.near is not None and not hypothesis.near.fixed_beforehand:
        raise UsageError("The cards near one that was fitted on these rows are not a prespecified class.")
    # The intercept of a risk score is only its threshold, which max_intercept does not bind.
    return hypothesis if sampling.ridge is None else replace(hypothesis, max_intercept=None)


def _held_levels(cards: Sequence[Card], trials: Sample) -> Iterator[tuple[str, str]]:
    """The cards' levels that some certified row holds, as the cards spell them and as they are matched."""
    for name in columns_of(cards):
        tests = [leaf for leaf in leaves_on(cards, name) if isinstance(leaf, InLevels)]
        if tests and isinstance(column := trials.table[name], TextColumn):
            key = column.spelling.key
            present = {
                key(column.levels[code]) for code in np.flatnonzero(column.rows_by_level(trials.counts))
            }
            for level in (level for test in tests for level in test.levels if key(level) in present):
                yield from ((name, level), (name, key(level)))
