"""The exact search from start to end: presolve, a good first card, the proof, and the ties."""

from contextlib import ExitStack, closing

from pactron.base.blas import one_blas_thread
from pactron.base.control import watching_interrupts
from pactron.core.record import Status
from pactron.kernels.compiler import announcing_compiles
from pactron.search.branch_and_bound import BranchAndBound
from pactron.search.counted import CountedSearch
from pactron.search.lockstep import Lockstep
from pactron.search.losses import build_instance, choose_strategy, ready_worker
from pactron.search.meter import WorkMeter
from pactron.search.presolve import warm_up_presolve
from pactron.search.problem import Problem, Result, SearchSettings
from pactron.search.rules import Rules
from pactron.search.schedule import Clock
from pactron.search.tasks import Executor
from pactron.search.worker import Threads, Worker

_TIE_BREAK_GRACE_SECONDS = 0.5


def find_best_card(problem: Problem, settings: SearchSettings, rules: Rules = Rules()) -> Result:  # noqa: B008
    """The best card of the class, or the best found in time, with what is proved of it."""
    with watching_interrupts() as interrupts, ExitStack() as at_the_end:
        # A fit that is winding up after Ctrl-C may still need a first card from this search.
        winding_up = interrupts.pressed
        wall = Clock(settings.time_limit, lambda: interrupts.pressed and not winding_up)
        with announcing_compiles():
            with wall.paused():
                warm_up_presolve()
            instance = build_instance(problem, rules)
            with wall.paused():
                worker = ready_worker(instance)
                executor = at_the_end.enter_context(closing(_executor(worker, settings)))
                search = _new_search(problem, worker, executor, wall, settings)
                search.compile()
        with interrupts.held(), one_blas_thread():
            status = search.run()
            at_the_end.close()  # The ties are broken with no batch running.
            return _result(search, status, wall, settings)


def _executor(worker: Worker, settings: SearchSettings) -> Executor:
    if settings.effort is not None:
        return Lockstep(worker, settings.threads)
    make_executor = settings.make_executor
    return make_executor(worker.instance) if make_executor else Threads(worker, settings.threads)


def _new_search(
    problem: Problem, worker: Worker, executor: Executor, wall: Clock, settings: SearchSettings
) -> BranchAndBound:
    if settings.effort is None:
        return BranchAndBound(choose_strategy(problem, worker), executor, wall, settings)
    worker.meter = WorkMeter()
    clock = Clock(None, wall.interrupted, worker.meter)
    return CountedSearch(choose_strategy(problem, worker), executor, clock, settings, wall)


def _result(search: BranchAndBound, status: Status, wall: Clock, settings: SearchSettings) -> Result:
    instance, strategy, clock = search.instance, search.strategy, search.clock
    best, memory = search.incumbents.best, search.memory
    if best.terms and not memory.ran_out:
        grace = clock.limit + _TIE_BREAK_GRACE_SECONDS if status == "optimal" else 0
        with memory.survived():
            best = strategy.break_ties(best, lambda: clock.interrupted() or clock.seconds > grace)
    card, value = (None, None) if best == instance.no_card else (instance.as_card(best), best.value)
    if memory.ran_out and card is None:
        raise MemoryError
    if clock.interrupted() or memory.ran_out:
        status = "aborted" if memory.ran_out else "interrupted"
    return Result(
        status,
        card,
        value,
        min(search.proved.lower_bound, best.value),
        instance.candidates,
        search.proved.terms,
        search.proved.covered,
        wall.seconds,
        None if memory.ran_out or settings.effort else search.seconds_left,
        search.gave_up and status == "time_limit",
        memory.ran_out,
    )
