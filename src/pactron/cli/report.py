"""`pactron report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pactron.cli import syntax
from pactron.cli.examples import Example, OptionalData, data_paths
from pactron.cli.labelled import CountColumn, GroupColumn, LabelledSource, TargetColumn
from pactron.cli.output import note
from pactron.cli.reading import reads_tables_for_model
from pactron.core.errors import DataError, UsageError
from pactron.core.files import check_output, write_atomically
from pactron.tables.options import Reading

if TYPE_CHECKING:
    from pactron.core.record import ModelRecord
    from pactron.search.problem import Effort

_NO_SIZES = "Note: The report has no error by size."


@reads_tables_for_model
def run(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    data: OptionalData = None,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="The HTML file, or - for standard output.")
    ] = "-",
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading of the page.")] = None,
    example: Example = None,
    target: TargetColumn = None,
    groups: GroupColumn = None,
    counts: CountColumn = None,
    time_limit: Annotated[
        str, typer.Option(metavar="SECONDS", help="For finding the best card of each size, or none.")
    ] = "30",
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Threads. [default: all cores]")] = None,
    *,
    reading: Reading,
) -> None:
    """Write one HTML page with the card, a calculator, the claims and plots.

    It works offline and holds no rows of the data. With the training table as DATA, it adds the best card
    of each size. With other labelled rows, it adds how the model does on them.

    Example: pactron report card.json -o report.html
    """
    from pactron.core.modelfile import read_model
    from pactron.tables.spill import temporary_space

    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.report.page import lacks_size_path, render_report

    if output != "-":
        check_output(output, [model, *(data or ())])
    elif sys.stdout.isatty():
        raise UsageError("Name a file for the report, as in -o report.html.")
    record, result = read_model(model), None
    if data or example:
        from pactron.assessment.evaluation import evaluation_sampling
        from pactron.training.options import read_effort

        with syntax.naming_flags(syntax.flags_of(context)), data_paths(data, example) as paths:
            effort = read_effort(syntax.seconds(time_limit), -1 if jobs is None else jobs)
            source = LabelledSource(paths, target, groups, counts, reading)
            result = source.evaluate(record, evaluation_sampling(record))
            if result.is_training_table and lacks_size_path(record):
                record = _with_size_path(record, source, effort)
    elif (target, groups, counts, time_limit, jobs, reading) != (None, None, None, "30", None, Reading()):
        raise UsageError("The options for reading and searching a table need one: name DATA after MODEL.")
    elif lacks_size_path(record):
        note(f"{_NO_SIZES} To add it, name the training table after MODEL.")
    page = render_report(record, result, title=title)
    if output == "-":
        sys.stdout.buffer.write(page.encode())
        sys.stdout.buffer.flush()
    else:
        write_atomically(output, page)
        note(f"Wrote {output}.")


def _with_size_path(model: "ModelRecord", source: LabelledSource, effort: "Effort") -> "ModelRecord":
    """Only now is it known that the table has to have every column of the fit, so it is read again."""
    from pactron.report.sizes import with_size_path
    from pactron.training.progress import showing_progress
    from pactron.training.sample import Sample
    from pactron.training.verification import training_of

    if not all(path != "-" and (Path(path).is_file() or Path(path).is_dir()) for path in source.paths):
        note(f"{_NO_SIZES} That needs the training table as a file, not a pipe.")
        return model
    weights = training_of(model).sampling.weight_column
    try:
        rows = source.read(model, weights=weights, all_features=True, warn=False)
        with showing_progress(wanted=True) as watcher:
            return with_size_path(model, Sample.from_dataset(rows), effort, watcher)
    except (DataError, UsageError) as error:
        note(f"{_NO_SIZES} {error}")
        return model
