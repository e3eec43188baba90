"""From a format's name and options to its writer."""

from importlib.util import find_spec
from typing import assert_never

from pactron.base.errors import ExportError, PactronError
from pactron.base.messages import install_command
from pactron.core.answers import Outputs, check_reason_count
from pactron.core.record import ModelRecord
from pactron.export.c.header import header
from pactron.export.c.layout import lay_out
from pactron.export.inputs import check_columns, stored_headings
from pactron.export.markdown import markdown
from pactron.export.sql.databases import DuckDB, PostgreSQL, SQLite
from pactron.export.sql.dialect import Dialect, StagedDialect
from pactron.export.sql.mysql import MySQL
from pactron.export.sql.query import Query
from pactron.export.sql.readable import ReadableQuery
from pactron.export.sql.source import Source
from pactron.export.sql.sql_server import SQLServer
from pactron.options.export import (
    USUAL_DIALECT,
    USUAL_NAME,
    USUAL_TABLE,
    ExportOptions,
    Format,
    check_options,
    checked_decimals,
    checked_dialect,
    checked_ranges,
)

_DIALECTS: dict[str, Dialect] = {
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "mysql": MySQL(),
    "sqlserver": SQLServer(),
}


def export_model(model: ModelRecord, to: Format, options: ExportOptions) -> str | bytes:
    """Bytes for ONNX and xlsx, else text. A format that cannot agree with `predict` raises `ExportError`."""
    check_options(to, options)
    for name in ("decimals", "ranges", "columns"):
        check_columns(name, getattr(options, name) or {}, model, numbers=name != "columns")
    if options.reasons is not None:
        check_reason_count(options.reasons)
    try:
        content = _write(model, to, options)
        if isinstance(content, str):
            content.encode()
    except UnicodeEncodeError as error:
        broken = error.object[error.start : error.end]
        raise ExportError(
            f"A name or level holds {broken!r}, which is not valid Unicode; rename it."
        ) from None
    return content


def _write(model: ModelRecord, to: Format, options: ExportOptions) -> str | bytes:
    decimals = checked_decimals(options.decimals or {})
    outputs = Outputs.of(
        model,
        options.prefix or "",
        risk=model.curve is not None,
        reasons=options.reasons or 0,
        flag=options.mark_unfamiliar or to == "xlsx",
    )
    match to:
        case "markdown":
            return markdown(model)
        case "c":
            ranges = checked_ranges(options.ranges or {})
            return header(lay_out(model, _or(options.name, USUAL_NAME), decimals, ranges), options.self_test)
        case "sql":
            return _sql(model, outputs, decimals, options)
        case "pmml":
            from pactron.export.pmml.scorecard import Scorecard

            return Scorecard(model, outputs, decimals).text()
        case "xlsx":
            from pactron.export.xlsx.workbook import workbook

            return workbook(model, outputs, decimals, options.mark_unfamiliar)
        case "onnx":
            if find_spec("onnx") is None:
                raise PactronError(
                    f"The export to ONNX needs the package onnx. Install it with: {install_command('onnx')}"
                )
            from pactron.export.onnx import Graph

            return Graph(model, outputs, decimals, options.float32).serialised()
        case _:
            assert_never(to)


def _sql(model: ModelRecord, outputs: Outputs, decimals: dict[str, int], options: ExportOptions) -> str:
    dialect = _DIALECTS[checked_dialect(_or(options.dialect, USUAL_DIALECT))]
    outputs = outputs.beside(
        (*model.features, *(options.columns or {}).values(), *stored_headings(model).values())
    )
    table = options.schema, _or(options.table, USUAL_TABLE)
    source = Source(model, dialect, outputs, table, options.columns or {})
    if isinstance(dialect, StagedDialect) and not options.readable:
        return Query(model, dialect, source, outputs, decimals).text()
    return ReadableQuery(model, dialect, source, outputs, decimals).text()


def _or(given: str | None, usual: str) -> str:
    """An empty name is not the usual one: it is refused later."""
    return usual if given is None else given
