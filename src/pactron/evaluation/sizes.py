"""The AUC of a card against its number of terms."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from pactron.base.arrays import Floats
from pactron.core.cards import Card, Term, columns_of
from pactron.core.columns import Table
from pactron.core.record import ModelRecord, Sampling
from pactron.core.refits import SizeAuc
from pactron.core.sample import Sample
from pactron.core.scoring import card_scores, holds_in
from pactron.evaluation.confusion import unanswered_in
from pactron.evaluation.scored_rows import rows_by_score

_MOST_TERMS = 40
_MOST_ROWS = 1 << 20  # With more, sorting them would need more memory than the search.
_MOST_WORK = 30_000_000  # Kinds of row, times the cards that are tried on them.
_BEYOND = 1e300

Ladder = dict[int, tuple[Term, ...]]  # The terms of a card for each rising limit on their number.
Areas = dict[int, float]  # The AUC of each of those cards.


class _Kinds:
    """Rows that agree on all `terms` taken together, so that any card of those terms is quickly measured."""

    def __init__(self, terms: Sequence[Term], model: ModelRecord, sample: Sample, sampling: Sampling) -> None:
        rows, unanswered = rows_by_score(model, sample, sampling), unanswered_in(model, sample, sampling)
        beyond = unanswered * np.where(rows.positive, -_BEYOND, _BEYOND)  # They lose every pair.
        marks = beyond.copy()
        for term, factor in zip(terms, np.random.RandomState(0).random_sample(len(terms)), strict=True):
            marks += factor * (holds_in if term.is_condition else _points)(term, sample.table)
        _, first, kinds = np.unique(marks, return_index=True, return_inverse=True)
        table, self.start = sample.table.take(first), beyond[first]
        self.points = {term: _points(term, table) for term in terms}
        self.mass = np.bincount(2 * kinds + rows.positive, rows.mass, 2 * len(first)).reshape(-1, 2).T

    def scores(self, terms: Sequence[Term]) -> Floats:
        return np.asarray(self.start + sum(self.points[term] for term in terms), np.float64)

    def auc(self, scores: Floats) -> float | None:
        """Rounded, so that the order of the rows cannot break a tie."""
        places = np.unique(scores, return_inverse=True)[1]
        negatives, positives = (np.bincount(places, side) for side in self.mass)
        pairs = float(negatives.sum()) * float(positives.sum())
        return round(float(positives @ (negatives.cumsum() - negatives / 2)) / pairs, 12) if pairs else None


def _points(term: Term, table: Table) -> Floats:
    return card_scores(Card((term,), 0), table).floats()


def ladder_of(model: ModelRecord, training: Sample, sampling: Sampling) -> Ladder:
    """The size path, if the model has one. Otherwise its card loses the least useful term, again and again.

    It is empty where that would take long, as for a dense card on many rows.
    """
    if model.size_path:
        return {each.max_terms: each.cards[0].terms for each in model.size_path if each.max_terms}
    if not 0 < len(terms := model.cards[0].terms) <= _MOST_TERMS or training.table.rows > _MOST_ROWS:
        return {}
    kinds, ladder = _Kinds(terms, model, training, sampling), {len(terms): terms}
    if len(kinds.start) * len(terms) ** 2 > _MOST_WORK:
        return {}
    while len(terms) > 1:
        scores = kinds.scores(terms)
        place = int(np.argmax([kinds.auc(scores - kinds.points[term]) or 0 for term in terms]))
        terms = (*terms[:place], *terms[place + 1 :])
        ladder[len(terms)] = terms
    return dict(reversed(ladder.items()))


def areas(ladder: Ladder, model: ModelRecord, sample: Sample, sampling: Sampling) -> Areas:
    """There are none for rows of one class."""
    if not ladder:
        return {}
    kinds = _Kinds(
        list(dict.fromkeys(term for each in ladder.values() for term in each)), model, sample, sampling
    )
    found = {size: kinds.auc(kinds.scores(terms)) for size, terms in ladder.items()}
    return {size: area for size, area in found.items() if area is not None}


def auc_by_size(
    model: ModelRecord, training: Sample, sampling: Sampling, left_out: Sequence[Areas] = (), folds: int = 1
) -> tuple[SizeAuc, ...]:
    """`left_out` has the `areas` of each fit of a cross-validation with so many `folds`.

    At a size that such a fit did not reach, its largest card counts, as the best of at most that size.
    """
    ladder, points = ladder_of(model, training, sampling), []
    for size, area in areas(ladder, model, training, sampling).items():
        tested = [
            each[max(fits)] for each in left_out if (fits := [terms for terms in each if terms <= size])
        ]
        spread = (fmean(tested), stdev(tested) / math.sqrt(folds)) if len(tested) > 1 else ()
        points.append(SizeAuc(size, len(columns_of([Card(ladder[size], 0)])), area, *spread))
    return tuple(points)
