"""`pactron report`."""

import sys
from typing import Annotated

from pactron.cli import options, syntax
from pactron.cli.examples import Example, OptionalData, data_paths
from pactron.cli.options import option
from pactron.cli.output import check_ending, deliver, note
from pactron.cli.reading import reads_tables_for_model
from pactron.core.errors import UsageError
from pactron.core.files import check_output, temporary_space
from pactron.tables.options import ReadOptions


@reads_tables_for_model
def run(
    model: options.ModelPath,
    data: OptionalData = None,
    output: options.Output = "-",
    title: Annotated[str | None, option(None, "TEXT", "The heading of the page.")] = None,
    example: Example = None,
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
    of each size. With other labelled rows, it adds how the model does on them.

    \b
    Examples:
      pactron report card.json -o report.html
      pactron report card.json new.csv -o report.html
    """
    from pactron.core.modelfile import read_model

    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.report.page import lacks_size_path, render_report

    check_ending(output, (".html",), "The report is HTML; a browser prints it to PDF.")
    if output != "-":
        check_output(output, [model, *(data or ())])
    elif sys.stdout.isatty():
        raise UsageError("Name a file for the report, as in -o report.html.")
    record = read_model(model)
    if not (data or example):
        if (target, groups, counts, time_limit, n_jobs, reading) != (
            None,
            None,
            None,
            "30",
            None,
            ReadOptions(),
        ):
            raise UsageError("The options for reading and searching a table need one: name DATA after MODEL.")
        if lacks_size_path(record):
            note("Note: The report has no error by size. To add it, name the training table after MODEL.")
        deliver(render_report(record, title=title), output)
        return
    from pactron.assessment.evaluation import evaluation_sampling
    from pactron.cli.labelled import read_sample
    from pactron.report.with_rows import report_with_rows
    from pactron.training.options import search_settings

    settings = search_settings(syntax.seconds(time_limit), -1 if n_jobs is None else n_jobs)
    with data_paths(data, example) as paths:
        rows = read_sample(paths, record, reading, target, groups, counts)
        sampling = rows.described(evaluation_sampling(record))
        page = report_with_rows(record, rows, sampling, settings, title)
    deliver(page, output)
