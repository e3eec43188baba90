"""The job `formula`: list the published formulas, describe one, or evaluate it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pactron.base.checks import check_rate
from pactron.base.errors import UsageError
from pactron.base.messages import Message, mention
from pactron.base.numbers import as_fraction
from pactron.documents.blocks import Document, Group, Lines, Paragraph, Section
from pactron.options.declaration import given
from pactron.options.teaching import FormulaOptions
from pactron.theory import formulas
from pactron.theory.formulas import FORMULAS, Formula, find_formula
from pactron.theory.standing import FormulaValue, SampleSize

_STAND_INS = {
    "vc_dimension": mention("features"),
    "classifiers": f"{mention('features')} with {mention('max_weight')}",
    "confidence": mention("delta"),
}


@dataclass(frozen=True)
class FormulaList:
    formulas: Mapping[str, Formula]

    def document(self) -> Document:
        sections = (
            Section(f"The {source}", rows=self._rows(source), named=2) for source in ("paper", "slides")
        )
        return [*sections, Paragraph("Run `pactron formula NAME` to see a formula and its options.")]

    def as_json(self) -> dict[str, Any]:
        return {name: FormulaUsage(each).as_json() for name, each in self.formulas.items()}

    def _rows(self, source: str) -> tuple[tuple[str, str], ...]:
        return tuple((name, each.gives) for name, each in self.formulas.items() if each.source == source)


@dataclass(frozen=True)
class FormulaUsage:
    formula: Formula

    def document(self) -> Document:
        arguments = self.formula.arguments
        options = (mention(key) if usual is None else f"[{mention(key)}]" for key, usual in arguments.items())
        stand_ins = (
            f"{others} may stand for {mention(key)}."
            for key, others in _STAND_INS.items()
            if key in arguments
        )
        lines = (f"Options: {' '.join(options)}", *stand_ins)
        return [_statement(self.formula), Lines(tuple(map(Message, lines)))]

    def as_json(self) -> dict[str, Any]:
        return {key: getattr(self.formula, key) for key in ("source", "gives", "expression", "arguments")}


@dataclass(frozen=True)
class FormulaValues:
    """`arguments` are those that were given, and then the defaults that were used."""

    formula: Formula
    arguments: Mapping[str, float]
    values: tuple[FormulaValue, ...]

    def document(self) -> Document:
        at = ", ".join(f"{key} = {_text(value)}" for key, value in self.arguments.items())
        return [
            Group([_statement(self.formula), Paragraph(at, "  at ")]),
            Group([_value_section(value) for value in self.values]),
        ]

    def as_json(self) -> dict[str, Any]:
        values = [
            vars(value) | {"rows": value.rows if isinstance(value, SampleSize) else None}
            for value in self.values
        ]
        return FormulaUsage(self.formula).as_json() | {"arguments": self.arguments, "values": values}


def formula(
    name: str | None, options: FormulaOptions, *, needs_values: bool = False
) -> FormulaList | FormulaUsage | FormulaValues:
    """With no `name` all are listed. One with no arguments is described, or with `needs_values` refused."""
    arguments = _arguments(options)
    if name is None:
        if arguments:
            raise UsageError("Name the formula; `pactron formula` alone lists them.")
        return FormulaList(FORMULAS)
    chosen = find_formula(name)
    if not (arguments or needs_values):
        return FormulaUsage(chosen)
    defaults = {key: value for key, value in chosen.arguments.items() if key not in arguments and value}
    try:
        return FormulaValues(chosen, arguments | defaults, formulas.formula(name, **arguments))
    except UsageError as error:
        typed = {} if options.delta is None else {"confidence": "delta"}
        raise UsageError(
            error.message.styled(lambda key, value: mention(typed.get(key, key), value))
        ) from None


def _arguments(options: FormulaOptions) -> dict[str, float]:
    arguments = {each.name: value for each, value in given(options)}
    if (delta := arguments.pop("delta", None)) is not None:
        if "confidence" in arguments:
            raise UsageError(f"Give {mention('delta')} or {mention('confidence')}, not both.")
        check_rate("delta", delta)
        arguments["confidence"] = float(1 - as_fraction(delta))
        if not 0 < arguments["confidence"] < 1:
            raise UsageError(f"{mention('delta')} must be at least 1e-16, not {delta!r}.")
    return arguments


def _statement(chosen: Formula) -> Lines:
    return Lines((chosen.gives, f"  {chosen.expression}"))


def _value_section(value: FormulaValue) -> Section:
    if isinstance(value, SampleSize):
        figure = f"{value.rows} row{'' if value.rows == 1 else 's'}"
    else:
        figure = _text(value.value)
    printed = () if value.printed is None else (f"As printed: {_text(value.printed)}",)
    note = (value.note,) if value.note else ()
    return Section(f"{value.name}: {figure} ({value.standing})", printed + note)


def _text(number: float) -> str:
    return str(number) if isinstance(number, int) else "undefined" if math.isnan(number) else f"{number:.7g}"
