"""`pactron verify`."""

from typing import Annotated

import msgspec
import typer

from pactron.base.errors import UsageError
from pactron.cli import options, syntax
from pactron.cli.examples import Example, OptionalData, data_paths
from pactron.cli.options import option
from pactron.cli.output import MISMATCH, in_flags, print_json, say
from pactron.cli.reading import reads_tables_for_model
from pactron.options.reading import ReadOptions


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: OptionalData = None,
    example: Example = None,
    target: options.FittedTarget = None,
    groups: options.FittedGroups = None,
    counts: options.FittedCounts = None,
    sample_weight: options.FittedWeights = None,
    added_column: Annotated[
        options.Texts, option(None, "COLUMN", "A column that the table gained after the fit. Repeatable.")
    ] = None,
    as_json: options.JsonFlag = False,
    optimality: Annotated[
        bool, option("Search", None, "Also repeat the searches behind the model's proofs.", "--optimality")
    ] = False,
    time_limit: options.TimeLimit = "none",
    n_jobs: options.Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Work out a model's claims again from its training table, and exit with 3 on any mismatch.

    \b
    Examples:
      pactron verify card.json data.csv
      pactron verify card.json data.csv --optimality
    """
    from pactron.cli.labelled import read_sample
    from pactron.core.modelfile import read_model
    from pactron.training.checked_options import search_settings
    from pactron.verification.verify import training_of, verify
    from pactron.workflows.verify import as_at_the_fit

    settings = search_settings(syntax.seconds(time_limit), -1 if n_jobs is None else n_jobs)
    if settings.time_limit is not None and not optimality:
        raise UsageError("--time-limit needs --optimality; without it there is no search.")
    record = read_model(model)
    training_of(record)
    with data_paths(data, example) as paths:
        rows = read_sample(paths, record, reading, target, groups, counts, sample_weight, strict=True)
        result = verify(
            record, as_at_the_fit(rows, record, added_column or ()), settings if optimality else None
        )
    if as_json:
        print_json({"verified": result.verified, **msgspec.to_builtins(result, enc_hook=in_flags)})
    else:
        say(*str(result).split("\n"))
    raise typer.Exit(0 if result else MISMATCH)
