"""Good cards for errors, quickly.

These only propose sets of terms and boxes of points. `WeightSearch` searches them and counts errors exactly.
"""

import math
from collections.abc import Callable

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.kernels.errors.cell_bound import split_cells
from pactron.search.bitsets import MAX_FOLDED_ROWS, aligned, transposed
from pactron.search.errors.bounds import tightest_multipliers, weigh_for_errors
from pactron.search.errors.points import nodes_around
from pactron.search.errors.worker import ErrorWorker
from pactron.search.instance import Incumbents, RankedCard
from pactron.search.schedule import ROUND_SHARE, Clock, Heuristics
from pactron.search.tasks import NO_MULTIPLIERS, Multipliers, Stage
from pactron.search.worker import WEIGHT_SEARCH_BUDGET, can_scan, root_nodes

_ROUND_GROWTH = 2.5
_SETS_PER_SECOND = 6e8  # For five terms and few rows. It only sizes a search that stops on time anyway.

_MOST_BEAM_TERMS = 7
_SAMPLE_ROWS = 1 << 16
_SUMS_AT_ONCE = 1 << 18
_PATIENCE = 1 << 18
_RIVALS = 32

_MOST_LOCAL_TERMS = 200
_SAMPLE_CELLS = 1 << 21
_NEW_TERMS = 24


