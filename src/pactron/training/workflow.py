"""From labelled rows and options to a finished model."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from pactron.assessment.confusion import count_errors
from pactron.assessment.sampling import split
from pactron.core.errors import DataError, InfeasibleError
from pactron.core.interrupts import watching_interrupts
from pactron.core.record import ModelRecord, Variant
from pactron.core.sample import Sample
from pactron.search.problem import SearchSettings
from pactron.tables.screening.cautions import screened
from pactron.training import variants
from pactron.training.advice import notes_on, warn_of_one_answer, warn_of_rounding
from pactron.training.constraints import read_constraints
from pactron.training.costs import reported, whole_costs
from pactron.training.findings import assess
from pactron.training.fitter import CardFitter
from pactron.training.options import Options
from pactron.training.searches import Budget, Searches
from pactron.training.solution import Solution

_MAIN_SHARE = 0.7  # Of the time limit, where paths or alternatives are wanted too.


@dataclass(frozen=True)
class Fit:
    """`stopped` says that the fit was cut short, which may have been after its card was proven."""

    model: ModelRecord
    search_seconds: float
    stopped: Literal["interrupted", "aborted"] | None = None
    notes: tuple[str, ...] = ()


def train(sample: Sample, options: Options, settings: SearchSettings) -> Fit:
    """Search and certify. Ctrl-C ends the searches, and is raised only if there is no model to return."""
    check_sample(sample)
    sample = screened(sample)
    sampling = sample.described(options.sampling(sample.labels.target))
    declared = replace(
        options.hypothesis(), constraints=read_constraints(options, sample.table, sample.names)
    )
    training = split(sample, sampling)[0]
    costs = whole_costs(training, sampling)
    with watching_interrupts() as interrupts:
        searches = Searches(settings, interrupts)
        fitter = CardFitter(training, sampling, declared, costs, searches)
        try:
            model = _search(fitter, options, Budget(settings.time_limit))
        except InfeasibleError as error:
            if searches.stopped == "interrupted":
                raise KeyboardInterrupt from None
            error.search_seconds = searches.seconds
            raise
        model = assess(model, sample, sampling)
        warn_of_one_answer(model)
        warn_of_rounding(model)
        return Fit(model, searches.seconds, searches.stopped, notes_on(model, options, training.table))


def check_sample(sample: Sample) -> None:
    if not sample.table.names:
        raise DataError("There are no columns to make a card from, beside the target and those ignored.")
    present = [
        label for label, size in zip(sample.labels.target.classes, sample.class_sizes(), strict=True) if size
    ]
    if len(present) < 2:
        found = f"only one class, {present[0]!r}" if present else "no class at all"
        raise DataError(f"The labels hold {found}; a classifier needs rows of at least two.")


def _search(fitter: CardFitter, options: Options, budget: Budget) -> ModelRecord:
    if options.certified_minimums:
        fitter.minimums.check_possible()
    # What a card may get wrong under certified minimums falls with its size, so a smaller one can win.
    sized_by_search = options.automatic_size or (options.certified_minimums and not options.prespecified)
    extras = sum(
        map(bool, (options.size_path and not sized_by_search, options.weight_path, options.alternatives))
    )
    main = budget.part(_MAIN_SHARE if extras else 1)
    sizes: list[Solution] = []
    weights: list[Solution] = []
    if sized_by_search:
        merit = partial(_certified_loss, fitter) if options.automatic_size else _objective
        best, sizes = variants.choose_size(fitter, main, merit)
    else:
        best = fitter.solve(fitter.declared, main, "Searching")
        if options.size_path:
            sizes = variants.size_path(fitter, best, budget.part(1 / extras))
            best, extras = variants.best_known(best, sizes), extras - 1
    if options.weight_path:
        weights = variants.weight_path(fitter, best, budget.part(1 / extras))
        best = variants.best_known(best, weights)
    others = variants.alternatives(fitter, best, options.alternatives, budget)
    return ModelRecord(
        target=fitter.sample.labels.target,
        cards=best.cards,
        columns=(),
        features=fitter.sample.table.names,
        hypothesis=best.hypothesis,
        proofs=best.proofs,
        size_path=tuple(as_variant(fitter, each, max_terms=each.hypothesis.max_terms) for each in sizes),
        weight_path=tuple(
            as_variant(fitter, each, max_weight=each.hypothesis.max_weight) for each in weights
        ),
        alternatives=tuple(as_variant(fitter, each, without=without) for without, each in others),
    )


def as_variant(fitter: CardFitter, found: Solution, **limit: Any) -> Variant:
    return Variant(
        found.cards,
        count_errors(found.cards, fitter.sample),
        found.status,
        fitter.certify(found.cards).error_upper,
        cost=reported(found.value) if fitter.costs.kind == "cost" else None,
        **limit,
    )


def _objective(found: Solution) -> Fraction:
    return found.value


def _certified_loss(fitter: CardFitter, found: Solution) -> float:
    """The bound that answers to what the user minimises: cost, balanced error or error."""
    certificate = fitter.certify(found.cards)
    rates = certificate.rates
    if rates is not None and rates.expected_cost_upper is not None:
        return rates.expected_cost_upper
    return rates.balanced_error_upper if rates and fitter.sampling.balanced else certificate.error_upper
