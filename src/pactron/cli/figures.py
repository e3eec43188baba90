"""The output of the commands that draw."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pactron.base.errors import UsageError
from pactron.base.files import PathLike, check_output
from pactron.base.messages import listed, shown_path
from pactron.cli.options import option
from pactron.cli.output import deliver

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IMAGES = (".png", ".svg", ".pdf")
FigureOutput = Annotated[
    str | None, option(None, "FILE", "Draw the figure here, as .png, .svg or .pdf.", "--output", "-o")
]


def check_figure(output: str, endings: tuple[str, ...] = IMAGES, inputs: Iterable[PathLike] = ()) -> None:
    if Path(output).suffix.lower() not in endings:
        raise UsageError(f"{shown_path(output)} must end in {listed(endings, 'or')}.")
    check_output(output, inputs)


def write_figure(figure: "Figure", output: str) -> None:
    from pactron.reproduce.drawing import image_of

    deliver(image_of(figure, Path(output).suffix[1:].lower()), output)
