"""The best model of one class: a card, a card under minimum rates, or a list of cards."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from pactron.assessment.certify import certify
from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.errors import InfeasibleError
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.record import Sampling
from pactron.core.sample import Sample
from pactron.training.card_rows import CardRows, Limits, training_limits
from pactron.training.costs import Costs
from pactron.training.minimums import CertifiedMinimums
from pactron.training.searches import Budget, ProgressLabel, Searches
from pactron.training.solution import Solution


@dataclass(eq=False)
class CardFitter:
    """`declared` is the class that the user asked for; every class that is searched lies within it."""

    sample: Sample
    sampling: Sampling
    declared: HypothesisClass
    costs: Costs
    searches: Searches

    @property
    def rows(self) -> CardRows:
        return CardRows.first(self.sample, self.costs)

    @cached_property
    def minimums(self) -> CertifiedMinimums:
        search = partial(self._card, self.rows, 1)
        return CertifiedMinimums(self.sample, self.sampling, self.declared, self.searches, search)

    def certify(self, cards: tuple[Card, ...]) -> Certificate:
        return certify(cards, self.sample, self.sampling, self.declared)

    def solve(self, hypothesis: HypothesisClass, budget: Budget, title: str) -> Solution:
        if len(self.sample.labels.target.classes) > 2:
            return self._list(hypothesis, budget, title)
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
        progress_label = ProgressLabel(title, rows.costs.kind, rows.costs.unit)
        result = self.searches.run(rows.problem(label, hypothesis, limits), budget, progress_label)
        if result.card is None:
            if result.status == "infeasible" or result.status == "aborted":
                raise InfeasibleError(result.status)
            raise InfeasibleError("no_feasible_found")
        card = replace(result.card, label=label)
        proof, value = rows.proof(card, result, limits)
        return Solution(hypothesis, (card,), (proof,), value)

    def _list(self, hypothesis: HypothesisClass, budget: Budget, title: str) -> Solution:
        labels = self._class_order[:-1]
        rows, parts = self.rows, list[Solution]()
        for done, label in enumerate(labels):
            if parts:
                rows = rows.after(parts[-1].cards[0])
            share = budget.part(1 / (len(labels) - done))
            name = f"{title}, card {done + 1} of {len(labels)}"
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

    @cached_property
    def _class_order(self) -> list[int]:
        """The classes that one condition sets apart best come first; the hardest needs no card."""
        rows = self.rows
        simplest = HypothesisClass(
            1, 1, constraints=Constraints(forbidden=self.declared.constraints.forbidden)
        )

        def share_lost(label: int) -> Fraction:
            best = self._card(rows, label, simplest, Limits(), Budget(None), "Ordering the classes")
            at_stake = rows.costs.of(np.asarray(rows.codes == label), 0, rows.counts)
            return best.value / (at_stake or 1)

        return sorted(range(len(self.sample.labels.target.classes)), key=share_lost)
