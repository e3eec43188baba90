"""The parts of the search that depend on what it minimises. The driver, tasks and executors are shared."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pactron.search.bounds.suffix_bound import SuffixBounds
from pactron.search.bounds.superset_bound import SupersetBounds
from pactron.search.heuristics.schedule import ErrorHeuristics, Heuristics, LogLossHeuristics, NearHeuristics
from pactron.search.heuristics.tie_break import break_log_loss_ties, break_near_ties, break_ties
from pactron.search.incumbents import Incumbents
from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.runtime.clock import Clock
from pactron.search.runtime.warmup import warm_up_errors, warm_up_log_loss
from pactron.search.runtime.worker import LogLossWorker, Worker


@dataclass(frozen=True)
class Loss:
    """`heuristics` and `break_ties` take the kind of worker that `worker` makes."""

    warm_up: Callable[[Instance], None]
    worker: Callable[[Instance], Worker]
    bounds: Callable[[Instance], SuffixBounds]
    heuristics: Callable[[Any, Incumbents, Clock], Heuristics]
    break_ties: Callable[[Any, RankedCard, Callable[[], bool]], RankedCard]


ERRORS = Loss(warm_up_errors, Worker, SuffixBounds, ErrorHeuristics, break_ties)
LOG_LOSS = Loss(warm_up_log_loss, LogLossWorker, SupersetBounds, LogLossHeuristics, break_log_loss_ties)


def loss_of(instance: Instance) -> Loss:
    loss = ERRORS if instance.log_loss is None else LOG_LOSS
    # The usual heuristics and ties would stray beyond the changes allowed.
    return (
        loss
        if instance.near is None
        else replace(loss, heuristics=NearHeuristics, break_ties=break_near_ties)
    )
