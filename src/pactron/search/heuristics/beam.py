"""Good cards of yes/no terms, quickly: a beam search over sets of terms, then swaps.

A *beam search* keeps the best few sets of one size and extends each by one term. A *swap* replaces one term.
"""

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.kernels.exact.splits import split_cells
from pactron.search.bounds.row_weights import tightest_multipliers, weigh_rows
from pactron.search.bounds.weights import root_nodes
from pactron.search.incumbents import Incumbents
from pactron.search.presolve.bitsets import aligned, transposed
from pactron.search.runtime.clock import Clock
from pactron.search.runtime.worker import Worker
from pactron.search.tasks import NO_MULTIPLIERS, Multipliers

MAX_SIZE = 7
SAMPLE_ROWS = 1 << 16
_SUMS_AT_ONCE = 1 << 18
_PATIENCE = 1 << 18
_RIVALS = 32


class Beam:
    """It only proposes sets. `WeightSearch` finds their points and counts their errors exactly."""

    def __init__(self, worker: Worker, incumbents: Incumbents, clock: Clock) -> None:
        self._worker, self._instance, self._incumbents, self._clock = (
            worker,
            worker.instance,
            incumbents,
            clock,
        )
        self._count = len(self._instance.terms) - self._instance.numeric
        self._ranks = np.arange(self._instance.numeric, len(self._instance.terms))[::-1]
        self.size = min(self._instance.max_terms, self._count, MAX_SIZE)
        self._scan_multipliers: dict[tuple[int, ...], Multipliers] = {}
        self._promise = np.full(self._count, np.inf)
        self._leader: tuple[int, ...] = ()
        self._reweigh_rows()

    def _reweigh_rows(self) -> None:
        """Weigh the rows so that the best set so far just meets the limits on errors."""
        instance, multipliers = self._instance, NO_MULTIPLIERS
        if instance.limited:
            terms = self._best_set()
            multipliers = tightest_multipliers(
                instance, [self._worker.weight_search(len(terms)).cells(terms)[1]]
            )
        stride = 1 + len(instance.rows.positive) // (2 * SAMPLE_ROWS)
        rows = weigh_rows(instance, self._ranks, multipliers, stride)
        planes, self._weights = rows.planes, rows.weights
        self._rows = transposed(planes.matrix, planes.source, planes.flips)

    def _best_set(self) -> tuple[int, ...]:
        terms = self._incumbents.best.terms
        return (
            terms if terms and terms[0] >= self._instance.numeric and len(terms) <= MAX_SIZE else self._leader
        )

    @property
    def multipliers(self) -> Multipliers:
        """The multipliers for the scan, tuned to rule out sets a term or two away from the best."""
        instance, terms = self._instance, self._best_set()
        if instance.limited and terms not in self._scan_multipliers:
            random, search = np.random.default_rng(0), self._worker.weight_search(self.size)
            rivals = []
            for turn in range(max(_RIVALS // (1 + len(instance.rows.positive) // (4 * SAMPLE_ROWS)), 1)):
                kept = random.permutation(terms)[1 + turn % 2 :].tolist()
                rivals.append((*kept, *random.choice(self._ranks, self.size - len(kept)).tolist()))
            self._scan_multipliers[terms] = tightest_multipliers(
                instance, [search.cells(each)[1] for each in rivals]
            )
        return self._scan_multipliers.get(terms, NO_MULTIPLIERS)

    def grow(self, width: int, until: float) -> Ints:
        """Grow `width` sets by the purity of their cells, as errors alone often do not tell sets apart.

        Returns the full-sized sets with the best bounds.
        """
        sets = np.zeros((1, 0), np.int64)
        for size in range(1, self.size + 1):
            grown, impurity, bounds = self._extend(sets, self.size - size, until)
            self._try(grown, bounds, 2 + min(width, 64))
            sets = _first_distinct(grown, impurity, width)
            if not len(sets) or self._clock.passed(until):
                return sets[:0]
        self._leader = tuple(self._ranks[sets[0]].tolist())
        return _first_distinct(grown, bounds, width // 4)

    def search(self, width: int, until: float) -> None:
        if self._instance.limited:
            self._reweigh_rows()
        for start in self.grow(width, until):
            self._swap(start, until)
        self.swap_best(until)

    def swap_best(self, until: float) -> None:
        """Replace one term of the best card, or add one, while that helps."""
        before = None
        while (
            (best := self._incumbents.up_to(self.size)) != before
            and best.terms
            and not self._clock.passed(until)
        ):
            if best.terms[0] < self._instance.numeric:
                return
            before, positions = best, len(self._instance.terms) - 1 - np.array(best.terms)
            self._swap(positions, until)
            if best.length < self.size:
                grown, _, bounds = self._extend(positions[None], self.size - best.length - 1, until)
                self._try(grown, bounds, 8)

    def most_promising(self, count: int) -> tuple[int, ...]:
        """Ranks of the terms that were in the best sets so far."""
        own = [rank for rank in self._incumbents.best.terms if rank >= self._instance.numeric]
        others = self._ranks[np.argsort(self._promise, kind="stable")].tolist()
        return tuple(sorted(list(dict.fromkeys([*own, *others]))[:count]))

    def _swap(self, positions: Ints, until: float) -> None:
        if not self._clock.passed(until):
            smaller = np.array([np.delete(positions, index) for index in range(len(positions))])
            grown, _, bounds = self._extend(smaller, 0, until)
            self._try(grown, bounds, 12)

    def _extend(self, sets: Ints, room: int, until: float) -> tuple[Ints, Floats, Floats]:
        """Each set with each further term, as positions; and the impurity and cell bound of each."""
        weights, count, size = self._weights, self._count, sets.shape[1]
        shape = (2, 1 << size, 64 * self._rows.shape[1])
        at_once = max(1, min(_SUMS_AT_ONCE // int(np.prod(shape)), 16 * SAMPLE_ROWS // (1 + len(weights))))
        impurities, bounds = [], []
        for start in range(0, len(sets), at_once):
            batch = np.ascontiguousarray(sets[start : start + at_once])
            totals = np.zeros((len(batch), *shape[:2]), np.int64)
            sums = aligned(len(batch) * int(np.prod(shape)), weights.dtype.type).reshape(-1, *shape)
            split_cells(self._rows, weights, batch, totals, sums)
            on = sums[..., :count].astype(np.float32)
            negative, positive = np.concatenate(
                [on, totals[..., None].astype(np.float32) - on], axis=2
            ).swapaxes(0, 1)
            impurities.append((negative * positive / (negative + positive + 1e-9)).sum(axis=1))
            bounds.append(np.minimum(negative, positive).sum(axis=1))
            if self._clock.passed(until):
                break
        impurity, bound = np.concatenate(impurities).ravel(), np.concatenate(bounds).ravel()
        sets = sets[: len(bound) // count]
        grown = np.column_stack([np.repeat(sets, count, axis=0), np.tile(np.arange(count), len(sets))])
        keep = (grown[:, :-1] != grown[:, -1:]).all(axis=1)
        if self._instance.term_constraints.bind:
            keep &= self._instance.term_constraints.allow(self._ranks[grown], room)
        # Purity breaks the many ties of the bound, and is a fair guide to how far weights fall short of it.
        grown, impurity, bound = grown[keep], impurity[keep], bound[keep] + impurity[keep] / 2
        if size + 1 == self.size:
            np.minimum.at(self._promise, grown.ravel(), np.repeat(bound.astype(np.float64), size + 1))
        return grown, impurity, bound

    def _try(self, sets: Ints, bounds: Floats, count: int) -> None:
        if self._instance.term_constraints.bind:
            bounds = np.where(self._instance.term_constraints.allow(self._ranks[sets]), bounds, np.inf)
        if len(self._instance.rows.positive) > 16 * SAMPLE_ROWS:
            count = 1
        chosen = np.sort(self._ranks[_first_distinct(sets, bounds, count)], axis=1)
        size = sets.shape[1]
        nodes = root_nodes(self._instance, chosen)
        found, _, _ = self._worker.weight_search(size).improve(
            nodes, self._incumbents.up_to(size), 2**40, _PATIENCE
        )
        self._incumbents.record(found)


def _first_distinct(sets: Ints, scores: Floats, count: int) -> Ints:
    """The `count` different sets with the lowest finite scores."""
    most = min(len(sets), count * sets.shape[1])
    near = np.argpartition(scores, most - 1)[:most] if most else np.zeros(0, np.int64)
    near = near[np.argsort(scores[near], kind="stable")]
    distinct = dict.fromkeys(map(tuple, np.sort(sets[near[np.isfinite(scores[near])]], axis=1).tolist()))
    return np.array(list(distinct)[:count], np.int64).reshape(-1, sets.shape[1])
