"""A card against a rival on the same rows: another card, or a column of scores."""

from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from pactron.assessment.evaluation import SEEN, overlap_with_training
from pactron.core.arrays import Array, Bools
from pactron.core.columns import Column, NumberColumn
from pactron.core.errors import DataError, UsageError
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.scoring import Scores, card_scores
from pactron.core.validation import Comparison
from pactron.core.wording import quoted
from pactron.validation.bounds import auc_lower, paired_test
from pactron.validation.discrimination import auc, auc_gain_interval
from pactron.validation.rows import ScoredRows, ranked


@dataclass(frozen=True, eq=False)
class Rival:
    """Scores, of which only the order counts, on the rows marked `present`. `positive` is its decision."""

    name: str
    scores: Scores
    positive: Bools | None
    present: Bools
    saw_rows: bool = False


def card_rival(name: str, model: ModelRecord, its_rows: Sample, our_rows: Sample) -> Rival:
    """`its_rows` are `our_rows` as the rival reads them."""
    if len(model.cards) > 1:
        raise UsageError(
            f"A comparison needs two classes, but {quoted(name)} has {len(model.target.classes)}."
        )
    if not np.array_equal(its_rows.labels.codes, our_rows.labels.codes):
        raise DataError(f"The two cards do not predict the same class: {quoted(name)} is for another.")
    scores = card_scores(model.cards[0], its_rows.table)
    seen = overlap_with_training(model, replace(its_rows, counts=our_rows.counts)) in SEEN
    return Rival(name, scores, scores.positive, np.ones(len(scores.whole), np.bool_), seen)


def column_rival(name: str, column: Column, cut: Decimal | None = None, *, or_equal: bool = False) -> Rival:
    """A higher number means the positive class. Yes and no, or 0 and 1, are decisions without a `cut`."""
    if not isinstance(column, NumberColumn):
        if column.kind != "yesno":
            raise DataError(f"Column {quoted(column.name)} holds text, but a rival needs scores.")
        column = NumberColumn(column.name, np.where(column.missing, np.nan, column.codes))
    present = ~column.missing
    if cut is None and np.isin(column.values[present], (0, 1)).all():
        cut = Decimal(0)
    ranks = np.unique(column.values, return_inverse=True)[1]
    return Rival(
        name, Scores(ranks, 0), None if cut is None else column.above(cut, or_equal=or_equal), present
    )


def compare(rows: ScoredRows, rival: Rival, confidence: float, nats: float | None) -> Comparison:
    values, ranks = ranked(rival.scores)
    ours, theirs = (each.take(rival.present) for each in (rows, replace(rows, values=values, ranks=ranks)))
    if not ours.tally.rows:
        raise DataError(
            f"No labelled row has a score in {quoted(rival.name)}, so there is nothing to compare."
        )
    nats = None if rival.saw_rows else nats
    we_err = (ours.ranks >= ours.tally.place(0)) != ours.positive
    rival_error = errors = None
    if rival.positive is not None:
        they_err = rival.positive[rival.present] != ours.positive
        rival_error = _count(they_err, ours.counts) / ours.tally.rows
        counted = ours.counts if ours.drawn is None else ours.drawn
        wins, losses = _count(they_err & ~we_err, counted), _count(we_err & ~they_err, counted)
        errors = paired_test(wins, losses, ours.independent.rows, nats)
    our_area, their_area = auc(ours.tally), auc(theirs.tally)
    return Comparison(
        rival=rival.name,
        rows=ours.tally.rows,
        auc=our_area,
        rival_auc=their_area,
        auc_gain=None if our_area is None or their_area is None else our_area - their_area,
        auc_gain_interval=auc_gain_interval(ours, theirs, confidence),
        auc_gain_lower=None if nats is None else _auc_gain_lower(ours, theirs, nats),
        error_rate=_count(we_err, ours.counts) / ours.tally.rows,
        rival_error_rate=rival_error,
        errors=errors,
        rival_saw_rows=rival.saw_rows,
    )


def _count(marked: Bools, counts: Array | None) -> int:
    return int(marked.sum() if counts is None else counts[marked].sum())


def _auc_gain_lower(ours: ScoredRows, theirs: ScoredRows, nats: float) -> float:
    """The gain on a pair of rows lies from −1 to 1, so the bound for one area applies to (1 + gain) / 2."""
    tally = ours.independent
    our_area, their_area = auc(tally), auc(theirs.independent)
    if our_area is None or their_area is None:
        return -1.0
    return 2 * auc_lower((1 + our_area - their_area) / 2, min(tally.negatives, tally.positives), nats) - 1
