"""What `predict` and the exports add to a row: the names of the columns, and the credit score."""

from dataclasses import dataclass
from typing import Self

from pactron.core.record import ModelRecord
from pactron.core.scales import CreditScale
from pactron.core.scoring import Scores


@dataclass(frozen=True)
class Outputs:
    """The names of the added columns. None stands for one that is not added."""

    scores: tuple[str, ...]
    prediction: str
    risk: str | None
    credit_score: str | None
    zone: str | None
    reasons: tuple[str, ...]
    flag: str | None
    prefix: str

    @classmethod
    def of(cls, model: ModelRecord, prefix: str, *, risk: bool, reasons: int, flag: bool) -> Self:
        return cls(
            tuple(prefix + name for name in model.score_names),
            f"{prefix}prediction",
            f"{prefix}risk" if risk else None,
            f"{prefix}credit_score" if model.credit_scale else None,
            f"{prefix}zone" if model.zones else None,
            tuple(f"{prefix}reason_{place}" for place in range(1, reasons + 1)),
            f"{prefix}unfamiliar" if flag else None,
            prefix,
        )

    @property
    def names(self) -> list[str]:
        others = (self.risk, self.credit_score, self.zone, *self.reasons, self.flag)
        return [*self.scores, self.prediction, *filter(None, others)]


def credit_scores(scale: CreditScale, scores: Scores) -> Scores:
    origin = scale.origin * 10**scores.digits
    largest = max(int(scores.whole.max(initial=1)), -int(scores.whole.min(initial=0)))
    fits = abs(origin) + scale.multiplier * largest < 2**62
    whole = scores.whole if fits else scores.whole.astype(object)
    return Scores(origin - scale.multiplier * whole, scores.digits)
