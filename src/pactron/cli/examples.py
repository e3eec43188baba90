"""Built-in tables, for trying a command without a file of one's own."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from pactron.core.errors import UsageError
from pactron.core.files import temporary_space

TARGET, POSITIVE = "diagnosis", "malignant"

Example = Annotated[
    Literal["breast-cancer"] | None,
    typer.Option(
        metavar="breast-cancer",
        help="A built-in table in place of DATA: the Wisconsin diagnostic data of Wolberg, Street and "
        "Mangasarian, which scikit-learn ships.",
    ),
]
OptionalData = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="DATA",
        help="CSV, TSV, xlsx, Parquet, JSON Lines or ARFF files with the same columns; - is standard input.",
    ),
]


@contextmanager
def data_paths(data: list[str] | None, example: str | None) -> Iterator[list[str]]:
    """The user's files, or the example as a file, so that every option works on it as on any other."""
    if data and example:
        raise UsageError("Give either DATA or --example, not both.")
    if data:
        yield data
        return
    if not example:
        raise UsageError("Name a DATA file, or try --example breast-cancer.")
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    with temporary_space():
        temporary = TemporaryDirectory()
    with temporary as folder:
        path = Path(folder) / f"{example}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow([*table.feature_names, TARGET])
            labels = table.target_names[table.target]
            writer.writerows([*row, label] for row, label in zip(table.data.tolist(), labels, strict=True))
        yield [str(path)]
