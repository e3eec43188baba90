"""The query for typed tables: one CASE for each column's points, then their sum, then the answers."""

from collections.abc import Mapping
from decimal import Decimal
from typing import assert_never

from pactron.base.errors import ExportError
from pactron.base.numbers import EXACT, ordered_text, places, plain, unshifted
from pactron.core.answers import Outputs, reason_columns
from pactron.core.columns import YES_NO
from pactron.core.conditions import Relation
from pactron.core.record import ModelRecord
from pactron.core.zones import zone_limits
from pactron.export.fixed_point import DOUBLE, ROUNDING_ROOM, float_grids, grid_text
from pactron.export.inputs import Input, gap_numbers, gap_words
from pactron.export.names import slug
from pactron.export.preface import preface, wrapped
from pactron.export.sql import answers
from pactron.export.sql.conditions import ConditionWriter, level_forms
from pactron.export.sql.dialect import (
    ASCII_LOWER,
    BREAK,
    Cell,
    Dialect,
    bracketed,
    chain,
    comment,
    indented,
    lines,
    relation_sign,
    select,
    value_list,
)
from pactron.export.sql.source import Source
from pactron.export.sql.sums import fixed_point
from pactron.export.terms import Lookup, Part, Product, parts_of
from pactron.wording.cards import shown_score

_INT32_MAX = 2**31 - 1
_ANSWERS = {"no": ("no", "false", "0"), "yes": ("yes", "true", "1")}


