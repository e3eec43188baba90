"""The query, in stages: each cell as text, as a value, as a whole number; the sums; the added columns."""

import warnings
from collections.abc import Mapping

from pactron.core.cards import Term
from pactron.core.columns import YES_NO
from pactron.core.dates import DAY
from pactron.core.decimals import plain
from pactron.core.errors import ExportError, PactronWarning, UsageError
from pactron.core.record import ModelRecord
from pactron.explain import term_text
from pactron.export.floats import grid_text
from pactron.export.inputs import UNITS, Input, model_inputs
from pactron.export.names import Names, slug
from pactron.export.outputs import Outputs, typed_labels
from pactron.export.preface import preface, wrapped
from pactron.export.spellings import gap_words, spellings, typed_spellings
from pactron.export.sql.dialect import (
    ASCII_LOWER,
    BREAK,
    Cell,
    Dialect,
    Item,
    Stage,
    as_folded,
    chain,
    chunks,
    comment,
    indented,
    lines,
)
from pactron.export.sql.duckdb import DuckDB
from pactron.export.sql.postgresql import PostgreSQL
from pactron.export.sql.sqlite import SQLite
from pactron.export.sql.sums import DecimalSums, FloatDialect, WholeSums
from pactron.tables.options import DATE_ORDERS
from pactron.tables.words import YES_NO_CODES

DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgresql": PostgreSQL()}


def _warn_of_spellings(inputs: list[Input]) -> None:
    for column in inputs:
        written = column.spec.spelling
        patterned = written.date_format not in (None, *DATE_ORDERS)
        habits = {
            "a decimal comma": written.decimal_mark == ",",
            "a thousands separator": written.grouped,
            f"the sign {written.unit}": written.unit is not None,
            "dates that are not spelled like 2024-01-31 09:30": written.non_iso or patterned,
        }
        if found := [habit for habit, shown in habits.items() if shown]:
            warnings.warn(
                f"The training file wrote {column.name!r} with {' and '.join(found)}, which the query does "
                f"not read. Load that column as {'numbers' if column.kind == 'number' else 'dates'}.",
                PactronWarning,
                stacklevel=2,
            )


