"""The searches of one fit: they share a time limit, a display of progress and one Ctrl-C."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Literal

from pactron.core.interrupts import Interrupts
from pactron.core.progress import show_status
from pactron.core.wording import counted
from pactron.explain import percent_down
from pactron.search.problem import Problem, Progress, Result, SearchSettings


@dataclass(eq=False)
class Budget:
    """Seconds of search, or None for no limit. What a part leaves unspent stays with the whole."""

    left: float | None
    whole: "Budget | None" = None

    def part(self, share: float) -> "Budget":
        return Budget(None if self.left is None else self.left * share, self)

    def spend(self, seconds: float) -> None:
        if self.left is not None:
            self.left = max(0.0, self.left - seconds)
        if self.whole is not None:
            self.whole.spend(seconds)


@dataclass(frozen=True)
class ProgressLabel:
    """Which search is running, and what its numbers mean."""

    title: str
    kind: Literal["errors", "cost"]
    unit: Fraction


@dataclass(eq=False)
class Searches:
    settings: SearchSettings
    interrupts: Interrupts
    seconds: float = 0.0
    aborted: bool = False

    @property
    def stopped(self) -> Literal["interrupted", "aborted"] | None:
        """Why no further search should start."""
        return "aborted" if self.aborted else "interrupted" if self.interrupts.pressed else None

    def run(self, problem: Problem, budget: Budget, label: ProgressLabel) -> Result:
        """Once the fit is stopped, a search that it cannot do without gets no time, only a first card."""
        # Numba takes long to import, and `verify` can do without.
        from pactron.search.find import find_best_card

        stopped = self.stopped
        if stopped:
            settings = SearchSettings(0.0, self.settings.threads)
        else:
            settings = replace(self.settings, time_limit=budget.left, on_progress=partial(show_search, label))
        result = find_best_card(problem, settings)
        self.interrupts.holding |= result.card is not None
        self.seconds += result.seconds
        budget.spend(result.seconds)
        self.aborted |= result.status == "aborted"
        return replace(result, status=stopped) if stopped and result.status == "time_limit" else result


def show_search(label: ProgressLabel, progress: Progress) -> None:
    if progress.value is None:
        best = "no card yet"
    elif label.kind == "errors":
        best = counted(progress.value, "error")
    else:
        best = f"cost {float(progress.value * label.unit):,.6g}"
    parts = [best, f"{percent_down(progress.covered)} covered"]
    if progress.proven_terms > 0:
        parts.append(f"proven to {counted(progress.proven_terms, 'term')}")
    show_status(f"{label.title}, {progress.seconds:.0f} s: {', '.join(parts)}", progress.seconds)
