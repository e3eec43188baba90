"""The searches of one fit: they share a time limit, a display of progress and one Ctrl-C."""

import gc
import time
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Literal

from pactron.base import events
from pactron.base.control import Interrupts
from pactron.base.memory import Memory
from pactron.base.messages import counted
from pactron.core.cards import Card
from pactron.core.hypothesis import HypothesisClass
from pactron.core.objectives import objective_of
from pactron.core.record import ModelStatus, ObjectiveKind, Proof, overall_status
from pactron.search.problem import Problem, Progress, Result, SearchSettings
from pactron.wording.numbers import percent_down, percent_up

_MANY_ROWS = 1 << 20


class Budget:
    """Seconds by the clock, or None for no limit. What a part leaves unspent stays with the whole."""

    def __init__(self, seconds: float | None, whole: "Budget | None" = None) -> None:
        self._whole: Budget = self if whole is None else whole._whole
        self._excused = 0.0
        self._end = None if seconds is None else self._now() + seconds

    def _now(self) -> float:
        return time.perf_counter() - self._whole._excused

    @property
    def left(self) -> float | None:
        return None if self._end is None else max(0.0, self._end - self._now())

    def part(self, share: float) -> "Budget":
        return Budget(None if (left := self.left) is None else left * share, self)

    def excuse(self, seconds: float) -> None:
        """Compiling does not count."""
        self._whole._excused += seconds

    def is_overdue(self, grace: float) -> bool:
        """Whether the whole fit is more than `grace` seconds past its limit."""
        end = self._whole._end
        return end is not None and self._now() > end + grace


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


@dataclass(frozen=True)
class ProgressLabel:
    """Which search is running, and what its numbers mean."""

    title: str
    kind: ObjectiveKind
    unit: Fraction


@dataclass(eq=False)
class Searches:
    settings: SearchSettings
    interrupts: Interrupts
    seconds: float = 0.0
    aborted: bool = False
    first: Result | None = None  # Of the first search for a card of the whole class.
    left_out: list[str] = field(default_factory=list)  # The titles of those for which there was no time.
    memory: Memory = field(default_factory=Memory)

    @property
    def stopped(self) -> Literal["interrupted", "aborted"] | None:
        """Why no further search should start."""
        if self.aborted or self.memory.ran_out:
            return "aborted"
        return "interrupted" if self.interrupts.pressed else None

    def run(self, problem: Problem, budget: Budget, label: ProgressLabel) -> Result:
        """Once the fit is stopped, a search that it cannot do without gets no time, only a first card."""
        start, limit = time.perf_counter(), budget.left
        # Numba takes long to import, and `verify` can do without.
        from pactron.search.find import find_best_card

        stopped = self.stopped
        if stopped:
            settings = SearchSettings(0.0, self.settings.threads)
        else:
            show = partial(show_search, label, to_the_end=self.settings.goal is None)
            settings = replace(self.settings, time_limit=limit, on_progress=show)
        result = find_best_card(problem, settings)
        self.interrupts.holding |= result.card is not None
        self.seconds += result.seconds
        budget.excuse(time.perf_counter() - start - result.seconds)
        self.aborted |= result.status == "aborted"
        self.memory.ran_out |= result.out_of_memory
        if result.out_of_memory or problem.table.rows >= _MANY_ROWS:
            gc.collect()  # The search's arrays are in cycles, and the next step needs their room.
        return replace(result, status=stopped) if stopped and result.status == "time_limit" else result


def show_search(label: ProgressLabel, progress: Progress, *, to_the_end: bool = True) -> None:
    """A search with a goal may stop long before a full proof, so it is not shown how long that would take."""
    if progress.value is None:
        best = "no card yet"
    elif label.kind == "errors":
        best = counted(progress.value, "error")
    else:
        best = f"{objective_of(label.kind).noun} {float(progress.value * label.unit):,.6g}"
    parts = [best, f"{percent_down(progress.covered)} covered"]
    gap = 1 - progress.lower_bound / progress.value if progress.value and progress.lower_bound else None
    if label.kind == "log_loss" and gap is not None:
        parts[1] = f"gap {percent_up(gap)}"
    if progress.proven_terms > 0:
        parts.append(f"proven to {counted(progress.proven_terms, 'term')}")
    if to_the_end and progress.seconds_left is not None:
        parts.append(f"{rough_duration(progress.seconds_left)} to a proof")
    text = f"{label.title}, {progress.seconds:.0f} s: {', '.join(parts)}"
    objective = None if progress.value is None else float(progress.value * label.unit)
    seconds_left = progress.seconds_left if to_the_end else None
    terms = tuple((int(term.points), term.text) for term in progress.card.terms) if progress.card else ()
    events.send(
        events.Progress(text, progress.seconds, progress.covered, objective, seconds_left, gap, terms)
    )


def rough_duration(seconds: float) -> str:
    for unit, length, most in (
        ("second", 1, 100),
        ("minute", 60, 100),
        ("hour", 3600, 48),
        ("day", 86400, 365),
    ):
        if seconds < most * length:
            return f"about {counted(max(1, round(seconds / length)), unit)}"
    return "years"
