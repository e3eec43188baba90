"""The exact search from start to end: a good card first, then the proof, size by size."""

import time
import warnings
from concurrent.futures import FIRST_COMPLETED, wait
from math import comb

from pactron.core.errors import PactronWarning
from pactron.core.record import Status
from pactron.search.checkpoint import State
from pactron.search.clock import Clock
from pactron.search.crew import Crew, CrewLostError
from pactron.search.floors import Floors
from pactron.search.frontier import Frontier
from pactron.search.heuristics import Heuristics
from pactron.search.instance import Found
from pactron.search.ledger import Ledger
from pactron.search.problem import Effort, Progress
from pactron.search.stages import drops_rare_terms, plan_stages, stage_sizes
from pactron.search.tasks import Stage
from pactron.search.worker import Workshop

_FIRST_SHIFT_SECONDS = 0.001
_LARGEST_BUNDLE = 4096
_POLL_SECONDS = 0.02
_PROGRESS_SECONDS = 0.1
_RECALL_SECONDS = 0.3  # Shifts that have not reported by then count as not done.


class Search:
    """Every card with fewer terms than `sizes[0]` is dealt with; `stages` is what is left of that size."""

    def __init__(self, workshop: Workshop, crew: Crew, clock: Clock, effort: Effort) -> None:
        self._workshop, self._crew, self._clock, self._effort = workshop, crew, clock, effort
        self.instance = instance = workshop.instance
        self.ledger = Ledger(instance)
        self.sizes = stage_sizes(instance)
        self.proven_terms = 0
        self.stages: list[Stage] = []
        self.frontier: Frontier | None = None
        self.floors = Floors(instance)
        self._heuristics = Heuristics(workshop, self.ledger, clock)
        self._slot = effort.checkpoint.slot(instance) if effort.checkpoint else None
        if self._slot and self._slot.state:
            self._restore(self._slot.state)
        self._reported: tuple[float, Found | None] = (0.0, None)

    def _restore(self, state: State) -> None:
        for card in state.cards:
            self.ledger.record(card)
        self.proven_terms, self.stages = state.proven_terms, list(state.stages)
        self.sizes = [size for size in self.sizes if size > state.proven_terms]
        if self.stages:
            self.frontier = Frontier(self._workshop, self.stages[0], self.floors, state.position, state.tasks)

    def _save(self, now: bool = False) -> None:
        if self._slot and (now or self._slot.is_due):
            front = self.frontier
            position, tasks = ((), []) if front is None else (front.position, front.unfinished)
            self._slot.save(
                State(list(self.ledger.cards.values()), self.proven_terms, self.stages, position, tasks)
            )

    def run(self) -> Status:
        self._save(now=True)
        status = self._run()
        # Not after an exception, which may have come while a task was in no list.
        self._save(now=True)
        return status

    def _run(self) -> Status:
        try:
            self.floors.compute(0)
            if self.instance.rules.opening and not self._settled():
                self._heuristics.open()
                self._report()
            while not self._settled() and not self._clock.passed():
                self._advance()
        except CrewLostError as error:
            warnings.warn(f"The search was cut short: {error}", PactronWarning, stacklevel=1)
            return "aborted"
        feasible = self.ledger.best != self.instance.no_card
        # Once the bound meets the value no card is better; time would only choose among equally good ones.
        if self._settled() or (feasible and self.lower_bound == self.ledger.best.value):
            self.sizes, self.stages, self.frontier = [], [], None
            self.proven_terms = self.instance.max_terms
            return "optimal" if feasible else "infeasible"
        if self._clock.interrupted():
            return "interrupted"
        return "time_limit" if feasible else "no_feasible_found"

    def _settled(self) -> bool:
        """Whether no card that is left can come before the best."""
        length = self.proven_terms + 1
        least = self.floors.known(0) + self.instance.card_limits.price * length
        required = self.instance.quotas.required
        impossible = len(required) > self.instance.max_terms or not required.any(axis=1).all()
        return not self.sizes or (least, length) > self.ledger.best[:2] or impossible

    def _advance(self) -> None:
        if not self.stages or self._is_worth_restarting():
            self.stages, self.frontier = self._plan(), None
        self.frontier = self.frontier or Frontier(self._workshop, self.stages[0], self.floors)
        self._work(self.frontier, self._heuristics.next_round)
        if not self.frontier.done:
            if not self._clock.passed():
                self._heuristics.improve(self.covered, self._work_through)
                self._report()
            return
        self.frontier = None
        self.stages.pop(0)
        if not self.stages:
            self.proven_terms = self.sizes.pop(0)

    def _plan(self) -> list[Stage]:
        size = self.sizes[0]
        smaller, padded = self.ledger.up_to(size - 1), size > self.proven_terms + 1
        return plan_stages(self.instance, size, padded, smaller, self._bar(size), self._heuristics.surcharges)

    def _is_worth_restarting(self) -> bool:
        """A better card makes more terms too rare to matter, which can save more than is done so far."""
        if self.frontier is None or not drops_rare_terms(self.instance):
            return False
        before, now = (comb(len(stage.terms), stage.size) for stage in (self.stages[0], self._plan()[0]))
        return now / before < 0.8 * (1 - self.frontier.covered)

    def _bar(self, size: int) -> Found:
        return self.ledger.up_to(size) if drops_rare_terms(self.instance) else self.ledger.best

    def _work(self, frontier: Frontier, until: float) -> None:
        """Keep the crew busy until the stage is done or the time comes; then wait for it to report."""
        crew, stage = self._crew, frontier.stage
        price = self.instance.card_limits.price * (1 if stage.padded else stage.size)
        seconds, bundle = max(_FIRST_SHIFT_SECONDS, crew.shift_seconds / 30), 1
        try:
            while True:
                while (idle := crew.slots - len(frontier.running)) > 0 and not self._clock.passed(until):
                    bar = self._bar(stage.size)
                    if not (tasks := frontier.take(bundle, idle, bar.value - price)):
                        seconds = max(_FIRST_SHIFT_SECONDS, seconds / 4)
                        break
                    length = min(seconds, self._clock.left, until - self._clock.seconds)
                    frontier.waiting += tasks  # Until they are safely sent.
                    frontier.running[crew.submit(stage, tasks, bar, length)] = tasks
                    del frontier.waiting[-len(tasks) :]
                if not frontier.running:
                    if frontier.done or self._clock.passed(until):
                        return
                    time.sleep(0.1)  # A cluster is without workers for now.
                patience = min(max(self._clock.left, 0), _POLL_SECONDS)
                for future in wait(frontier.running, patience, FIRST_COMPLETED).done:
                    shift = future.result()
                    given = frontier.running.pop(future)
                    self.ledger.record(shift.best)
                    frontier.waiting += shift.left
                    # Somewhat more than a shift can finish, so that it ends by the clock.
                    enough = 2 + shift.finished * 3 // 2 if shift.left else max(bundle, 2 * len(given))
                    bundle = min(enough, _LARGEST_BUNDLE)
                    seconds = min(2 * seconds, crew.shift_seconds)
                self._report()
                if self._clock.passed():
                    crew.recall()
                    if not wait(frontier.running, _RECALL_SECONDS, FIRST_COMPLETED).done:
                        return
        finally:
            frontier.waiting, frontier.running = frontier.unfinished, {}

    def _work_through(self, stage: Stage, until: float) -> None:
        self._work(Frontier(self._workshop, stage, self.floors), until)

    @property
    def lower_bound(self) -> int:
        """No card of the class has a lower value."""
        bounds, price = [self.ledger.best.value], self.instance.card_limits.price
        if self.sizes:
            floor, length = self.floors.known(0), self.proven_terms + 1
            if len(self.sizes) > 1:
                bounds.append(floor + price * (self.sizes[0] + 1))
            if len(self.stages) > 1:
                bounds.append(self.floors.known(self.instance.numeric) + price * length)
            open_floor = floor if self.frontier is None else self.frontier.floor
            if open_floor is not None:
                bounds.append(max(floor, open_floor) + price * length)
        return min(bounds)

    @property
    def covered(self) -> float:
        """The share of all sets of terms that is dealt with."""
        if not self.sizes:
            return 1.0
        terms, most = len(self.instance.terms), self.instance.max_terms

        def up_to(size: int, terms: int = terms) -> int:
            return 1 << terms if size >= terms else sum(comb(terms, length) for length in range(size + 1))

        done, now = up_to(self.proven_terms), up_to(self.sizes[0]) - up_to(self.proven_terms)
        if self.stages and self.instance.numeric and (self.stages[0].mixed or self.stages[0].scanned):
            binary = comb(terms - self.instance.numeric, self.sizes[0])
            done, now = (done, now - binary) if self.stages[0].mixed else (done + now - binary, binary)
        share = round(1e6 * self.frontier.covered) if self.frontier else 0
        return min((done + now * share // 10**6) / up_to(most), 0.999999)

    def _report(self) -> None:
        self._save()
        best, clock = self.ledger.best, self._clock
        if self._effort.on_progress and (
            clock.seconds > self._reported[0] + _PROGRESS_SECONDS or best != self._reported[1]
        ):
            self._reported = clock.seconds, best
            value = None if best == self.instance.no_card else best.value
            self._effort.on_progress(
                Progress(clock.seconds, value, self.lower_bound, self.proven_terms, self.covered)
            )
