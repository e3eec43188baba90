"""The options with which `count` and `plan` name a class of classifiers."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Self

from pactron.base.errors import UsageError
from pactron.cli import syntax
from pactron.cli.options import Texts, option

if TYPE_CHECKING:
    from pactron.theory.model_classes import IntegerWeights, ModelClass, ScoreCards

DEFAULT_WEIGHT = DEFAULT_TERMS = 5

SECTION = "The kind of model"
Features = Annotated[
    int | None, option(SECTION, "D", "The paper's kind: a whole weight for each of D numbers, as they stand.")
]
Conditions = Annotated[
    int | None, option(SECTION, "G", "Cards made of G yes/no conditions, listed beforehand.")
]
MaxWeight = Annotated[int | None, option(SECTION, "K", "Weights, or points, run from -K to K. [default: 5]")]
MaxTerms = Annotated[
    str | None, option(SECTION, "N", "The most terms. [default: all for --features, else 5]")
]
MaxIntercept = Annotated[
    str | None, option(SECTION, "B", "The intercept runs from -B to B, or any. [default: K]")
]
Signed = Annotated[int | None, option(SECTION, "N", "This many weights have a sign fixed in advance.")]
WeightRanges = Annotated[Texts, option(SECTION, "LOW:HIGH", "One weight's own range. Repeatable.")]
InterceptRange = Annotated[str | None, option(SECTION, "LOW:HIGH", "The intercept's own range.")]


@dataclass(frozen=True)
class ClassOptions:
    features: int | None
    conditions: int | None
    max_weight: int | None
    max_terms: str | None
    max_intercept: str | None
    signed: int | None
    weight_range: Texts
    intercept_range: str | None
    columns: int | None = None
    cost_nats: float | None = None
    real_weights: bool | None = None

    @classmethod
    def of(cls, typed: dict[str, Any]) -> Self:
        return cls(**{field.name: typed[field.name] for field in fields(cls) if field.name in typed})

    @property
    def given(self) -> list[str]:
        return [
            name
            for name, value in vars(self).items()
            if value is not None and value is not False and value not in ([], ())
        ]

    @property
    def weight(self) -> int:
        return DEFAULT_WEIGHT if self.max_weight is None else self.max_weight

    def terms(self, default: int | None) -> int | None:
        return default if self.max_terms is None else syntax.term_limit(self.max_terms)

    def intercept(self, default: int | None) -> int | None:
        return default if self.max_intercept is None else syntax.intercept_limit(self.max_intercept)

    def allow_only(self, chosen: str, *others: str) -> None:
        """Refuse the options that would have no effect beside `chosen`."""
        for name in self.given:
            if name not in (chosen, *others):
                raise UsageError(f"{flag(name)} does not go with {flag(chosen)}.")

    def finite_class(self) -> "IntegerWeights | ScoreCards":
        from pactron.theory.model_classes import IntegerWeights, ScoreCards

        if self.conditions is not None:
            self.allow_only("conditions", "max_terms", "max_weight")
            return ScoreCards(self.conditions, max_terms=self.terms(DEFAULT_TERMS), max_weight=self.weight)
        if self.features is None:
            raise UsageError("Name the class with --features, or with --conditions for score cards.")
        intercept = self.intercept(self.weight)
        if intercept is None:
            raise UsageError("With any intercept the class is infinite; give --max-intercept a number.")
        ranges = [syntax.whole_range("--weight-range", text) for text in self.weight_range or ()]
        widest = max((abs(end) for ends in ranges for end in ends), default=0)
        return IntegerWeights(
            self.features,
            max(widest, DEFAULT_WEIGHT) if self.max_weight is None else self.max_weight,
            max_terms=self.terms(None),
            max_intercept="max_weight" if self.max_intercept is None else intercept,
            signed=self.signed or 0,
            ranges=ranges,
            intercept_range=None
            if self.intercept_range is None
            else syntax.whole_range("--intercept-range", self.intercept_range),
        )

    def model_class(self) -> "ModelClass":
        from pactron.theory.model_classes import RealWeights, StatedCost
        from pactron.theory.study import typical_card_cost

        if self.cost_nats is not None:
            self.allow_only("cost_nats")
            return StatedCost(self.cost_nats)
        if self.columns is not None:
            self.allow_only("columns", "max_terms", "max_weight")
            terms = self.terms(DEFAULT_TERMS)
            return typical_card_cost(
                self.columns, max_terms=self.columns if terms is None else terms, max_weight=self.weight
            )
        if self.features is None and self.conditions is None:
            raise UsageError(
                "Name the kind of model with --columns, --conditions, --features or --cost-nats, or give a "
                "--pilot table."
            )
        if self.real_weights:
            self.allow_only("real_weights", "features", "max_terms")
        elif self.features is None or self.intercept(0) is not None:
            return self.finite_class()
        else:
            # No count covers an unlimited intercept, but the bound for real weights does.
            self.allow_only("max_intercept", "features", "max_terms", "max_weight")
        assert self.features is not None
        return RealWeights(self.features, max_terms=self.terms(None))


def class_summary(model_class: "ModelClass") -> dict[str, Any]:
    """The class for `--json`."""
    from pactron.theory.model_classes import IntegerWeights, RealWeights, ScoreCards

    summary: dict[str, Any] = {"text": str(model_class)}
    if isinstance(model_class, IntegerWeights | RealWeights):
        summary |= {"features": model_class.features, "max_terms": model_class.terms}
    if isinstance(model_class, IntegerWeights):
        summary |= {
            "max_weight": model_class.max_weight,
            "max_intercept": max(map(abs, model_class.intercept)),
        }
    if isinstance(model_class, ScoreCards):
        summary |= {
            "conditions": model_class.conditions,
            "max_terms": model_class.terms,
            "max_weight": model_class.max_weight,
        }
    return summary


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
