"""The *frontier* is the unfinished part of one stage."""

from collections.abc import Iterable
from concurrent.futures import Future

from pactron.search.bounds.suffix_bound import SuffixBounds
from pactron.search.runtime.worker import BatchResult, Worker
from pactron.search.tasks import Position, Stage, Task
from pactron.search.tree.enumeration import TaskGenerator


class Frontier:
    """Each card of the stage has been examined, or is in a task that is waiting, running or not issued."""

    def __init__(
        self,
        worker: Worker,
        stage: Stage,
        suffix_bounds: SuffixBounds,
        position: Position | None = (),
        waiting: Iterable[Task] = (),
    ) -> None:
        self.stage = stage
        self.waiting = list(waiting)
        self.running: dict[Future[BatchResult], list[Task]] = {}
        self.generator = TaskGenerator(worker, stage, suffix_bounds)
        self._source = iter(()) if position is None else self.generator.tasks(position)
        self._next = next(self._source, None)

    @property
    def position(self) -> Position | None:
        """The position of the first task not yet issued, or None if all are issued."""
        return None if self._next is None else self._next[0]

    def take(self, count: int, sharers: int, ceiling: int) -> list[Task]:
        """Up to `count` tasks for one of `sharers` idle workers, as a stack with the begun ones on top.

        Tasks whose lower bound is above `ceiling` are never issued.
        """
        fresh: list[Task] = []
        while self._next is not None and len(self.waiting) + len(fresh) < count * sharers:
            if self._next[1].lower_bound > ceiling:
                self._next = None
                break
            fresh.append(self._next[1])
            self._next = next(self._source, None)
        self.waiting[:0] = fresh[::-1]
        # Every `sharers`-th task, as neighbours are alike in size.
        own = slice(-1, -1 - count * sharers, -sharers)
        taken = self.waiting[own][::-1]
        del self.waiting[own]
        return taken

    @property
    def unfinished(self) -> list[Task]:
        return [*self.waiting, *(task for tasks in self.running.values() for task in tasks)]

    @property
    def done(self) -> bool:
        return self._next is None and not self.waiting and not self.running

    @property
    def lower_bound(self) -> int | None:
        """The least that a card not yet dealt with can cost; None if there is none."""
        tasks = [*self.unfinished, *([] if self._next is None else [self._next[1]])]
        return min((task.lower_bound for task in tasks), default=None)

    @property
    def covered(self) -> float:
        if self.done:
            return 1.0
        every = self.generator.sets
        unissued = 0 if self._next is None else self.generator.sets_from(self._next[0])
        open_sets = sum(map(self.generator.sets_in, self.unfinished))
        return max(0.0, (1000 * (every - unissued) - int(1000 * open_sets)) / (1000 * every))
