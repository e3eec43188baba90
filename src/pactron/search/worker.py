"""Working through tasks for a short while, on a thread or on a cluster's worker."""

import threading
import time
from typing import NamedTuple, cast

import numpy as np

from pactron.core.arrays import Ints
from pactron.kernels.exact.nodes import TERM
from pactron.kernels.exact.threshold_bound import Columns
from pactron.search.instance import Found, Instance
from pactron.search.layout import Layout, build_layout
from pactron.search.scanner import Scanner
from pactron.search.sifter import Sifter, build_columns
from pactron.search.solver import Solver, root_nodes
from pactron.search.tasks import NodeTask, ScanTask, SiftTask, Stage, Task

# A few milliseconds each.
SCAN_BUDGET = 1 << 20
SOLVER_BUDGET = 1 << 21
_LARGE_PARTS = 3


class Shift(NamedTuple):
    """What came of some tasks: all their cards are dealt with but those in `left`, a stack."""

    best: Found
    left: list[Task]
    finished: int  # Of the tasks given.


def _tasks_for(pieces: list[Ints], floor: int) -> list[Task]:
    return [NodeTask.of(piece, max(floor, int(piece[:, TERM, -1].min()))) for piece in pieces if len(piece)]


class Workshop:
    """An instance with the layouts and per-thread memory for working on it."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.stop = np.zeros(1, np.int64)
        self._lock = threading.Lock()
        self._solvers = threading.local()
        self._sifters = threading.local()
        self._columns: Columns | None = None
        self._scanning: tuple[Stage, Layout, dict[int, Scanner]] | None = None

    def layout(self, stage: Stage) -> Layout:
        return self._scanning_for(stage)[1]

    def solver(self, size: int) -> Solver:
        own = self._solvers
        if getattr(own, "size", None) != size:
            own.solver, own.size = Solver(self.instance, size, self.stop), size
        return cast(Solver, own.solver)

    def _sifter(self, size: int) -> Sifter:
        own = self._sifters
        if getattr(own, "size", None) != size:
            with self._lock:
                self._columns = self._columns or build_columns(self.instance)
            own.sifter, own.size = Sifter(self.instance, self._columns, size, self.stop), size
        return cast(Sifter, own.sifter)

    def _scanning_for(self, stage: Stage) -> tuple[Stage, Layout, dict[int, Scanner]]:
        with self._lock:
            if self._scanning is None or self._scanning[0] != stage:
                self._scanning = None  # A layout can be as large as the table, so never hold two.
                merging = self.instance.rules.merging and stage.size > 4
                layout = build_layout(self.instance, np.array(stage.terms), stage.surcharges, merging)
                self._scanning = stage, layout, {}
            return self._scanning

    def _scanner(self, stage: Stage) -> Scanner:
        _, layout, scanners = self._scanning_for(stage)
        thread = threading.get_ident()
        if thread not in scanners:
            scanners[thread] = Scanner(layout, stage.size, self.instance.rules.order_bound, self.stop)
        return scanners[thread]

    def work(self, stage: Stage, tasks: list[Task], best: Found, seconds: float) -> Shift:
        """Take tasks from the end of the list until `seconds` have passed."""
        deadline = time.perf_counter() + seconds
        stack, untouched = list(tasks), len(tasks)
        while stack and not self.stop[0]:
            task = stack.pop()
            untouched = min(untouched, len(stack))
            if isinstance(task, ScanTask):
                stack += self._scan(stage, task, best)
            elif isinstance(task, SiftTask):
                stack += self._sift(stage, task, best)
            elif task.packed and task.floor <= best.value:
                best, waiting, parts = self.solver(stage.size).improve(
                    task.nodes(stage.size), best, SOLVER_BUDGET
                )
                # Halves can go to two workers. The small parts near the top of the stack stay together.
                half = len(waiting) // 2
                pieces = [
                    waiting[half:],
                    waiting[:half],
                    *parts[:_LARGE_PARTS, None],
                    parts[_LARGE_PARTS:][::-1],
                ]
                stack += _tasks_for(pieces, task.floor)
            if time.perf_counter() > deadline:
                break
        return Shift(best, stack, len(tasks) - untouched)

    def _allowance(self, size: int, start: tuple[int, ...], best: Found) -> int:
        """The most that a card may cost and come before `best`, if its ranks are `start` or later."""
        loses_ties = (best.length, best.terms[: len(start)]) < (size, start)
        return best.value - self.instance.card_limits.price * size - loses_ties

    def _sift(self, stage: Stage, task: SiftTask, best: Found) -> list[Task]:
        allowed = self._allowance(stage.size, (*task.outer, task.first), best)
        quotas = self.instance.quotas
        if allowed < task.floor or not quotas.allow_start(task.outer, 2):
            return []
        sets = self._sifter(stage.size).survivors(task, allowed)
        if not len(sets):
            return []
        return _tasks_for([root_nodes(self.instance, sets[quotas.allow(sets)])], task.floor)

    def _scan(self, stage: Stage, task: ScanTask, best: Found) -> list[Task]:
        span = task.span
        start = [*task.outer, span.b_high] if stage.size > 3 else [span.c_high][: stage.size - 2]
        allowed = self._allowance(stage.size, tuple(stage.terms[-1 - position] for position in start), best)
        if allowed < task.floor:
            return []
        sets, bounds, rest = self._scanner(stage).scan(task.outer, span, allowed, SCAN_BUDGET)
        left: list[Task] = [ScanTask(task.outer, rest, task.floor)] if rest.b_high >= rest.b_low else []
        if len(sets):
            nodes: Ints = root_nodes(self.instance, sets)
            nodes[:, TERM, -1] = bounds
            left += _tasks_for([nodes[self.instance.quotas.allow(sets)]], task.floor)
        return left
