"""`pactron evaluate`."""

from typing import Annotated

from pactron.cli import options
from pactron.cli.options import option, share_option
from pactron.cli.output import note, print_json, say
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.options.reading import ReadOptions

_AS_FITTED = "[default: as in the fit]"
Confidence = Annotated[float | None, share_option(None, f"How sure the bounds are. {_AS_FITTED}")]
Prevalence = Annotated[
    float | None, share_option(None, f"The share of positives where the card will be used. {_AS_FITTED}")
]
Seed = Annotated[int, option(None, "N", "For the draw of one row of each group.")]
By = Annotated[
    options.Texts,
    option(None, "COLUMN", "Add a subgroup for each value, or each range, as in age=40,65. Repeatable."),
]
Against = Annotated[
    str | None, option(None, "RIVAL", "Compare with another model file, or with a column of scores.")
]


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: DataPaths,
    target: options.FittedTarget = None,
    groups: options.FittedGroups = None,
    counts: options.FittedCounts = None,
    by: By = None,
    against: Against = None,
    confidence: Confidence = None,
    prevalence: Prevalence = None,
    models: Annotated[int, option(None, "N", "How many models you are choosing among on these rows.")] = 1,
    seed: Seed = 0,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Measure a model on labelled rows that it never saw, and certify how it will do on others.

    For two classes it adds the AUC, calibration, net benefit and the rates at every threshold. A table that
    holds many of the training rows is recognised, and gets estimates but no bounds.

    \b
    Examples:
      pactron evaluate card.json new.csv
      pactron evaluate card.json new.csv --prevalence 2%
      pactron evaluate card.json new.csv --by sex --against old.json
    """
    from pactron.cli.labelled import read_sample
    from pactron.core.modelfile import read_model
    from pactron.evaluation.evaluate import evaluation_sampling
    from pactron.workflows.rereading import LabelledFiles, rereadable

    record = read_model(model)
    sampling = evaluation_sampling(record, confidence=confidence, prevalence=prevalence, seed=seed)
    with rereadable(data, bool(by or against)) as paths:
        rows = read_sample(paths, record, reading, target, groups, counts)
        result = LabelledFiles(paths, reading, record, target, rows).evaluate(
            sampling, models, by or (), against
        )
    if not as_json:
        say(*str(result).split("\n"))
        return
    if result.certificate is None:
        note(f"Note: {result.notes[0]} So there is no holdout bound.")
    print_json(result.as_json())
