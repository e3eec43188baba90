"""When, and for how long, the search looks for a better card in place of proving."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from pactron.search.bounds.spans import can_scan
from pactron.search.bounds.weights import boxed_nodes
from pactron.search.heuristics import beam as beams
from pactron.search.heuristics.local_search import LocalSearch
from pactron.search.heuristics.swaps import Swaps
from pactron.search.incumbents import Incumbents
from pactron.search.presolve.bitsets import MAX_FOLDED_ROWS
from pactron.search.runtime.clock import Clock
from pactron.search.runtime.worker import LogLossWorker, Worker
from pactron.search.tasks import NO_MULTIPLIERS, Multipliers, Stage

_FIRST_ROUND_SECONDS = 0.5  # Or an eighth of the time limit. A proof that ends sooner needs no help.
_ROUND_GROWTH = 2.5
_SHARE = 0.5  # A round lasts this share of the time so far. Each round that fails cuts the share to a third.
_BEAM_WIDTH, _FAILED_RESTARTS = 4, 30
_SETS_PER_SECOND = 6e8  # For five terms and few rows. It only sizes a search that stops on time anyway.


class Heuristics(ABC):
    """An *opening* finds a first card. Later *rounds* interrupt the proof, at ever longer intervals."""

    next_round = math.inf  # When the next round is due, in the clock's seconds.
    exhausted = False  # Whether further rounds are unlikely to find a better card.

    def __init__(self, worker: Worker, incumbents: Incumbents, clock: Clock) -> None:
        self._worker, self._instance, self._incumbents, self._clock = (
            worker,
            worker.instance,
            incumbents,
            clock,
        )

    @property
    def multipliers(self) -> Multipliers:
        return NO_MULTIPLIERS

    @abstractmethod
    def open(self) -> None: ...

    def improve(self, covered: float, run_stage: Callable[[Stage, float], None]) -> None:
        """One round. `covered` is the share of the proof that is done."""
        self.next_round = math.inf

    def _first_round(self) -> float:
        return min(_FIRST_ROUND_SECONDS, self._clock.limit / 8) + 2 * self._clock.seconds


class NearHeuristics(Heuristics):
    """The first card is the starting one, with its threshold fitted afresh."""

    def open(self) -> None:
        near = self._instance.near
        assert near is not None
        if size := len(near.start):
            nodes = boxed_nodes(self._instance, list(replace(near, max_changes=0).boxes(size)), size)
            self._incumbents.record(self._worker.improve(nodes, self._incumbents.best)[0])


class LogLossHeuristics(Heuristics):
    def __init__(self, worker: LogLossWorker, incumbents: Incumbents, clock: Clock) -> None:
        super().__init__(worker, incumbents, clock)
        self._swaps = Swaps(worker, incumbents, clock)
        self._restarts = self._last_success = 0

    def open(self) -> None:
        # One greedy pass takes milliseconds and is made whatever the limit, so there is a fair card.
        with self._clock.unlimited():
            self._swaps.grow(1, math.inf)
        self.next_round = self._first_round() / 2

    def improve(self, covered: float, run_stage: Callable[[Stage, float], None]) -> None:
        clock = self._clock
        # Near its end, the proof finds the better cards sooner than this would.
        seconds = clock.seconds * (_SHARE if covered > 0.001 else 4) * (covered < 0.1)
        until = clock.seconds + seconds
        if seconds and not self._restarts:
            self._swaps.grow(_BEAM_WIDTH, until)
        while not (self.exhausted or clock.passed(until)):
            before = self._incumbents.best
            self._swaps.restart(clock.limit)
            self._restarts += 1
            self._last_success = self._restarts if self._incumbents.best != before else self._last_success
            self.exhausted = self._restarts >= self._last_success + _FAILED_RESTARTS
        self.next_round = 1.5 * clock.seconds


class ErrorHeuristics(Heuristics):
    def __init__(self, worker: Worker, incumbents: Incumbents, clock: Clock) -> None:
        super().__init__(worker, incumbents, clock)
        self._beam: beams.Beam | None = None
        self._local_search: LocalSearch | None = None
        self._rounds, self._share = 0, _SHARE

    @property
    def multipliers(self) -> Multipliers:
        return self._beam.multipliers if self._beam and self._instance.rules.multipliers else NO_MULTIPLIERS

    def open(self) -> None:
        instance, clock = self._instance, self._clock
        if len(instance.terms) > instance.numeric:
            # One narrow pass takes milliseconds and is made whatever the limit, so there is a fair card.
            self._beam = beams.Beam(self._worker, self._incumbents, clock)
            with clock.unlimited():
                self._beam.grow(3, math.inf)
            self._beam.swap_best(clock.limit)
            for _ in range(3 * instance.limited):
                self._beam.search(4, clock.limit)
        if instance.numeric or instance.max_terms > beams.MAX_SIZE:
            self._local_search = LocalSearch(self._worker, self._incumbents, clock)
            self._local_search.round_regressions(clock.limit)
        self.next_round = self._first_round()

    def improve(self, covered: float, run_stage: Callable[[Stage, float], None]) -> None:
        clock, before = self._clock, self._incumbents.best.value
        self._rounds += 1
        # Heuristics get half the time if a proof is out of reach, and none once a tenth of it is done.
        hopeless = self._rounds > 1 and covered * clock.limit < clock.seconds / 30
        seconds = clock.seconds * (_SHARE if hopeless else self._share * (covered < 0.1))
        until = clock.seconds + seconds
        if self._local_search and seconds:
            self._local_search.search(until)
        elif self._beam and seconds:
            self._beam.search(min(8 + int(2000 * seconds), 1024), until - 2 * seconds / 3)
            if pool := self._pool(self._beam, until - clock.seconds):
                run_stage(pool, until)
            self._beam.swap_best(until + seconds / 4)
        self._share = _SHARE if self._incumbents.best.value < before else self._share / 3
        self.next_round = _ROUND_GROWTH * clock.seconds

    def _pool(self, beam: beams.Beam, seconds: float) -> Stage | None:
        """A stage of the most promising terms, with as many as can be searched exactly in the time."""
        rows, size, count = len(self._instance.rows.positive), beam.size, beam.size
        sets = seconds * _SETS_PER_SECOND / (1 + rows / 2000) / 2 ** (size - 5)
        while count < 0.6 * len(self._instance.terms) and math.comb(count + 1, size) < sets:
            count += 1
        if rows > MAX_FOLDED_ROWS or count <= 2 * size or not can_scan(count, size):
            return None
        return Stage(size, beam.most_promising(count), scanned=True, multipliers=self.multipliers)
