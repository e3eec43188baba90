"""`pactron monitor`."""

from typing import Annotated

import typer

from pactron.cli import options
from pactron.cli.options import option
from pactron.cli.output import MISMATCH, print_json, print_notes, say
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.core.drift import USUAL_MAX_PSI
from pactron.options.reading import ReadOptions


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: DataPaths,
    training: Annotated[
        options.Texts,
        option(None, "FILE", "The training table, for a model that holds no counts of it. Repeatable."),
    ] = None,
    max_psi: Annotated[
        float, option(None, "INDEX", "The population stability index above which a change is drift.")
    ] = USUAL_MAX_PSI,
    counts: Annotated[
        str | None, option(None, "COLUMN", "The column of how many rows each stands for.")
    ] = None,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Check whether new rows still look like the training rows, and exit with 3 if they have drifted.

    It needs no labels. It compares the score and each column on the card, and looks for new levels, more or
    fewer missing cells, values outside the training range and changed units. A typed or older model needs
    its training table too, after --training.

    \b
    Examples:
      pactron monitor card.json march.csv
      pactron monitor old.json march.csv --training train.csv
    """
    from pactron.core.modelfile import read_model
    from pactron.workflows.monitor import check_reference, drift_from_training, read_counted

    record = read_model(model)
    check_reference(record, bool(training))
    reference = None
    if training:  # It is read as it was for the fit, if there was one.
        fitted = record.fitted_on
        options_then = (reading, None) if fitted is None else (ReadOptions(), fitted.sampling.count_column)
        reference = read_counted(training, record, *options_then, print_notes)
    rows = read_counted(data, record, reading, counts, print_notes)
    result = drift_from_training(record, rows, reference, max_psi)
    if as_json:
        print_json(result)
    else:
        say(*str(result).split("\n"))
    raise typer.Exit(MISMATCH if result.drifted else 0)
