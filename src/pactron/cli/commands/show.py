"""`pactron show`."""

from typing import Annotated

import typer

from pactron.base.errors import UsageError
from pactron.cli.options import JsonFlag, ModelPath
from pactron.cli.output import deliver, print_json


def run(
    model: ModelPath,
    details: Annotated[
        bool,
        typer.Option(
            "--details", help="Add the card without negative points, and all assumptions and tables."
        ),
    ] = False,
    editable: Annotated[
        bool,
        typer.Option("--editable", help="Print only the card, as text to edit and give to `pactron import`."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a model's card and what is claimed of it.

    \b
    Examples:
      pactron show card.json
      pactron show card.json --details
      pactron show card.json --editable > card.txt
    """
    from pactron.cli.card_view import model_summary, print_model
    from pactron.core.modelfile import read_model

    if editable and (details or as_json):
        raise UsageError("--editable prints only the card, so it goes with neither --details nor --json.")
    record = read_model(model)
    if editable:
        from pactron.card_text.editable import editable_text

        deliver(editable_text(record), "-")
    elif as_json:
        print_json(model_summary(record))
    else:
        print_model(record, details=details)
