"""The proof by the tree, in rounds of rising targets.

A *round* walks the whole tree, and rules out every card with a value below its *target*. A low target is
quick to prove. So the rounds narrow the gap step by step, and their times tell what the whole proof needs.
A round that is stopped proves nothing.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future

from pactron.search.checkpoint import TreeState
from pactron.search.instance import Incumbents, RankedCard
from pactron.search.lockstep import LANES, Lockstep
from pactron.search.schedule import FIRST_BATCH_SECONDS, Clock, finished_batches, is_past_waiting
from pactron.search.tasks import TREE, BatchResult, Executor, PathTask, Task
from pactron.search.worker import Worker

_LONGEST_STEP, _LONGEST_LAST_STEP = 0.17, 0.35  # Shares of the gap at the root.
_OVERHEAD = 0.003  # Seconds. A shorter round says little about how the time grows.
_GROWTH = 4  # A round should take about this many times as long as the one before,
_LEAP = 50  # or up to this many, if that ends the proof.
_LEAST_GROWTH, _SPARE = 1.3, 0.7  # A last round must be worth its time, and may be slower than was thought.
_STEEPER = 1.6  # The time grows faster towards the end, where many cards are nearly as good as the best.
_HOPE = 1.3  # A last round is tried even if it seems to need this many times the seconds that are left.
_PATIENCE = 0.2  # A leap that is slower than was thought may still take this share of the time.


class TreeRounds:
    """`rounds` has each one's target and seconds, after the bound of the root."""

    def __init__(
        self,
        worker: Worker,
        executor: Executor,
        clock: Clock,
        incumbents: Incumbents,
        report: Callable[[], None],
    ) -> None:
        self._worker, self._executor, self._clock = worker, executor, clock
        self._incumbents, self._report = incumbents, report
        self._rounds: list[tuple[int, float]] = []
        self._stacks: list[list[Task]] = []  # As batches left them. Each goes back to its thread if it can.
        self._spare: list[Task] = []
        self._running: dict[Future[BatchResult], list[Task]] = {}
        self._has_leapt_too_far = False
        self.is_in_round = False
        self.is_spent = False  # No further round fits in the time.

    @property
    def state(self) -> TreeState | None:
        stacks = self._spare, *self._stacks, *self._running.values()
        return TreeState(self._rounds, [task for stack in stacks for task in stack]) if self._rounds else None

    def restore(self, state: TreeState) -> None:
        self._rounds, self._spare, self.is_in_round = list(state.rounds), list(state.tasks), bool(state.tasks)

    @property
    def _finished(self) -> list[tuple[int, float]]:
        return self._rounds[: len(self._rounds) - self.is_in_round]

    @property
    def bound(self) -> int:
        """Every card with a lower value has been examined."""
        return self._finished[-1][0] if self._finished else 0

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self._rounds)

    @property
    def seconds_left(self) -> float | None:
        if len(self._finished) < 3:
            return None
        end, (target, spent) = self._incumbents.best.value, self._rounds[-1]
        whole = self._seconds_for(end)
        return max(whole - spent, spent / 4) if self.is_in_round and target > end else whole

    @property
    def can_prune(self) -> bool:
        """Not once a card separates the rows with next to no loss, as no bound could exceed its value."""
        return self._incumbents.best.value > self._worker.tree_margin()

    def can_end_in(self, seconds: float) -> bool:
        return self.seconds_left is not None and self.seconds_left < _HOPE * seconds

    def _rate(self) -> float:
        """How fast the logarithm of the time grows with the target, at a cautious guess."""
        (before, then), (last, now) = self._finished[-2:]
        return max(math.log((now + _OVERHEAD) / (then + _OVERHEAD)), math.log(_GROWTH) / 2) / (last - before)

    def _seconds_for(self, target: int) -> float:
        last, seconds = self._finished[-1]
        return (seconds + _OVERHEAD) * math.exp(min(_STEEPER * self._rate() * (target - last), 100))

    def begin_round(self, seconds: float, goal: int | None) -> bool:
        """The next round, for so much time left. There is none if the root is enough, or nothing fits."""
        if not self._rounds:
            self._rounds = [(self._worker.root_bound(), 0.0)]
        end = self._incumbents.best.value + 1
        if self.bound >= (end := end if goal is None else min(end, goal)):
            return False
        gap = end - self._rounds[0][0]
        step = _LONGEST_STEP * gap
        if len(self._rounds) > 2:
            last = self._rounds[-1][1] + _OVERHEAD
            is_near = end - self.bound <= _LONGEST_LAST_STEP * gap
            most = seconds * _SPARE / last
            growth = most if most < _GROWTH**2 else _GROWTH
            leap = _GROWTH if self._has_leapt_too_far else _LEAP
            if is_near and self._seconds_for(end) < min(leap * last, _HOPE * seconds):
                step = gap
            elif growth >= _LEAST_GROWTH:
                step = min(step, math.log(growth) / self._rate() / math.sqrt(_STEEPER))
            else:
                self.is_spent = True
                return False
        target = self.bound + math.ceil(step)
        self._rounds = [*self._rounds, (min(target, end), 0.0)]
        self._spare, self.is_in_round = [PathTask()], True
        return True

    def patience(self, seconds: float) -> float:
        """How much longer this round may run, of so much time left, before the gap matters more."""
        target, spent = self._rounds[-1]
        if self._has_leapt_too_far or len(self._finished) < 3 or target <= self._incumbents.best.value:
            return math.inf
        return max(_LEAP * (self._finished[-1][1] + _OVERHEAD), _PATIENCE * (seconds + spent)) - spent

    def abandon_round(self) -> None:
        self._rounds, self._stacks, self._spare = self._finished, [], []
        self._has_leapt_too_far, self.is_in_round = True, False

    def work(self, until: float) -> None:
        """Keep the executor busy until the round is done or the time is `until`; then wait for it."""
        clock, executor, running = self._clock, self._executor, self._running
        (target, spent), start, seconds = self._rounds[-1], clock.seconds, FIRST_BATCH_SECONDS
        placeholder = RankedCard(target, 0, (), (), 0)
        try:
            while running or (self._has_tasks() and self.can_prune and not clock.passed(until)):
                if self.can_prune and not clock.passed(until):
                    length = min(seconds, clock.left, until - clock.seconds)
                    self._hand_out(min(self._incumbents.best, placeholder, key=_value), length)
                for future in finished_batches(running, clock):
                    batch = future.result()
                    if batch.best != placeholder:
                        self._incumbents.record(batch.best)
                    self._stacks.append(batch.left)
                    del running[future]
                    seconds = min(1.5 * seconds, executor.batch_seconds)
                self._rounds = [*self._rounds[:-1], (target, spent + clock.seconds - start)]
                self.is_in_round = bool(running) or self._has_tasks()
                self._report()
                if is_past_waiting(running, executor, clock):
                    return
        finally:
            self._stacks += running.values()
            running.clear()

    def _has_tasks(self) -> bool:
        return bool(self._spare) or any(self._stacks)

    def _hand_out(self, best: RankedCard, seconds: float) -> None:
        in_lockstep = isinstance(self._executor, Lockstep)
        slots = LANES if in_lockstep else self._executor.slots
        idle = max(slots - len(self._running), 0)
        self._stacks += [[] for _ in range(idle - len(self._stacks))]
        # A spare task lets a thread go on at once when its own ends.
        for stack in self._stacks * slots:
            if stack and len(self._spare) < slots - 1:
                if len(stack) == 1 and isinstance(stack[0], PathTask):
                    stack[:] = stack[0].halves() or stack
                if len(stack) > 1:
                    self._spare.append(stack.pop(0))
        if not in_lockstep:
            self._stacks = [stack for stack in self._stacks if stack] + [[] for _ in range(idle)]
        for _ in range(idle):
            stack = self._stacks[0]
            if not stack and self._spare:
                stack.append(self._spare.pop())
            if stack or in_lockstep:
                self._running[self._executor.submit(TREE, stack, best, seconds)] = stack
            del self._stacks[0]


def _value(card: RankedCard) -> tuple[int, bool]:
    """A target that equals a card's value comes first, as the round need not find that card's ties."""
    return card.value, bool(card.length)
