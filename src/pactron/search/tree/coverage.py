"""How much of a proof is done, counted in sets of terms, and how long the rest will take."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from math import comb

from pactron.search.presolve.instance import Instance
from pactron.search.tasks import Stage

_MILLION = 10**6
_LEAST_SECONDS = 0.2  # A shorter time of proving says nothing about its pace.


def stage_sets(instance: Instance, stage: Stage) -> int:
    """How many sets of terms a stage holds."""
    if instance.near is not None:
        return instance.near.count(stage.size)
    count = len(stage.terms)
    return comb(count, stage.size) - (comb(count - instance.numeric, stage.size) if stage.mixed else 0)


class Coverage:
    """The share of all sets that is done. It counts in integers, as there can be more than a float holds."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._up_to = cache(self._count_up_to)
        self._later: list[int] = []

    def plan(self, stages: list[Stage]) -> None:
        """Take note of all the stages of the size that is now searched."""
        self._later = [0]  # [n]: the sets in the last n stages.
        for stage in reversed(stages):
            self._later.append(self._later[-1] + stage_sets(self._instance, stage))

    def share(self, proven_terms: int, size: int, stages_left: int, first_stage: float) -> float:
        """The share that is done. `first_stage` is that share within the first of the stages left."""
        done, part = self._up_to(proven_terms), 0
        if 0 < stages_left < len(self._later) and (planned := self._later[-1]):
            left, after = self._later[stages_left], self._later[stages_left - 1]
            part = (_MILLION * (planned - left) + round(_MILLION * first_stage) * (left - after)) // planned
        done += (self._up_to(size) - done) * part // _MILLION
        return min(done / self._up_to(self._instance.max_terms), 0.999999)

    def share_of(self, terms: int) -> float:
        """What share of all sets have the largest size and are made of so many given terms."""
        size = self._instance.max_terms
        plain = self._instance.near is None and not self._instance.term_constraints.max_columns
        return comb(terms, size) / self._up_to(size) if plain else 0.0

    def _count_up_to(self, size: int) -> int:
        instance, terms = self._instance, len(self._instance.terms)
        if instance.near is not None:
            return 1 + sum(map(instance.near.count, range(1, size + 1)))
        if instance.term_constraints.max_columns:
            return sum(instance.term_constraints.sets_by_size(size))
        return 1 << terms if size >= terms else sum(comb(terms, length) for length in range(size + 1))


class Pace:
    """The time spent on the proof itself, without heuristics, and the share that it has covered."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._since: float | None = None
        self._marks: list[tuple[float, float]] = []  # Seconds, and the share covered by then.

    @contextmanager
    def proving(self, covered: Callable[[], float]) -> Iterator[None]:
        if not self._marks:
            self._marks.append((0.0, covered()))
        self._since = start = time.perf_counter()
        try:
            yield
        finally:
            self._seconds, self._since = self._seconds + time.perf_counter() - start, None

    def seconds_left(self, covered: float, ruled_out: float) -> float | None:
        """The time for the rest at the pace so far. `ruled_out` is a share that will take no time."""
        seconds = self._seconds + (0.0 if self._since is None else time.perf_counter() - self._since)
        if seconds < _LEAST_SECONDS:
            return None
        if seconds > 1.1 * self._marks[-1][0]:
            self._marks.append((seconds, covered))
        # The first sets are the slowest, so the later half of the time says more about the rest.
        then, before = max(mark for mark in self._marks if mark[0] <= seconds / 2)
        then, before = (then, before) if before < covered else self._marks[0]
        return (
            (seconds - then)
            * max(1 - covered - ruled_out, (1 - covered) / 100)
            / max(covered - before, 1e-200)
        )
