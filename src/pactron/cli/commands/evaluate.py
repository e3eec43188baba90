"""`pactron evaluate`."""

from typing import Annotated

import msgspec

from pactron.cli import options
from pactron.cli.options import option, share_option
from pactron.cli.output import note, print_json, say
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.tables.options import ReadOptions

_AS_FITTED = "[default: as in the fit]"


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: DataPaths,
    target: options.FittedTarget = None,
    groups: options.FittedGroups = None,
    counts: options.FittedCounts = None,
    confidence: Annotated[float | None, share_option(None, f"How sure the bounds are. {_AS_FITTED}")] = None,
    prevalence: Annotated[
        float | None, share_option(None, f"The share of positives, for predictive values. {_AS_FITTED}")
    ] = None,
    models: Annotated[int, option(None, "N", "How many models you are choosing among on these rows.")] = 1,
    seed: Annotated[int, option(None, "N", "For the draw of one row of each group.")] = 0,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Count a model's errors on labelled rows that it never saw, and bound its true error from them.

    A table that holds many of the training rows is recognised, and gets no bound.

    \b
    Examples:
      pactron evaluate card.json new.csv
      pactron evaluate card.json new.csv --prevalence 2%
    """
    from pactron.assessment.evaluation import evaluate, evaluation_sampling
    from pactron.cli.labelled import read_sample
    from pactron.core.modelfile import read_model

    record = read_model(model)
    sampling = evaluation_sampling(record, confidence=confidence, prevalence=prevalence, seed=seed)
    rows = read_sample(data, record, reading, target, groups, counts)
    result = evaluate(record, rows, rows.described(sampling), models)
    if not as_json:
        say(*str(result).split("\n"))
        return
    if result.certificate is None:
        note(f"Note: {result.notes[0]} So there is no holdout bound.")
    figures = ("rows", "errors", "error_rate", "sensitivity", "specificity")
    positives = sum(result.confusion[1]) if len(result.classes) == 2 else None
    print_json(
        {
            **{name: getattr(result, name) for name in figures},
            "positives": positives,
            **msgspec.to_builtins(result),
        }
    )