class Query:
    def __init__(
        self, model: ModelRecord, dialect: Dialect, outputs: Outputs, decimals: Mapping[str, int]
    ) -> None:
        self.model, self.dialect, self.outputs = model, dialect, outputs
        inputs = model_inputs(model)
        self.columns = [*model.features, *([model.target.column] if model.target.column else [])]
        self._check_names(inputs)
        _warn_of_spellings(inputs)
        self.sums: DecimalSums | WholeSums = DecimalSums(model)
        if isinstance(dialect, FloatDialect):
            self.sums = WholeSums(model, inputs, decimals, dialect)
        self.names = Names(name.translate(ASCII_LOWER) for name in (*self.columns, *outputs.names))
        self.cells: dict[str, Cell] = {}
        self.operands: dict[str, str] = {}  # What points multiply; NULL if the cell is missing or unusable.
        for position, column in enumerate(inputs, 1):
            stem = slug(column.name, f"column_{position}")
            raw, text = f"t.{dialect.identifier(column.name)}", self._alias(f"{stem}_text")
            value = text if column.kind == "text" else self._alias(stem)
            self.cells[column.name] = Cell(column, raw, text, value)
            self.operands[column.name] = (
                self._alias(f"{stem}_whole") if column.name in self.sums.grids else value
            )

    def _alias(self, stem: str) -> str:
        return self.names.claim(f"pactron_{stem}")

    def _check_names(self, inputs: list[Input]) -> None:
        dialect = self.dialect
        self.outputs.check_clash(self.columns, dialect.name_key)
        by_key: dict[str, list[str]] = {}
        for name in dict.fromkeys((*self.columns, *self.outputs.names)):
            by_key.setdefault(dialect.name_key(name), []).append(name)
        for name in (*(column.name for column in inputs), *self.outputs.names):
            first, *others = by_key[dialect.name_key(name)]
            if others:
                raise ExportError(
                    f"{dialect.title} takes {first!r} and {others[0]!r} for the same name; rename one."
                )
        for name in self.outputs.names:
            if len(dialect.name_key(name)) < len(name):
                raise UsageError(
                    f"{dialect.title} would cut the name {name!r} short; shorten the prefix or class."
                )

    def text(self, table: str, schema: str | None) -> str:
        dialect = self.dialect
        stages = [stage for stage in (self._texts(), self._values(), self._wholes()) if stage]
        sums = [Item(self._alias(f"card_{n + 1}_sum"), self._sum(n)) for n in range(len(self.model.cards))]
        if not dialect.has_room(sum(map(len, (*stages, sums))), len(self.columns)):
            raise ExportError(
                f"This model reads too many columns ({len(self.cells):,}) for one {dialect.title} query; "
                "export for DuckDB instead."
            )
        totals = [item.name for item in sums]
        results = [
            (name, self.sums.score(total)) for name, total in zip(self.outputs.scores, totals, strict=True)
        ]
        results.append((self.outputs.prediction, self._prediction(totals)))
        if self.outputs.flag:
            results.append((self.outputs.flag, self._unfamiliar(totals[0])))
        source = ".".join(dialect.identifier(part) for part in (schema, table) if part is not None)
        items = [Item(dialect.identifier(name), expression) for name, expression in results]
        remarks = map(comment, [*preface(self.model), "", *self._conventions()])
        return lines(*remarks, dialect.assemble(source, stages, sums, items) + ";", "").replace(BREAK, "\n")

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
            f"For {self.dialect.title} {self.dialect.oldest} and later.",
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
            f"  WHEN {string(typed)} THEN {string(self._level_forms(cell.column, level)[0])}"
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
        sums = self.sums
        if isinstance(sums, DecimalSums):
            return []
        return [Item(self.operands[name], sums.fixed_point(self.cells[name])) for name in sums.grids]

    def _level_forms(self, column: Input, level: str) -> list[str]:
        if not column.spec.spelling.folded:
            return [level]
        forms = (*spellings(column, column.levels[column.level_key(level)]), level)
        return list(dict.fromkeys(map(as_folded, forms)))

    def _condition(self, term: Term) -> str:
        cell = self.cells[term.column]
        if term.op == "missing":
            return f"{cell.text} IS NULL"
        if cell.column.kind == "number":
            return self.dialect.compare(cell, term.op, term.number)
        if cell.column.is_ordered:
            return f"{cell.value} {term.op} {plain(term.number)}"
        forms = self._level_forms(cell.column, str(term.value))
        if cell.column.kind == "yesno" or len(forms) == 1:
            return f"{cell.value} = {self.dialect.string(forms[0])}"
        return self.dialect.among(cell.value, forms)

    def _sum(self, index: int) -> str:
        intercept, terms = self.sums.parts(index)
        addends = [intercept]
        for term, factor, step in terms:
            operand = self.operands[term.column]
            if term.is_condition:
                addend = f"CASE WHEN {self._condition(term)} THEN {factor} ELSE 0 END"
            else:
                units = self.sums.steps(operand, step) if term.op == "per" else operand
                addend = f"{factor} * coalesce({units}, 0)"
            addends.append(f"{addend}  {comment(term_text(term))}")
        usable = [
            f"({cell.text} IS NULL OR {self.operands[name]} IS NOT NULL)"
            for name, cell in self.cells.items()
            if cell.column.kind != "text"
        ]
        if not usable:
            return lines("(", indented(chain("+", addends)), ")")
        return lines(
            "CASE WHEN", indented(chain("AND", usable)), "THEN", indented(chain("+", addends)), "END"
        )

    def _prediction(self, totals: list[str]) -> str:
        labels = [self.dialect.label(label) for label in typed_labels(self.model)]
        answers = [(total, labels[card.label]) for total, card in zip(totals, self.model.cards, strict=True)]
        if self.model.rule == "highest":
            cases = (f"  WHEN {total} THEN {label}" for total, label in answers)
            return lines(f"CASE {self._greatest(totals)}", *cases, "END")
        cases = (f"  WHEN {total} > 0 THEN {label}" for total, label in answers)
        return lines(
            "CASE", *cases, f"  WHEN {totals[-1]} <= 0 THEN {labels[self.model.default_label]}", "END"
        )

    def _greatest(self, values: list[str]) -> str:
        while len(values) > 1:
            values = [
                f"{self.dialect.greatest}({', '.join(group)})" if len(group) > 1 else group[0]
                for group in chunks(values)
            ]
        return values[0]

    def _unfamiliar(self, total: str) -> str:
        tests = [f"{total} IS NULL"]
        for cell in self.cells.values():
            spec = cell.column.spec
            if not spec.had_missing:
                tests.append(f"{cell.text} IS NULL")
            if spec.kind == "text":
                seen = [form for level in spec.levels for form in self._level_forms(cell.column, level)]
                unseen = f" AND NOT {self.dialect.among(cell.text, seen)}" if seen else ""
                tests.append(f"({cell.text} IS NOT NULL{unseen})")
        return lines(
            "CASE WHEN",
            indented(chain("OR", tests)),
            f"THEN {self.dialect.true} ELSE {self.dialect.false} END",
        )
