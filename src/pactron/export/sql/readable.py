"""The query for typed tables: one CASE for each column's points, then their sum, then the answers."""

from collections.abc import Mapping
from decimal import Decimal

from pactron.base.errors import ExportError
from pactron.base.numbers import EXACT, ordered_text, places, plain, unshifted
from pactron.core.answers import Outputs, reason_columns
from pactron.core.columns import YES_NO
from pactron.core.conditions import Relation
from pactron.core.record import ModelRecord
from pactron.core.zones import zone_limits
from pactron.export.fixed_point import INT32_MAX, ROUNDING_ROOM, float_grids, grid_rules
from pactron.export.inputs import Input, gap_numbers, gap_words
from pactron.export.names import slug
from pactron.export.sql.dialect import (
    ASCII_LOWER,
    BREAK,
    Cell,
    Dialect,
    Item,
    Stage,
    bracketed,
    chain,
    comment,
    lines,
    named,
    only_if,
    relation_sign,
    select,
    value_list,
)
from pactron.export.sql.expressions import Expressions, level_forms, reason_rank
from pactron.export.sql.source import Source
from pactron.export.terms import parts_of
from pactron.wording.cards import shown_score

_ANSWERS = {"no": ("no", "false", "0"), "yes": ("yes", "true", "1")}


class ReadableQuery(Expressions):
    """With a credit scale, the points are those of the credit score, as the printed card has them."""

    def __init__(
        self,
        model: ModelRecord,
        dialect: Dialect,
        source: Source,
        outputs: Outputs,
        decimals: Mapping[str, int],
    ) -> None:
        super().__init__(model, dialect, source, outputs)
        self.grids, whole = float_grids(model, decimals, ROUNDING_ROOM, f"The readable {dialect.title} query")
        self.digits = whole.digits
        if not self.grids and not whole.fits(INT32_MAX * 10**whole.digits):
            raise ExportError(
                "The readable query adds points in 32 bits, and this card's are too large for that."
            )
        self.factor = -model.credit_scale.multiplier if model.credit_scale else 1
        self.wholes = {name: self._alias(name, "whole") for name in self.grids}
        self.operands = {name: f"t.{alias}" for name, alias in self.wholes.items()}

    def text(self) -> str:
        model, names = self.model, self.source.names
        parts = [
            [(self._alias(part.name, "points"), part) for part in parts_of(model, card)]
            for card in model.cards
        ]
        points = [alias for alias, _ in parts[0]]
        losses, ranks = self._reason_stages(points) if self.outputs.reasons else ([], {})
        steps = {
            "whole_numbers": [f"{self._whole(name)} AS {alias}" for name, alias in self.wholes.items()],
            "points": [
                lines(comment(part.title), f"{self.part_points(part, self.factor)} AS {alias}")
                for card in parts
                for alias, part in card
            ],
            "losses": named(losses),
            "ranks": named(ranks.values()),
            **self._sums([[alias for alias, _ in card] for card in parts]),
        }
        # New columns go first: of two with one name, SQLite and DuckDB silently take the first.
        table, written = self.source.table, []
        for step, items in steps.items():
            if items:
                query, table = select([*items, "t.*"], f"{table} AS t"), names.claim(step)
                written.append(f"{table} AS {bracketed(query)}")
        results = self._results({name: f"t.{item.name}" for name, item in ranks.items()})
        result = select([*results, "t.*"], f"{table} AS t")
        return self.statement(lines("WITH " + f",{BREAK}".join(written), result), self._rules())

    def _alias(self, name: str, ending: str) -> str:
        return self.dialect.identifier(
            self.source.names.claim(f"{self.outputs.prefix}{slug(name, 'column')}_{ending}")
        )

    def _rules(self) -> list[str]:
        rules = [
            "The table must be typed: numbers in integer, decimal or double columns (not 4-byte floats), "
            "dates in date columns, times in whole seconds of UTC, yes and no as truth values or 1 and 0, "
            "levels as text, and NULL for a missing cell.",
            *grid_rules(self.inputs, self.grids, "or the score is NULL"),
            "Unlike pactron predict, the query scores a row with a level that training never saw, or a "
            "missing cell where training had none.",
        ]
        if self.model.credit_scale:
            rules.append("The points below are those of the credit score.")
        return rules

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

    def is_unseen(self, column: Input) -> str:
        return f"NOT ({self.is_missing(column.name)} OR {self.is_among(column.name, column.spec.levels)})"

    def _whole(self, name: str) -> str:
        column, value = self.inputs[name], self.source.raw(name)
        if column.spec.kind == "date" or column.spec.kind == "datetime":
            value = self.dialect.since_1970(value, column.spec.kind)
        return self.whole_number(column, value)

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

    def _reason_stages(self, points: list[str]) -> tuple[Stage, dict[str, Item]]:
        """What each column lost; and by column, its place among the reasons. Each column is one part."""
        columns, losses = reason_columns(self.model), []
        for column, own in zip(columns, points, strict=True):
            best = plain(EXACT.multiply(column.best, self.factor))
            loss = f"{best} - t.{own}" if self.factor < 0 else f"t.{own} - {best}"
            exact = self.dialect.exactly(loss, max(self.digits, places(column.best)))
            losses.append(Item(self._alias(column.name, "lost"), exact))
        lost = [f"t.{item.name}" for item in losses]
        return losses, {
            column.name: Item(self._alias(column.name, "rank"), reason_rank(lost, index))
            for index, column in enumerate(columns)
        }

    def _results(self, ranks: dict[str, str]) -> list[str]:
        identifier, outputs = self.dialect.identifier, self.outputs
        scores = [f"t.{identifier(name)}" for name in outputs.scores]
        results = self.answers(scores, scores[0], zone_limits(self.model.zones), ranks)
        if len(scores) > 1 and self.grids:
            known = " AND ".join(f"{score} IS NOT NULL" for score in scores)
            results[outputs.prediction] = only_if(known, results[outputs.prediction])
        if outputs.flag:
            results[outputs.flag] = self.unfamiliar(scores)
        return [f"{expression} AS {identifier(name)}" for name, expression in results.items()]
