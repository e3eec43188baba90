"""Built-in tables, for trying a command without a file of one's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from pactron.base.errors import UsageError
from pactron.base.files import temporary_space
from pactron.cli.output import print_notes
from pactron.workflows.examples import EXAMPLES, ExampleName, example_csv

Example = Annotated[
    ExampleName | None,
    typer.Option(
        metavar="NAME",
        help="A built-in table in place of DATA: breast-cancer, or the made-up pneumonia or credit.",
    ),
]
OptionalData = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="DATA",
        help="A table, such as a CSV, Excel or Parquet file, or several alike; - is standard input.",
    ),
]


@contextmanager
def data_paths(data: list[str] | None, example: ExampleName | None) -> Iterator[list[str]]:
    """The user's files, or the example as a file, so that every option works on it as on any other."""
    if data and example:
        raise UsageError("Give either DATA or --example, not both.")
    if data:
        yield data
        return
    if not example:
        raise UsageError("Name a DATA file, or try --example breast-cancer.")
    note_if_made_up(example)
    with temporary_space():
        temporary = TemporaryDirectory()
    with temporary as folder:
        path = Path(folder) / f"{example}.csv"
        with temporary_space():
            path.write_text(example_csv(example), encoding="utf-8")
        yield [str(path)]


def note_if_made_up(example: ExampleName) -> None:
    if EXAMPLES[example].make_row is not None:
        print_notes([f"The {example} table is made up. Use no card from it on real people."])
