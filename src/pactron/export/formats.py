"""From a format's name and options to its writer."""

from importlib.util import find_spec
from typing import Unpack, cast

from pactron.core.errors import ExportError, PactronError, UsageError
from pactron.core.record import ModelRecord
from pactron.export.c.header import header
from pactron.export.c.layout import lay_out
from pactron.export.inputs import check_number_columns
from pactron.export.markdown import markdown
from pactron.export.options import ExportOptions, Format, check_options, checked_decimals, checked_ranges
from pactron.export.outputs import Outputs
from pactron.export.sql.query import DIALECTS, Query


def export_model(model: ModelRecord, to: Format, **given: Unpack[ExportOptions]) -> str | bytes:
    """Bytes for ONNX, else text. Raises `ExportError` where the format cannot agree with `predict`."""
    options = cast(ExportOptions, {name: value for name, value in given.items() if value is not None})
    check_options(to, options)
    for option in ("decimals", "ranges"):
        check_number_columns(option, options.get(option, {}), model)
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
    if to == "markdown":
        return markdown(model)
    decimals = checked_decimals(options.get("decimals", {}))
    if to == "c":
        layout = lay_out(
            model, options.get("name", "card"), decimals, checked_ranges(options.get("ranges", {}))
        )
        return header(layout, options.get("self_test"))
    outputs = Outputs.of(model, options.get("prefix", ""), options.get("mark_unfamiliar", False))
    if to == "sql":
        dialect = options.get("dialect", "sqlite")
        if dialect not in DIALECTS:
            raise UsageError(f"The dialect must be sqlite, duckdb or postgresql, not {dialect!r}.")
        query = Query(model, DIALECTS[dialect], outputs, decimals)
        return query.text(options.get("table", "data"), options.get("schema"))
    if find_spec("onnx") is None:
        raise PactronError("The export to ONNX needs the package onnx: pip install 'pactron[onnx]'.")
    from pactron.export.graph import Graph

    return Graph(model, outputs, decimals, options.get("float32", False)).serialised()
