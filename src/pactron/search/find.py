"""The entry point of the search: it builds the instance, compiles, searches and breaks ties."""

from contextlib import closing
from functools import cache
from typing import Any

from msgspec.structs import replace
from threadpoolctl import ThreadpoolController

from pactron.base.control import watching_interrupts
from pactron.core.cards import Card
from pactron.kernels.compiler import announcing_compiles
from pactron.search.losses import loss_of
from pactron.search.presolve.build import build_instance
from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.problem import Problem, Result, SearchSettings
from pactron.search.rules import Rules
from pactron.search.runtime.clock import Clock
from pactron.search.runtime.executor import Executor, Threads
from pactron.search.runtime.warmup import warm_up_presolve
from pactron.search.runtime.worker import Worker
from pactron.search.tree.driver import BranchAndBound

_TIE_BREAK_GRACE_SECONDS = 0.5


def find_best_card(problem: Problem, settings: SearchSettings, rules: Rules = Rules()) -> Result:  # noqa: B008
    """The best card of the class, or the best found in time, with what is proved of it."""
    with watching_interrupts() as interrupts:
        # A fit that is winding up after Ctrl-C may still need a first card from this search.
        winding_up = interrupts.pressed
        clock = Clock(settings.time_limit, lambda: interrupts.pressed and not winding_up)
        with announcing_compiles():
            with clock.paused():
                warm_up_presolve()
            instance = build_instance(problem, rules)
            with clock.paused():
                loss_of(instance).warm_up(instance)
                worker, make_executor = loss_of(instance).worker(instance), settings.make_executor
                executor = make_executor(instance) if make_executor else Threads(worker, settings.threads)
        # The matrices here are small, and BLAS's idle threads would spin on the cores that the search needs.
        with interrupts.held(), _thread_pools().limit(limits=1, user_api="blas"):
            return _search(worker, executor, clock, settings)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def _search(worker: Worker, executor: Executor, clock: Clock, settings: SearchSettings) -> Result:
    instance = worker.instance
    with closing(executor):
        search = BranchAndBound(worker, executor, clock, settings)
        status = search.run()
    best = search.incumbents.best
    if best.terms:
        grace = clock.limit + _TIE_BREAK_GRACE_SECONDS if status == "optimal" else 0
        best = loss_of(instance).break_ties(
            worker, best, lambda: clock.interrupted() or clock.seconds > grace
        )
    card, value = (None, None) if best == instance.no_card else (_as_card(instance, best), best.value)
    if clock.interrupted():
        status = "interrupted"
    lower_bound = min(search.lower_bound, best.value)
    return Result(
        status,
        card,
        value,
        lower_bound,
        instance.candidates,
        search.proven_terms,
        search.covered,
        clock.seconds,
        search.seconds_left,
        search.gave_up and status == "time_limit",
    )


def _as_card(instance: Instance, found: RankedCard) -> Card:
    """The card with its terms in falling order of the size of their points."""
    lines = sorted(zip(found.points, found.terms, strict=True), key=lambda line: -abs(line[0]))
    return Card(
        tuple(replace(instance.terms[rank], points=points) for points, rank in lines), found.intercept
    )
