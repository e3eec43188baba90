"""Putting a report together from the parts that a study has."""

from collections.abc import Callable
from typing import TypeVar

from matplotlib.axes import Axes

from pactron.base.messages import counted
from pactron.core.disclosure import LEAST_ROWS
from pactron.documents.blocks import HALF_PAGE, Beside, Block, Chapter, Chart, Paragraph

Source = TypeVar("Source")


def present(*blocks: Block | None) -> list[Block]:
    return [block for block in blocks if block is not None]


def chapter(name: str, heading: str, *blocks: Block | None) -> Chapter | None:
    found = present(*blocks)
    return Chapter(name, heading, found) if found else None


def beside(*blocks: Block | None) -> Beside | None:
    found = present(*blocks)
    return Beside(found) if found else None


def chart(
    name: str,
    title: str,
    plot: Callable[[Source, Axes], object],
    source: Source,
    note: str = "",
    inches: tuple[float, float] = HALF_PAGE,
) -> Chart:
    return Chart(name, title, lambda figure: plot(source, figure.add_subplot()), note, inches)


def too_few(hidden: int, noun: str) -> list[Paragraph]:
    """The name and rates of a group of a few rows could tell one person's outcome."""
    return [
        Paragraph(f"Not shown, for having fewer than {LEAST_ROWS} rows: {counted(hidden, noun)}.")
    ] * bool(hidden)
