"""What a verification found."""

from typing import Literal

from pactron.core.frozen import Frozen
from pactron.core.wording import counted, printable

Optimality = Literal[
    "not_rechecked", "not_claimed", "confirmed", "confirmed_in_part", "refuted", "unfinished"
]


_OPTIMALITY = {
    "not_rechecked": "Optimality was not rechecked: that takes a new search.",
    "not_claimed": "Optimality was not rechecked, as the model does not claim it.",
    "confirmed": "Optimality was rechecked: a new search confirms what the model claims.",
    "confirmed_in_part": "The model is not proven optimal. A new search confirms the part that was proven.",
    "refuted": "Optimality was rechecked, and a new search contradicts the model.",
    "unfinished": "Optimality was not rechecked in full: the new search was stopped before its end.",
}


class Verification(Frozen, frozen=True):
    """What `verify` found. It is true when nothing is amiss.

    `checked` names the parts of the model that were worked out again, and `unchecked` those that were not.
    """

    mismatches: tuple[str, ...]
    checked: tuple[str, ...]
    optimality: Optimality
    unchecked: tuple[str, ...] = ()

    @property
    def verified(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.verified

    def __str__(self) -> str:
        if self.verified:
            verdict = [f"Verified: the model and the table agree on {', '.join(self.checked)}."]
        else:
            verdict = [f"Not verified: {counted(len(self.mismatches), 'mismatch', 'mismatches')}."]
        lines = [*verdict, *(f"  {text}" for text in self.mismatches), _OPTIMALITY[self.optimality]]
        if self.unchecked:
            lines.append(f"Not checked: {' and '.join(self.unchecked)}.")
        return "\n".join(map(printable, lines))
