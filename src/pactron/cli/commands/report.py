"""`pactron report`."""

import sys
from functools import partial
from typing import Annotated

from pactron.base.errors import UsageError
from pactron.base.files import check_output, temporary_space
from pactron.cli import options, syntax
from pactron.cli.commands.evaluate import Against, By, Confidence, Prevalence
from pactron.cli.examples import Example, OptionalData, data_paths
from pactron.cli.options import option
from pactron.cli.output import check_ending, deliver, note
from pactron.cli.reading import reads_tables_for_model
from pactron.options.reading import ReadOptions


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: OptionalData = None,
    output: options.Output = "-",
    title: Annotated[str | None, option(None, "TEXT", "The heading of the page.")] = None,
    authors: Annotated[
        options.Texts, option(None, "NAMES", "Shown under the title. Repeatable.", "--authors", "--author")
    ] = None,
    description: Annotated[
        str | None, option(None, "TEXT", "What the data are, and where they came from.")
    ] = None,
    example: Example = None,
    by: By = None,
    against: Against = None,
    confidence: Confidence = None,
    prevalence: Prevalence = None,
    target: options.FittedTarget = None,
    groups: options.FittedGroups = None,
    counts: options.FittedCounts = None,
    time_limit: options.TimeLimit = "30",
    n_jobs: options.Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write one HTML page with the card, a calculator, the claims and plots.

    It works offline and holds no rows of the data. With the training table as DATA, it adds the best card
    of each size. With other labelled rows, it adds their validation: ROC, calibration and decision curves,
    and a slider with the certified rates at each threshold.

    \b
    Examples:
      pactron report card.json -o report.html
      pactron report card.json new.csv -o report.html
      pactron report card.json new.csv --by sex --title Sepsis -o report.html
    """
    from pactron.core.modelfile import read_model

    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.report.page import lacks_size_path, render_report

    check_ending(output, (".html",), "The report is HTML; a browser prints it to PDF.")
    if output != "-":
        check_output(output, [model, *(data or ()), *filter(None, [against])])
    elif sys.stdout.isatty():
        raise UsageError("Name a file for the report, as in -o report.html.")
    record = read_model(model)
    page = partial(render_report, title=title, authors=", ".join(authors or ()), description=description)
    if not (data or example):
        given = (target, groups, counts, n_jobs, by, against, confidence, prevalence)
        if any(each is not None for each in given) or (time_limit, reading) != ("30", ReadOptions()):
            raise UsageError("The options for reading and searching a table need one: name DATA after MODEL.")
        if lacks_size_path(record):
            note("Note: The report has no error by size. To add it, name the training table after MODEL.")
        deliver(page(record), output)
        return
    from pactron.cli.labelled import read_sample
    from pactron.evaluation.evaluate import evaluation_sampling
    from pactron.report.with_rows import completed
    from pactron.training.checked_options import search_settings
    from pactron.workflows.rereading import LabelledFiles, rereadable

    settings = search_settings(syntax.seconds(time_limit), -1 if n_jobs is None else n_jobs)
    sampling = evaluation_sampling(record, confidence=confidence, prevalence=prevalence)
    with data_paths(data, example) as named, rereadable(named, bool(by or against)) as paths:
        rows = read_sample(paths, record, reading, target, groups, counts)
        result = LabelledFiles(paths, reading, record, target, rows).evaluate(sampling, 1, by or (), against)
        record = completed(record, rows, result, settings)
    deliver(page(record, result), output)
