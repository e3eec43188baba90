"""The arguments and options that several commands share, so that each means one thing everywhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pactron.cli.syntax import share


def option(section: str | None, metavar: str | None, text: str, *flags: str) -> Any:
    """`section` is its heading in the help. Without `flags`, the parameter's name gives the flag."""
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=section)


def share_option(section: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="SHARE", help=text, rich_help_panel=section, parser=share)


def _as_fitted(text: str, *flags: str) -> Any:
    return option(None, "COLUMN", f"{text} [default: as in the fit]", *flags)


Texts = list[str] | None
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, as `fit -o` writes it.")]
JsonFlag = Annotated[bool, option(None, None, "Print one JSON object and nothing else.", "--json")]
Output = Annotated[str, option(None, "FILE", "Write here; - is standard output.", "--output", "-o")]

Target = Annotated[str | None, option(None, "COLUMN", "The column to predict.")]
Positive = Annotated[
    Texts, option(None, "LABELS", "The labels of the positive class. [default: 1, true, yes or the rarer]")
]
Ignore = Annotated[Texts, option(None, "COLUMNS", "Do not read these columns at all.")]

FittedTarget = Annotated[str | None, _as_fitted("The column of labels.")]
FittedGroups = Annotated[str | None, _as_fitted("The column that marks related rows, or none.", "--group")]
FittedCounts = Annotated[str | None, _as_fitted("The column of how many rows each stands for, or none.")]
FittedWeights = Annotated[str | None, _as_fitted("The column of the rows' weights.")]

TimeLimit = Annotated[str, option("Search", "SECONDS", "For all searches together, or none.")]
Jobs = Annotated[int | None, option("Search", "N", "Threads. [default: all cores]", "--jobs")]
