"""From a format's name and options to its writer."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, assert_never

from pactron.base.errors import ExportError, PactronError, UsageError
from pactron.base.messages import install_command, mention
from pactron.core.answers import Outputs, check_reason_count
from pactron.core.record import ModelRecord
from pactron.export.c.dense_header import dense_header
from pactron.export.c.dense_layout import lay_out_array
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
from pactron.options.syntax import OTHER_NUMBERS

_MOST_SPELLED_WEIGHTS = 4000  # Of a dense perceptron. A database's time to plan grows faster than they do.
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
    options = replace(options, ranges=_by_column(options.ranges, model))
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


def _by_column(ranges: Any, model: ModelRecord) -> Any:
    """A range without a name is that of every column of numbers that has none of its own."""
    if isinstance(ranges, tuple | list):
        ranges = {OTHER_NUMBERS: ranges}
    if not isinstance(ranges, Mapping) or OTHER_NUMBERS not in ranges or OTHER_NUMBERS in model.features:
        return ranges
    own = dict(ranges)
    common = checked_ranges({OTHER_NUMBERS: own.pop(OTHER_NUMBERS)})[OTHER_NUMBERS]
    others = {spec.name for spec in model.columns if spec.kind != "number"}
    return {name: common for name in model.features if name not in others} | own


def _write(model: ModelRecord, to: Format, options: ExportOptions) -> str | bytes:
    decimals = checked_decimals(options.decimals or {})
    outputs = Outputs.of(
        model,
        options.prefix or "",
        risk=model.curve is not None,
        reasons=options.reasons or 0,
        flag=options.mark_unfamiliar or to == "xlsx",
    )
    if model.dense and to in ("sql", "xlsx"):
        _check_weights(model, "A query" if to == "sql" else "A workbook")
    match to:
        case "markdown":
            return markdown(model)
        case "c":
            assert not isinstance(options.ranges, tuple)
            name, ranges = _or(options.name, USUAL_NAME), checked_ranges(options.ranges or {})
            if model.dense:
                _refuse_decimals(decimals, "C")
                return dense_header(lay_out_array(model, name, ranges), options.self_test)
            return header(lay_out(model, name, decimals, ranges), options.self_test)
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
            from pactron.export.onnx.columns import ColumnGraph
            from pactron.export.onnx.matrix import MatrixGraph, takes_a_matrix

            if takes_a_matrix(model):
                _refuse_decimals(decimals, "ONNX")
                return MatrixGraph(model, outputs, options.float32).serialised()
            return ColumnGraph(model, outputs, decimals, options.float32).serialised()
        case _:
            assert_never(to)


def _check_weights(model: ModelRecord, export: str) -> None:
    if (weights := sum(len(card.terms) for card in model.cards)) > _MOST_SPELLED_WEIGHTS:
        raise ExportError(
            f"{export} spells out every weight, and is too slow to use with more than "
            f"{_MOST_SPELLED_WEIGHTS:,}. This model has {weights:,} that are not 0. Export ONNX or C."
        )


def _refuse_decimals(decimals: Mapping[str, int], language: str) -> None:
    if decimals:
        raise UsageError(
            f"The {language} of a dense perceptron counts in whole steps, and has no use for the option "
            f"{mention('decimals')}."
        )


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
