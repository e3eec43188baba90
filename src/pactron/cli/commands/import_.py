"""`pactron import`."""

from typing import Annotated

import typer

from pactron.base.errors import UsageError
from pactron.cli import options
from pactron.cli.options import option
from pactron.cli.output import check_ending, note, print_json
from pactron.cli.reading import reads_tables_for_model
from pactron.options.reading import NO_OPTIONS, ReadOptions


@reads_tables_for_model
def run(
    card: Annotated[str, typer.Argument(metavar="CARD", help="A text file, or - for standard input.")],
    output: Annotated[str | None, option(None, "FILE", "Save the model here.", "--output", "-o")] = None,
    data: Annotated[
        list[str] | None,
        option(
            None, "TABLE", "Labelled rows that give the card its counts, risks and certificate. Repeatable."
        ),
    ] = None,
    target: Annotated[
        str | None, option(None, "COLUMN", "The column of labels. [default: as on the card]")
    ] = None,
    groups: options.FittedGroups = None,
    counts: options.FittedCounts = None,
    sample_weight: options.FittedWeights = None,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Make a model of a card that you typed or edited.

    `pactron show MODEL --editable` gives the text of a fitted card.

    \b
    A card has a line for each term, and a threshold:
      Card for died = yes
      +1 if confusion
      +1 if age >= 65
      +1 if systolic < 90 or diastolic <= 60
      A score of 2 or more predicts yes

    \b
    Examples:
      pactron import score.txt -o score.json
      pactron import card.txt --data train.csv -o edited.json
    """
    from msgspec.structs import replace

    from pactron.base.files import check_output
    from pactron.card_text.parser import parse_marked
    from pactron.card_text.source import read_text
    from pactron.cli.card_view import model_summary, print_model
    from pactron.core.modelfile import write_model

    if not data and (groups or counts or sample_weight or reading != NO_OPTIONS):
        raise UsageError(
            "Options for reading a table need --data. Without it, give them to predict or evaluate."
        )
    if card == "-" and "-" in (data or ()):
        raise UsageError("The card and the table cannot both come from standard input.")
    if output == "-":
        raise UsageError("Name a file for the model. To print it as JSON, use --json.")
    if output is not None:
        check_ending(output, (".json",), "A model is a .json file.")
        check_output(output, [card, *(data or ())])
    model, mark = parse_marked(read_text(card))
    if target is not None and not data:
        model = replace(model, target=replace(model.target, column=target))
    if data:
        from pactron.cli.labelled import read_sample
        from pactron.workflows.own_cards import on_rows

        sample = read_sample(data, model, reading, target, groups, counts, sample_weight)
        model = on_rows(model, sample, mark)
    if output is not None:
        write_model(model, output)
    if as_json:
        print_json(model_summary(model))
    else:
        print_model(model)
    note("Nothing was saved; add -o card.json." if output is None else f"Wrote {output}.")
