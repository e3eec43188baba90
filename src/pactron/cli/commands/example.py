"""`pactron example`."""

from typing import Annotated

import typer

from pactron.base.files import check_output
from pactron.cli.examples import note_if_made_up
from pactron.cli.options import Output, option
from pactron.cli.output import check_ending, deliver
from pactron.workflows.examples import MADE_UP_ROWS, ExampleName, example_csv


def run(
    name: Annotated[ExampleName, typer.Argument(metavar="NAME", help="breast-cancer, pneumonia or credit.")],
    output: Output = "-",
    rows: Annotated[
        int | None, option(None, "N", f"The rows of a made-up table. [default: {MADE_UP_ROWS}]")
    ] = None,
    seed: Annotated[
        int | None, option(None, "N", "Another seed gives new rows, to validate a card on. [default: 0]")
    ] = None,
) -> None:
    """Write a built-in table as CSV.

    breast-cancer is the Wisconsin diagnostic data of Wolberg, Street and Mangasarian, which scikit-learn
    ships. Its outcome is diagnosis.

    pneumonia is made up. Its outcome, died, is rare. It has text, missing cells, the ordered levels of
    frailty (fit, mild, moderate, severe), and a temperature that is dangerous both low and high.

    credit is made up. Its outcome is defaulted. Two of its columns have special codes: -7 for never late,
    and -8 for no credit record.

    \b
    Examples:
      pactron example pneumonia -o patients.csv
      pactron example pneumonia --seed 1 --rows 2000 -o new-patients.csv
    """
    if output != "-":
        check_ending(output, (".csv",), "example writes CSV; name an output that ends in .csv.")
        check_output(output)
    table = example_csv(name, rows, seed)
    note_if_made_up(name)
    deliver(table, output)