class Beam:
    """For yes/no terms: a beam search over sets of terms, then swaps.

    A *beam search* keeps the best few sets of one size and extends each by one term. A *swap* replaces one
    term.
    """

    def __init__(self, worker: ErrorWorker, incumbents: Incumbents, clock: Clock) -> None:
        self._worker, self._instance = worker, worker.instance
        self._incumbents, self._clock = incumbents, clock
        self._count = len(self._instance.terms) - self._instance.numeric
        self._ranks = np.arange(self._instance.numeric, len(self._instance.terms))[::-1]
        self.size = min(self._instance.max_terms, self._count, _MOST_BEAM_TERMS)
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
        stride = 1 + len(instance.rows.positive) // (2 * _SAMPLE_ROWS)
        rows = weigh_for_errors(instance, self._ranks, multipliers, stride)
        planes, self._weights = rows.planes, rows.weights
        self._rows = transposed(planes.matrix, planes.source, planes.flips)

    def _best_set(self) -> tuple[int, ...]:
        terms = self._incumbents.best.terms
        return (
            terms
            if terms and terms[0] >= self._instance.numeric and len(terms) <= _MOST_BEAM_TERMS
            else self._leader
        )

    @property
    def multipliers(self) -> Multipliers:
        """The multipliers for the scan, tuned to rule out sets a term or two away from the best."""
        instance, terms = self._instance, self._best_set()
        if instance.limited and terms not in self._scan_multipliers:
            random, search = np.random.default_rng(0), self._worker.weight_search(self.size)
            rivals = []
            for turn in range(max(_RIVALS // (1 + len(instance.rows.positive) // (4 * _SAMPLE_ROWS)), 1)):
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
        at_once = max(1, min(_SUMS_AT_ONCE // int(np.prod(shape)), 16 * _SAMPLE_ROWS // (1 + len(weights))))
        impurities, bounds = [], []
        for start in range(0, len(sets), at_once):
            batch = np.ascontiguousarray(sets[start : start + at_once])
            totals = np.zeros((len(batch), *shape[:2]), np.int64)
            sums = aligned(len(batch) * int(np.prod(shape)), weights.dtype.type).reshape(-1, *shape)
            split_cells(self._rows, weights, batch, totals, sums)
            on = sums[..., :count].astype(np.float32)
            off = totals[..., None].astype(np.float32) - on
            negative, positive = np.concatenate([on, off], axis=2).swapaxes(0, 1)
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
        if len(self._instance.rows.positive) > 16 * _SAMPLE_ROWS:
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


class LocalSearch:
    """For numeric terms, or many terms: round a regression, then search near the result."""

    def __init__(self, worker: ErrorWorker, incumbents: Incumbents, clock: Clock) -> None:
        self._worker, self._instance = worker, worker.instance
        self._incumbents, self._clock = incumbents, clock
        self._random = np.random.default_rng(0)
        instance, rows = self._instance, self._instance.rows
        self._size = min(instance.max_terms, _MOST_LOCAL_TERMS)
        self._most = int(np.abs(instance.ranges).max())
        sample = np.arange(
            0, len(rows.positive), 1 + len(rows.positive) * len(instance.terms) // _SAMPLE_CELLS
        )
        bits = rows.planes[rows.plane_of[instance.numeric :, None], sample >> 6] >> (sample & 63) & 1
        values = np.concatenate([rows.numbers[:, sample] / rows.unit, bits])
        self._labels = rows.positive[sample].astype(np.float64)
        self._weights = (instance.row_costs[sample] + 1e-9) / (instance.row_costs[sample] + 1e-9).sum()
        values -= (values * self._weights).sum(axis=1, keepdims=True)
        self._spreads = np.sqrt((values**2 * self._weights).sum(axis=1)) + 1e-12
        self._values = values / self._spreads[:, None]

    def round_regressions(self, until: float) -> None:
        """Add terms one by one to a logistic regression, and try its weights in whole numbers."""
        chosen: list[int] = []
        residuals = self._labels - self._labels @ self._weights
        while len(chosen) < self._size:
            room = self._size - len(chosen) - 1
            additions = self._additions(chosen, residuals, room)[: 1 + len(chosen) // 8]
            if not len(additions):
                return
            chosen += additions.tolist()[: self._size - len(chosen)]
            weights, residuals = self._regress(chosen)
            if len(chosen) == self._size or len(chosen) % 2:
                self._try_rounded(chosen, weights, until)
            if self._clock.passed(until):
                return

    def search(self, until: float) -> None:
        """Improve the best card step by step, then do so from regressions with a term or two replaced."""
        self._descend(self._incumbents.best, until)
        while not self._clock.passed(until):
            shuffled = self._random.permutation(self._incumbents.best.terms)
            kept = shuffled[self._random.integers(1, 3) :].tolist()
            residuals = self._regress(kept)[1]
            for _ in range(min(3, self._size - len(kept))):
                additions = self._additions(kept, residuals, self._size - len(kept) - 1)[:_NEW_TERMS]
                kept += self._random.permutation(additions)[:1].tolist()
            if not kept:
                return
            rounded = self._try_rounded(kept, self._regress(kept)[0], until, self._instance.no_card)
            self._descend(rounded, until)

    def _descend(self, card: RankedCard, until: float) -> None:
        before = None
        while card != before and card.terms and not self._clock.passed(until):
            before = card
            terms, points = np.array(card.terms), np.array(card.points)
            slack = 1 + self._most // 16
            card = self._solve(terms[None], points[None] - slack, points[None] + slack, card, until)
            for leaving in self._random.permutation(before.length + (before.length < self._size)):
                stay = np.arange(before.length) != leaving
                kept = terms[stay].tolist()
                new = self._additions(kept, self._regress(kept)[1], 0)[:_NEW_TERMS]
                sets, lows, highs = (
                    np.column_stack([np.tile(old, (len(new), 1)), np.broadcast_to(last, len(new))])
                    for old, last in (
                        (terms[stay], new),
                        (points[stay] - slack * (before.length < 8), -self._most),
                        (points[stay] + slack * (before.length < 8), self._most),
                    )
                )
                card = self._solve(sets, lows, highs, card, until)
                if card != before or self._clock.passed(until):
                    break

    def _additions(self, chosen: list[int], residuals: Floats, room: int) -> Ints:
        """The terms that may join `chosen`, those that best explain the residuals first."""
        order = np.argsort(
            -np.abs(np.einsum("tr,r->t", self._values, residuals * self._weights)), kind="stable"
        )
        order = order[~np.isin(order, chosen)]
        sets = np.column_stack([np.tile(np.array(chosen, np.int64), (len(order), 1)), order])
        return order[self._instance.term_constraints.allow(sets, room)]

    def _regress(self, terms: list[int]) -> tuple[Floats, Floats]:
        """A few Newton steps of a lightly penalised logistic regression: weights and residuals."""
        design = np.vstack([self._values[terms], np.ones(len(self._labels))])
        weights, chances = np.zeros(len(design)), np.full(len(self._labels), 0.5)
        for _ in range(5):
            curvature = (design * (self._weights * chances * (1 - chances))) @ design.T
            curvature += 1e-4 * np.eye(len(design))
            gradient = design @ (self._weights * (self._labels - chances)) - 1e-4 * weights
            weights += np.linalg.solve(curvature, gradient)
            chances = 0.5 + 0.5 * np.tanh(weights @ design / 2)
        return weights[:-1] / self._spreads[terms], self._labels - chances

    def _try_rounded(
        self, terms: list[int], weights: Floats, until: float, incumbent: RankedCard | None = None
    ) -> RankedCard:
        scales = self._most / (np.abs(weights).max() + 1e-300) * np.array([1, 0.7, 1.5, 3])
        best = self._incumbents.up_to(len(terms)) if incumbent is None else incumbent
        for scaled in scales[:, None] * weights:
            # A long card is a better start without the terms that round to no points.
            used = np.abs(scaled) >= (0.5 if len(terms) > 6 else 0)
            sets, near = np.array(terms)[None, used], scaled[None, used]
            if used.any() and self._instance.term_constraints.allow(sets)[0]:
                for low, high in ((np.rint(near), np.rint(near)), (np.floor(near), np.ceil(near))):
                    best = self._solve(sets, low.astype(np.int64), high.astype(np.int64), best, until)
        return best

    def _solve(self, sets: Ints, lows: Ints, highs: Ints, best: RankedCard, until: float) -> RankedCard:
        nodes = nodes_around(self._instance, sets, lows, highs)
        weight_search = self._worker.weight_search(sets.shape[1])
        patience = (1 << 14) + min(40 * len(self._instance.rows.positive), 1 << 22)
        while len(nodes):
            best, nodes, _ = weight_search.improve(nodes, best, WEIGHT_SEARCH_BUDGET, patience)
            self._incumbents.record(best)
            if self._clock.passed(until):
                break
        return best


class ErrorHeuristics(Heuristics):
    _worker: ErrorWorker

    def __init__(self, worker: ErrorWorker, incumbents: Incumbents, clock: Clock) -> None:
        super().__init__(worker, incumbents, clock)
        self._beam: Beam | None = None
        self._local_search: LocalSearch | None = None
        self._rounds, self._share = 0, ROUND_SHARE

    @property
    def multipliers(self) -> Multipliers:
        return self._beam.multipliers if self._beam and self._instance.rules.multipliers else NO_MULTIPLIERS

    def open(self) -> None:
        instance, clock = self._instance, self._clock
        if len(instance.terms) > instance.numeric:
            # One narrow pass takes milliseconds and is made whatever the limit, so there is a fair card.
            self._beam = Beam(self._worker, self._incumbents, clock)
            with clock.unlimited():
                self._beam.grow(3, math.inf)
            self._beam.swap_best(clock.limit)
            for _ in range(3 * instance.limited):
                self._beam.search(4, clock.limit)
        if instance.numeric or instance.max_terms > _MOST_BEAM_TERMS:
            self._local_search = LocalSearch(self._worker, self._incumbents, clock)
            self._local_search.round_regressions(clock.limit)
        self.next_round = self._first_round()

    def improve(self, covered: float, run_stage: Callable[[Stage, float], None]) -> None:
        clock, before = self._clock, self._incumbents.best.value
        self._rounds += 1
        # Heuristics get half the time if a proof is out of reach, and none once a tenth of it is done.
        hopeless = self._rounds > 1 and covered * clock.limit < clock.seconds / 30
        seconds = clock.seconds * (ROUND_SHARE if hopeless else self._share * (covered < 0.1))
        until = clock.seconds + seconds
        if self._local_search and seconds:
            self._local_search.search(until)
        elif self._beam and seconds:
            self._beam.search(min(8 + int(2000 * seconds), 1024), until - 2 * seconds / 3)
            if pool := self._pool(self._beam, until - clock.seconds):
                run_stage(pool, until)
            self._beam.swap_best(until + seconds / 4)
        # Each round that fails cuts the share to a third.
        self._share = ROUND_SHARE if self._incumbents.best.value < before else self._share / 3
        self.next_round = _ROUND_GROWTH * clock.seconds

    def _pool(self, beam: Beam, seconds: float) -> Stage | None:
        """A stage of the most promising terms, with as many as can be searched exactly in the time."""
        rows, size, count = len(self._instance.rows.positive), beam.size, beam.size
        sets = seconds * _SETS_PER_SECOND / (1 + rows / 2000) / 2 ** (size - 5)
        while count < 0.6 * len(self._instance.terms) and math.comb(count + 1, size) < sets:
            count += 1
        if rows > MAX_FOLDED_ROWS or count <= 2 * size or not can_scan(count, size):
            return None
        return Stage(size, beam.most_promising(count), scanned=True, multipliers=self.multipliers)
