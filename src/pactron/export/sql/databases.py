"""The dialects of the databases that have both forms of query."""

import string
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from pactron.base.errors import ExportError
from pactron.base.numbers import (
    ISO_TIME,
    SAFE_DIGITS,
    WHOLE_IN_DOUBLE,
    from_float,
    places,
    plain,
    unshifted,
)
from pactron.core.conditions import Relation
from pactron.core.record import ModelRecord
from pactron.export.fixed_point import DOUBLE, INT32_MAX, INT64_MAX, threshold
from pactron.export.sql.dialect import (
    BREAK,
    NUMERAL,
    SPACES,
    WITHOUT_ZONE,
    Cell,
    Stage,
    StagedDialect,
    bracketed,
    fits_a_double,
    lines,
    named,
    relation_sign,
    select,
    value_list,
    whole_digits,
)

_WITH_ZONE = f"'{ISO_TIME} ?(Z|[+-][0-9]{{2}}(:?[0-9]{{2}}){{0,2}}))$'"
_FRACTION = "'[.][0-9]+'"
_NUMBER = f"'^{NUMERAL}$'"

_POSTGRESQL_NAME_BYTES = 63
_WHOLE_IN_REAL = 2**24
_DUCKDB_DIGITS = 38
_SQLITE_REPLACEMENTS = 2  # Its parser fails on a few dozen calls within each other.
# With more decimals than this, SQLite now and then reads text as a double next to the nearest one.
_SQLITE_DECIMALS = 4
_DAYS_BEFORE_1970 = 719_162


class PostgreSQL(StagedDialect):
    """Everything is in `numeric`, which is exact at any size."""

    title = "PostgreSQL"
    oldest = "12"  # Earlier ones drop a float's last digits from its text.
    room = None
    most_columns = 1664

    def name_key(self, name: str) -> str:
        return name.encode()[:_POSTGRESQL_NAME_BYTES].decode(errors="ignore")

    def is_text(self, raw: str) -> str:
        return f"pg_typeof({raw})::text IN ('text', 'character varying', 'character')"

    def text(self, raw: str) -> str:
        return f'CAST({raw} AS text) COLLATE "C"'

    def single_spaced(self, text: str) -> str:
        return f"regexp_replace({text}, {self.string(SPACES)}, ' ', 'g')"

    def time_text(self, raw: str) -> str:
        # JSON spells dates the ISO way under any DateStyle.
        return f"upper(trim(to_json({raw}) #>> '{{}}') COLLATE \"C\")"

    def number(self, cell: Cell) -> str:
        number, column = f"{cell.text}::numeric", cell.column
        if not column.is_multiplied and all(cut.copy_abs() < _WHOLE_IN_REAL for cut in column.cuts):
            return f"CASE WHEN {cell.text} ~ {_NUMBER} THEN {number} END"
        # A decimal halfway between two floats is never printed, even where it is the shortest: the real 9e9
        # comes out as 8.999999e9. That takes a whole number too large for the float to hold exactly.
        shorter = f"round({number}, -k)"
        return lines(
            f"CASE WHEN {cell.text} ~ {_NUMBER} THEN",
            f"  CASE WHEN abs({number}) < {_WHOLE_IN_REAL} THEN {number} ELSE coalesce((",
            f"    SELECT {shorter} FROM generate_series(1, 23) AS k",
            f"    WHERE CASE pg_typeof({cell.raw})::text",
            f"      WHEN 'real' THEN {shorter}::real = {number}::real",
            f"      WHEN 'double precision' THEN {shorter}::float8 = {number}::float8 END",
            f"    ORDER BY k DESC LIMIT 1), {number}) END",
            "END",
        )

    def time(self, cell: Cell, unit: int) -> str:
        def units(kind: str) -> str:
            moment = f"regexp_replace({cell.text}, {_FRACTION}, '')::{kind}"
            return f"    THEN floor(extract(epoch FROM {moment}) / {unit})::numeric"

        return lines(
            "CASE",
            f"  WHEN {cell.text} ~ {WITHOUT_ZONE}",
            units("timestamp"),
            f"  WHEN {cell.text} ~ {_WITH_ZONE}",
            units("timestamptz"),
            "END",
        )

    def compare(self, cell: Cell, relation: Relation, cut: Decimal) -> str:
        return f"{cell.value} {relation_sign(relation)} {plain(cut)}"

    def literal(self, value: int | Decimal, reach: int) -> str:
        return plain(value) if reach < 2**30 else f"CAST({plain(value)} AS numeric)"

    def with_values(self, table: str, values: Stage) -> str:
        return select(["cells.*", "t.*"], f"{table} AS t, {_lateral(values)} AS cells")

    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        sources = [f"{table} AS t"]
        sources += [f"{_lateral(stage)} AS stage_{number}" for number, stage in enumerate((*stages, sums), 1)]
        return select(["t.*", *named(results)], lines(*(f"{source}," for source in sources))[:-1])


