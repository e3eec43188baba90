"""The search as the rest of pactron calls it."""

from contextlib import closing

from msgspec.structs import replace

from pactron.core.cards import Card
from pactron.core.interrupts import watching_interrupts
from pactron.kernels.compiler import announcing_compiles
from pactron.search.clock import Clock
from pactron.search.crew import Crew, Threads
from pactron.search.exact import Search
from pactron.search.instance import Found, Instance
from pactron.search.polish import polish
from pactron.search.preparation import build_instance
from pactron.search.problem import Effort, Problem, Result
from pactron.search.rules import Rules
from pactron.search.warmup import warm_up
from pactron.search.worker import Workshop

_POLISH_GRACE_SECONDS = 0.5


def find_best_card(problem: Problem, effort: Effort, rules: Rules = Rules()) -> Result:  # noqa: B008
    """The best card of the class, or the best found in time, with what is proved of it."""
    with watching_interrupts() as interrupts:
        # A fit that is winding up after Ctrl-C may still need a first card from this search.
        winding_up = interrupts.pressed
        with announcing_compiles():
            instance = build_instance(problem, rules)
            warm_up(instance)
        workshop = Workshop(instance)
        crew = effort.hire(instance) if effort.hire else Threads(workshop, effort.threads)
        clock = Clock(effort.time_limit, lambda: interrupts.pressed and not winding_up)
        with interrupts.held():
            return _search(workshop, crew, clock, effort)


def _search(workshop: Workshop, crew: Crew, clock: Clock, effort: Effort) -> Result:
    instance = workshop.instance
    with closing(crew):
        search = Search(workshop, crew, clock, effort)
        status = search.run()
    best = search.ledger.best
    if best.terms:
        grace = clock.limit + _POLISH_GRACE_SECONDS if status == "optimal" else 0
        solver = workshop.solver(best.length)
        best = polish(instance, solver, best, lambda: clock.interrupted() or clock.seconds > grace)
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
    )


def _as_card(instance: Instance, found: Found) -> Card:
    """The heaviest terms first."""
    lines = sorted(zip(found.points, found.terms, strict=True), key=lambda line: -abs(line[0]))
    return Card(
        tuple(replace(instance.terms[rank], points=points) for points, rank in lines), found.intercept
    )
