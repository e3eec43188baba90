"""The job `plan`: which plan the options ask for, and which of them go together."""

from dataclasses import replace
from typing import Any

from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.messages import counted, mention
from pactron.options.declaration import given
from pactron.options.planning import PlanOptions
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.theory.riley import EstimatedPlan, plan_development, plan_validation
from pactron.theory.studies import plan_rates, plan_risk_study, plan_rule_out
from pactron.workflows.planning.count import allow_only, planned_class, typical_terms
from pactron.workflows.planning.questions import Question, answer
from pactron.workflows.planning.summary import PlanResult

_RATES = ("min_sensitivity", "true_sensitivity", "min_specificity", "true_specificity", "prevalence")
_GOALS = ("certified_error", "excess_error", "best_error", "true_error", "rows", "rule_out", *_RATES[:-1])
_FOR_ESTIMATES = ("auc", "explained", "decision_risk", "widths")


def plan(options: PlanOptions, reading: ReadOptions = NO_OPTIONS) -> PlanResult:
    """`reading` is for the pilot table. Riley's estimates stand alone, or beside the plan for a goal."""
    stated = {each.name for each, _ in given(options)}
    has_goal = not stated.isdisjoint(_GOALS)
    if stated.isdisjoint(_FOR_ESTIMATES) and (has_goal or not options.develop):
        return _certified(options, reading)
    estimates = _estimates(options)
    if has_goal:
        if not options.rule_out and stated.isdisjoint(_RATES[:-1]):
            options = replace(options, prevalence=None)  # A goal for the error has no use for it.
        return replace(_certified(options, reading), estimates=estimates)
    used = {*_FOR_ESTIMATES, "prevalence", "confidence"}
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


def _certified(options: PlanOptions, reading: ReadOptions) -> PlanResult:
    rates = {name: rate for name in _RATES if (rate := getattr(options, name)) is not None}
    _check_combination(options, rates, reading)
    if rates or options.rule_out:
        return _for_rates(options, rates)
    result = _for_errors(options, reading)
    if options.columns is None:
        return result
    terms = counted(typical_terms(options, options.columns), "term")
    return replace(
        result, class_text=f"typical cards of {terms}, from a table of {counted(options.columns, 'column')}"
    )


def _check_combination(options: PlanOptions, rates: dict[str, float], reading: ReadOptions) -> None:
    """Refuse any option that would have no effect."""
    pilot, rows, test_set, rule_out, develop = map(
        mention, ("pilot", "rows", "test_set", "rule_out", "develop")
    )
    about_a_table = options.target is not None or options.positive or options.ignore or reading != NO_OPTIONS
    if about_a_table and not options.pilot:
        raise UsageError(f"{mention('target')} and the options for reading a table need a {pilot} table.")
    errors = (options.certified_error, options.excess_error, options.best_error, options.true_error)
    for_errors = (
        options.pilot or options.search_gap or any(each is not None for each in (options.rows, *errors))
    )
    if options.rule_out:
        allow_only(options, "rule_out", *(("columns",) if options.develop else ()))
        if for_errors or options.models != 1 or {"min_specificity", "true_specificity"} & set(rates):
            raise UsageError(
                f"{rule_out} takes no errors, specificities, {rows}, {mention('models')} or {pilot}."
            )
    elif options.test_set:
        if options.develop:
            raise UsageError(f"{develop} plans the test rows too, so drop {test_set}.")
        allow_only(options, "test_set", *(("max_terms", "max_weight") if options.pilot else ()))
        if options.excess_error is not None or options.best_error is not None or options.search_gap:
            raise UsageError(
                f"{test_set} is about a finished model: plan by {mention('true_error')} and "
                f"{mention('certified_error')}."
            )
        if list(rates) == ["prevalence"] and not for_errors:
            raise UsageError(
                f"Give {mention('auc')} for an estimate by Riley's criteria, or a rate to certify: "
                f"{mention('min_sensitivity')}, {mention('min_specificity')} or both."
            )
        if rates and for_errors:
            raise UsageError(f"A plan for sensitivity or specificity takes no errors, {rows} or {pilot}.")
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


def _for_rates(options: PlanOptions, rates: dict[str, float]) -> PlanResult:
    asked: dict[str, Any] = rates | {"confidence": options.confidence, "power": options.power}
    if not options.rule_out:
        asked["models"] = options.models
        return PlanResult(plan_rates(**asked), asked)
    if options.min_sensitivity is None or options.true_sensitivity is None:
        raise UsageError(
            f"{mention('rule_out')} needs {mention('min_sensitivity')}, the goal, and "
            f"{mention('true_sensitivity')}, your guess."
        )
    if not options.develop:
        return PlanResult(plan_rule_out(**asked), asked)
    if options.columns is None or options.prevalence is None:
        raise UsageError(
            f"{mention('rule_out')} {mention('develop')} needs {mention('columns')} and "
            f"{mention('prevalence')}."
        )
    asked["columns"] = options.columns
    asked |= {name: guess for name in ("auc", "explained") if (guess := getattr(options, name)) is not None}
    return PlanResult(plan_risk_study(**asked), asked)


def _for_errors(options: PlanOptions, reading: ReadOptions) -> PlanResult:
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
    if not options.pilot:
        return PlanResult.of(answer(None if options.test_set else planned_class(options), question))
    # A pilot alone needs the reader and the search, which load slowly.
    from pactron.workflows.planning.pilot import answer_from_pilot

    return PlanResult.of(*answer_from_pilot(options, reading, question))
