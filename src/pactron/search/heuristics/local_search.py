"""Good cards with numeric terms, or with many terms: round a regression, then search near the result."""

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.search.bounds.weights import nodes_around
from pactron.search.incumbents import Incumbents
from pactron.search.presolve.instance import RankedCard
from pactron.search.runtime.clock import Clock
from pactron.search.runtime.worker import WEIGHT_SEARCH_BUDGET, Worker

MAX_SIZE = 200
_SAMPLE_CELLS = 1 << 21
_NEW_TERMS = 24


class LocalSearch:
    """It only proposes small boxes of points. `WeightSearch` searches them and counts errors exactly."""

    def __init__(self, worker: Worker, incumbents: Incumbents, clock: Clock) -> None:
        self._worker, self._instance, self._incumbents, self._clock = (
            worker,
            worker.instance,
            incumbents,
            clock,
        )
        self._random = np.random.default_rng(0)
        instance, rows = self._instance, self._instance.rows
        self._size = min(instance.max_terms, MAX_SIZE)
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
            additions = self._additions(chosen, residuals, self._size - len(chosen) - 1)[
                : 1 + len(chosen) // 8
            ]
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
            kept = self._random.permutation(self._incumbents.best.terms)[
                self._random.integers(1, 3) :
            ].tolist()
            residuals = self._regress(kept)[1]
            for _ in range(min(3, self._size - len(kept))):
                additions = self._additions(kept, residuals, self._size - len(kept) - 1)[:_NEW_TERMS]
                kept += self._random.permutation(additions)[:1].tolist()
            if not kept:
                return
            self._descend(
                self._try_rounded(kept, self._regress(kept)[0], until, self._instance.no_card), until
            )

    def _descend(self, card: RankedCard, until: float) -> None:
        before = None
        while card != before and card.terms and not self._clock.passed(until):
            before = card
            terms, points = np.array(card.terms), np.array(card.points)
            slack = 1 + self._most // 16
            card = self._solve(terms[None], points[None] - slack, points[None] + slack, card, until)
            for leaving in self._random.permutation(before.length + (before.length < self._size)):
                stay = np.arange(before.length) != leaving
                new = self._additions(terms[stay].tolist(), self._regress(terms[stay].tolist())[1], 0)[
                    :_NEW_TERMS
                ]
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
            curvature = (design * (self._weights * chances * (1 - chances))) @ design.T + 1e-4 * np.eye(
                len(design)
            )
            weights += np.linalg.solve(
                curvature, design @ (self._weights * (self._labels - chances)) - 1e-4 * weights
            )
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
        nodes, weight_search = (
            nodes_around(self._instance, sets, lows, highs),
            self._worker.weight_search(sets.shape[1]),
        )
        patience = (1 << 14) + min(40 * len(self._instance.rows.positive), 1 << 22)
        while len(nodes):
            best, nodes, _ = weight_search.improve(nodes, best, WEIGHT_SEARCH_BUDGET, patience)
            self._incumbents.record(best)
            if self._clock.passed(until):
                break
        return best
