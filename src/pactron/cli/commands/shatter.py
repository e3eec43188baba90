"""`pactron shatter`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pactron.base.errors import UsageError
from pactron.base.files import temporary_space
from pactron.base.messages import aligned, paragraph
from pactron.cli.figures import FigureOutput, check_figure, write_figure
from pactron.cli.options import JsonFlag, option
from pactron.cli.output import print_json, say

if TYPE_CHECKING:
    from pactron.theory.halfspaces import Shattering


def run(
    features: Annotated[int, option(None, "D", "d, the number of inputs.")] = 2,
    output: FigureOutput = None,
    as_json: JsonFlag = False,
) -> None:
    """Show halfspaces that label d + 1 points in every way, and d + 2 points that they cannot.

    \b
    Examples:
      pactron shatter -o shattering.png
      pactron shatter --features 3
    """
    from pactron.theory.halfspaces import shatter

    found = shatter(features)
    if output is not None:
        if features != 2:
            raise UsageError("The figure is drawn in the plane, so it needs --features 2.")
        check_figure(output)
        with temporary_space():
            from pactron.reproduce.drawing import draw_shattering
        write_figure(draw_shattering(), output)
    if as_json:
        print_json(found)
    else:
        say(*_lines(found))


def _lines(found: "Shattering") -> Iterator[str]:
    *points, last = (f"({', '.join(map(str, point))})" for point in found.impossible.points)
    yield from paragraph(
        f"Halfspaces label the {len(points)} points {', '.join(points)} in all {len(found.labellings)} ways:"
    )
    rows = [
        (_signs(each.labels), " ".join(f"{weight:2}" for weight in each.weights or ()), str(each.intercept))
        for each in found.labellings
    ]
    yield from ("", *aligned([("Labels", "w", "b"), *rows], "<>>"), "")
    terms = " ".join(
        f"{'+' if times > 0 else '-'} {f'{abs(times)} ' * (abs(times) > 1)}s{point}"
        for times, point in zip(found.multipliers, (*points, last), strict=True)
    )
    yield from paragraph(
        f"Add the point {last}, and no halfspace gives the labels {_signs(found.impossible.labels)}."
    )
    yield "For any score s(x) = w.x + b,"
    yield from ("", f"  {terms.removeprefix('+ ')} = 0", "")
    yield "but those labels would make this sum positive."


def _signs(labels: tuple[int, ...]) -> str:
    return " ".join("+" if label > 0 else "-" for label in labels)
