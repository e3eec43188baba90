"""From tests to terms: what kind each column is, and how its cells are to be read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import assert_never

from msgspec.structs import replace

from pactron.base.messages import quoted, quoted_list, suggestion
from pactron.base.numbers import ordered_text, parse_ordered
from pactron.card_text.phrases import Test, Tree, range_ends, tests_in
from pactron.card_text.source import MAX_DEPTH, VALUE, Line, Quantity, is_quantity, quantity
from pactron.card_text.units import is_no_unit, rival_in_name, unit_key
from pactron.core.cards import Op, Term
from pactron.core.columns import YES_NO, Kind, Spelling, fold
from pactron.core.record import ColumnSpec
from pactron.core.specs import levels_meeting

_ANSWERS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_INEQUALITIES = (">", ">=", "<", "<=")
_FURTHER_CONDITION = r"(?i)[,;] *[^\W\d][\w ]*[<>=≤≥]| (?:unless|but not|if) "
_ORDER = "a line that orders the levels, such as 'stage has the levels {I, II, III}, from lowest to highest'"


@dataclass
class Declared:
    """What the sentences of a card say of one column. `codes` are parts of the text of `line`."""

    line: Line
    title: str | None = None
    unit: str | None = None
    sign: str | None = None
    codes: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    ordered: bool = False
    is_text: bool = False
    by_letter: bool = False


@dataclass
class TypedColumn:
    """One column with all of its `tests`. `known` is the column in the model that the card came from.

    In `printed` text, a yes/no column's levels are spelled as `show` spells them. `decimals` has
    the most with which each number was written.
    """

    name: str
    tests: Sequence[Test]
    declared: Declared
    known: ColumnSpec | None
    printed: bool
    kind: Kind = field(init=False)

    def __post_init__(self) -> None:
        self._named: dict[str, str] = {}
        self.decimals: dict[Decimal, int] = {}
        self._stated_unit = self.declared.unit or (self.known.unit if self.known else None)
        self._unit = self._stated_unit
        self._lines_with_unit: set[int] = set()
        self._levels = self.declared.levels or (self.known.levels if self.known else ())
        self._exact, self._alike = set(self._levels), {fold(level): level for level in self._levels}
        self.kind = self._kind()
        self._spelling = self._how_spelled()
        self._codes = tuple(self._value(code, self.declared.line) for code in self.declared.codes)

    def _kind(self) -> Kind:
        declared, relations = self.declared, {test.relation for test in self.tests}
        if declared.levels or declared.is_text or declared.by_letter:
            return "text"
        values = [(value, test) for test in self.tests if test.relation != "per" for value in test.values]
        known = self.known.kind if self.known else None
        if relations & {*_INEQUALITIES, "times", "per"} or declared.codes:
            if known in ("number", "date", "datetime"):
                return known
            texts = [*declared.codes, *(value for value, _ in values)]
            dates = [text for text in texts if re.match(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}", text)]
            return "datetime" if any(":" in text for text in dates) else "date" if dates else "number"
        answers = (value in YES_NO if self.printed else fold(value) in _ANSWERS for value, _ in values)
        if known != "text" and (relations & {"is true", "is false"} or (values and all(answers))):
            return "yesno"
        if known is not None:
            return known
        # A whole number is tested as a level, which serves a column of numbers as well as one of text.
        others = [(value, test) for value, test in values if not re.fullmatch("-?[0-9]+", value)]
        if others and all(re.fullmatch(VALUE, value) for value, _ in others):
            return quantity(others[0][0], others[0][1].line).kind
        return "text"

    def _how_spelled(self) -> Spelling:
        if self.known is not None and self.known.kind == self.kind:
            return self.known.spelling
        return Spelling(folded=self.kind == "text" and not self.declared.by_letter, unit=self.declared.sign)

    def spec(self, *, names_every_level: bool) -> ColumnSpec:
        """Call this once all the terms are made."""
        self._check_age()
        unit = self.declared.unit or (self._unit if self._lines_with_unit else None)
        if self.known is not None and self.known.kind == self.kind:
            spec = self.known
        else:
            asks = any(test.relation == "missing" for test in self.tests)
            spec = ColumnSpec(
                self.name, self.kind, asks, YES_NO * (self.kind == "yesno"), spelling=self._spelling
            )
        named = tuple(self._named.values()) if names_every_level and self.known is None else ()
        if listed := self.declared.levels or named:
            levels = {self._spelling.key(level): level for level in (*spec.levels, *listed)}
            spec = replace(spec, levels=tuple(levels.values()))
        return replace(spec, title=self.declared.title, unit=unit)

    def term(self, test: Test) -> Term:
        relation = test.relation
        match relation:
            case "missing":
                return Term(self.name, "missing")
            case "else":
                raise test.line.error("'is anything else' can only stand alone, with 0 points.")
            case "times" | "per":
                return self._scaled(test)
            case "is true" | "is false":
                self._need(self.kind in ("yesno", "text"), test, "a comparison, as it holds numbers")
                return Term(self.name, "=", self._level(YES_NO[relation == "is true"], test.line))
            case "=" | "!=":
                return self._on_levels(test) if self.kind in ("text", "yesno") else self._on_numbers(test)
            case ">" | ">=" | "<" | "<=":
                if self.kind != "text":
                    return Term(
                        self.name, relation, self._value(test.values[0], test.line), excluding=self._codes
                    )
                self._need(self.declared.ordered, test, _ORDER)
                order, level = self.declared.levels, self._level(test.values[0], test.line)
                meeting = levels_meeting(order, relation, level)
                self._need(bool(meeting), test, "a cut that some level meets")
                return Term(self.name, relation, level, levels=meeting, order=order)
            case _:
                assert_never(relation)

    def _need(self, holds: bool, test: Test, what: str) -> None:
        if not holds:
            raise test.line.error(f"for {quoted(self.name)}, expected {what}.")

    def _scaled(self, test: Test) -> Term:
        self._need(self.kind != "text", test, "a level, as it holds text")
        if test.relation == "times":
            return Term(self.name, "times", excluding=self._codes)
        step = quantity(test.values[0], test.line)
        self._need(step.kind == "number" and Decimal(step.text) > 0, test, "a step above 0")
        self._check_unit(step, test.line)
        return Term(self.name, "per", step.text, excluding=self._codes)

    def _value(self, text: str, line: Line) -> str:
        if not re.match(rf"\s*[$€£¥]?{VALUE}", text):
            raise line.expected(f"a number, a date such as 2024-01-31, or {_ORDER}", text)
        value = quantity(text, line)
        self._check_unit(value, line)
        if (value.kind, self.kind) == ("date", "datetime"):
            return ordered_text(parse_ordered(f"{value.text} 00:00:00"), "datetime")
        if value.kind != self.kind:
            raise line.expected(f"a {self.kind}, which is what {quoted(self.name)} holds", text)
        if value.kind == "number":
            amount = Decimal(value.text)
            self.decimals[amount] = max(value.decimals, self.decimals.get(amount, 0))
        return value.text

    def _check_unit(self, value: Quantity, line: Line) -> None:
        unit = value.unit
        if unit is None:
            return
        self._lines_with_unit.add(line.number)
        if self._stated_unit is not None and unit_key(unit) == unit_key(self._stated_unit):
            return
        if is_no_unit(unit, value.text):
            raise line.error(
                f"{quoted(unit)} after {value.text} is no unit, and would be lost. Write the number out in "
                "full, and join conditions with 'and'. If it is a unit, add the line "
                f"{quoted(f'{self.name} is measured in {unit}.', 200)}"
            )
        other = self._unit or self._spelling.unit or rival_in_name(self.name, unit)
        if other is not None and unit_key(unit) != unit_key(other):
            raise line.error(
                f"{self.name!r} is in {unit} here, but in {other} elsewhere. Nothing is converted, so use "
                "one unit."
            )
        self._unit = self._unit or unit

    def _check_age(self) -> None:
        """An age without a unit is in years, so `age > 65` and `age < 6 months` have two."""
        if (
            fold(self.name) != "age"
            or self._stated_unit
            or unit_key(self._unit or "years") == unit_key("years")
        ):
            return
        for test in self.tests:
            if test.values and test.line.number not in self._lines_with_unit:
                raise test.line.error(
                    f"{self.name!r} has no unit here, but is in {self._unit} elsewhere. Nothing is "
                    "converted, so write one unit on every line."
                )

    def _on_numbers(self, test: Test) -> Term:
        parts = []
        for text in test.values:
            ends = None if is_quantity(text) else range_ends(text)
            low, high = (self._value(end, test.line) for end in ends or (text, text))
            if test.relation == "!=":
                parts.append(joined("any", [self._cut("<", low), self._cut(">", high)]))
            elif ends:
                parts.append(joined("all", [self._cut(">=", low), self._cut("<=", high)]))
            else:
                parts.append(Term(self.name, "==", low))
        return joined("any" if test.relation == "=" else "all", parts)

    def _cut(self, op: Op, value: str) -> Term:
        return Term(self.name, op, value, excluding=self._codes)

    def _on_levels(self, test: Test) -> Term:
        levels = tuple(dict.fromkeys(self._level(value, test.line) for value in test.values))
        if test.relation == "!=":
            every = YES_NO if self.kind == "yesno" else self._levels
            levels = tuple(level for level in every if level not in levels)
            # A rare level is not listed, so it would earn nothing although it is none of those named.
            has_others = self.known is not None and self.known.has_rare_levels and not self.declared.levels
            self._need(
                bool(levels) and not has_others,
                test,
                "the levels that do earn points, as in 'ward in {north, south}'",
            )
        return Term(self.name, "=", levels[0]) if len(levels) == 1 else Term(self.name, "in", levels=levels)

    def _level(self, text: str, line: Line) -> str:
        level = line.literal(text)
        if self.kind == "yesno":
            answer = (_ANSWERS | {"1": "yes", "0": "no"}).get(fold(level).removesuffix("."))
            if answer is None:
                raise line.expected(f"yes or no for {quoted(self.name)}", text)
            return answer
        if not line.is_quoted(text) and re.search(r'[{}]|^"', level):
            raise line.expected("a level, with any quote or brace closed", text)
        if level in self._exact or fold(level) in self._alike:
            return level if level in self._exact else self._alike[fold(level)]
        if not (self.printed or line.is_quoted(text)) and re.search(_FURTHER_CONDITION, text):
            raise line.expected("'and' or 'or' between conditions, or quotes round a level", text)
        if self.declared.levels:
            raise line.expected(f"one of the levels {quoted_list(self._levels)}", text)
        if self._levels and self._spelling.key(level) not in self._named:
            self._check_new(level, line)
        return self._named.setdefault(self._spelling.key(level), level)

    def _check_new(self, level: str, line: Line) -> None:
        """The model lists its column's levels, and this is none of them."""
        assert self.known is not None
        nearest = suggestion(level, self._levels)
        if self.known.has_rare_levels and not nearest:
            line.warn(f"few training rows or none had {self.name} = {level!r}.")
            return
        raise line.error(
            f"the model knows no {self.name} = {level!r}.{nearest} To add a level, list them all on a line "
            "such as 'ward has the levels {north, south, east}.'"
        )


def joined(op: Op, parts: Sequence[Term]) -> Term:
    return parts[0] if len(parts) == 1 else Term(parts[0].column, op, parts=tuple(parts))


def _depth(term: Term) -> int:
    return 1 + max(map(_depth, term.parts)) if term.parts else 0


def term_of(tree: Tree, column_of: Callable[[str], TypedColumn]) -> Term:
    if isinstance(tree, Test):
        return column_of(tree.name).term(tree)
    term = joined(tree.op, [term_of(part, column_of) for part in tree.parts])
    if _depth(term) > MAX_DEPTH:
        raise next(tests_in(tree)).line.too_deep()
    if term.is_range and not term.parts[0].levels:
        low, high = term.parts
        if low.number > high.number or (low.number == high.number and (low.op, high.op) != (">=", "<=")):
            raise next(tests_in(tree)).line.error(f"no value lies in the range {term.text}.")
    return term
