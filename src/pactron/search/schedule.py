"""How a search spends its time: its clock, the pace of its proof, and the turns that heuristics get."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager

from pactron.search.instance import Incumbents
from pactron.search.meter import CLOCK, Meter
from pactron.search.tasks import NO_MULTIPLIERS, BatchResult, Executor, Multipliers, Stage
from pactron.search.worker import Worker

FIRST_BATCH_SECONDS = 0.001
_POLL_SECONDS = 0.02  # How often the main thread looks for Ctrl-C while batches run.
_STOP_SECONDS = 0.3  # Batches that have not reported so long after a stop count as not done.

_LEAST_SECONDS = 0.2  # A shorter time of proving says nothing about its pace.

_FIRST_ROUND_SECONDS = 0.5  # Or an eighth of the time limit. A proof that ends sooner needs no help.
ROUND_SHARE = 0.5  # A round lasts this share of the time so far.


class Clock:
    """When to stop: the time limit and Ctrl-C."""

    def __init__(self, limit: float | None, interrupted: Callable[[], bool], meter: Meter = CLOCK) -> None:
        self.limit = math.inf if limit is None else limit
        self.interrupted, self._now = interrupted, meter.now
        self._start = self._now()

    @property
    def seconds(self) -> float:
        return self._now() - self._start

    @property
    def left(self) -> float:
        return self.limit - self.seconds

    def passed(self, seconds: float = math.inf) -> bool:
        """Whether the search must stop, or has run for `seconds`."""
        return self.interrupted() or self.seconds >= min(seconds, self.limit)

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = self._now()
        try:
            yield
        finally:
            self._start += self._now() - start

    @contextmanager
    def unlimited(self) -> Iterator[None]:
        limit, self.limit = self.limit, math.inf
        try:
            yield
        finally:
            self.limit = limit


def finished_batches(running: Collection[Future[BatchResult]], clock: Clock) -> list[Future[BatchResult]]:
    """Those that end within a short wait, in the order in which they were handed out."""
    if not running:
        time.sleep(0.1)  # A cluster is without workers for now.
    done = wait(running, min(max(clock.left, 0), _POLL_SECONDS), FIRST_COMPLETED).done
    return [each for each in running if each in done]


def is_past_waiting(running: Collection[Future[BatchResult]], executor: Executor, clock: Clock) -> bool:
    """Once the time is up, stops the batches, and tells whether they fail to report."""
    if not (running and clock.passed()):
        return False
    executor.request_stop()
    return not wait(running, _STOP_SECONDS, FIRST_COMPLETED).done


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


class Heuristics(ABC):
    """An *opening* finds a first card. Later *rounds* interrupt the proof, at ever longer intervals.

    Heuristics speed a proof up, and no proof depends on them.
    """

    next_round = math.inf  # When the next round is due, in the clock's seconds.
    exhausted = False  # Whether further rounds are unlikely to find a better card.

    def __init__(self, worker: Worker, incumbents: Incumbents, clock: Clock) -> None:
        self._worker, self._instance = worker, worker.instance
        self._incumbents, self._clock = incumbents, clock

    @property
    def multipliers(self) -> Multipliers:
        return NO_MULTIPLIERS

    @abstractmethod
    def open(self) -> None: ...

    def persist(self, until: float, on_step: Callable[[], None]) -> None:
        """Go on from the opening until that time, or until a better card is unlikely. No round follows."""
        self.next_round = math.inf

    def improve(self, covered: float, run_stage: Callable[[Stage, float], None]) -> None:
        """One round. `covered` is the share of the proof that is done."""
        self.next_round = math.inf

    def _first_round(self) -> float:
        return min(_FIRST_ROUND_SECONDS, self._clock.limit / 8) + 2 * self._clock.seconds
