"""What the searches for one class come to: cards with their proofs."""

from dataclasses import dataclass
from fractions import Fraction

from pactron.core.cards import Card
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ModelStatus, Proof, overall_status


@dataclass(frozen=True)
class Solution:
    hypothesis: HypothesisClass
    cards: tuple[Card, ...]
    proofs: tuple[Proof, ...]
    value: Fraction

    @property
    def status(self) -> ModelStatus:
        return overall_status(self.proofs)

    @property
    def proven(self) -> bool:
        return all(proof.status == "optimal" for proof in self.proofs)