def _lateral(stage: Stage) -> str:
    # OFFSET 0 keeps the planner from pasting each expression into every place that uses it.
    return f"LATERAL {bracketed(lines(select(named(stage)), 'OFFSET 0'))}"


class DuckDB(StagedDialect):
    """Numbers are doubles, and sums are integers of up to 128 bits."""

    title = "DuckDB"
    oldest = "1.1"  # Earlier ones read no time without seconds.
    room = 10 ** (_DUCKDB_DIGITS - 1)

    def imported(self, heading: str) -> str:
        return heading.strip()

    def is_text(self, raw: str) -> str:
        return f"regexp_matches(typeof({raw}), '^(VARCHAR|ENUM)')"

    def text(self, raw: str) -> str:
        # By way of bytes, which have no collation.
        return f"decode(encode(CAST({raw} AS VARCHAR)))"

    def listed(self, value: str, literals: Iterable[str]) -> str:
        # DuckDB turns each long IN or list_contains into a join, and takes minutes to plan a wide model.
        # An absent value is at position 0 before DuckDB 1.1, and at NULL since.
        return f"(coalesce(list_position([{value_list(literals)[1:-1]}], {value}), 0) > 0)"

    def lower(self, text: str) -> str:
        return f"translate({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"

    def single_spaced(self, text: str) -> str:
        return f"regexp_replace({text}, {self.string(SPACES)}, ' ', 'g')"

    def number_text(self, raw: str) -> str:
        # DuckDB prints some FLOATs with more digits than their shortest decimal has.
        return lines(
            f"CASE WHEN typeof({raw}) = 'FLOAT' THEN",
            f"    [s FOR s IN [printf('%.' || n || 'g', TRY_CAST({raw} AS DOUBLE)) FOR n IN [6, 7, 8, 9]]",
            f"      IF CAST(s AS FLOAT) = TRY_CAST({raw} AS FLOAT)][1]",
            f"  ELSE CAST({raw} AS VARCHAR) END",
        )

    def number(self, cell: Cell) -> str:
        # The cast alone would take 1_0 for 10, and +-1 for -1.
        numeral = lines(f"regexp_extract({cell.text},", f"  '^[[:space:]]*{NUMERAL}[[:space:]]*$')")
        return f"[x FOR x IN [TRY_CAST({numeral} AS DOUBLE)] IF isfinite(x)][1]"

    def time(self, cell: Cell, unit: int) -> str:
        def units(kind: str) -> str:
            moment = f"TRY_CAST(regexp_replace({cell.text}, {_FRACTION}, '') AS {kind})"
            return f"    THEN CAST(floor(epoch({moment}) / {unit}) AS BIGINT)"

        return lines(
            "CASE",
            f"  WHEN regexp_matches({cell.text}, {WITHOUT_ZONE})",
            units("TIMESTAMP"),
            f"  WHEN regexp_matches({cell.text}, {_WITH_ZONE})",
            units("TIMESTAMPTZ"),
            "END",
        )

    def compare(self, cell: Cell, relation: Relation, cut: Decimal) -> str:
        op = relation_sign(relation)
        column, cut_digits = cell.column, whole_digits(cut) + places(cut)
        nearest = plain(cut) if cut_digits <= SAFE_DIGITS else self.double(float(cut))
        if fits_a_double(column, cut):
            return f"{cell.value} {op} {nearest}"
        if cut_digits < _DUCKDB_DIGITS:
            # Rounding to a double keeps order, so only a cell on the cut's own double needs its digits.
            kind = f"DECIMAL({_DUCKDB_DIGITS}, {_DUCKDB_DIGITS - 1 - whole_digits(cut)})"
            exactly = f"CAST({cell.text} AS {kind}) {op} CAST('{plain(cut)}' AS {kind})"
            return f"CASE WHEN {cell.value} = {nearest} THEN {exactly} ELSE {cell.value} {op} {nearest} END"
        if from_float(float(cut)) != cut:
            raise ExportError(
                f"DuckDB cannot hold the cut {plain(cut)} of {column.name!r}: it is neither a double nor a "
                f"decimal of under {_DUCKDB_DIGITS} digits. Export for PostgreSQL instead."
            )
        return f"{cell.value} {op} {nearest}"

    def literal(self, value: int | Decimal, reach: int) -> str:
        if reach <= INT32_MAX:
            return plain(value)
        return f"CAST({value} AS {'BIGINT' if reach <= INT64_MAX else 'HUGEINT'})"

    def steps(self, whole: str, step: int) -> str:
        return f"({whole} // {step} - CAST({whole} % {step} < 0 AS INTEGER))"

    def score(self, total: str, digits: int) -> str:
        if not digits:
            return total
        return f"CAST({total} AS DECIMAL({_DUCKDB_DIGITS}, 0)) * {plain(unshifted(1, digits))}"

    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        # Plain subqueries keep the rows in order, which a lateral join does not.
        source = table
        for stage in (*stages, sums):
            source = bracketed(select(["*", *named(stage)], f"{source} AS t"))
        working = value_list(item.name for stage in (*stages, sums) for item in stage)
        return select([f"* EXCLUDE {working}", *named(results)], f"{source} AS t")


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


