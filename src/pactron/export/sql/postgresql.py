"""PostgreSQL: everything in `numeric`, which is exact at any size."""

from pactron.export.sql.dialect import (
    FRACTION,
    WITH_ZONE,
    WITHOUT_ZONE,
    Cell,
    Stage,
    TextDialect,
    bracketed,
    lines,
    named,
    select,
)

_MOST_COLUMNS = 1664
_NAME_BYTES = 63
_NUMBER = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?$'"
_WHOLE_IN_REAL = 2**24


class PostgreSQL(TextDialect):
    title = "PostgreSQL"
    oldest = "12"  # Earlier ones drop a float's last digits from its text.

    def has_room(self, working_columns: int, table_columns: int) -> bool:
        return working_columns + table_columns <= _MOST_COLUMNS

    def name_key(self, name: str) -> str:
        return name.encode()[:_NAME_BYTES].decode(errors="ignore")

    def is_text(self, raw: str) -> str:
        return f"pg_typeof({raw})::text IN ('text', 'character varying')"

    def text(self, raw: str) -> str:
        return f'CAST({raw} AS text) COLLATE "C"'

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
            moment = f"regexp_replace({cell.text}, {FRACTION}, '')::{kind}"
            return f"    THEN floor(extract(epoch FROM {moment}) / {unit})::numeric"

        return lines(
            "CASE",
            f"  WHEN {cell.text} ~ {WITHOUT_ZONE}",
            units("timestamp"),
            f"  WHEN {cell.text} ~ {WITH_ZONE}",
            units("timestamptz"),
            "END",
        )

    def assemble(self, table: str, stages: list[Stage], sums: Stage, results: Stage) -> str:
        # OFFSET 0 keeps the planner from pasting each expression into every place that uses it.
        sources = [f"{table} AS t"]
        for number, stage in enumerate((*stages, sums), 1):
            sources.append(f"LATERAL {bracketed(lines(select(named(stage)), 'OFFSET 0'))} AS stage_{number}")
        return select(["t.*", *named(results)], lines(*(f"{source}," for source in sources))[:-1])
