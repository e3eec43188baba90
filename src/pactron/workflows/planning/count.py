"""The class of classifiers that the options name, and the job `count`, which gives its size."""

import math
from dataclasses import dataclass
from typing import Any

from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.documents.blocks import Document, Lines
from pactron.options.declaration import given
from pactron.options.planning import (
    KIND_OF_MODEL,
    USUAL_DIGITS,
    USUAL_TERMS,
    USUAL_WEIGHT,
    CountOptions,
    PlanOptions,
)
from pactron.theory.counting import list_hyperplanes, ln_rounded_up
from pactron.theory.model_classes import (
    IntegerWeights,
    ModelClass,
    RealWeights,
    ScoreCards,
    StatedCost,
    TypicalCards,
)
from pactron.theory.studies import typical_card_cost

ClassOptions = CountOptions | PlanOptions


@dataclass(frozen=True)
class Count:
    """`hyperplanes` and `classifiers` are None for a class of which only an upper bound is known.

    `listed` has each hyperplane as (w_1, ..., w_d, b), if they were asked for.
    """

    model_class: IntegerWeights | ScoreCards
    ln_classifiers: float
    hyperplanes: int | None = None
    classifiers: int | None = None
    listed: tuple[tuple[int, ...], ...] = ()

    def document(self) -> Document:
        nats = self.ln_classifiers
        cost = f"Complexity:  {nats:.6f} nats (ln of the classifiers), or {nats / math.log(2):.2f} bits"
        figures = Lines((f"Class: {self.model_class}", *self._sizes(), cost))
        return [figures, self._list()] if self.listed else [figures]

    def as_json(self) -> dict[str, Any]:
        """The counts are texts, as a reader of JSON may round a long number."""
        exact = self.classifiers is not None
        return {
            "class": class_as_json(self.model_class),
            "exact": exact,
            "hyperplanes": str(self.hyperplanes) if exact else None,
            "classifiers": str(self.classifiers) if exact else None,
            "ln_classifiers": self.ln_classifiers,
        } | ({"list": self.listed} if self.listed else {})

    def _sizes(self) -> list[str]:
        if self.classifiers is not None:
            return [f"Hyperplanes: {self.hyperplanes}", f"Classifiers: {self.classifiers}"]
        nats = self.ln_classifiers
        power = math.ceil(nats / math.log(10) * 1000) / 1000
        most = f"{math.floor(math.exp(nats))}" if nats < 20 else f"10^{power:.3f}"
        return [f"Classifiers: at most {most}; this class has an upper bound in place of an exact count"]

    def _list(self) -> Lines:
        header = (*(f"w{number}" for number in range(1, len(self.listed[0]))), "b")
        width = len(str(self.model_class.max_weight)) + 3
        return Lines(tuple("".join(f"{cell:>{width}}" for cell in row) for row in (header, *self.listed)))


def count(options: CountOptions) -> Count:
    found = _finite_class(options)
    if options.listing:
        allow_only(options, "listing", "features", "max_weight")
    if not (isinstance(found, IntegerWeights) and (options.listing or found.is_countable)):
        return Count(found, found.ln_classifiers)
    listed = tuple(list_hyperplanes(found.features, found.max_weight)) if options.listing else ()
    return Count(found, ln_rounded_up(found.classifiers), found.hyperplanes, found.classifiers, listed)


def class_options(options: ClassOptions) -> list[str]:
    """The names of those that were given."""
    return [each.name for each, _ in given(options) if each.section is KIND_OF_MODEL]


def allow_only(options: ClassOptions, chosen: str, *others: str) -> None:
    """Refuse the options of the class that would have no effect beside `chosen`."""
    for name in class_options(options):
        if name not in (chosen, *others):
            raise UsageError(f"{mention(name)} does not go with {mention(chosen)}.")


def term_limit(options: ClassOptions, usual: int | None = USUAL_TERMS) -> int | None:
    return usual if options.max_terms == "usual" else options.max_terms


def weight_limit(options: ClassOptions, usual: int = USUAL_WEIGHT) -> int:
    return usual if options.max_weight is None else options.max_weight


def typical_cards(options: PlanOptions, columns: int, usual_digits: int = USUAL_DIGITS) -> TypicalCards:
    terms = term_limit(options)
    return typical_card_cost(
        columns,
        max_terms=columns if terms is None else terms,
        max_weight=weight_limit(options),
        digits=usual_digits if options.digits is None else options.digits,
    )


def planned_class(options: PlanOptions) -> ModelClass:
    if options.cost_nats is not None:
        allow_only(options, "cost_nats")
        return StatedCost(options.cost_nats)
    if options.columns is not None:
        allow_only(options, "columns", "max_terms", "max_weight", "digits")
        return typical_cards(options, options.columns)
    if options.digits is not None:
        raise UsageError(f"{mention('digits')} goes with {mention('columns')} or {mention('pilot')}.")
    if options.features is None and options.conditions is None:
        raise UsageError(
            f"Name the kind of model with {mention('columns')}, {mention('conditions')}, "
            f"{mention('features')} or {mention('cost_nats')}, or give a {mention('pilot')} table."
        )
    if options.real_weights:
        allow_only(options, "real_weights", "features", "max_terms")
    elif options.features is None or options.max_intercept is not None:
        return _finite_class(options)
    else:
        # No count covers an unlimited intercept, but the bound for real weights does.
        allow_only(options, "max_intercept", "features", "max_terms", "max_weight")
    assert options.features is not None
    return RealWeights(options.features, max_terms=term_limit(options, None))


def _finite_class(options: ClassOptions) -> IntegerWeights | ScoreCards:
    if options.conditions is not None:
        allow_only(options, "conditions", "max_terms", "max_weight")
        return ScoreCards(options.conditions, max_terms=term_limit(options), max_weight=weight_limit(options))
    if options.features is None:
        raise UsageError(
            f"Name the class with {mention('features')}, or with {mention('conditions')} for score cards."
        )
    if options.max_intercept is None:
        raise UsageError(
            f"With any intercept the class is infinite; give {mention('max_intercept')} a number."
        )
    widest = max((abs(end) for ends in options.weight_range for end in ends), default=0)
    return IntegerWeights(
        options.features,
        weight_limit(options, max(widest, USUAL_WEIGHT)),
        max_terms=term_limit(options, None),
        max_intercept=options.max_intercept,
        signed=options.signed or 0,
        ranges=options.weight_range,
        intercept_range=options.intercept_range,
    )


def class_as_json(model_class: ModelClass) -> dict[str, Any]:
    summary: dict[str, Any] = {"text": str(model_class)}
    if isinstance(model_class, IntegerWeights | RealWeights):
        summary |= {"features": model_class.features, "max_terms": model_class.terms}
    if isinstance(model_class, IntegerWeights):
        summary |= {
            "max_weight": model_class.max_weight,
            "max_intercept": max(map(abs, model_class.intercept)),
        }
    if isinstance(model_class, TypicalCards):
        summary |= {name: value for name, value in vars(model_class).items() if name != "nats"}
    if isinstance(model_class, ScoreCards):
        summary |= {
            "conditions": model_class.conditions,
            "max_terms": model_class.terms,
            "max_weight": model_class.max_weight,
        }
    return summary
