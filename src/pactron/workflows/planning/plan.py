"""One plan: which the options ask for, and which of them go together."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.options.declaration import given
from pactron.options.planning import PlanOptions
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.theory.enrolment import Recruitment
from pactron.theory.riley import EstimatedPlan, plan_development, plan_validation
from pactron.workflows.planning.commands import commands_of
from pactron.workflows.planning.count import allow_only, planned_class
from pactron.workflows.planning.questions import Question, Support, answer
from pactron.workflows.planning.rates import RATES, answer_for_rates, given_rates, wanted_rates
from pactron.workflows.planning.summary import PlanResult

if TYPE_CHECKING:
    from pactron.workflows.planning.pilot import Pilot

_GOALS = ("certified_error", "excess_error", "best_error", "true_error", "rows", "rule_out", *RATES[:-1])
_FOR_ESTIMATES = ("auc", "explained", "decision_risk", "widths")
_FROM_PILOT = "it rests on what the pilot shows"
_LIKE_THE_PILOTS = "The model is at least as good as the one that the command above fits to the pilot."
_FITTED_ON_ALL = "the fit counts every row of a unit, and the proof only one"


def plan(options: PlanOptions, reading: ReadOptions = NO_OPTIONS, pilot: "Pilot | None" = None) -> PlanResult:
    """`reading` is for the pilot table. Several plans may share its `pilot`."""
    pilot = pilot or pilot_of(options, reading)
    if pilot is not None and options.rows_per_unit is None:
        options = replace(options, rows_per_unit=pilot.rows_per_unit)
    recruitment = Recruitment(options.dropout, 1 if options.rows_per_unit is None else options.rows_per_unit)
    enrolled = None if options.rows is None else recruitment.given(options.rows)
    options = options if enrolled is None else replace(options, rows=enrolled.complete)
    result = _for_complete_rows(options, reading, pilot)
    if result.pilot is not None:
        found = result.plan.as_estimate(_FROM_PILOT)
        if result.model_class is None:
            found = replace(found, assumptions=(*found.assumptions, _LIKE_THE_PILOTS))
        result = replace(result, plan=found)
    if recruitment.has_groups and result.model_class is not None:
        result = replace(result, plan=result.plan.as_estimate(_FITTED_ON_ALL))
    return result if recruitment.is_plain else result.recruited(recruitment, enrolled)


def pilot_of(options: PlanOptions, reading: ReadOptions) -> "Pilot | None":
    if not options.pilot:
        return None
    # A pilot alone needs the reader and the search, which load slowly.
    from pactron.workflows.planning.pilot import Pilot

    return Pilot(options, reading)


def _for_complete_rows(options: PlanOptions, reading: ReadOptions, pilot: "Pilot | None") -> PlanResult:
    """Riley's estimates stand alone, or beside the plan for a goal."""
    stated = {each.name for each, _ in given(options)}
    has_goal = not stated.isdisjoint(_GOALS)
    if stated.isdisjoint(_FOR_ESTIMATES) and (has_goal or not options.develop):
        return _certified(options, reading, pilot)
    estimates = _estimates(options)
    if has_goal:
        if not options.rule_out and stated.isdisjoint(RATES[:-1]):
            options = replace(options, prevalence=None)  # A goal for the error has no use for it.
        return replace(_certified(options, reading, pilot), estimates=estimates)
    used = {*_FOR_ESTIMATES, "prevalence", "confidence", "dropout", "rows_per_unit"}
    used |= {"develop", "columns"} if options.develop else {"test_set"}
    if unused := [each.name for each, _ in (*given(options), *given(reading)) if each.name not in used]:
        raise UsageError(f"{mention(unused[0])} has no part in an estimate by Riley's criteria.")
    asked = {
        name: getattr(options, name) for name in ("columns", "prevalence", "decision_risk", "confidence")
    }
    return PlanResult(next(iter(estimates.values())), asked, estimates=estimates)


def _estimates(options: PlanOptions) -> dict[str, EstimatedPlan]:
    if not (options.develop or options.test_set or options.rule_out):
        raise UsageError(f"Say which rows to estimate, with {mention('develop')} or {mention('test_set')}.")
    if options.prevalence is None or (options.develop and options.columns is None):
        needed = f"{mention('columns')} and " * options.develop + mention("prevalence")
        raise UsageError(f"An estimate by Riley's criteria needs {needed}.")
    guess: dict[str, Any] = {
        "prevalence": options.prevalence,
        "auc": options.auc,
        "explained": options.explained,
    }
    if not options.develop and options.auc is None and options.explained is None:
        raise UsageError(f"To estimate the rows of a validation, give your guess at the {mention('auc')}.")
    found = (
        {"development": plan_development(whole("columns", options.columns, 1), **guess)}
        if options.develop
        else {}
    )
    found["validation"] = plan_validation(
        **guess, decision_risk=options.decision_risk, widths=options.widths, confidence=options.confidence
    )
    return found


