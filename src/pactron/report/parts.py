"""Putting a report together from the parts that a study has."""

from collections.abc import Callable
from typing import TypeVar

from matplotlib.axes import Axes

from pactron.documents.blocks import HALF_PAGE, Beside, Block, Chapter, Chart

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
