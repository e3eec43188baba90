"""A card whose certified sensitivity and specificity reach the user's minimums."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pactron.assessment.certify import allowed_errors, certify
from pactron.assessment.confusion import confusion
from pactron.assessment.sampling import independent_rows
from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.errors import InfeasibleError
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.record import Sampling
from pactron.core.sample import Sample
from pactron.training.budget import Budget
from pactron.training.card_rows import Limits, minimum_rates
from pactron.training.searches import Searches
from pactron.training.solution import Solution

_TRIAL_SHARE = 0.3  # Of the time left, for a search whose card may yet fail its certificate.


@dataclass(eq=False)
class CertifiedMinimums:
    """`search` gives the best card of a class within limits on its training errors."""

    sample: Sample
    sampling: Sampling
    declared: HypothesisClass
    searches: Searches
    search: Callable[[HypothesisClass, Limits, Budget, str], Solution]

    def certify(self, cards: tuple[Card, ...]) -> Certificate:
        return certify(cards, self.sample, self.sampling, self.declared)

    @cached_property
    def _certified_rows(self) -> Sample:
        return independent_rows(self.sample, self.sampling.seed)

    @cached_property
    def _loosest_limits(self) -> Limits:
        """What the cheapest card of all, a constant one, may get wrong and still be certified."""
        constant = (Card((), 0),)
        return self._allowance(constant, self.certify(constant))

    def check_possible(self) -> None:
        if _impossible(self._loosest_limits):
            raise InfeasibleError(
                "no_feasible_found" if self.sampling.prespecified else "infeasible",
                "There are too few rows to certify those minimum rates, even for a card without errors. "
                "Lower them or the confidence, or drop certified_minimums.",
            )

    def solve(self, hypothesis: HypothesisClass, budget: Budget, title: str) -> Solution:
        """What a card may get wrong depends on what it costs, so limits tighten until the best one passes."""
        limits = self._loosest_limits
        # Only where the limits shut out no card that could pass is it a proof that none meets them.
        loosest = limits if self.sample.groups is None and not self.sampling.prespecified else None
        while not _impossible(limits):
            try:
                found = self.search(hypothesis, limits, budget.part(_TRIAL_SHARE), title)
            except InfeasibleError as error:
                if error.status != "infeasible" or limits == loosest:
                    raise
                break
            certificate = self.certify(found.cards)
            if certifies_minimums(certificate, hypothesis.constraints):
                return found if found.proven else self._improved(found, limits, budget, title)
            limits = self._tightened(limits, found.cards, certificate)
        raise InfeasibleError(
            "no_feasible_found",
            "No card was found whose certified rates reach the minimums, though one may exist. "
            "Lower them or the confidence, or drop certified_minimums.",
        )

    def _improved(self, found: Solution, limits: Limits, budget: Budget, title: str) -> Solution:
        """Spend the rest of the time on the limits that a trial has settled."""
        if self.searches.stopped:
            return found
        try:
            longer = self.search(found.hypothesis, limits, budget, title)
        except InfeasibleError:
            return found
        passes = certifies_minimums(self.certify(longer.cards), found.hypothesis.constraints)
        return longer if passes and longer.value <= found.value else found

    def _allowance(self, cards: tuple[Card, ...], certificate: Certificate) -> Limits:
        """The errors that a card of this cost may make, scaled from the certified to the training rows."""
        rows = self._certified_rows
        counted = confusion(cards, rows)
        sizes = self.sample.class_sizes()

        def allowed(label: int, rate: float) -> int:
            most = allowed_errors(certificate, counted, self.sampling, label, rate)
            return -1 if most < 0 else most * sizes[label] // max(sum(counted[label]), 1)

        rates = enumerate(minimum_rates(self.declared.constraints))
        return Limits(*(None if rate is None else allowed(label, rate) for label, rate in rates))

    def _tightened(self, limits: Limits, cards: tuple[Card, ...], certificate: Certificate) -> Limits:
        """Limits that shut out `cards`, which fell short of a minimum."""
        sample, allowance = self.sample, self._allowance(cards, certificate)
        counted = confusion(cards, sample)
        tighter = list(limits)
        for label in _shortfalls(certificate, self.declared.constraints):
            allowed, made = allowance[label], counted[label][1 - label]
            assert allowed is not None
            # With groups, the one row drawn from each can do worse than the rest; then step down briskly.
            tighter[label] = allowed if allowed < made else min(made - 1, math.floor(0.9 * made))
        return Limits(*tighter)


def certifies_minimums(certificate: Certificate, constraints: Constraints) -> bool:
    return not _shortfalls(certificate, constraints)


def _shortfalls(certificate: Certificate, constraints: Constraints) -> list[int]:
    rates = certificate.rates
    bounds = (0.0, 0.0) if rates is None else (rates.specificity_lower, rates.sensitivity_lower)
    return [label for label, rate in enumerate(minimum_rates(constraints)) if bounds[label] < (rate or 0)]


def _impossible(limits: Limits) -> bool:
    return any(limit is not None and limit < 0 for limit in limits)
