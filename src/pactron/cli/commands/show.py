"""`pactron show`."""

from typing import Annotated

import typer

from pactron.cli.options import JsonFlag, ModelPath
from pactron.cli.output import print_json


def run(
    model: ModelPath,
    details: Annotated[
        bool,
        typer.Option("--details", help="Add the card without negative points, and the assumptions in full."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a model's card and what is claimed of it.

    \b
    Examples:
      pactron show card.json
      pactron show card.json --details
    """
    from pactron.cli.card_view import model_summary, print_model
    from pactron.core.modelfile import read_model

    record = read_model(model)
    if as_json:
        print_json(model_summary(record))
    else:
        print_model(record, details=details)
