"""`pactron export`."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from pactron.base.errors import UsageError
from pactron.base.files import check_output
from pactron.cli import options, syntax
from pactron.cli.options import Texts, option
from pactron.cli.output import check_ending, deliver, print_notes
from pactron.cli.reading import reads_tables_for_model
from pactron.export.options import (
    BINARY_FORMATS,
    FORMAT_OF_SUFFIX,
    ExportOptions,
    Format,
    check_options,
    format_of,
)
from pactron.options.reading import ReadOptions

_ADDING = "Added columns"


@reads_tables_for_model
def run(
    context: typer.Context,
    model: options.ModelPath,
    to: Annotated[Format | None, option(None, None, "The format. [default: from the output's name]")] = None,
    output: options.Output = "-",
    decimals: Annotated[
        Texts, option(None, "COLUMN=N", "The decimals that a column's values will have. Repeatable.")
    ] = None,
    name: Annotated[
        str | None, option("C", "NAME", "The start of every name in the header. [default: card]", "--name")
    ] = None,
    ranges: Annotated[
        Texts, option("C", "COLUMN=LOW:HIGH", "The values that a column can take. Repeatable.", "--range")
    ] = None,
    self_test: Annotated[
        str | None, option("C", "DATA", "Add a self-test made from up to 100 rows of this table.")
    ] = None,
    table: Annotated[str | None, option("SQL", "NAME", "The table to score. [default: data]")] = None,
    schema: Annotated[str | None, option("SQL", "NAME", "The table's schema.")] = None,
    dialect: Annotated[
        str | None,
        option(
            "SQL", "NAME", "The database: sqlite, duckdb, postgresql, mysql or sqlserver. [default: sqlite]"
        ),
    ] = None,
    readable: Annotated[
        bool,
        option("SQL", None, "A short query with one CASE a column, for a table with types.", "--readable"),
    ] = False,
    columns: Annotated[
        Texts,
        option("SQL", "COLUMN=NAME", "What the table calls a column of the card. Repeatable.", "--column"),
    ] = None,
    float32: Annotated[
        bool, option("ONNX", None, "Take numbers as float32, not float64.", "--float32")
    ] = False,
    prefix: Annotated[
        str | None, option(_ADDING, "TEXT", "Start the names of the added columns with this.")
    ] = None,
    reasons: Annotated[
        int | None, option(_ADDING, "N", "Add the N columns on which a row lost most points (SQL and PMML).")
    ] = None,
    mark_unfamiliar: Annotated[
        bool,
        option(
            _ADDING,
            None,
            "Add the column unfamiliar: true for an unseen level, or a missing cell where training had none.",
            "--mark-unfamiliar",
        ),
    ] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a model as a workbook, SQL, C, PMML, ONNX or Markdown.

    The export gives the scores and classes of predict, or is refused with the reason. The options for
    reading a table are for --self-test.

    \b
    Examples:
      pactron export card.json -o card.xlsx
      pactron export card.json -o card.h --name pump --range current=0:1023
      pactron export card.json --to sql --table patients --dialect postgresql
    """
    from pactron.core.modelfile import read_model
    from pactron.export.formats import export_model
    from pactron.tables.names import find_name

    typed = {key: context.params[key] for key in ExportOptions.__annotations__}
    given: dict[str, Any] = {
        key: value for key, value in typed.items() if value is not False and value not in (None, (), [])
    }
    to = to or format_of(output, given)
    own = tuple(ending for ending, kind in FORMAT_OF_SUFFIX.items() if kind == to)
    check_ending(output, own, f"Name an output that ends in {own[0]}.")
    check_options(to, given)
    if self_test is None and reading != ReadOptions():
        raise UsageError("The options for reading a table need a table: give --self-test DATA.")
    if output != "-":
        check_output(output, [model, *([self_test] if self_test else [])])
    elif to in BINARY_FORMATS and sys.stdout.isatty():
        raise UsageError(f"The format {to} is not text; name a file for it, as in -o card{own[0]}.")
    record = read_model(model)
    if decimals:
        counts = _by_column("--decimals", "COLUMN=N", decimals, record.features)
        given["decimals"] = {
            column: int(text) if text.isdecimal() else text for column, text in counts.items()
        }
    if ranges:
        spans = _by_column("--range", "COLUMN=LOW:HIGH", ranges, record.features)
        given["ranges"] = {column: tuple(text.split(":")) for column, text in spans.items()}
    if columns:
        pairs = (text.partition("=") for text in columns)
        given["columns"] = {find_name(column, record.features) or column: name for column, _, name in pairs}
        if "" in given["columns"].values():
            raise UsageError("--column takes COLUMN=NAME, as in --column age=AGE_YEARS.")
    if self_test is not None:
        from pactron.tables.for_model import read_unlabelled

        given["self_test"] = read_unlabelled(
            self_test, record, reading=reading, warn=False, on_notes=print_notes
        )
    deliver(export_model(record, to, **given), output)


def _by_column(flag: str, form: str, texts: list[str], names: Sequence[str]) -> dict[str, str]:
    from pactron.tables.names import find_name

    settings = syntax.by_column(flag, texts, form)
    return {find_name(column, names) or column: value.strip() for column, value in settings.items()}