def _nested(stages: Sequence[Stage]) -> str:
    """A subquery of one row with the items of all `stages`, each of which may use those before it."""
    # Subqueries within each other would use up the parser's room.
    steps, query = [], select(named(stages[0]))
    for number, stage in enumerate(stages[1:], 1):
        steps.append(f"stage_{number} AS {bracketed(query)}")
        query = select(["*", *named(stage)], f"stage_{number}")
    return lines("WITH " + f",{BREAK}".join(steps), query) if steps else query


class SQLite(StagedDialect):
    """A cell may have any type, whatever its column declares, and every fraction is a double."""

    title = "SQLite"
    oldest = "3.22"
    character = "char"
    greatest = "max"
    true, false = "1", "0"
    integer_type = "INTEGER"
    room = INT64_MAX
    most_columns = 2000

    def requirement(self, model: ModelRecord) -> str:
        if model.curve is None:
            return super().requirement(model)
        return "For SQLite 3.35 and later, built with its mathematical functions: the risk needs exp()."

    def stage_width(self, working_columns: int, table_columns: int) -> int:
        return max(working_columns, table_columns)

    def double(self, value: float) -> str:
        short = places(from_float(value)) <= _SQLITE_DECIMALS and abs(value) < 1e11
        return repr(value) if short else f"({_exact_double(value)})"

    def is_text(self, raw: str) -> str:
        return f"typeof({raw}) = 'text'"

    def text(self, raw: str) -> str:
        return f"CAST({raw} AS TEXT) COLLATE BINARY"

    def folded(self, text: str, letters: Mapping[str, str]) -> str:
        if len(letters) <= _SQLITE_REPLACEMENTS:
            return super().folded(self.replaced(text, letters), {})
        # A loop, in which what replaces each letter is padded to one width.
        width = max(map(len, letters.values()))
        old, new = "".join(letters), "".join(each.ljust(width) for each in letters.values())
        other = f"rtrim(substr({self.string(new)}, {width} * (n - 1) + 1, {width}))"
        step = f"substr({self.string(old)}, n, 1), {other}"
        return lines(
            f"(WITH RECURSIVE letters(n, word) AS (SELECT {len(letters)}, {text} UNION ALL",
            f"    SELECT n - 1, replace(word, {step}) FROM letters WHERE n > 0)",
            f"  SELECT {super().folded('word', {})} FROM letters WHERE n = 0)",
        )

    def number(self, cell: Cell) -> str:
        # The comparison converts text only if all of it is a number; a cast alone would make "12 kg" 12.
        number = f"CAST({cell.raw} AS NUMERIC)"
        return lines(
            f"CASE WHEN {number} = {cell.raw}", f"  AND {number} NOT IN (9e999, -9e999) THEN {number} END"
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

    def exactly(self, total: str, digits: int) -> str:
        return f"round({total}, {digits})" if digits else total

    def grid_doubles(self, whole: str, decimals: int) -> list[str]:
        doubles = super().grid_doubles(whole, decimals)
        if decimals <= _SQLITE_DECIMALS:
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
            return bracketed(select([expression], bracketed(_nested(needed)) if needed else ""))

        columns = (f"{subquery(item.expression)} AS {item.name}" for item in results)
        return select(["t.*", *columns], f"{table} AS t")
