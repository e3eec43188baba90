"""`pactron reproduce`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pactron.base.files import temporary_space
from pactron.cli.options import JsonFlag
from pactron.cli.output import print_json, say

if TYPE_CHECKING:
    from pactron.reproduce.worked_examples import Finding


def run(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FOLDER", help="Made if it does not exist.")
    ] = Path("reproduction"),
    image_format: Annotated[Literal["png", "svg", "pdf"], typer.Option(help="Of the figures.")] = "png",
    repeats: Annotated[
        int, typer.Option(metavar="N", help="Samples of each size in the simulation; 0 leaves it out.")
    ] = 50,
    seed: Annotated[int, typer.Option(metavar="N", help="For the simulation.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Redraw the paper's figures, check both publications' examples, and simulate learning curves.

    Each figure comes with its data as CSV.

    \b
    Examples:
      pactron reproduce -o figures
      pactron reproduce -o figures --image-format pdf --repeats 0
    """

    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.reproduce.folder import reproduce

    made = reproduce(output, image_format=image_format, repeats=repeats, seed=seed)
    totals = {
        key: sum(int(row[key]) for row in made.simulation)
        for key in ("repeats", "planner_broken", "certificate_broken")
    }
    runs = totals.pop("repeats")
    if as_json:
        files = [str(path) for path in made.files]
        print_json(
            {
                "files": files,
                "examples": made.findings,
                "simulation": {"runs": runs, **totals} if runs else None,
            }
        )
        return
    say(*_example_lines(made.findings))
    if runs:
        say(
            f"In {runs:,} runs of exact training, the true error exceeded the planner's promise "
            f"{totals['planner_broken']} times",
            f"and the certificate {totals['certificate_broken']} times. Each may fail in 5% of runs.",
            "",
        )
    say(*(f"Wrote {path}" for path in made.files))


def _example_lines(findings: "list[Finding]") -> Iterator[str]:
    for example, group in groupby(findings, key=lambda finding: finding.example):
        yield f"Example of the {example}"
        yield f"  {'':<28}{'Printed':>8}  {'Recomputed':>17}"
        for finding in group:
            yield f"  {finding.quantity:<28}{finding.printed:>8}  {finding.recomputed:>17}  {finding.verdict}"
            yield f"      {finding.note}"
        yield ""
