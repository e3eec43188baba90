"""`pactron trace`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from pactron.base.errors import UsageError
from pactron.base.files import temporary_space
from pactron.base.messages import aligned, counted, paragraph
from pactron.cli import options
from pactron.cli.figures import IMAGES, check_figure, write_figure
from pactron.cli.options import option
from pactron.cli.output import deliver, print_json, print_notes, say
from pactron.cli.reading import reads_tables
from pactron.options.reading import ReadOptions

if TYPE_CHECKING:
    from pactron.reproduce.updates import Walk

_MOST_LINES = 100


@reads_tables
def run(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA", help="A table of numbers and labels. [default: ten built-in points]"),
    ] = None,
    target: options.Target = None,
    positive: options.Positive = None,
    ignore: options.Ignore = None,
    max_iter: Annotated[int, option(None, "N", "The most passes over the rows.")] = 100,
    output: Annotated[
        str | None,
        option(
            None, "FILE", "Draw the updates as .png, .svg or .pdf, or animated as .gif.", "--output", "-o"
        ),
    ] = None,
    as_json: options.JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Follow Rosenblatt's perceptron update by update, beside its mistake bound.

    A figure needs exactly two columns beside the labels.

    \b
    Examples:
      pactron trace -o updates.png
      pactron trace points.csv --target label -o updates.gif
    """
    from pactron.reproduce.updates import trace_sample, trace_updates
    from pactron.tables.for_training import read_training

    if output is not None:
        check_figure(output, (*IMAGES, ".gif"), data or ())
    if not data:
        if target is not None or positive or ignore or reading != ReadOptions():
            raise UsageError("--target and the options for reading a table need DATA.")
        walk, label = trace_updates(max_iter=max_iter), "1"
    elif target is None:
        raise UsageError("Name the column of labels with --target COLUMN: a name, a position or last.")
    else:
        sample = read_training(data, target, positive=positive or (), ignore=ignore or (), reading=reading)
        print_notes(sample.notes)
        walk, label = trace_sample(sample, max_iter), str(sample.labels.target.classes[-1])
    if output is not None:
        _draw(walk, output)
    if as_json:
        facts = {key: getattr(walk, key) for key in ("names", "converged", "errors", "mistake_bound")}
        updates = [vars(update) | {"row": update.row + 1} for update in walk.updates]
        print_json({"rows": len(walk.points), "positive": label, **facts, "updates": updates})
    else:
        say(*_lines(walk, label))


def _draw(walk: "Walk", output: str) -> None:
    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.reproduce.drawing import animate_updates, draw_updates
    if not output.lower().endswith(".gif"):
        write_figure(draw_updates(walk), output)
        return
    with temporary_space(), TemporaryDirectory() as folder:
        draft = Path(folder) / "updates.gif"  # An animation is saved only by name.
        animate_updates(walk).save(draft, writer="pillow")
        content = draft.read_bytes()
    deliver(content, output)


def _lines(walk: "Walk", label: str) -> Iterator[str]:
    yield from paragraph(f"x is ({', '.join(walk.names)}), and y is +1 for the label {label!r}.")
    yield "From w = 0 and b = 0, each row with y(w.x + b) <= 0 adds yx to w and y to b."
    table: list[tuple[str, ...]] = [("Update", "Pass", "Row", "x", "y", "New w", "New b")]
    for number, update in enumerate(walk.updates, 1):
        if number < _MOST_LINES or number == len(walk.updates):
            place = map(str, (number, update.pass_number, update.row + 1))
            row = _vector(walk.points[update.row].tolist()), f"{walk.signs[update.row]:+}"
            table.append((*place, *row, _vector(update.weights), f"{update.intercept:.12g}"))
    *lines, last = aligned(table, ">" * 7)
    skipped = len(walk.updates) - _MOST_LINES
    yield from ("", *lines, *[f"... and {skipped:,} more, which --json lists ..."] * (skipped > 0), last, "")
    yield f"{walk.summary}."
    if walk.converged:
        yield "The last pass made no update, so every row is on its own side."
    else:
        reason = "Raise --max-iter." if walk.mistake_bound else "Without a separator it never ends."
        yield f"The run was stopped, with {counted(walk.errors, 'row')} on the wrong side. {reason}"


def _vector(numbers: Iterable[float]) -> str:
    return f"({', '.join(f'{number:.12g}' for number in numbers)})"
