"""The command `describe`."""

from typing import Annotated

import typer

from pactron.cli.arguments import ForceFlag, JsonFlag, OptionalData, model_output
from pactron.cli.flags import as_flag
from pactron.cli.output import note, print_json, say
from pactron.documents.text import text_lines
from pactron.options.describe import DescribeOptions
from pactron.options.reading import ReadOptions


def describe(
    data: OptionalData = None,
    *,
    options: DescribeOptions,
    output: Annotated[str | None, model_output("Write it all here, as .html, .docx, .md or .csv.")] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    details: Annotated[
        bool, typer.Option("--details", help="Add the Table 1 and each column's bins.")
    ] = False,
    reading: ReadOptions,
) -> None:
    """Show each column against the outcome: a Table 1, weights of evidence and information values.

    It reads the table as fit does, and leaves out the same columns.

    \b
    Examples:
      pactron describe --example pneumonia
      pactron describe patients.xlsx --target died --details
      pactron describe cohort.csv --target died --time months --horizon 60
      pactron describe loans.csv --target defaulted --bins age=25,40,60 -o columns.html
    """
    from pactron.workflows.describe import describe_rows
    from pactron.workflows.table_rows import TableRows

    result = describe_rows(TableRows(data or None, reading, example=options.example), options, output, force)
    if output is not None:
        result.save(output, force=force)
    if as_json:
        print_json(result.as_json())
    else:
        say(*text_lines(result.document() if details else result.summary(hint=not output), style=as_flag))
    if output is not None:
        note(f"Wrote {output}.")
