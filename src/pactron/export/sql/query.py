"""The default query, in stages: each cell as text, as a value, as a whole number; the sums; the answers."""

from collections.abc import Mapping
from decimal import Decimal

from pactron.base.errors import ExportError
from pactron.base.messages import mention
from pactron.base.numbers import DAY, EXACT, places, plain, shifted
from pactron.core.answers import Outputs, ReasonColumn, reason_columns
from pactron.core.columns import YES_NO
from pactron.core.conditions import Relation
from pactron.core.record import ModelRecord
from pactron.core.scales import CreditScale
from pactron.core.zones import zone_limits
from pactron.export.fixed_point import WholeModel, float_grids, grid_rules
from pactron.export.inputs import UNITS, Input, gap_words, typed_spellings, yes_no_words
from pactron.export.names import slug
from pactron.export.sql.dialect import (
    Cell,
    Item,
    Stage,
    TextDialect,
    bracketed,
    case,
    chain,
    comment,
    indented,
    lines,
    only_if,
    relation_sign,
)
from pactron.export.sql.expressions import Expressions, level_forms, reason_rank
from pactron.export.sql.source import Source
from pactron.export.terms import Lookup, Part, parts_of
from pactron.wording.terms import term_text


class Query(Expressions):
    """Sums are exact decimals where the database has them, and whole numbers where it does not."""

    dialect: TextDialect

    def __init__(
        self,
        model: ModelRecord,
        dialect: TextDialect,
        source: Source,
        outputs: Outputs,
        decimals: Mapping[str, int],
    ) -> None:
        super().__init__(model, dialect, source, outputs)
        for column in self.inputs.values():
            if column.spec.spelling.grouped and column.spec.spelling.decimal_mark == ",":
                raise ExportError(
                    f"The training file wrote {column.name!r} with points between thousands, and this query "
                    "would read 4.025 as about 4. Load the column as numbers, and use "
                    f"{mention('readable', True)}."
                )
        self.grids, self.operands = {}, {}
        self.whole: WholeModel | None = None
        if dialect.room is not None:
            self.grids, self.whole = float_grids(model, decimals, dialect.room, dialect.title)
        self.cells: dict[str, Cell] = {}
        for position, column in enumerate(self.inputs.values(), 1):
            stem = slug(column.name, f"column_{position}")
            text = self._alias(f"{stem}_text")
            value = text if column.kind == "text" else self._alias(stem)
            self.cells[column.name] = Cell(column, source.raw(column.name), text, value)
            self.operands[column.name] = self._alias(f"{stem}_whole") if column.name in self.grids else value

    def _alias(self, stem: str) -> str:
        return self.source.names.claim(f"pactron_{stem}")

    def text(self) -> str:
        dialect = self.dialect
        losses, ranks = self._reason_stages() if self.outputs.reasons else ([], {})
        stages = [stage for stage in (self._texts(), self._values(), self._wholes() + losses) if stage]
        sums = [Item(self._alias(f"card_{n + 1}_sum"), self._sum(n)) for n in range(len(self.model.cards))]
        totals = [item.name for item in sums]
        sums += ranks.values()
        if not dialect.has_room(sum(map(len, (*stages, sums))), len(self.source.columns)):
            raise ExportError(
                f"This model reads too many columns ({len(self.cells):,}) for one {dialect.title} query; "
                "export for DuckDB instead."
            )
        results = self._results(totals, {name: item.name for name, item in ranks.items()})
        items = [Item(dialect.identifier(name), results[name]) for name in self.outputs.names]
        return self.statement(dialect.assemble(self.source.table, stages, sums, items), self._rules())

    def _sum(self, index: int) -> str:
        card = self.model.cards[index]
        start, factors = card.intercept, [(term, term.points) for term in card.terms]
        if self.whole is None:
            reach = abs(int(start)) + sum(abs(int(factor)) for _, factor in factors)
        else:
            whole, reach = self.whole.cards[index], self.whole.reach
            start, factors = whole.intercept, [(addend.term, addend.factor) for addend in whole.addends]
        addends = [self.dialect.literal(start, reach)]
        for term, factor in factors:
            points = self.term_points(term, self.dialect.literal(factor, reach))
            addends.append(f"{points}  {comment(term_text(term, self.model))}")
        usable = [self._is_usable(cell) for cell in self.cells.values() if cell.column.kind != "text"]
        if not usable:
            return bracketed(chain("+", addends))
        return lines(
            "CASE WHEN", indented(chain("AND", usable)), "THEN", indented(chain("+", addends)), "END"
        )

    def _score(self, total: str) -> str:
        return self.dialect.score(total, self.whole.digits) if self.whole else total

    def _credit_score(self, total: str, scale: CreditScale) -> str:
        if self.whole is None:
            return f"{scale.origin} - {scale.multiplier} * CAST({total} AS numeric)"
        origin, multiplier = (
            self.dialect.literal(value, self.whole.credit_reach)
            for value in (scale.origin * 10**self.whole.digits, scale.multiplier)
        )
        return self._score(f"({origin} - {multiplier} * {total})")

    def _results(self, totals: list[str], ranks: dict[str, str]) -> dict[str, str]:
        model, outputs, total = self.model, self.outputs, totals[0]
        limits = [self.whole.limit(limit) if self.whole else limit for limit in zone_limits(model.zones)]
        results = dict(zip(outputs.scores, map(self._score, totals), strict=True))
        results |= self.answers(totals, self._score(total), limits, ranks)
        if outputs.credit_score and model.credit_scale:
            results[outputs.credit_score] = self._credit_score(total, model.credit_scale)
        for name in outputs.reasons:
            results[name] = only_if(f"{total} IS NOT NULL", results[name])
        if outputs.flag:
            # A cell that cannot be read makes every card's sum NULL.
            results[outputs.flag] = self.unfamiliar([total])
        return results

    def _reason_stages(self) -> tuple[Stage, dict[str, Item]]:
        """What each column lost; and by column, its place among the reasons."""
        columns = reason_columns(self.model)
        stems = [slug(column.name, "column") for column in columns]
        lost = [self._alias(f"{stem}_lost") for stem in stems]
        losses = map(self._loss, columns, parts_of(self.model, self.model.cards[0]))
        return list(map(Item, lost, losses)), {
            column.name: Item(self._alias(f"{stems[index]}_rank"), reason_rank(lost, index))
            for index, column in enumerate(columns)
        }

    def _loss(self, column: ReasonColumn, part: Part) -> str:
        """As a whole number, so that equal losses compare as equal."""
        assert isinstance(part, Lookup)
        digits = max(places(term.points) for term in self.model.cards[0].terms)
        return self.lookup(
            part.cases,
            part.otherwise,
            lambda points: str(shifted(EXACT.subtract(points, column.best), digits)),
        )

    def _rules(self) -> list[str]:
        kinds = {column.kind for column in self.inputs.values()}
        folded = {column.spec.spelling.folded for column in self.inputs.values() if column.kind == "text"}
        rules = [
            "A cell is missing if it is NULL, or one of the words, such as '', listed for its column below."
        ]
        if "number" in kinds:
            rules.append("Numbers may be of any numeric type, or plain text such as -12.5.")
        if kinds & set(UNITS):
            rules.append("Dates and times may be typed or ISO text. One with a time zone counts in UTC.")
        if "yesno" in kinds:
            rules.append("Yes and no may be truth values, 1 and 0, or words.")
        if folded:
            loosely = ", but for letter case and stray spaces" if True in folded else ""
            rules.append(f"Levels are spelled as on the card{loosely}.")
        rules += grid_rules(self.inputs, self.grids, "for the sum to be exact")
        rules.append(
            "A row whose number, date or yes/no cannot be read gets NULL for its score and prediction."
        )
        rules.append(
            "Unlike pactron predict, the query scores a row with a level that training never saw, or a "
            "missing cell where training had none: such a cell meets no condition but 'is missing'."
        )
        if self.outputs.flag:
            rules.append(f"{self.outputs.flag} is true for the rows of these last two points.")
        return rules

    def _texts(self) -> Stage:
        return [Item(cell.text, self._text(cell)) for cell in self.cells.values()]

    def _text(self, cell: Cell) -> str:
        dialect, column = self.dialect, cell.column
        word = kept = f"lower(trim({dialect.text(cell.raw)}))"
        if column.kind == "text":
            word = dialect.text(cell.raw)
            if column.spec.spelling.folded:
                word = dialect.folded(word)
            kept = self._level_text(cell, word)
        elif column.is_ordered:
            kept = (dialect.number_text if column.kind == "number" else dialect.time_text)(cell.raw)
        gaps = gap_words(self.model, column)
        if not gaps:
            return kept
        return lines(f"CASE WHEN NOT {dialect.among(word, gaps)}", f"  THEN {kept} END")

    def _level_text(self, cell: Cell, word: str) -> str:
        """A loader may have taken levels such as 007 or Yes for numbers or truth values."""
        string = self.dialect.string
        cases = [
            f"  WHEN {string(typed)} THEN {string(level_forms(cell.column, [level])[0])}"
            for typed, level in typed_spellings(cell.column).items()
        ]
        if not cases:
            return word
        opening = f"CASE CASE WHEN NOT {self.dialect.is_text(cell.raw)} THEN {word} END"
        return indented(lines(opening, *cases, f"  ELSE {word} END")).lstrip()

    def _values(self) -> Stage:
        return [
            Item(cell.value, self._value(cell)) for cell in self.cells.values() if cell.column.kind != "text"
        ]

    def _value(self, cell: Cell) -> str:
        if cell.column.kind == "number":
            return self.dialect.number(cell)
        if cell.column.is_ordered:
            return self.dialect.time(cell, DAY if cell.column.kind == "date" else 1)
        return case(
            [(self.dialect.among(cell.text, yes_no_words([level])), f"'{level}'") for level in YES_NO]
        )

    def _wholes(self) -> Stage:
        return [
            Item(self.operands[name], self.whole_number(self.inputs[name], self.cells[name].value))
            for name in self.grids
        ]

    def is_missing(self, column: str) -> str:
        return f"{self.cells[column].text} IS NULL"

    def is_among(self, column: str, levels: tuple[str, ...]) -> str:
        cell = self.cells[column]
        forms = list(levels) if cell.column.kind == "yesno" else level_forms(cell.column, levels)
        if len(forms) == 1:
            return f"{cell.value} = {self.dialect.string(forms[0])}"
        return self.dialect.among(cell.value, forms)

    def compares(self, column: str, relation: Relation, number: Decimal) -> str:
        cell = self.cells[column]
        if cell.column.kind == "number":
            return self.dialect.compare(cell, relation, number)
        return f"{cell.value} {relation_sign(relation)} {plain(number)}"

    def is_unseen(self, column: Input) -> str:
        text, seen = self.cells[column.name].text, level_forms(column, column.spec.levels)
        return f"({text} IS NOT NULL AND NOT {self.dialect.among(text, seen)})"

    def _is_usable(self, cell: Cell) -> str:
        """A code is never multiplied, so it may be of any size."""
        name, codes = cell.column.name, cell.column.unmultiplied_codes
        coded = f" OR {self.is_code(name, codes)}" if codes else ""
        return f"({cell.text} IS NULL OR {self.operands[name]} IS NOT NULL{coded})"
