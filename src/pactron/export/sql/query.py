"""The default query, in stages: each cell as text, as a value, as a whole number; the sums; the answers."""

from collections.abc import Mapping
from decimal import Decimal

from pactron.base.errors import ExportError
from pactron.base.numbers import DAY, EXACT, places, plain, shifted
from pactron.core.answers import Outputs, reason_columns
from pactron.core.cards import Term
from pactron.core.columns import YES_NO
from pactron.core.conditions import Relation, Scaled, meaning
from pactron.core.record import ModelRecord
from pactron.core.zones import zone_limits
from pactron.export.fixed_point import grid_text
from pactron.export.inputs import UNITS, gap_words, typed_spellings
from pactron.export.names import slug
from pactron.export.preface import preface, wrapped
from pactron.export.sql import answers
from pactron.export.sql.conditions import ConditionWriter, level_forms
from pactron.export.sql.dialect import (
    BREAK,
    Cell,
    Item,
    Stage,
    TextDialect,
    chain,
    comment,
    indented,
    lines,
    relation_sign,
)
from pactron.export.sql.source import Source
from pactron.export.sql.sums import DecimalSums, FloatDialect, WholeSums, fixed_point
from pactron.export.terms import Lookup, parts_of
from pactron.tables.words import YES_NO_CODES
from pactron.wording.terms import term_text


