"""The result of `plan`, as a document and as JSON."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from pactron.base.messages import Message, counted, mention
from pactron.documents.blocks import Block, Bullets, Document, Group, Paragraph, Section, Table
from pactron.options.declaration import flag_of
from pactron.theory.goals import charged_class
from pactron.theory.model_classes import IntegerWeights, ModelClass, RealWeights, ScoreCards
from pactron.theory.planning import Plan
from pactron.theory.riley import EstimatedPlan
from pactron.theory.standing import FormulaValue, SampleSize
from pactron.theory.studies import StudyPlan
from pactron.theory.support import MOST_BITS
from pactron.wording.numbers import percent, percent_exact
from pactron.workflows.planning.count import class_as_json
from pactron.workflows.planning.questions import Answer, Support

if TYPE_CHECKING:
    from pactron.workflows.planning.pilot import PilotEstimates

_METHODS = {
    "binomial": "exact binomial tails, with a union bound over all such models",
    "split": "exact binomial tails for the best model and for all worse ones (split)",
    "pair": "Chernoff's bound for each worse model against the best (pair)",
    "halfspaces": "Cover's count of halfspaces, with a ghost sample",
    "holdout": "the exact binomial (Clopper-Pearson) bound on independent test rows",
    "rule-out": "exact binomial tails for the positives that a threshold misses",
    "study": "a plan for each of the two stages",
}
_LEGEND = {
    "paper": "The paper is Marques de Sá and Felgueiras's.",
    "slides": "The slides are Aten's.",
    "comparison only": "A figure for comparison only is no guarantee.",
}


@dataclass(frozen=True)
class PlanResult:
    """`asked` has the goals and suppositions that `plan` rests on, under the names of their options.

    A plan for a finished model or for rates has no `model_class`. `class_text` replaces the class's own text.
    `estimates` has those by Riley's criteria, by stage. Without a goal to certify, the first is the `plan`.
    """

    plan: Plan | Support
    asked: Mapping[str, Any]
    model_class: ModelClass | None = None
    class_text: str | None = None
    pilot: "PilotEstimates | None" = None
    estimates: Mapping[str, EstimatedPlan] = field(default_factory=dict)

    @classmethod
    def of(cls, answer: Answer, pilot: "PilotEstimates | None" = None) -> Self:
        question = answer.question
        asked = question.goal
        if answer.model_class is None:
            shared = {name: asked[name] for name in ("certified_error", "confidence", "power")}
            asked = {"models": question.test_models, "true_error": question.best_error, **shared}
        return cls(answer.result, asked, answer.model_class, pilot=pilot)

    @property
    def ln_classifiers(self) -> float | None:
        if self.model_class is None or isinstance(self.model_class, RealWeights):
            return None
        return self.model_class.ln_classifiers

    def document(self) -> Document:
        plan = self.plan
        if not self.estimates:
            return self._certified()
        supposed = dict.fromkeys(text for each in self.estimates.values() for text in each.assumptions)
        if isinstance(plan, EstimatedPlan):
            lead: Document = [Group([Paragraph(f"Estimated: {plan.rows} rows"), Paragraph(plan.promise)])]
            basis = Bullets("Assumptions", list(supposed))
        else:
            lead = [*self._certified(), Paragraph("Riley's criteria give these estimates, not certified.")]
            basis = Bullets("They also suppose", [text for text in supposed if text not in plan.assumptions])
        return [*lead, *map(_criteria, self.estimates.items()), basis]

    def _certified(self) -> Document:
        plan, pilot = self.plan, self.pilot
        promise = plan.promise + " That rests on the estimates below." * (pilot is not None)
        blocks: list[Block] = [Group([Paragraph(self._headline()), Paragraph(promise)])]
        if isinstance(plan, Support) and "enough" in plan.supported:
            blocks.append(Group(list(self._verdict(plan))))
        if pilot is not None and pilot.warning:
            blocks.append(Paragraph(pilot.warning, "Warning: "))
        blocks.append(Group(list(self._basis())))
        if pilot is not None:
            blocks.append(Bullets("Estimates, which are not guarantees", list(_estimates(pilot))))
        blocks += [Bullets("Assumptions", plan.assumptions), Bullets("Notes", plan.notes)]
        return [*blocks, _comparisons(plan)] if plan.comparisons else blocks

    def as_json(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"class": None, **self.asked}
        if self.model_class is not None:
            summary = {
                "class": class_as_json(self.model_class) | {"text": self.class_text or str(self.model_class)},
                "ln_classifiers": self.ln_classifiers,
                **self.asked,
                "fit_options": fit_options(self.model_class),
            }
        if self.estimates:
            summary["estimates"] = {stage: _plan_as_json(plan) for stage, plan in self.estimates.items()}
        return (
            summary | _plan_as_json(self.plan) | ({} if self.pilot is None else {"pilot": vars(self.pilot)})
        )

    def _headline(self) -> str:
        plan = self.plan
        noun = "test row" if self.model_class is None and not isinstance(plan, StudyPlan) else "row"
        rows = f"{plan.rows} {noun}{'' if plan.rows == 1 else 's'}"
        if isinstance(plan, Support):
            return f"What {rows} support{', as estimated from the pilot' if self.pilot else ''}"
        return f"Estimated from the pilot: about {rows}" if self.pilot else rows

    def _verdict(self, support: Support) -> Iterator[Paragraph]:
        supported = support.supported
        if excess := self.asked.get("excess_error"):
            goal = f"an excess error of {percent_exact(excess)}"
        else:
            goal = f"a certificate of {percent_exact(self.asked['certified_error'])}"
        yield Paragraph(f"For {goal} these rows are {'enough' if supported['enough'] else 'not enough'}.")
        if "max_terms" in supported:
            terms = supported["max_terms"]
            yield Paragraph(
                "not even a constant rule is covered" if terms is None else str(terms), "Most terms: "
            )
        if "bits" in supported:
            width = "not even weights from -1 to 1 are covered"
            if bits := supported["bits"]:
                widest = mention("max_weight", supported["max_weight"])
                width = f"{bits}{' or more' * (bits == MOST_BITS)} ({widest})"
            yield Paragraph(Message(width), "Most bits for a weight: ")

    def _basis(self) -> Iterator[Paragraph]:
        if self.model_class is not None:
            yield Paragraph(self.class_text or str(self.model_class), "Kind of model: ")
        if (nats := self.ln_classifiers) is not None:
            yield Paragraph(f"{nats:.2f} nats (ln of the number of such models)", "Its complexity: ")
        if isinstance(self.plan, Plan):
            yield Paragraph(_METHODS[self.plan.method], "Method: ")
        if self.model_class is not None and (words := fit_options(self.model_class)):
            yield Paragraph(" ".join(words), "Fit with: ")


def fit_options(model_class: ModelClass) -> list[str] | None:
    """The words that make `pactron fit` search this class. Capitals stand for what the user must fill in."""
    if isinstance(model_class, ScoreCards):
        return _words(
            max_terms=model_class.terms,
            max_weight=model_class.max_weight,
            prespecified=True,
            positive="LABEL",
            cuts="COLUMN=CUTS",
            levels="COLUMN=LEVELS",
        )
    if not isinstance(model_class, IntegerWeights) or charged_class(model_class) is not model_class:
        return None
    return _words(
        numeric="raw",
        max_terms="all" if model_class.terms == model_class.features else model_class.terms,
        max_weight=model_class.max_weight,
        max_intercept=model_class.intercept[1],
        prespecified=True,
    )


def _words(**options: object) -> list[str]:
    return [
        word
        for name, value in options.items()
        for word in ([flag_of(name)] if value is True else [flag_of(name), str(value)])
    ]


def _criteria(estimate: tuple[str, EstimatedPlan]) -> Section:
    stage, plan = estimate
    lead = "To develop the score" if stage == "development" else "To validate it on new rows"
    return Section(
        f"{lead}: {counted(plan.rows, 'row')}, about {plan.positives:,} of them positive",
        header=("Criterion", "Rows"),
        rows=tuple((each.goal, f"{each.rows:,}") for each in plan.criteria),
    )


def _estimates(pilot: "PilotEstimates") -> Iterator[str]:
    yield f"A card fitted to the {counted(pilot.rows, 'row')} errs on {percent(pilot.training_error)}."
    if pilot.cross_validated_error is not None and pilot.standard_error is not None:
        yield (
            f"Cross-validation gives {percent(pilot.cross_validated_error)}, with a standard error of "
            f"{percent(pilot.standard_error)}. The plan supposes the larger error, and one mistake more; "
            "a guess of your own overrides it."
        )
    if pilot.cost_nats is not None:
        yield (
            f"The card's complexity is {pilot.cost_nats:.2f} nats. The plan adds what text levels cost "
            "among more rows, and a card from more rows can be more complex still."
        )
    if not pilot.finished:
        yield Message(f"A search ran out of time; a longer {mention('time_limit')} may lower the estimate.")


def _comparisons(plan: Plan | Support) -> Group:
    if isinstance(plan, Plan):
        measure, rows = "Rows", [(each.name, str(each.rows), _standing(each)) for each in plan.comparisons]
    else:
        measure = "Excess error"
        rows = [(each.name, percent_exact(each.value), each.standing) for each in plan.comparisons]
        if excess := plan.supported["excess_error"]:
            rows.insert(0, ("this plan", percent_exact(excess), "sound"))
    words = " ".join(f"{each.name} {each.standing}" for each in plan.comparisons)
    legend = " ".join(text for word, text in _LEGEND.items() if word in words)
    return Group([Table(("Other bounds", measure, "Standing"), rows, (1,)), Paragraph(legend)])


def _standing(size: SampleSize) -> str:
    if size.printed is None or (printed := _printed_rows(size.printed)) == size.rows:
        return size.standing
    return f"{size.standing}; as printed, {'undefined' if printed is None else printed}"


def _printed_rows(printed: float) -> int | None:
    return math.ceil(printed) if math.isfinite(printed) else None


def _plan_as_json(plan: Plan | Support) -> dict[str, Any]:
    stages = {name: _plan_as_json(stage) for name, stage in vars(plan).items() if isinstance(stage, Plan)}
    return vars(plan) | stages | {"comparisons": [_comparison_as_json(each) for each in plan.comparisons]}


def _comparison_as_json(found: FormulaValue) -> dict[str, Any]:
    value = {"rows": found.rows} if isinstance(found, SampleSize) else {"excess_error": found.value}
    printed = {} if found.printed is None else {"printed": _printed_rows(found.printed)}
    return {"name": found.name, **value, **printed, "standing": found.standing, "note": found.note}
