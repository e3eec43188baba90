"""A *worker* runs a batch of tasks for a short time, on a thread or on a machine of a cluster."""

import threading
import time
from typing import NamedTuple, cast

import numpy as np

from pactron.base.arrays import Ints
from pactron.kernels.exact.nodes import TERM
from pactron.kernels.exact.threshold_bound import Columns
from pactron.search.bounds.cell_bound import CellBound
from pactron.search.bounds.entropy_bound import EntropyBound
from pactron.search.bounds.layout import Layout, build_layout
from pactron.search.bounds.points import PointSearch
from pactron.search.bounds.spans import SpanScan
from pactron.search.bounds.threshold_bound import ThresholdBound, build_columns
from pactron.search.bounds.weights import WeightSearch, root_nodes
from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.tasks import MixedTask, NodeTask, ScanTask, Stage, Task

# The work for one call of a kernel, which takes a few milliseconds.
SCAN_BUDGET = 1 << 20
WEIGHT_SEARCH_BUDGET = 1 << 21
_LARGE_PARTS = 3


class BatchResult(NamedTuple):
    """The result of a batch. Every card of its tasks has been examined, except those in the stack `left`."""

    best: RankedCard
    left: list[Task]
    finished: int  # How many of the given tasks were taken up.


def _tasks_for(pieces: list[Ints], lower_bound: int) -> list[Task]:
    return [
        NodeTask.of(piece, max(lower_bound, int(piece[:, TERM, -1].min()))) for piece in pieces if len(piece)
    ]


class Worker:
    """An instance with the layouts and per-thread memory for working on it."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.stop = np.zeros(1, np.int64)
        self._lock = threading.Lock()
        self._weight_searches = threading.local()
        self._threshold_bounds = threading.local()
        self._columns: Columns | None = None
        self._scanning: tuple[Stage, Layout, dict[int, SpanScan]] | None = None

    def layout(self, stage: Stage) -> Layout:
        return self._scanning_for(stage)[1]

    def weight_search(self, size: int) -> WeightSearch:
        own = self._weight_searches
        if getattr(own, "size", None) != size:
            own.weight_search, own.size = WeightSearch(self.instance, size, self.stop), size
        return cast(WeightSearch, own.weight_search)

    def _threshold_bound(self, size: int) -> ThresholdBound:
        own = self._threshold_bounds
        if getattr(own, "size", None) != size:
            with self._lock:
                self._columns = self._columns or build_columns(self.instance)
            own.threshold_bound, own.size = (
                ThresholdBound(self.instance, self._columns, size, self.stop),
                size,
            )
        return cast(ThresholdBound, own.threshold_bound)

    def _scanning_for(self, stage: Stage) -> tuple[Stage, Layout, dict[int, SpanScan]]:
        with self._lock:
            if self._scanning is None or self._scanning[0] != stage:
                self._scanning = None  # A layout can be as large as the table, so never hold two.
                self._scanning = stage, build_layout(self.instance, stage), {}
            return self._scanning

    def span_scan(self, stage: Stage) -> SpanScan:
        _, layout, scans = self._scanning_for(stage)
        thread = threading.get_ident()
        if thread not in scans:
            scans[thread] = self._new_scan(layout, stage.size)
        return scans[thread]

    def _new_scan(self, layout: Layout, size: int) -> SpanScan:
        return CellBound(self.instance, layout, size, self.stop)

    def improve(self, nodes: Ints, best: RankedCard) -> tuple[RankedCard, Ints, Ints]:
        """Search nodes briefly. Returns the best card, the nodes not begun, and parts of one."""
        return self.weight_search(nodes.shape[2] - 1).improve(nodes, best, WEIGHT_SEARCH_BUDGET)

    def work(self, stage: Stage, tasks: list[Task], best: RankedCard, seconds: float) -> BatchResult:
        """Take tasks from the end of the list until `seconds` have passed."""
        deadline = time.perf_counter() + seconds
        stack, untouched = list(tasks), len(tasks)
        while stack and not self.stop[0]:
            task = stack.pop()
            untouched = min(untouched, len(stack))
            if isinstance(task, ScanTask):
                stack += self._scan(stage, task, best)
            elif isinstance(task, MixedTask):
                stack += self._bound_mixed(stage, task, best)
            elif task.packed and task.lower_bound <= best.value:
                best, waiting, parts = self.improve(task.nodes(stage.size), best)
                # Halves can go to two workers. The small parts near the top of the stack stay together.
                half = len(waiting) // 2
                pieces = [
                    waiting[half:],
                    waiting[:half],
                    *parts[:_LARGE_PARTS, None],
                    parts[_LARGE_PARTS:][::-1],
                ]
                stack += _tasks_for(pieces, task.lower_bound)
            if time.perf_counter() > deadline:
                break
        return BatchResult(best, stack, len(tasks) - untouched)

    def _allowance(self, size: int, start: tuple[int, ...], best: RankedCard) -> int:
        """The most that a card may cost and come before `best`, if its ranks are `start` or later."""
        loses_ties = (best.length, best.terms[: len(start)]) < (size, start)
        return best.value - self.instance.card_limits.price * size - loses_ties

    def _bound_mixed(self, stage: Stage, task: MixedTask, best: RankedCard) -> list[Task]:
        allowed = self._allowance(stage.size, (*task.outer, task.first), best)
        term_constraints = self.instance.term_constraints
        if allowed < task.lower_bound or not term_constraints.allow_start(task.outer, 2):
            return []
        sets = self._threshold_bound(stage.size).survivors(task, allowed)
        if not len(sets):
            return []
        return _tasks_for([root_nodes(self.instance, sets[term_constraints.allow(sets)])], task.lower_bound)

    def _scan(self, stage: Stage, task: ScanTask, best: RankedCard) -> list[Task]:
        if halves := task.halves():
            return [*halves]
        allowed = self._allowance(stage.size, self.layout(stage).earliest_set(task.outer, task.span), best)
        if allowed < task.lower_bound:
            return []
        sets, bounds, rest = self.span_scan(stage).scan(task.outer, task.span, allowed, SCAN_BUDGET)
        left: list[Task] = [*task.rest(rest)]
        if len(sets):
            nodes: Ints = root_nodes(self.instance, sets)
            nodes[:, TERM, -1] = bounds
            left += _tasks_for([nodes[self.instance.term_constraints.allow(sets)]], task.lower_bound)
        return left


class LogLossWorker(Worker):
    def point_search(self, size: int) -> PointSearch:
        own = self._weight_searches
        if getattr(own, "size", None) != size:
            own.point_search, own.size = PointSearch(self.instance, size, self.stop), size
        return cast(PointSearch, own.point_search)

    def _new_scan(self, layout: Layout, size: int) -> SpanScan:
        return EntropyBound(self.instance, layout, size, self.stop)

    def improve(self, nodes: Ints, best: RankedCard) -> tuple[RankedCard, Ints, Ints]:
        return self.point_search(nodes.shape[2] - 1).improve(nodes, best, WEIGHT_SEARCH_BUDGET)