class Query(ConditionWriter):
    def __init__(
        self,
        model: ModelRecord,
        dialect: TextDialect,
        source: Source,
        outputs: Outputs,
        decimals: Mapping[str, int],
    ) -> None:
        self.model, self.dialect, self.source, self.outputs = model, dialect, source, outputs
        self.sums: DecimalSums | WholeSums = DecimalSums(model)
        if isinstance(dialect, FloatDialect):
            self.sums = WholeSums(model, source.inputs, decimals, dialect)
        self.cells: dict[str, Cell] = {}
        self.operands: dict[str, str] = {}  # What points multiply; NULL if the cell is missing or unusable.
        for position, column in enumerate(source.inputs, 1):
            stem = slug(column.name, f"column_{position}")
            text = self._alias(f"{stem}_text")
            value = text if column.kind == "text" else self._alias(stem)
            self.cells[column.name] = Cell(column, source.raw(column.name), text, value)
            self.operands[column.name] = (
                self._alias(f"{stem}_whole") if column.name in self.sums.grids else value
            )

    def _alias(self, stem: str) -> str:
        return self.source.names.claim(f"pactron_{stem}")

    def text(self) -> str:
        dialect = self.dialect
        losses, ranks = self._reason_stages()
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
        remarks = map(comment, [*preface(self.model), "", *self._conventions()])
        query = dialect.assemble(self.source.table, stages, sums, items)
        return lines(*remarks, f"{query};", "").replace(BREAK, "\n")

    def _results(self, totals: list[str], ranks: dict[str, str]) -> dict[str, str]:
        model, dialect, outputs, total = self.model, self.dialect, self.outputs, totals[0]
        results = dict(zip(outputs.scores, map(self.sums.score, totals), strict=True))
        results[outputs.prediction] = answers.prediction(dialect, model, totals)
        if outputs.risk and model.logistic:
            results[outputs.risk] = answers.risk(dialect, model.logistic, self.sums.score(total))
        if outputs.credit_score and model.credit_scale:
            results[outputs.credit_score] = self.sums.credit_score(total, model.credit_scale)
        if outputs.zone:
            limits = list(map(self.sums.limit, zone_limits(model.zones)))
            results[outputs.zone] = answers.zone(dialect, model, total, limits)
        for place, name in enumerate(outputs.reasons, 1):
            reason = indented(answers.reason(dialect, ranks, place))
            results[name] = lines(f"CASE WHEN {total} IS NOT NULL THEN", reason, "END")
        if outputs.flag:
            results[outputs.flag] = self._unfamiliar(total)
        return results

    def _reason_stages(self) -> tuple[Stage, dict[str, Item]]:
        """What each column lost, as a whole number; and by column, its place among the reasons."""
        if not self.outputs.reasons:
            return [], {}
        card, columns = self.model.cards[0], reason_columns(self.model)
        digits = max((places(term.points) for term in card.terms), default=0)
        losses = []
        for column, part in zip(columns, parts_of(self.model, card), strict=True):
            assert isinstance(part, Lookup)
            tests, points = zip(*part.cases, strict=True)
            *lost, otherwise = (
                shifted(EXACT.subtract(each, column.best), digits) for each in (*points, part.otherwise)
            )
            cases = (
                f"  WHEN {self.condition(test)} THEN {loss}" for test, loss in zip(tests, lost, strict=True)
            )
            expression = lines("CASE", *cases, f"  ELSE {otherwise}", "END")
            losses.append(Item(self._alias(f"{slug(column.name, 'column')}_lost"), expression))
        names = [item.name for item in losses]
        return losses, {
            column.name: Item(
                self._alias(f"{slug(column.name, 'column')}_rank"), answers.reason_rank(names, index)
            )
            for index, column in enumerate(columns)
        }

    def _conventions(self) -> list[str]:
        kinds = {cell.column.kind for cell in self.cells.values()}
        folded = {
            cell.column.spec.spelling.folded for cell in self.cells.values() if cell.column.kind == "text"
        }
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
        for name, grid in self.sums.grids.items():
            column = self.cells[name].column
            if column.kind == "number":
                rules.append(f'"{name}" must be {grid_text(column, grid)}, for the sum to be exact.')
        rules.append(
            "A row whose number, date or yes/no cannot be read gets NULL for its score and prediction."
        )
        rules.append(
            "Unlike pactron predict, the query scores a row with a level that training never saw, or a "
            "missing cell where training had none: such a cell meets no condition but 'is missing'."
        )
        if self.outputs.flag:
            rules.append(f"{self.outputs.flag} is true for the rows of these last two points.")
        return [
            self.dialect.requirement(self.model),
            *(line for rule in rules for line in wrapped(f"- {rule}", "  ")),
        ]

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
        words = ([word for word, said in YES_NO_CODES.items() if said == code] for code in (0, 1))
        cases = (
            f"  WHEN {self.dialect.among(cell.text, group)} THEN '{answer}'"
            for answer, group in zip(YES_NO, words, strict=True)
        )
        return lines("CASE", *cases, "END")

    def _wholes(self) -> Stage:
        return [
            Item(
                self.operands[name],
                fixed_point(self.dialect, self.cells[name].column, self.cells[name].value, grid),
            )
            for name, grid in self.sums.grids.items()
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

    def _addend(self, term: Term, factor: str, step: str) -> str:
        what = meaning(term)
        if not isinstance(what, Scaled):
            return f"CASE WHEN {self.condition(what)} THEN {factor} ELSE 0 END"
        operand = self.operands[what.column]
        product = (
            f"{factor} * coalesce({operand if what.step is None else self.sums.steps(operand, step)}, 0)"
        )
        if not what.excluding:
            return product
        return f"CASE WHEN {self.is_code(what.column, what.excluding)} THEN 0 ELSE {product} END"

    def _is_usable(self, cell: Cell) -> str:
        """A code is never multiplied, so it may be of any size."""
        name, codes = cell.column.name, cell.column.unmultiplied_codes
        coded = f" OR {self.is_code(name, codes)}" if codes else ""
        return f"({cell.text} IS NULL OR {self.operands[name]} IS NOT NULL{coded})"

    def _sum(self, index: int) -> str:
        intercept, terms = self.sums.parts(index)
        addends = [intercept]
        addends += [
            f"{self._addend(term, factor, step)}  {comment(term_text(term, self.model))}"
            for term, factor, step in terms
        ]
        usable = [self._is_usable(cell) for cell in self.cells.values() if cell.column.kind != "text"]
        if not usable:
            return lines("(", indented(chain("+", addends)), ")")
        return lines(
            "CASE WHEN", indented(chain("AND", usable)), "THEN", indented(chain("+", addends)), "END"
        )

    def _unfamiliar(self, total: str) -> str:
        tests = [f"{total} IS NULL"]
        for cell in self.cells.values():
            spec = cell.column.spec
            if not spec.had_missing:
                tests.append(f"{cell.text} IS NULL")
            if cell.column.has_closed_levels:
                seen = level_forms(cell.column, spec.levels)
                unseen = f" AND NOT {self.dialect.among(cell.text, seen)}" if seen else ""
                tests.append(f"({cell.text} IS NOT NULL{unseen})")
        return answers.any_true(self.dialect, tests)