def _certified(options: PlanOptions, reading: ReadOptions, pilot: "Pilot | None") -> PlanResult:
    _check_combination(options, given_rates(options), reading)
    result = _for_rates(options, pilot) if wanted_rates(options) else _for_errors(options, pilot)
    least = options.min_sensitivity if options.rule_out else None
    if options.rule_out and isinstance(result.plan, Support):
        least = result.plan.supported["sensitivity"]
    return replace(result, commands=commands_of(options, result.model_class, least))


def _check_combination(options: PlanOptions, rates: dict[str, float], reading: ReadOptions) -> None:
    """Refuse any option that would have no effect."""
    pilot, rows, test_set, rule_out, develop = map(
        mention, ("pilot", "rows", "test_set", "rule_out", "develop")
    )
    about_a_table = options.target is not None or options.positive or options.ignore or reading != NO_OPTIONS
    if about_a_table and not options.pilot:
        raise UsageError(f"{mention('target')} and the options for reading a table need a {pilot} table.")
    errors = (options.certified_error, options.excess_error, options.best_error, options.true_error)
    for_errors = options.search_gap or any(each is not None for each in errors)
    of_pilot = ("max_terms", "max_weight") if options.pilot else ()
    if options.clears is not None and not (
        options.rule_out and options.pilot and options.true_sensitivity is None
    ):
        raise UsageError(
            f"{mention('clears')} says which threshold to measure in a {pilot}, so it goes with that and "
            f"{rule_out}, in place of {mention('true_sensitivity')}."
        )
    if options.rule_out:
        allow_only(options, "rule_out", *of_pilot, *(("columns",) if options.develop else ()))
        if options.develop and options.rows is not None:
            raise UsageError(f"{develop} takes no {rows}; ask what the rows to validate support without it.")
        if for_errors or options.models != 1 or {"min_specificity", "true_specificity"} & set(rates):
            raise UsageError(f"{rule_out} takes no errors, specificities or {mention('models')}.")
    elif options.test_set:
        if options.develop:
            raise UsageError(f"{develop} plans the test rows too, so drop {test_set}.")
        allow_only(options, "test_set", *of_pilot)
        if options.excess_error is not None or options.best_error is not None or options.search_gap:
            raise UsageError(
                f"{test_set} is about a finished model: plan by {mention('true_error')} and "
                f"{mention('certified_error')}."
            )
        if list(rates) == ["prevalence"]:
            if for_errors:
                raise UsageError(f"A plan for the error takes no {mention('prevalence')}. Leave it out.")
            raise UsageError(
                f"Give {mention('auc')} for an estimate by Riley's criteria, or a rate to certify: "
                f"{mention('min_sensitivity')}, {mention('min_specificity')} or both."
            )
        if rates and for_errors:
            raise UsageError("A plan for sensitivity or specificity takes no errors.")
    elif list(rates) == ["prevalence"]:
        raise UsageError(
            f"{mention('prevalence')} goes with {test_set} or {rule_out}, or with {develop} and either "
            f"{mention('auc')} or no goal for the error."
        )
    elif rates:
        raise UsageError(
            f"{mention(next(iter(rates)))} is about a finished model: add {test_set} or {rule_out}."
        )
    elif options.models != 1 or options.true_error is not None:
        name = "models" if options.true_error is None else "true_error"
        raise UsageError(f"{mention(name)} is about a finished model, so it goes with {test_set}.")


def _for_rates(options: PlanOptions, pilot: "Pilot | None") -> PlanResult:
    if pilot is None:
        return PlanResult(*answer_for_rates(options))
    from pactron.workflows.planning.pilot import rates_from_pilot

    options, seen = rates_from_pilot(pilot, options)
    return PlanResult(*answer_for_rates(options), pilot=seen)


def _for_errors(options: PlanOptions, pilot: "Pilot | None") -> PlanResult:
    question = Question(
        rows=options.rows,
        excess_error=options.excess_error,
        certified_error=options.certified_error,
        best_error=options.true_error if options.test_set else options.best_error,
        search_gap=options.search_gap,
        confidence=options.confidence,
        power=options.power,
        test_models=options.models if options.test_set else None,
        develop=options.develop,
    )
    if pilot is None:
        return PlanResult.of(answer(None if options.test_set else planned_class(options), question))
    from pactron.workflows.planning.pilot import answer_from_pilot

    return PlanResult.of(*answer_from_pilot(pilot, options, question))
