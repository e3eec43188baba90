"""The best model of one class: a card, a card under minimum rates, or a list of cards."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from pactron.assessment.certify import certify
from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.errors import InfeasibleError
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.record import Objective, Proof, Sampling
from pactron.core.sample import Sample
from pactron.search.problem import Result
from pactron.training.budget import Budget
from pactron.training.card_rows import CardRows, Limits, training_limits
from pactron.training.minimums import CertifiedMinimums
from pactron.training.searches import ProgressLabel, Searches
from pactron.training.solution import Solution

# Seconds past the time limit. Until the first, each wanted search still gets a quick first card; until the
# second, each card of the model itself does.
_OPTIONAL_GRACE, _LAST_GRACE = 0.7, 1.1


class OutOfTimeError(Exception):
    """A model that the fit can do without was given up."""


@dataclass(eq=False)
class CardFitter:
    """`declared` is the class that the user asked for; every class that is searched lies within it."""

    sample: Sample
    sampling: Sampling
    declared: HypothesisClass
    rows: CardRows
    searches: Searches
    # Under log loss, other limits on errors only move the cutoff of a card that is already known.
    _known: list[tuple[HypothesisClass, Result]] = field(default_factory=list)
    _order: list[int] = field(default_factory=list)

    @cached_property
    def minimums(self) -> CertifiedMinimums:
        search = partial(self._card, self.rows, 1)
        return CertifiedMinimums(self.sample, self.sampling, self.declared, self.searches, search)

    def certify(self, cards: tuple[Card, ...]) -> Certificate:
        return certify(cards, self.sample, self.sampling, self.declared)

    def solve(
        self, hypothesis: HypothesisClass, budget: Budget, title: str, *, optional: bool = False
    ) -> Solution:
        """An `optional` model is given up with `OutOfTimeError` where the fit has run out of time."""
        if optional and budget.is_overdue(_OPTIONAL_GRACE):
            raise OutOfTimeError
        if len(self.sample.labels.target.classes) > 2:
            return self._list(hypothesis, budget, title, optional)
        if hypothesis.constraints.certified_minimums:
            return self.minimums.solve(hypothesis, budget, title)
        limits = training_limits(hypothesis.constraints, self.sample)
        return self._card(self.rows, 1, hypothesis, limits, budget, title)

    def _card(
        self,
        rows: CardRows,
        label: int,
        hypothesis: HypothesisClass,
        limits: Limits,
        budget: Budget,
        title: str,
    ) -> Solution:
        result = next((result for known, result in self._known if known == hypothesis), None)
        if result is None:
            problem = rows.problem(label, hypothesis, limits)
            result = self.searches.run(problem, budget, ProgressLabel(title, rows.kind, rows.unit))
        if rows.kind == "log_loss" and (result.status == "optimal" or result.gave_up):
            self._known.append((hypothesis, result))
        if hypothesis == self.declared:
            self.searches.first = self.searches.first or result
        if result.card is None:
            if result.status == "infeasible" or result.status == "aborted":
                raise InfeasibleError(result.status)
            raise InfeasibleError("no_feasible_found")
        card = rows.finished(replace(result.card, label=label), hypothesis, limits)
        proof, value = rows.proof(card, result, limits)
        return Solution(hypothesis, (card,), (proof,), value)

    def _list(self, hypothesis: HypothesisClass, budget: Budget, title: str, optional: bool) -> Solution:
        labels = self._class_order(budget)[:-1]
        rows, parts = self.rows, list[Solution]()
        for done, label in enumerate(labels):
            if parts:
                rows = rows.after(parts[-1].cards[0])
            share = budget.part(1 / (len(labels) - done))
            name = f"{title}, card {done + 1} of {len(labels)}"
            if optional and budget.is_overdue(_OPTIONAL_GRACE):
                raise OutOfTimeError
            if parts and budget.is_overdue(_LAST_GRACE) and not hypothesis.constraints.required:
                self.searches.left_out.append(f"Card {done + 1}")
                parts.append(_unsearched(rows, label, hypothesis))
                continue
            try:
                parts.append(self._card(rows, label, hypothesis, Limits(), share, name))
            except InfeasibleError as error:
                if error.status != "infeasible" or not parts:
                    raise
                raise InfeasibleError(
                    "no_feasible_found",
                    f"Card {done + 1} cannot meet the constraints on the rows that reach it; relax one.",
                ) from None
        cards, proofs = tuple(part.cards[0] for part in parts), tuple(part.proofs[0] for part in parts)
        return Solution(hypothesis, cards, proofs, sum((part.value for part in parts), Fraction()))

    def _class_order(self, budget: Budget) -> list[int]:
        """The classes that one condition sets apart best come first; the hardest needs no card.

        This may take half of the time. The classes that it has not reached by then come last.
        """
        if self._order:
            return self._order
        rows, left = self.rows, budget.left
        simplest = HypothesisClass(
            1, 1, constraints=Constraints(forbidden=self.declared.constraints.forbidden)
        )
        allowance = Budget(None if left is None else max(left / 2, _OPTIONAL_GRACE), budget)

        def share_lost(label: int) -> Fraction | float:
            if allowance.left == 0:
                self.searches.left_out.append("Ordering the classes")
                return math.inf
            best = self._card(rows, label, simplest, Limits(), Budget(None, budget), "Ordering the classes")
            at_stake = rows.costs.of(np.asarray(rows.codes == label), 0, rows.counts)
            return best.value / (at_stake or 1)

        self._order = sorted(range(len(self.sample.labels.target.classes)), key=share_lost)
        return self._order


def _unsearched(rows: CardRows, label: int, hypothesis: HypothesisClass) -> Solution:
    """A card that claims no row, with a proof of nothing."""
    card = Card((), 0, label)
    proof, value = rows.restated(Proof("time_limit", Objective(rows.kind, 0), 0, 0, -1, 0.0), card)
    return Solution(hypothesis, (card,), (proof,), value)
