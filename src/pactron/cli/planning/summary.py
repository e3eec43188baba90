"""An answer as the one object that `plan` prints, as JSON or as text."""

import math
from typing import Any

from pactron.cli.planning.classes import class_summary
from pactron.theory.goals import charged_class
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights, ScoreCards
from pactron.theory.planning import Plan
from pactron.theory.standing import FormulaValue, SampleSize
from pactron.workflows.planning.answers import Answer, Support

Summary = dict[str, Any]


def answer_summary(answer: Answer) -> Summary:
    question, model_class = answer.question, answer.model_class
    if model_class is None:
        asked = {"class": None, "models": question.test_models, "true_error": question.best_error}
        asked |= {name: question.goal[name] for name in ("certified_error", "confidence", "power")}
        return asked | plan_summary(answer.result)
    return {
        "class": class_summary(model_class),
        "ln_classifiers": None if isinstance(model_class, RealWeights) else model_class.ln_classifiers,
        **question.goal,
        "fit_options": _fit_options(model_class),
        **plan_summary(answer.result),
    }


def plan_summary(plan: Plan | Support) -> Summary:
    stages = {name: plan_summary(stage) for name, stage in vars(plan).items() if isinstance(stage, Plan)}
    return vars(plan) | stages | {"comparisons": [_comparison(found) for found in plan.comparisons]}


def _fit_options(model_class: ModelClass) -> list[str] | None:
    """What makes `pactron fit` search this class. Capitals stand for what the user must fill in."""
    if isinstance(model_class, ScoreCards):
        limits = f"--max-terms {model_class.terms} --max-weight {model_class.max_weight}"
        return f"{limits} --prespecified --positive LABEL --cuts COLUMN=CUTS --levels COLUMN=LEVELS".split()
    if not isinstance(model_class, IntegerWeights) or charged_class(model_class) is not model_class:
        return None
    terms = "all" if model_class.terms == model_class.features else model_class.terms
    limits = f"--max-weight {model_class.max_weight} --max-intercept {model_class.intercept[1]}"
    return f"--numeric raw --max-terms {terms} {limits} --prespecified".split()


def _comparison(found: FormulaValue) -> Summary:
    value = {"rows": found.rows} if isinstance(found, SampleSize) else {"excess_error": found.value}
    summary: Summary = {"name": found.name, **value}
    if found.printed is not None:
        summary["printed"] = math.ceil(found.printed) if math.isfinite(found.printed) else None
    return summary | {"standing": found.standing, "note": found.note}
