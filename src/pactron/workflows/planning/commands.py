"""The commands that a plan's promise is about. Capitals stand for what the user must fill in.

They spell out whatever a default would take from the rows, as the plan has priced no such choice.
"""

from dataclasses import dataclass
from typing import Any, Literal

from pactron.base.messages import shell_command
from pactron.options.declaration import flag_of, several
from pactron.options.planning import PlanOptions
from pactron.theory.model_classes import IntegerWeights, ModelClass, ScoreCards, StatedCost, TypicalCards
from pactron.wording.numbers import exact
from pactron.workflows.planning.count import term_limit, weight_limit
from pactron.workflows.planning.rates import wanted_rates

_CARD = "card.json"


@dataclass(frozen=True)
class Command:
    """`options` are those that the promise needs. `arguments` name the files and the outcome."""

    name: Literal["fit", "evaluate", "threshold"]
    arguments: tuple[str, ...]
    options: tuple[str, ...]

    def __str__(self) -> str:
        return shell_command(["pactron", self.name, *self.arguments, *self.options])


def commands_of(
    options: PlanOptions, model_class: ModelClass | None, min_sensitivity: float | None = None
) -> tuple[Command, ...]:
    """`min_sensitivity` is that of a rule-out threshold."""
    rows = {"independent": True, "group": "UNIT" if (options.rows_per_unit or 1) > 1 else None}
    tested = options.test_set or options.rule_out or options.develop
    found: list[Command] = []
    arguments: tuple[str, ...]
    if (kind := _kind_of_card(options, model_class)) is not None:
        if model_class is not None and not options.search_gap:
            kind["time_limit"] = "none"
        if not tested and options.confidence != PlanOptions.confidence:
            kind["confidence"] = exact(options.confidence)
        if options.positive:
            kind["positive"] = options.positive
        arguments = ("DATA", flag_of("target"), options.target or "OUTCOME", *("-o", _CARD) * tested)
        found.append(Command("fit", arguments, _words(kind | {"ignore": options.ignore} | rows)))
    if tested and (min_sensitivity or not options.rule_out):
        test = {
            "min_sensitivity": min_sensitivity and exact(min_sensitivity),
            "confidence": exact(options.confidence),
            "models": options.models if options.models > 1 else None,
            "new_rows": True,
        }
        arguments = (_CARD if found else "MODEL", "NEW_DATA")
        found.append(Command("threshold" if options.rule_out else "evaluate", arguments, _words(test | rows)))
    return tuple(found)


def _kind_of_card(options: PlanOptions, model_class: ModelClass | None) -> dict[str, Any] | None:
    """None where the model is finished, or no fit searches its class."""
    fixed = {"prespecified": True, "positive": "LABEL", "special": "none"}
    match model_class:
        case TypicalCards():
            return _on_cuts(model_class.max_terms, model_class.max_weight)
        case StatedCost():
            return _on_cuts("TERMS", "WEIGHT")
        case ScoreCards():
            declared = {"cuts": "COLUMN=CUTS", "levels": "COLUMN=LEVELS"}
            return _limits("errors", model_class.terms, model_class.max_weight) | fixed | declared
        case IntegerWeights():
            low, high = model_class.intercept
            # A wider class has no more errors, and the same certificate. It has more rivals, though.
            if low != -high and (options.certified_error is None or options.develop or options.rows):
                return None
            terms = None if model_class.terms == model_class.features else model_class.terms
            numbers = {"numeric": "raw", "max_intercept": max(-low, high)}
            ranges = ["COLUMN=SIGN"] * bool(model_class.signed)
            ranges += [f"COLUMN={low}:{high}" for low, high in model_class.ranges]
            return _limits("errors", terms, model_class.max_weight) | numbers | fixed | {"points": ranges}
        case None if options.pilot and wanted_rates(options):
            return _limits("log-loss", term_limit(options), weight_limit(options))
        case None if options.pilot:
            return _on_cuts(term_limit(options), weight_limit(options))
        case None if options.develop:
            return {"positive": "LABEL"}
    return None


def _on_cuts(terms: int | str | None, weight: int | str) -> dict[str, Any]:
    """This limit on the columns bars no card, but makes the fit try the cuts where the risk changes most."""
    return _limits("errors", terms, weight) | {"max_columns": terms or None}


def _limits(objective: str, terms: int | str | None, weight: int | str) -> dict[str, Any]:
    return {"objective": objective, "max_terms": "all" if terms is None else terms, "max_weight": weight}


def _words(options: dict[str, Any]) -> tuple[str, ...]:
    return tuple(
        word
        for name, given in options.items()
        for value in several(given)
        for word in ([flag_of(name)] if value is True else [flag_of(name), str(value)])
    )