class ReadableQuery(ConditionWriter):
    """With a credit scale, the points are those of the credit score, as the printed card has them."""

    def __init__(
        self,
        model: ModelRecord,
        dialect: Dialect,
        source: Source,
        outputs: Outputs,
        decimals: Mapping[str, int],
    ) -> None:
        self.model, self.dialect, self.source, self.outputs = model, dialect, source, outputs
        self.inputs = {column.name: column for column in source.inputs}
        self.grids, whole = float_grids(
            model,
            source.inputs,
            decimals,
            lambda _: DOUBLE,
            ROUNDING_ROOM,
            f"The readable {dialect.title} query",
        )
        self.digits = whole.digits
        if not self.grids and not whole.fits(_INT32_MAX * 10**whole.digits):
            raise ExportError(
                "The readable query adds points in 32 bits, and this card's are too large for that."
            )
        self.factor = -model.credit_scale.multiplier if model.credit_scale else 1
        self.wholes = {name: self._alias(name, "whole") for name in self.grids}

    def text(self) -> str:
        model, names = self.model, self.source.names
        parts = [
            [(self._alias(part.name, "points"), part) for part in parts_of(model, card)]
            for card in model.cards
        ]
        points = [alias for alias, _ in parts[0]]
        losses, ranks, reasons = self._reasons(points) if self.outputs.reasons else ([], [], [])
        steps = {
            "whole_numbers": [f"{self._whole(name)} AS {alias}" for name, alias in self.wholes.items()],
            "points": [
                lines(comment(part.title), f"{self._points(part)} AS {alias}")
                for card in parts
                for alias, part in card
            ],
            "losses": losses,
            "ranks": ranks,
            **self._sums([[alias for alias, _ in card] for card in parts]),
        }
        # New columns go first: of two with one name, SQLite and DuckDB silently take the first.
        table, written = self.source.table, []
        for step, items in steps.items():
            if items:
                query, table = select([*items, "t.*"], f"{table} AS t"), names.claim(step)
                written.append(f"{table} AS {bracketed(query)}")
        result = select([*self._answers(reasons), "t.*"], f"{table} AS t")
        remarks = map(comment, [*preface(model), "", *self._conventions()])
        return lines(*remarks, "WITH " + f",{BREAK}".join(written), f"{result};", "").replace(BREAK, "\n")

    def _alias(self, name: str, ending: str) -> str:
        return self.dialect.identifier(
            self.source.names.claim(f"{self.outputs.prefix}{slug(name, 'column')}_{ending}")
        )

    def _conventions(self) -> list[str]:
        rules = [
            "The table must be typed: numbers in integer, decimal or double columns (not 4-byte floats), "
            "dates in date columns, times in whole seconds of UTC, yes and no as truth values or 1 and 0, "
            "levels as text, and NULL for a missing cell.",
            *(
                f'"{name}" must be {grid_text(self.inputs[name], grid)}, or the score is NULL.'
                for name, grid in self.grids.items()
                if self.inputs[name].kind == "number"
            ),
            "Unlike pactron predict, the query scores a row with a level that training never saw, or a "
            "missing cell where training had none.",
        ]
        if self.model.credit_scale:
            rules.append("The points below are those of the credit score.")
        return [
            self.dialect.requirement(self.model),
            *(line for rule in rules for line in wrapped(f"- {rule}", "  ")),
        ]

    def _level(self, column: Input) -> str:
        return self.dialect.level(
            self.source.raw(column.name), column.spec.spelling.folded or column.kind == "yesno"
        )

    def _gap_codes(self, column: Input) -> list[Decimal]:
        return gap_numbers(self.model, column) if column.kind == "number" else []

    def is_missing(self, column: str) -> str:
        raw, read = self.source.raw(column), self.inputs[column]
        if read.kind == "text" and (words := gap_words(self.model, read)):
            # A column of text keeps words such as NA, whatever loaded it.
            return f"{raw} IS NULL OR {self._level(read)} IN {value_list(map(self.dialect.string, words))}"
        if codes := self._gap_codes(read):
            return f"{raw} IS NULL OR {raw} IN {value_list(map(plain, codes))}"
        return f"{raw} IS NULL"

    def is_among(self, column: str, levels: tuple[str, ...]) -> str:
        read = self.inputs[column]
        if read.kind == "yesno":
            forms = [word for level in YES_NO if level in levels for word in _ANSWERS[level]]
        else:
            forms = level_forms(read, levels, lambda form: form.strip(" ").translate(ASCII_LOWER))
        return f"{self._level(read)} IN {value_list(map(self.dialect.string, forms))}"

    def compares(self, column: str, relation: Relation, number: Decimal) -> str:
        raw, read, dialect = self.source.raw(column), self.inputs[column], self.dialect
        if read.spec.kind == "date" or read.spec.kind == "datetime":
            kind = read.spec.kind
            moment = dialect.moment(ordered_text(number, kind), kind)
            return f"{dialect.typed_moment(raw, kind)} {relation_sign(relation)} {moment}"
        holds = dialect.compare(Cell(read, raw, f"CAST({raw} AS VARCHAR)", raw), relation, number)
        codes = self._gap_codes(read)
        return f"({holds} AND {raw} NOT IN {value_list(map(plain, codes))})" if codes else holds

    def _whole(self, name: str) -> str:
        column, value = self.inputs[name], self.source.raw(name)
        if column.spec.kind == "date" or column.spec.kind == "datetime":
            value = self.dialect.since_1970(value, column.spec.kind)
        return fixed_point(self.dialect, column, value, self.grids[name])

    def _shown(self, points: int | Decimal) -> str:
        return plain(EXACT.multiply(points, self.factor))

    def _points(self, part: Part) -> str:
        match part:
            case Lookup():
                cases = [(self.condition(test), self._shown(points)) for test, points in part.needed_cases]
                otherwise = self._shown(part.otherwise)
            case Product():
                name, codes = part.value.column, part.value.excluding
                cases = [(self.is_missing(name), "0"), *[(self.is_code(name, codes), "0")] * bool(codes)]
                otherwise = f"{self._shown(part.points)} * {self._units(name, part.value.step)}"
            case _:
                assert_never(part)
        if not cases:
            return otherwise
        return lines(
            "CASE", *(f"  WHEN {test} THEN {points}" for test, points in cases), f"  ELSE {otherwise}", "END"
        )

    def _units(self, name: str, step: Decimal | None) -> str:
        whole, decimals = f"t.{self.wholes[name]}", self.grids[name].decimals
        if step is not None:
            return self.dialect.steps(whole, int(EXACT.scaleb(step, decimals)))
        return f"{whole} * {plain(unshifted(1, decimals))}" if decimals else whole

    def _sums(self, points: list[list[str]]) -> dict[str, list[str]]:
        dialect, outputs, scale = self.dialect, self.outputs, self.model.credit_scale
        starts = [shown_score(self.model, card.intercept) for card in self.model.cards]
        totals = [
            dialect.exactly(chain("+", [plain(start), *(f"t.{alias}" for alias in aliases)]), self.digits)
            for start, aliases in zip(starts, points, strict=True)
        ]
        scores = list(map(dialect.identifier, outputs.scores))
        if scale is None or outputs.credit_score is None:
            return {"scores": [f"{total} AS {name}" for total, name in zip(totals, scores, strict=True)]}
        credit = dialect.identifier(outputs.credit_score)
        # Division gives a double in some databases and a rounded decimal in others.
        score = (
            f"({scale.origin} - t.{credit}){f' * {10**self.digits}' * bool(self.digits)} / {scale.multiplier}"
        )
        score = dialect.rounded(score) + (f" * {plain(unshifted(1, self.digits))}" if self.digits else "")
        return {
            "credit_scores": [f"{totals[0]} AS {credit}"],
            "scores": [f"{dialect.exactly(score, self.digits)} AS {scores[0]}"],
        }

    def _reasons(self, points: list[str]) -> tuple[list[str], list[str], list[str]]:
        """The items of the losses, of the ranks, and the reasons. Each column with bins is one part."""
        columns = reason_columns(self.model)
        lost = [self._alias(column.name, "lost") for column in columns]
        ranks = [self._alias(column.name, "rank") for column in columns]
        losses = []
        for column, own, alias in zip(columns, points, lost, strict=True):
            best = self._shown(column.best)
            loss = f"{best} - t.{own}" if self.factor < 0 else f"t.{own} - {best}"
            losses.append(f"{self.dialect.exactly(loss, max(self.digits, places(column.best)))} AS {alias}")
        qualified = [f"t.{alias}" for alias in lost]
        by_name = {column.name: f"t.{rank}" for column, rank in zip(columns, ranks, strict=True)}
        return (
            losses,
            [f"{answers.reason_rank(qualified, index)} AS {rank}" for index, rank in enumerate(ranks)],
            [answers.reason(self.dialect, by_name, place + 1) for place in range(len(self.outputs.reasons))],
        )

    def _answers(self, reasons: list[str]) -> list[str]:
        model, dialect, outputs = self.model, self.dialect, self.outputs
        scores = [f"t.{dialect.identifier(name)}" for name in outputs.scores]
        results = {outputs.prediction: answers.prediction(dialect, model, scores)}
        if len(scores) > 1 and self.grids:
            known = " AND ".join(f"{score} IS NOT NULL" for score in scores)
            results[outputs.prediction] = lines(
                f"CASE WHEN {known} THEN", indented(results[outputs.prediction]), "END"
            )
        if outputs.risk and model.logistic:
            results[outputs.risk] = answers.risk(dialect, model.logistic, scores[0])
        if outputs.zone:
            limits = list(map(plain, zone_limits(model.zones)))
            results[outputs.zone] = answers.zone(dialect, model, scores[0], limits)
        results |= dict(zip(outputs.reasons, reasons, strict=True))
        if outputs.flag:
            results[outputs.flag] = self._unfamiliar(scores)
        return [f"{expression} AS {dialect.identifier(name)}" for name, expression in results.items()]

    def _unfamiliar(self, scores: list[str]) -> str:
        tests = [f"{score} IS NULL" for score in scores]
        for name, column in self.inputs.items():
            if not column.spec.had_missing:
                tests.append(self.is_missing(name))
            if column.has_closed_levels:
                tests.append(f"NOT ({self.is_missing(name)} OR {self.is_among(name, column.spec.levels)})")
        return answers.any_true(self.dialect, tests)
