"""The user's constraints on which terms may stand together, and with what points."""

from dataclasses import dataclass

import numpy as np

from pactron.core.arrays import Bools, Ints
from pactron.core.cards import Term
from pactron.core.hypothesis import Constraints, HypothesisClass


def point_range(term: Term, hypothesis: HypothesisClass) -> tuple[int, int] | None:
    """The least and most points that `term` may have on a card; None if it may have none but 0."""
    most = int(hypothesis.max_weight)
    low, high = hypothesis.constraints.points.get(term.column, (-most, most))
    if term.op == "missing":
        low, high = -most, most
    elif term.op == "<=" or (term.op, term.value) == ("=", "no"):
        low, high = -high, -low
    low, high = max(low, -most) or 1, min(high, most) or -1
    return (low, high) if low <= high else None


@dataclass(frozen=True, eq=False)
class TermConstraints:
    """Groups of terms, with the least and the most that a card may take from each."""

    required: Bools  # [group, term]; at least one.
    capped: Bools  # [group, term]
    caps: Ints  # [group]
    column_of: Ints  # [term]
    per_column: int | None

    @classmethod
    def of(cls, terms: list[Term], constraints: Constraints) -> "TermConstraints":
        def members(groups: list[tuple[str, ...]]) -> Bools:
            flags = [[term.column in group for term in terms] for group in groups]
            return np.array(flags, np.bool_).reshape(len(groups), len(terms))

        numbers: dict[str, int] = {}
        return cls(
            members([(column,) for column in dict.fromkeys(constraints.required)]),
            members([limit.columns for limit in constraints.term_limits]),
            np.array([limit.max_terms for limit in constraints.term_limits], np.int64),
            np.array([numbers.setdefault(term.column, len(numbers)) for term in terms], np.int64),
            constraints.max_terms_per_column,
        )

    @property
    def bind(self) -> bool:
        return bool(len(self.required) or len(self.capped) or self.per_column)

    def allow(self, sets: Ints, room: int = 0) -> Bools:
        """Which of `sets` break no cap, and lack no more required columns than `room` terms could supply."""
        allowed = np.ones(len(sets), np.bool_)
        if len(self.required):
            allowed &= (~self.required[:, sets].any(axis=2)).sum(axis=0) <= room
        if len(self.capped):
            allowed &= (self.capped[:, sets].sum(axis=2) <= self.caps[:, None]).all(axis=0)
        if self.per_column:
            columns = np.sort(self.column_of[sets], axis=1)
            allowed &= (columns[:, self.per_column :] != columns[:, : -self.per_column]).all(axis=1)
        return allowed

    def allow_start(self, start: tuple[int, ...], room: int) -> bool:
        """Whether `room` more terms of later rank might complete `start`."""
        if not (self.bind and start):
            return True
        supplied = self.required[:, start].any(axis=1) | self.required[:, start[-1] + 1 :].any(axis=1)
        return bool(supplied.all() and self.allow(np.array([start]), room)[0])
