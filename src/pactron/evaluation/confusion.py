"""Counting right and wrong predictions, with the same scoring that `predict` uses."""

from collections.abc import Sequence

import numpy as np

from pactron.base.arrays import Bools, Codes, Ints
from pactron.core.cards import Card
from pactron.core.labels import Labels
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import predict_codes
from pactron.core.specs import unanswered_rows

Confusion = tuple[tuple[int, ...], ...]


def confusion(cards: Sequence[Card], sample: Sample, unanswered: Bools | None = None) -> Confusion:
    """`[actual][predicted]` for one card or a decision list, as a bound counts it."""
    predicted = predict_codes(ModelRecord(sample.labels.target, tuple(cards), (), ()), sample.table)
    if unanswered is not None:
        predicted = _wrong_where(unanswered, predicted, sample.labels)
    return count_against(predicted, sample.labels, sample.counts)


def unanswered_in(model: ModelRecord, sample: Sample, sampling: Sampling) -> Bools:
    """The rows that count as errors whatever their score. In the claims of earlier releases none did."""
    if not sampling.counts_unanswered:
        return np.zeros(sample.table.rows, np.bool_)
    return unanswered_rows(model, sample.table)


def judged(model: ModelRecord, sample: Sample, sampling: Sampling) -> tuple[Codes, Bools]:
    """Each row's predicted class, which is a wrong one for a row without an answer, and those rows."""
    unanswered = unanswered_in(model, sample, sampling)
    return _wrong_where(unanswered, predict_codes(model, sample.table), sample.labels), unanswered


def _wrong_where(marked: Bools, predicted: Codes, labels: Labels) -> Codes:
    another = (predicted + 1) % len(labels.target.classes)
    return np.where(marked & (predicted == labels.codes), another, predicted)


def count_predictions(predicted: Codes, labels: Labels, counts: Ints | None = None) -> Confusion:
    """Of the rows whose class is known."""
    if labels.follow_up is not None:
        counts = ~labels.follow_up.censored * (1 if counts is None else counts)
    return _counted(predicted, labels.codes, len(labels.target.classes), counts)


def count_against(predicted: Codes, labels: Labels, counts: Ints | None = None) -> Confusion:
    """Of all rows. A censored one has the class that was not predicted."""
    actual = labels.codes
    if labels.follow_up is not None:
        actual = np.where(labels.follow_up.censored, 1 - predicted, actual)
    return _counted(predicted, actual, len(labels.target.classes), counts)


def _counted(predicted: Codes, actual: Codes, classes: int, counts: Ints | None) -> Confusion:
    cells = actual.astype(np.intp) * classes + predicted
    if counts is None:
        totals = np.bincount(cells, minlength=classes**2)
    else:
        totals = np.zeros(classes**2, dtype=np.int64)
        np.add.at(totals, cells, counts)
    return tuple(map(tuple, totals.reshape(classes, classes).tolist()))


def rows_and_errors(counted: Confusion) -> tuple[int, int]:
    rows = sum(map(sum, counted))
    return rows, rows - sum(row[index] for index, row in enumerate(counted))


def count_errors(cards: tuple[Card, ...], sample: Sample) -> int:
    return rows_and_errors(confusion(cards, sample))[1]
