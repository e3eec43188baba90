"""Exact scoring. What these functions do is the model; the search and every export agree with them.

The rule is total: a condition on a missing cell or an unseen level is false, except `is missing`, and a
numeric term adds 0.
"""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pactron.core.arrays import Array, Bools, Codes, Floats
from pactron.core.cards import Card, Term
from pactron.core.columns import Column, NumberColumn, Table, TextColumn
from pactron.core.decimals import places, plain, shifted, unshifted
from pactron.core.errors import DataError
from pactron.core.record import ModelRecord

_INT64_ROOM = 2**62


@dataclass(frozen=True, eq=False)
class Scores:
    """Row i is exactly `whole[i] / 10^digits`. `whole` is int64, or Python integers where needed."""

    whole: Array
    digits: int

    @property
    def positive(self) -> Bools:
        return np.asarray(self.whole > 0, dtype=np.bool_)

    def decimal(self, row: int) -> Decimal:
        return unshifted(int(self.whole[row]), self.digits)

    def texts(self) -> list[str]:
        return [plain(unshifted(int(whole), self.digits)) for whole in self.whole]

    def floats(self) -> Floats:
        if self.whole.dtype == object or self.digits > 22:
            return np.array([float(text) for text in self.texts()], dtype=np.float64)
        return np.asarray(self.whole / float(10**self.digits), dtype=np.float64)

    def at_digits(self, digits: int) -> Array:
        """`whole` for a finer scale."""
        return _times(self.whole, 10 ** (digits - self.digits))


def _largest(whole: Array) -> int:
    return max(int(whole.max(initial=0)), -int(whole.min(initial=0)))


def _times(whole: Array, factor: int) -> Array:
    fits = max(_largest(whole), 1) * max(abs(factor), 1) < _INT64_ROOM
    return np.asarray(whole.astype(np.int64 if fits else object, copy=False) * factor)


def holds(term: Term, column: Column) -> Bools:
    """Where a condition is true."""
    if term.op == "missing":
        return column.missing
    if term.op == "=":
        if not isinstance(column, TextColumn):
            raise DataError(f"Column {column.name!r} holds numbers, but the card tests it for a level.")
        return column.among([str(term.value)])
    above = _ordered(column).above(term.number)
    return above if term.op == ">" else ~(above | column.missing)


def _ordered(column: Column) -> NumberColumn:
    if not isinstance(column, NumberColumn):
        raise DataError(f"Column {column.name!r} holds text, but the card needs numbers.")
    return column


def term_values(term: Term, column: Column) -> Scores:
    """The term's value in each row, before its points."""
    if term.is_condition:
        return Scores(holds(term, column).astype(np.int64), 0)
    cells = Scores(*_ordered(column).scaled())
    if term.op == "times":
        return cells
    digits = max(cells.digits, places(term.number))
    whole, step = cells.at_digits(digits), shifted(term.number, digits)
    return Scores((whole if step < _INT64_ROOM else whole.astype(object)) // step, 0)


def card_scores(card: Card, table: Table) -> Scores:
    digits = places(card.intercept)
    total = Scores(_times(np.ones(table.rows, np.int64), shifted(card.intercept, digits)), digits)
    for term in card.terms:
        values = term_values(term, table[term.column])
        digits = places(term.points)
        total = _sum(
            total, Scores(_times(values.whole, shifted(term.points, digits)), values.digits + digits)
        )
    return total


def _sum(left: Scores, right: Scores) -> Scores:
    # Each side is below 2^62 or made of Python integers, so the sum cannot wrap.
    digits = max(left.digits, right.digits)
    return Scores(left.at_digits(digits) + right.at_digits(digits), digits)


def model_scores(model: ModelRecord, table: Table) -> list[Scores]:
    return [card_scores(card, table) for card in model.cards]


def decide(model: ModelRecord, scores: list[Scores]) -> Codes:
    """Each row's class, as an index into `model.target.classes`."""
    labels = np.array([card.label for card in model.cards], dtype=np.int32)
    if model.rule == "highest":
        digits = max(score.digits for score in scores)
        return np.asarray(labels[np.argmax([score.at_digits(digits) for score in scores], axis=0)])
    codes = np.full(len(scores[0].whole), model.default_label, dtype=np.int32)
    for label, score in zip(labels[::-1], scores[::-1], strict=True):
        codes[score.positive] = label
    return codes


def predict_codes(model: ModelRecord, table: Table) -> Codes:
    return decide(model, model_scores(model, table))
