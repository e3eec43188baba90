"""The conditions, points, sums and answers of a query.

A test on a missing cell is NULL, which `CASE` takes for false. Nothing here negates such a test, so that
holds for whole conditions too.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import assert_never

from pactron.base.numbers import EXACT, plain, shifted, unshifted
from pactron.core.answers import Outputs
from pactron.core.cards import Term
from pactron.core.conditions import Comparison, Condition, Relation, Scaled, meaning
from pactron.core.record import ModelRecord
from pactron.core.scales import LEAST_RISK, Logistic
from pactron.export.fixed_point import Grid
from pactron.export.inputs import Input, spellings
from pactron.export.names import typed_labels
from pactron.export.preface import preface, wrapped
from pactron.export.sql.dialect import (
    BREAK,
    Dialect,
    as_folded,
    case,
    chain,
    chunks,
    comment,
    indented,
    lines,
    only_if,
)
from pactron.export.sql.source import Source
from pactron.export.terms import ConditionWriter, Lookup, Part, Product

_WIDEST_LOGIT = 36  # Beyond it a risk is at its limit, and PostgreSQL's exp() would come to fail.


class Expressions(ConditionWriter[str]):
    """What both forms of query are built from. A subclass reads the cells and lays the query out."""

    grids: dict[str, Grid]  # Of the columns that are multiplied as whole numbers.
    operands: dict[str, str]  # What points multiply; NULL if the cell is missing or unusable.

    def __init__(self, model: ModelRecord, dialect: Dialect, source: Source, outputs: Outputs) -> None:
        self.model, self.dialect, self.source, self.outputs = model, dialect, source, outputs
        self.inputs = source.inputs

    @abstractmethod
    def compares(self, column: str, relation: Relation, number: Decimal) -> str: ...

    @abstractmethod
    def is_unseen(self, column: Input) -> str:
        """Whether the cell has a level that training never saw."""

    def is_code(self, column: str, codes: Iterable[Decimal]) -> str:
        return " OR ".join(self.compares(column, "==", code) for code in codes)

    def comparison(self, test: Comparison) -> str:
        holds = self.compares(test.column, test.relation, test.number)
        # The cell is present wherever `holds` is true.
        return f"{holds} AND NOT ({self.is_code(test.column, test.excluding)})" if test.excluding else holds

    def all_of(self, parts: list[str]) -> str:
        return " AND ".join(f"({part})" for part in parts)

    def any_of(self, parts: list[str]) -> str:
        return " OR ".join(f"({part})" for part in parts)

    def whole_number(self, column: Input, value: str) -> str:
        """The cell as a whole number of its grid, or NULL where that would change the score."""
        grid = self.grids[column.name]
        whole = self.dialect.rounded(f"{value} * 1e{grid.decimals}")
        doubles = self.dialect.grid_doubles(whole, grid.decimals)
        if column.is_per_unit:
            result = lines(f"CASE WHEN {value} IN ({', '.join(doubles)})", f"    THEN {whole} END")
        else:
            below = " AND ".join(f"{value} < {double}" for double in doubles)
            result = lines(whole, f"    - CASE WHEN {below} THEN 1 ELSE 0 END")
        end = f"{grid.high} / 1e{grid.decimals}"
        return lines(f"CASE WHEN {value} BETWEEN -{end} AND {end} THEN", f"  {result} END")

    def _units(self, what: Scaled) -> str:
        operand = self.operands[what.column]
        if what.step is None:
            return operand
        if grid := self.grids.get(what.column):
            return self.dialect.steps(operand, shifted(what.step, grid.decimals))
        # The operator / rounds a quotient of decimals, so floor() of it can be one too high.
        step = plain(what.step)
        return f"(div({operand}, {step}) - CAST(mod({operand}, {step}) < 0 AS integer))"

    def term_points(self, term: Term, factor: str) -> str:
        """What one term adds to a sum, on one line."""
        what = meaning(term)
        if not isinstance(what, Scaled):
            return f"CASE WHEN {self.condition(what)} THEN {factor} ELSE 0 END"
        product = f"{factor} * coalesce({self._units(what)}, 0)"
        if not what.excluding:
            return product
        return f"CASE WHEN {self.is_code(what.column, what.excluding)} THEN 0 ELSE {product} END"

    def part_points(self, part: Part, factor: int) -> str:
        """What one part of a scorecard adds to a sum, times `factor`, with a line for each bin."""

        def shown(points: int | Decimal) -> str:
            return plain(EXACT.multiply(points, factor))

        match part:
            case Lookup():
                return self.lookup(part.needed_cases, part.otherwise, shown)
            case Product(value=what):
                product = f"{shown(part.points)} * {self._units(what)}"
                if what.step is None and (decimals := self.grids[what.column].decimals):
                    product += f" * {plain(unshifted(1, decimals))}"
                unscored = [self.is_missing(what.column)]
                if what.excluding:
                    unscored.append(self.is_code(what.column, what.excluding))
                return case([(test, "0") for test in unscored], product)
            case _:
                assert_never(part)

    def lookup(
        self,
        cases: Iterable[tuple[Condition, int | Decimal]],
        otherwise: int | Decimal,
        written: Callable[[int | Decimal], str],
    ) -> str:
        """The points of the first case that holds, as `written` gives them."""
        return case([(self.condition(test), written(points)) for test, points in cases], written(otherwise))

    def answers(
        self, totals: list[str], score: str, limits: Sequence[int | Decimal], ranks: dict[str, str]
    ) -> dict[str, str]:
        """By output: the class, the risk, the zone and the reasons.

        `totals` are the cards' sums, and `limits` part the zones in the same units. `score` is the first
        card's score, and `ranks` has each column's `reason_rank`.
        """
        model, outputs, string = self.model, self.outputs, self.dialect.string
        found = {outputs.prediction: self._prediction(totals)}
        if outputs.risk and model.logistic:
            found[outputs.risk] = self._risk(model.logistic, score)
        if outputs.zone:
            tests = [*(f"{totals[0]} <= {plain(limit)}" for limit in limits), f"{totals[0]} IS NOT NULL"]
            found[outputs.zone] = case(
                [(test, string(zone.name)) for test, zone in zip(tests, model.zones, strict=True)]
            )
        for place, name in enumerate(outputs.reasons, 1):
            found[name] = case([(f"{rank} = {place}", string(column)) for column, rank in ranks.items()])
        return found

    def _prediction(self, totals: list[str]) -> str:
        model, greatest = self.model, self.dialect.greatest
        labels = [self.dialect.label(label) for label in typed_labels(model)]
        choices = [(total, labels[card.label]) for total, card in zip(totals, model.cards, strict=True)]
        if model.rule == "first":
            cases = [(f"{total} > 0", label) for total, label in choices]
            return case([*cases, (f"{totals[-1]} <= 0", labels[model.default_label])])
        if greatest is None:
            cases = [
                (" AND ".join(f"{total} >= {other}" for other in totals if other != total), label)
                for total, label in choices
            ]
            return case(cases)
        while len(totals) > 1:
            totals = [
                f"{greatest}({', '.join(group)})" if len(group) > 1 else group[0] for group in chunks(totals)
            ]
        return case(choices, of=totals[0])

    def _risk(self, curve: Logistic, score: str) -> str:
        slope, offset, least, most = (
            repr(value) + "e0" * ("e" not in repr(value))
            for value in map(float, (curve.slope, curve.offset, LEAST_RISK, 1 - LEAST_RISK))
        )
        logit = f"{slope} * CAST({score} AS {self.dialect.double_type}) + {offset}"
        ends = [(f"{logit} < -{_WIDEST_LOGIT}", least), (f"{logit} > {_WIDEST_LOGIT}", most)]
        return case(ends, f"1 / (1 + exp(-({logit})))")

    def unfamiliar(self, totals: list[str]) -> str:
        """A truth value that is never NULL."""
        tests = [f"{total} IS NULL" for total in totals]
        for name, column in self.inputs.items():
            if not column.spec.had_missing:
                tests.append(self.is_missing(name))
            if column.has_closed_levels:
                tests.append(self.is_unseen(column))
        true, false = self.dialect.true, self.dialect.false
        return lines("CASE WHEN", indented(chain("OR", tests)), f"THEN {true} ELSE {false} END")

    def statement(self, query: str, rules: list[str]) -> str:
        """The finished text, which opens with the card and with the `rules` that the table must keep."""
        remarks = [*preface(self.model), "", self.dialect.requirement(self.model)]
        remarks += [line for rule in rules for line in wrapped(f"- {rule}", "  ")]
        return lines(*map(comment, remarks), f"{query};", "").replace(BREAK, "\n")


def reason_rank(losses: list[str], own: int) -> str:
    """The place, from 1, of a column among a row's reasons. NULL where it lost nothing."""
    ahead = [
        f"CASE WHEN {other} {'>=' if index < own else '>'} {losses[own]} THEN 1 ELSE 0 END"
        for index, other in enumerate(losses)
        if index != own
    ]
    return only_if(f"{losses[own]} > 0", chain("+", ["1", *ahead]))


def level_forms(column: Input, levels: Iterable[str], fold: Callable[[str], str] = as_folded) -> list[str]:
    """What a cell of one of `levels` can be. `fold` is what the query does to it, if the column is folded."""
    if not column.spec.spelling.folded:
        return list(levels)
    known = ((column.levels[column.level_key(level)], level) for level in levels)
    forms = (form for trained, named in known for form in (*spellings(column, trained), named))
    return list(dict.fromkeys(map(fold, forms)))
