"""The tasks of one stage, in rising order of their sets, from any position on."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice, takewhile
from math import comb

import numpy as np

from pactron.base.arrays import Ints
from pactron.kernels.exact.histograms import FIRST_POSITION
from pactron.kernels.exact.nodes import NONZERO, TERM
from pactron.kernels.exact.tiles import Span
from pactron.search.bounds.layout import Layout
from pactron.search.bounds.suffix_bound import SuffixBounds
from pactron.search.bounds.threshold_bound import can_bound_thresholds
from pactron.search.bounds.weights import boxed_nodes, root_nodes
from pactron.search.presolve.neighbourhood import Neighbourhood
from pactron.search.runtime.worker import Worker
from pactron.search.tasks import MixedTask, NodeTask, Position, ScanTask, Stage, Task
from pactron.search.tree.coverage import stage_sets

_SETS_IN_A_TASK = 128
_SETS_IN_A_MIXED_TASK = 1 << 14
_ROWS_TIMES_SETS_IN_A_MIXED_TASK = 1 << 29
_PASSES_WORTH_A_BOUND = 200  # A suffix bound costs some tens of passes over the rows.


def _sets_from(start: Position, count: int) -> Iterator[Position]:
    """Sets of indices below `count`, in rising order from `start`."""
    yield start
    for place in reversed(range(len(start))):
        for rest in combinations(range(start[place] + 1, count), len(start) - place):
            yield start[:place] + rest


class TaskGenerator:
    """Makes a stage's tasks one at a time. Each task's lower bound also holds for all later tasks."""

    def __init__(self, worker: Worker, stage: Stage, suffix_bounds: SuffixBounds) -> None:
        self._worker, self._instance, self._stage, self._suffix_bounds = (
            worker,
            worker.instance,
            stage,
            suffix_bounds,
        )
        self._count, self._size = len(stage.terms), stage.size
        self._left_out = comb(self._count - self._instance.numeric, stage.size) if stage.mixed else 0
        self.sets = stage_sets(self._instance, stage)

    @cached_property
    def _layout(self) -> Layout:
        """Kept here, as the worker holds one layout and the heuristics scan other stages in between."""
        return self._worker.layout(self._stage)

    def tasks(self, start: Position) -> Iterator[tuple[Position, Task]]:
        if not self.sets:
            return iter(())
        if self._instance.near is not None:
            return self._near_nodes(self._instance.near, start[0] if start else 0)
        if self._stage.scanned:
            return self._scans(start)
        bounded = self._stage.mixed and can_bound_thresholds(self._instance, self._size)
        return (self._mixed_tasks if bounded else self._nodes)(start or tuple(range(self._size)))

    def sets_from(self, position: Position) -> int:
        if self._instance.near is not None:
            return self.sets - position[0]
        prefix = position[:-1] if self._stage.scanned else position
        later = sum(comb(self._count - 1 - index, self._size - place) for place, index in enumerate(prefix))
        if not self._stage.scanned:
            return later + 1 - self._left_out
        end = min([self._layout.starts[position[-1] + 1], *self._positions(prefix)])
        return later + comb(end - FIRST_POSITION, min(self._size, 5))

    def terms_from(self, rank: int) -> int:
        """How many terms are left once no task has a rank below `rank`. A scan takes groups whole."""
        if not self._stage.scanned:
            return self._count - bisect_left(self._stage.terms, rank)
        layout = self._layout
        groups = sum(least[0] >= rank for least in layout.least_ranks[1:])
        return layout.starts[groups + 1] - FIRST_POSITION

    def sets_in(self, task: Task) -> float:
        if isinstance(task, ScanTask):
            return self._layout.count_sets(task)
        return task.sets(self._instance, self._size)

    def _lower_bound(self, index: int, varying: int) -> int:
        """A bound for the sets from `index` on. They take a pass for each choice of `varying` terms."""
        worth_it = varying > 0 and comb(self._count - 1 - index, varying) > _PASSES_WORTH_A_BOUND
        return (self._suffix_bounds.compute if worth_it else self._suffix_bounds.known)(
            self._stage.terms[index]
        )

    def _end_of_first_terms(self) -> int:
        end = self._instance.numeric if self._stage.mixed else self._count
        for column in self._instance.term_constraints.required:
            end = min(end, int(np.flatnonzero(column[list(self._stage.terms)]).max(initial=-1)) + 1)
        return end

    def _mixed_tasks(self, start: Position) -> Iterator[tuple[Position, Task]]:
        """The tasks for the threshold bound. A mixed stage has every term, so its indices are ranks."""
        count, numeric, end_of_firsts = self._count, self._instance.numeric, self._end_of_first_terms()
        sets = min(
            _SETS_IN_A_MIXED_TASK, _ROWS_TIMES_SETS_IN_A_MIXED_TASK // len(self._instance.rows.positive)
        )
        for outer in takewhile(lambda chosen: chosen[0] < end_of_firsts, _sets_from(start[:-2], count - 2)):
            first = start[-2] if outer == start[:-2] else outer[-1] + 1
            lower_bound = self._lower_bound(outer[0], self._size - 1)
            while first < count - 1:
                end = numeric if first < numeric else count - 1
                end = min(end, first + 1 + sets // (count - first))
                yield (*outer, first, first + 1), MixedTask(outer, first, end, lower_bound)
                first = end

    def _nodes(self, start: Position) -> Iterator[tuple[Position, Task]]:
        instance, stage, ranks = self._instance, self._stage, np.array(self._stage.terms)
        end = self._end_of_first_terms()
        source = takewhile(lambda chosen: chosen[0] < end, _sets_from(start, self._count))
        while batch := list(islice(source, _SETS_IN_A_TASK)):
            sets = ranks[np.array(batch)]
            nodes = root_nodes(instance, sets[instance.term_constraints.allow(sets)])
            if stage.padded:
                # A smaller set belongs to the one that pads it with the first ranks that it lacks. So
                # just the terms of a set's opening run 0, 1, 2, ... may have no points.
                nodes[:, NONZERO, :-1] = sets != np.arange(self._size)
            elif self._size == 1 and instance.log_loss is None:
                nodes[:, TERM, -1] = self._cell_bounds(nodes[:, TERM, 0])
            yield batch[0], NodeTask.of(nodes, self._lower_bound(batch[0][0], self._size - 1))

    def _near_nodes(self, near: Neighbourhood, start: int) -> Iterator[tuple[Position, Task]]:
        """The tasks of a search near a starting card. A position is the number of boxes before it."""
        source = islice(near.boxes(self._size), start, None)
        while batch := list(islice(source, _SETS_IN_A_TASK)):
            nodes = boxed_nodes(self._instance, batch, self._size)
            yield (start,), NodeTask.of(nodes, self._suffix_bounds.known(0))
            start += len(batch)

    def _cell_bounds(self, terms: Ints) -> Ints:
        """The cell bounds of single terms, from known sums, which saves a pass over the rows for each."""
        on = self._instance.masses[terms]
        bounds = on.min(axis=1) + (np.array(self._instance.totals) - on).min(axis=1)
        return np.where(terms < self._instance.numeric, 0, bounds)

    def _scans(self, start: Position) -> Iterator[tuple[Position, Task]]:
        layout, constraints = self._layout, self._instance.term_constraints
        last_first = self._stage.terms[end - 1] if (end := self._end_of_first_terms()) else -1
        first, lower_bound = -1, 0
        for indices in _sets_from(start[:-1] or tuple(range(self._size - 5)), self._count - 5):
            outer = self._positions(indices)
            top = layout.group_of(min(outer, default=layout.starts[-1]) - 1)
            top = start[-1] if start and indices == start[:-1] else top
            for group in [top] if outer or self._size == 2 else range(top, 0, -1):
                # No set from here on has a lower rank.
                least = layout.least_ranks[layout.group_of(outer[0]) if outer else group][0]
                if least > last_first:
                    return
                if least != first:
                    first, index = least, bisect_left(self._stage.terms, least)
                    lower_bound = self._lower_bound(index, self._size - 3)
                if (
                    outer
                    and constraints.bind
                    and not constraints.allow(layout.ranks[None, list(outer)], 5)[0]
                ):
                    # An empty task, so that the clock is read during a long run of forbidden sets.
                    yield (*indices, group), NodeTask(b"", lower_bound)
                else:
                    yield (*indices, group), self._scan(outer, group, lower_bound)

    def _positions(self, indices: Position) -> tuple[int, ...]:
        return tuple(FIRST_POSITION + self._count - 1 - index for index in indices)

    def _scan(self, outer: tuple[int, ...], group: int, lower_bound: int) -> ScanTask:
        """With outer terms, all sets below them. Without, the sets whose highest term is in the group."""
        size = self._size
        if size >= 5:
            return ScanTask.of(outer, size, group, 1 if outer else group, lower_bound)
        b, c_high = group * (size == 4), group * (size > 2)
        return ScanTask((), Span(size, 0, b, c_high, 1 if b else c_high, 0), 0, b, lower_bound)
