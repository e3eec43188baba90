"""Counting right and wrong predictions, with the same scoring that `predict` uses."""

from collections.abc import Sequence

import numpy as np

from pactron.base.arrays import Codes, Ints
from pactron.core.cards import Card
from pactron.core.labels import Labels
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.scoring import predict_codes

Confusion = tuple[tuple[int, ...], ...]


def confusion(cards: Sequence[Card], sample: Sample) -> Confusion:
    """`[actual][predicted]` for one card or a decision list."""
    model = ModelRecord(sample.labels.target, tuple(cards), (), ())
    return count_predictions(predict_codes(model, sample.table), sample.labels, sample.counts)


def count_predictions(predicted: Codes, labels: Labels, counts: Ints | None = None) -> Confusion:
    classes = len(labels.target.classes)
    cells = labels.codes.astype(np.intp) * classes + predicted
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
