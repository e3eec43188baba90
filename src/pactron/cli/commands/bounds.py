"""`pactron bounds`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from pactron.base.errors import UsageError
from pactron.base.files import temporary_space
from pactron.base.messages import aligned
from pactron.cli.figures import FigureOutput, check_figure, write_figure
from pactron.cli.options import JsonFlag, Texts, option, share_option
from pactron.cli.output import print_json, say

if TYPE_CHECKING:
    from pactron.reproduce.sample_sizes import Bounds


def run(
    across: Annotated[Literal["epsilon", "features"], option(None, None, "What varies.")] = "epsilon",
    curves: Annotated[
        Texts,
        option(None, "NAMES", "Only these curves, by their names in the table. [default: all]", "--curve"),
    ] = None,
    features: Annotated[int | None, option(None, "D", "d, while epsilon varies. [default: 2]")] = None,
    excess_error: Annotated[
        float | None, share_option(None, "epsilon, while d varies. [default: 0.05]", "--epsilon")
    ] = None,
    max_weight: Annotated[int, option(None, "K", "k: integer weights run from -k to k.")] = 4,
    best_error: Annotated[float, share_option(None, "R, the best true error in the class.")] = 0.1,
    confidence: Annotated[float, share_option(None, "1 - delta.")] = 0.95,
    output: FigureOutput = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare the rows that the slides, the paper and the planner ask for, and mark the false bounds.

    \b
    Examples:
      pactron bounds -o bounds.png
      pactron bounds --across features --curve printed-lower-bound,equation-8
    """
    from pactron.reproduce.sample_sizes import CURVES, compare_bounds

    if (excess_error if across == "epsilon" else features) is not None:
        raise UsageError(f"--across {across} varies --{across} itself; choose the other to hold it fixed.")
    if output is not None:
        check_figure(output)
    found = compare_bounds(
        across,
        [name.strip() for names in curves for name in names.split(",")] if curves else None,
        features=2 if features is None else features,
        max_weight=max_weight,
        excess_error=0.05 if excess_error is None else excess_error,
        best_error=best_error,
        confidence=confidence,
    )
    if output is not None:
        with temporary_space():
            from pactron.reproduce.drawing import draw_bounds
        write_figure(draw_bounds(found), output)
    if as_json:
        print_json(vars(found) | {"verdicts": {name: CURVES[name].verdict for name in found.rows}})
    else:
        say(*_lines(found))


def _lines(found: "Bounds") -> Iterator[str]:
    from pactron.reproduce.sample_sizes import CURVES

    shown = [0, *range(1, len(found.places), 2)]
    table = [("Curve", "Verdict", *(f"{found.places[place]:g}" for place in shown))]
    for name, rows in found.rows.items():
        table.append((name, CURVES[name].verdict, *(_rows(rows[place]) for place in shown)))
    yield f"Rows against {found.across}, at {found.fixed.replace('ε', 'epsilon').replace('δ', 'delta')}"
    yield from ("", *aligned(table, "<<" + ">" * len(shown)))
    if any(None in rows for rows in found.rows.values()):
        yield from ("", "A dash is where the bound is not proved.")


def _rows(rows: float | None) -> str:
    return "-" if rows is None else f"{rows:.0f}" if rows >= 100 else f"{rows:.3g}"
