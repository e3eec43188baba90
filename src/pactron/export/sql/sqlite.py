"""SQLite: a cell may have any type, whatever its column declares, and every fraction is a double."""

from decimal import Decimal
from fractions import Fraction

from pactron.base.errors import ExportError
from pactron.base.numbers import DAY, WHOLE_IN_DOUBLE, OrderedKind, from_float, places, plain
from pactron.core.conditions import Relation
from pactron.core.record import ModelRecord
from pactron.export.fixed import INT64_MAX
from pactron.export.floats import DOUBLE, threshold
from pactron.export.sql.dialect import (
    OTHER_SPACES,
    Cell,
    Stage,
    bracketed,
    lines,
    nested,
    relation_sign,
    select,
)
from pactron.export.sql.sums import FloatDialect

# With more decimals than this, SQLite now and then reads text as a double next to the nearest one.
_SAFE_DECIMALS = 4
_MOST_COLUMNS = 2000
_DAYS_BEFORE_1970 = 719_162


def _exact_double(value: float) -> str:
    """Arithmetic on integers that gives this very double."""
    ratio = Fraction(from_float(value))
    if max(abs(ratio.numerator), ratio.denominator) >= WHOLE_IN_DOUBLE:
        ratio = Fraction(value)
    return " * ".join(["1.0", *_factors(ratio.numerator)]) + "".join(
        f" / {factor}" for factor in _factors(ratio.denominator)
    )


def _factors(whole: int) -> list[str]:
    factors = []
    while abs(whole) > INT64_MAX:
        power = min(whole & -whole, 2**62)
        factors.append(power)
        whole //= power
    return [str(factor) for factor in (whole, *factors) if factor != 1]


class SQLite(FloatDialect):
    title = "SQLite"
    oldest = "3.22"
    character = "char"
    greatest = "max"
    true, false = "1", "0"
    integer_type = "INTEGER"
    room = INT64_MAX

    def requirement(self, model: ModelRecord) -> str:
        if model.logistic is None:
            return super().requirement(model)
        return "For SQLite 3.35 and later, built with its mathematical functions: the risk needs exp()."

    def has_room(self, working_columns: int, table_columns: int) -> bool:
        return working_columns <= _MOST_COLUMNS

    def double(self, value: float) -> str:
        short = places(from_float(value)) <= _SAFE_DECIMALS and abs(value) < 1e11
        return repr(value) if short else f"({_exact_double(value)})"

    def is_text(self, raw: str) -> str:
        return f"typeof({raw}) = 'text'"

    def text(self, raw: str) -> str:
        return f"CAST({raw} AS TEXT) COLLATE BINARY"

    def single_spaced(self, text: str) -> str:
        for space in OTHER_SPACES:
            text = f"replace({text}, char({ord(space)}), ' ')"
        # No tab is left, so one can mark each space, and go with the space that follows it.
        return f"replace(replace(replace({text}, ' ', char(32, 9)), char(9, 32), ''), char(9), '')"

    def number(self, cell: Cell) -> str:
        # The comparison converts text only if all of it is a number; a cast alone would make "12 kg" 12.
        number = f"CAST({cell.raw} AS NUMERIC)"
        return lines(
            f"CASE WHEN {cell.text} IS NOT NULL AND {number} = {cell.raw}",
            f"  AND {number} NOT IN (9e999, -9e999) THEN {number} END",
        )

    def time(self, cell: Cell, unit: int) -> str:
        day = f"substr({cell.text}, 1, 10)"
        no_fraction = f"substr({cell.text}, 1, 19) || ltrim(substr({cell.text}, 20), '.0123456789')"
        units = f"CAST(strftime('%s', {no_fraction}) AS INTEGER)"
        if unit > 1:  # Division rounds towards 0, so count from the year 1.
            units = f"({units} + {_DAYS_BEFORE_1970 * unit}) / {unit} - {_DAYS_BEFORE_1970}"
        return lines(f"CASE WHEN date({day}, '+0 days') = {day} THEN", f"  {units} END")

    def compare(self, cell: Cell, relation: Relation, cut: Decimal) -> str:
        op, size = relation_sign(relation), cut.copy_abs()
        if not places(cut) and size <= INT64_MAX:
            if size < WHOLE_IN_DOUBLE:
                return f"{cell.value} {op} {plain(cut)}"
            nearest = threshold(relation, cut, DOUBLE)
            for_doubles = "9e999" if nearest is None else self.double(nearest)  # No cell equals infinity.
            by_type = f"CASE typeof({cell.value}) WHEN 'integer' THEN {plain(cut)} ELSE {for_doubles} END"
            return f"{cell.value} {op} {by_type}"
        if from_float(float(cut)) != cut:
            raise ExportError(
                f"SQLite cannot hold the cut {plain(cut)} of {cell.column.name!r}: it has more digits than a "
                "double keeps. Export for PostgreSQL, or round the column before fitting."
            )
        literal, exact = repr(float(cut)), self.double(float(cut))
        # A cell on the cut is the true double if a program stored it, or SQLite's reading of its text.
        if literal == exact:
            return f"{cell.value} {op} {literal}"
        if relation == "==":
            return f"{cell.value} IN ({literal}, {exact})"
        return f"{cell.value} {op} {'max' if relation in ('>', '<=') else 'min'}({literal}, {exact})"

    def moment(self, text: str, kind: OrderedKind) -> str:
        return f"'{text}'"

    def typed_moment(self, raw: str, kind: OrderedKind) -> str:
        return f"{kind}({raw})"

    def since_1970(self, raw: str, kind: OrderedKind) -> str:
        seconds = f"CAST(strftime('%s', {self.typed_moment(raw, kind)}) AS INTEGER)"
        return f"({seconds} / {DAY})" if kind == "date" else seconds

    def exactly(self, total: str, digits: int) -> str:
        return f"round({total}, {digits})" if digits else total

    def grid_doubles(self, whole: str, decimals: int) -> list[str]:
        doubles = super().grid_doubles(whole, decimals)
        if decimals <= _SAFE_DECIMALS:
            return doubles
        return [*doubles, f"CAST({whole} || 'e-{decimals}' AS REAL)"]

    def steps(self, whole: str, step: int) -> str:
        return f"({whole} / {step} - ({whole} % {step} < 0))"

    def score(self, total: str, digits: int) -> str:
        if not digits:
            return total
        unit = 10**digits
        return f"CASE WHEN {total} % {unit} = 0 THEN {total} / {unit} ELSE {total} / 1e{digits} END"

    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        # With no lateral join, each result has a subquery of its own. To compute one from another by name
        # would silently take the table's column of that name, if it had one.
        def subquery(expression: str) -> str:
            used = [item for item in sums if item.name in expression]
            needed = [stage for stage in (*stages, used) if stage]
            return bracketed(select([expression], bracketed(nested(needed)) if needed else ""))

        columns = (f"{subquery(item.expression)} AS {item.name}" for item in results)
        return select(["t.*", *columns], f"{table} AS t")
