"""`pactron threshold`."""

from pathlib import Path
from typing import Annotated

import typer

from pactron.base.errors import UsageError
from pactron.base.files import check_output
from pactron.cli import options
from pactron.cli.commands.evaluate import Confidence, Prevalence, Seed
from pactron.cli.options import option, share_option
from pactron.cli.output import MISMATCH, check_ending, note, print_json, say
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.options.reading import ReadOptions


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: DataPaths,
    min_sensitivity: Annotated[
        float | None, share_option(None, "Rule out low scores, but keep this share of the positives.")
    ] = None,
    min_specificity: Annotated[
        float | None, share_option(None, "Rule in high scores, but spare this share of the negatives.")
    ] = None,
    output: Annotated[
        Path | None, option(None, "FILE", "Save the model with its zones. It may be MODEL.", "--output", "-o")
    ] = None,
    target: options.FittedTarget = None,
    groups: options.FittedGroups = None,
    counts: options.FittedCounts = None,
    confidence: Confidence = None,
    prevalence: Prevalence = None,
    seed: Seed = 0,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Find certified rule-out and rule-in scores on labelled rows that the model never saw.

    Without a minimum it tries both at 95%. If a threshold cannot be certified, it says how many rows that
    would take, saves nothing and exits with 3.

    \b
    Examples:
      pactron threshold card.json new.csv --min-sensitivity 95%
      pactron threshold card.json new.csv --min-sensitivity 95% --min-specificity 90% -o card.json
    """
    from msgspec.structs import replace

    from pactron.cli.labelled import read_sample
    from pactron.core.claims import amended
    from pactron.core.modelfile import read_model, write_model
    from pactron.evaluation.evaluate import evaluation_sampling
    from pactron.evaluation.thresholds import thresholds_on_new_rows

    if output is not None:
        if str(output) == "-":
            raise UsageError("Name a file for the model, as in -o card.json.")
        check_ending(str(output), (".json",), "A model file is JSON.")
        check_output(output, data)
    record = read_model(model)
    sampling = evaluation_sampling(record, confidence=confidence, prevalence=prevalence, seed=seed)
    rows = read_sample(data, record, reading, target, groups, counts)
    result, met = thresholds_on_new_rows(
        record, rows, rows.described(sampling), min_sensitivity, min_specificity
    )
    if met and output is not None:
        write_model(amended(record, zones=result.zones), output)
    if as_json:
        print_json(result.as_json())
    elif result.zones:  # The error below gives the reason for a refusal.
        say(*str(result if met else replace(result, refusals=())).split("\n"))
    if not met:
        note(f"Error: {result.reason}{' Nothing was saved.' * (output is not None)}")
        raise typer.Exit(MISMATCH)
    if output is not None:
        note(f"Wrote {output}.")
