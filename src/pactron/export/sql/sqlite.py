"""SQLite: a cell may have any type, whatever its column declares, and every fraction is a double."""

from decimal import Decimal
from fractions import Fraction

from pactron.core.decimals import WHOLE_IN_DOUBLE, from_float, places, plain
from pactron.core.errors import ExportError
from pactron.export.fixed import INT64_MAX
from pactron.export.floats import DOUBLE, threshold
from pactron.export.sql.dialect import OTHER_SPACES, Cell, Stage, bracketed, lines, nested, select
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
    room = INT64_MAX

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

    def compare(self, cell: Cell, op: str, cut: Decimal) -> str:
        size = cut.copy_abs()
        if not places(cut) and size <= INT64_MAX:
            if size < WHOLE_IN_DOUBLE:
                return f"{cell.value} {op} {plain(cut)}"
            for_doubles = self.double(threshold(cut, DOUBLE))
            by_type = f"CASE typeof({cell.value}) WHEN 'integer' THEN {plain(cut)} ELSE {for_doubles} END"
            return f"{cell.value} {op} {by_type}"
        if from_float(float(cut)) != cut:
            raise ExportError(
                f"SQLite cannot hold the cut {plain(cut)} of {cell.column.name!r}: it has more digits than a "
                "double keeps. Export for PostgreSQL, or round the column before fitting."
            )
        literal, exact = repr(float(cut)), self.double(float(cut))
        # A cell on the cut is the true double if a program stored it, or SQLite's reading of its text.
        return f"{cell.value} {op} " + (literal if literal == exact else f"max({literal}, {exact})")

    def rounded(self, number: str) -> str:
        return f"CAST(round({number}) AS INTEGER)"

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
