"""The columns that a model reads, each with the terms that read it."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from pactron.core.cards import Op, Term
from pactron.core.columns import Kind
from pactron.core.decimals import places
from pactron.core.errors import UsageError
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.wording import suggestion

UNITS = {"date": "days since 1970-01-01", "datetime": "seconds since 1970-01-01 00:00:00"}


@dataclass(frozen=True)
class Input:
    spec: ColumnSpec
    terms: tuple[Term, ...]

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def kind(self) -> Kind:
        return self.spec.kind

    @property
    def is_ordered(self) -> bool:
        return self.kind not in ("text", "yesno")

    @property
    def is_multiplied(self) -> bool:
        return self.has("times") or self.has("per")

    def has(self, op: Op) -> bool:
        return any(term.op == op for term in self.terms)

    @property
    def cuts(self) -> list[Decimal]:
        return [term.number for term in self.terms if term.op in (">", "<=")]

    @property
    def step_decimals(self) -> int:
        return max((places(term.number) for term in self.terms if term.op == "per"), default=0)

    @property
    def training_size(self) -> Decimal:
        """The largest absolute value in training, or 1 if that was 0."""
        ends = (end.copy_abs() for end in (self.spec.low, self.spec.high) if end)
        return max(ends, default=Decimal(1))

    def level_key(self, level: str) -> str:
        return self.spec.spelling.key(level)

    @cached_property
    def levels(self) -> dict[str, str]:
        """By key, the levels of training and then any other that a term names."""
        found: dict[str, str] = {}
        for level in (*self.spec.levels, *(str(term.value) for term in self.terms if term.op == "=")):
            found.setdefault(self.level_key(level), level)
        return found


def model_inputs(model: ModelRecord) -> list[Input]:
    terms: dict[str, list[Term]] = {spec.name: [] for spec in model.columns}
    for card in model.cards:
        for term in card.terms:
            terms[term.column].append(term)
    return [Input(spec, tuple(terms[spec.name])) for spec in model.columns if terms[spec.name]]


def check_number_columns(option: str, by_column: object, model: ModelRecord) -> None:
    """A column of the fit that no card reads passes, so that a build goes on working after a refit."""
    kinds = {spec.name: spec.kind for spec in model.columns}
    if not isinstance(by_column, Mapping):
        raise UsageError(f"{option} must be a dictionary with column names as keys, not {by_column!r}.")
    for name in by_column:
        if name not in model.features:
            hint = suggestion(str(name), model.features)
            raise UsageError(f"{option} names {name!r}, which is not a column of the model.{hint}")
        if kinds.get(name, "number") != "number":
            raise UsageError(f"{option} is for numbers, and {name!r} is a {kinds[name]} column.")
