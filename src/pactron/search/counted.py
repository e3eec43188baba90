"""A search that stops by the work it has done, so that its result owes nothing to the clock."""

import math
from dataclasses import replace

from pactron.search.branch_and_bound import BranchAndBound
from pactron.search.choice import PRUNED
from pactron.search.losses import Strategy
from pactron.search.problem import SearchSettings
from pactron.search.schedule import Clock
from pactron.search.tasks import Executor

_SECONDS_FOR_A_ROW = 5e-5  # The rest of a fit grows with the rows, and leaves less time for the proof.
_GLANCE = 0.15  # The seconds for the heuristics, and then for the tree, in case the proof is easy.


class CountedSearch(BranchAndBound):
    """The heuristics come first, as the card matters most. Then it proves what its `Effort` allows.

    `clock` goes by the worker's meter. `wall` is the true time, which only the progress shows.
    """

    _unfinished = "work_limit"

    def __init__(
        self,
        strategy: Strategy,
        executor: Executor,
        clock: Clock,
        settings: SearchSettings,
        wall: Clock,
    ) -> None:
        if show := settings.on_progress:
            settings = replace(
                settings, on_progress=lambda at: show(replace(at, seconds=wall.seconds, seconds_left=None))
            )
        super().__init__(strategy, executor, clock, settings)

    def _prefers_tree(self) -> bool:
        return self._suits_tree(self._scan_seconds(self.sizes))

    def compile(self) -> None:
        if self._settings.effort and self._settings.effort.proof:
            super().compile()

    def _search(self) -> None:
        effort = self._settings.effort
        assert effort is not None
        uses_tree = bool(effort.proof) and self._prefers_tree()
        if uses_tree and not self._settled():
            self._heuristics.persist(min(_GLANCE, effort.heuristics), self._report)
            self._grow_tree(min(_GLANCE, effort.proof), min(_GLANCE, effort.proof))
        if not self._settled():
            self._heuristics.persist(effort.heuristics + self.tree.seconds, self._report)
        spent = self.clock.seconds + _SECONDS_FOR_A_ROW * len(self.instance.rows.positive)
        whole = max(effort.proof - spent, effort.part_proof)
        if uses_tree:
            self._grow_tree(whole, effort.part_proof)
        if effort.proof and not (self._settled() or (uses_tree and self.tree.can_prune)):
            self._scan(whole, effort.part_proof)

    def _grow_tree(self, whole: float, part: float) -> None:
        """For `whole` seconds if the proof is in reach, or else for `part`, to narrow the gap."""
        clock, tree = self.clock, self.tree
        tree.is_spent = False
        clock.limit, short = clock.seconds + whole, clock.seconds + part
        while tree.can_prune and not (self._settled() or clock.passed()):
            left = clock.left if tree.can_end_in(clock.left) else short - clock.seconds
            if not (tree.is_in_round or tree.begin_round(left, None)):
                return
            tree.work(math.inf)
            self._note_proved()

    def _scan(self, whole: float, part: float) -> None:
        """All sizes if they are in reach, or else the smallest. The price limits a better card's size."""
        clock, price = self.clock, self.instance.card_limits.price
        room = self.incumbents.best.value - self.suffix_bounds.compute(0)
        in_reach = self._scan_seconds([size for size in self.sizes if size * price <= room]) < PRUNED * whole
        clock.limit = clock.seconds + (whole if in_reach else part)
        while not (self._settled() or clock.passed()):
            if not (in_reach or self.stages or self._scan_seconds(self.sizes[:1]) < clock.left):
                return
            self._advance()
            self._note_proved()
