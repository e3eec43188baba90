"""DuckDB: numbers as doubles, sums as 128-bit integers."""

import string
from collections.abc import Iterable
from decimal import Decimal

from pactron.base.errors import ExportError
from pactron.base.numbers import SAFE_DIGITS, from_float, places, plain, unshifted
from pactron.core.conditions import Relation
from pactron.export.fixed import INT64_MAX
from pactron.export.sql.dialect import (
    FRACTION,
    WITH_ZONE,
    WITHOUT_ZONE,
    Cell,
    Stage,
    bracketed,
    lines,
    named,
    relation_sign,
    select,
    value_list,
)
from pactron.export.sql.sums import FloatDialect

_DECIMAL_DIGITS = 38


def _whole_digits(value: Decimal) -> int:
    return max(value.adjusted() + 1, 0) if value else 0


class DuckDB(FloatDialect):
    title = "DuckDB"
    oldest = "1.1"  # Earlier ones read no time without seconds.
    room = 10 ** (_DECIMAL_DIGITS - 1)

    def imported(self, heading: str) -> str:
        return heading.strip()

    def is_text(self, raw: str) -> str:
        return f"typeof({raw}) = 'VARCHAR'"

    def text(self, raw: str) -> str:
        # By way of bytes, which have no collation.
        return f"decode(encode(CAST({raw} AS VARCHAR)))"

    def among(self, value: str, texts: Iterable[str]) -> str:
        # DuckDB turns each long IN or list_contains into a join, and takes minutes to plan a wide model.
        # An absent value is at position 0 before DuckDB 1.1, and at NULL since.
        return f"(coalesce(list_position([{value_list(map(self.string, texts))[1:-1]}], {value}), 0) > 0)"

    def folded(self, text: str) -> str:
        trimmed = f"trim({self.single_spaced(text)})"
        return f"translate({trimmed}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"

    def number_text(self, raw: str) -> str:
        # DuckDB prints some FLOATs with more digits than their shortest decimal has.
        return lines(
            f"CASE WHEN typeof({raw}) = 'FLOAT' THEN",
            f"    [s FOR s IN [printf('%.' || n || 'g', TRY_CAST({raw} AS DOUBLE)) FOR n IN [6, 7, 8, 9]]",
            f"      IF CAST(s AS FLOAT) = TRY_CAST({raw} AS FLOAT)][1]",
            f"  ELSE CAST({raw} AS VARCHAR) END",
        )

    def number(self, cell: Cell) -> str:
        number = f"TRY_CAST({cell.text} AS DOUBLE)"
        # The cast alone would take 1_0 for 10, and +-1 for -1.
        return lines(
            f"CASE WHEN isfinite({number})",
            f"  AND NOT regexp_matches({cell.text}, '_|[+]-') THEN {number} END",
        )

    def time(self, cell: Cell, unit: int) -> str:
        def units(kind: str) -> str:
            moment = f"TRY_CAST(regexp_replace({cell.text}, {FRACTION}, '') AS {kind})"
            return f"    THEN CAST(floor(epoch({moment}) / {unit}) AS BIGINT)"

        return lines(
            "CASE",
            f"  WHEN regexp_matches({cell.text}, {WITHOUT_ZONE})",
            units("TIMESTAMP"),
            f"  WHEN regexp_matches({cell.text}, {WITH_ZONE})",
            units("TIMESTAMPTZ"),
            "END",
        )

    def compare(self, cell: Cell, relation: Relation, cut: Decimal) -> str:
        op = relation_sign(relation)
        column, whole_digits = cell.column, _whole_digits(cut)
        cut_digits = whole_digits + places(cut)
        nearest = plain(cut) if cut_digits <= SAFE_DIGITS else self.double(float(cut))
        if max(cut_digits, _whole_digits(column.training_size) + column.spec.decimals) <= SAFE_DIGITS:
            return f"{cell.value} {op} {nearest}"
        if cut_digits < _DECIMAL_DIGITS:
            # Rounding to a double keeps order, so only a cell on the cut's own double needs its digits.
            kind = f"DECIMAL({_DECIMAL_DIGITS}, {_DECIMAL_DIGITS - 1 - whole_digits})"
            exactly = f"CAST({cell.text} AS {kind}) {op} CAST('{plain(cut)}' AS {kind})"
            return f"CASE WHEN {cell.value} = {nearest} THEN {exactly} ELSE {cell.value} {op} {nearest} END"
        if from_float(float(cut)) != cut:
            raise ExportError(
                f"DuckDB cannot hold the cut {plain(cut)} of {column.name!r}: it is neither a double nor a "
                f"decimal of under {_DECIMAL_DIGITS} digits. Export for PostgreSQL instead."
            )
        return f"{cell.value} {op} {nearest}"

    def whole_literal(self, value: int, reach: int) -> str:
        if reach < 2**31:
            return str(value)
        return f"CAST({value} AS {'BIGINT' if reach <= INT64_MAX else 'HUGEINT'})"

    def steps(self, whole: str, step: int) -> str:
        return f"({whole} // {step} - CAST({whole} % {step} < 0 AS INTEGER))"

    def score(self, total: str, digits: int) -> str:
        if not digits:
            return total
        return f"CAST({total} AS DECIMAL({_DECIMAL_DIGITS}, 0)) * {plain(unshifted(1, digits))}"

    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        # Plain subqueries keep the rows in order, which a lateral join does not.
        source = table
        for stage in (*stages, sums):
            source = bracketed(select(["*", *named(stage)], f"{source} AS t"))
        working = value_list(item.name for stage in (*stages, sums) for item in stage)
        return select([f"* EXCLUDE {working}", *named(results)], f"{source} AS t")
