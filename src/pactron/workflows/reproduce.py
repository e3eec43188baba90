"""The job `reproduce`: the figures, their data and the worked examples, written into one folder."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.events import Started, send
from pactron.base.files import check_output, temporary_space, write_atomically
from pactron.base.messages import counted, mention, shown_path
from pactron.documents.blocks import Block, Document, Lines
from pactron.options.teaching import ReproduceOptions
from pactron.reproduce.sample_sizes import Panel, Row, figure_1, figure_2
from pactron.reproduce.worked_examples import Finding, paper_example, slides_example
from pactron.workflows.outputs import FIGURE, csv_kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_REPEATS = 10_000

_FIGURE_HEADING = re.compile(
    r"panel|features|max_weight|confidence|rows|repeats|certificate|planner|planner_real_weights|equation_\d+"
    r"|(?:best|excess|training|true)_error|true_error_95th_percentile|(?:planner|certificate)_broken"
)
_FIGURE_DATA = csv_kind(
    "the data of a figure that pactron drew",
    lambda names: (
        names[:1] == ["panel"] and "planner" in names and all(map(_FIGURE_HEADING.fullmatch, names))
    ),
)
_EXAMPLES = csv_kind(
    "pactron's table of worked examples", lambda names: names == [each.name for each in fields(Finding)]
)


@dataclass(frozen=True)
class Simulation:
    """In how many of its `runs` the true error exceeded the planner's promise, and the certificate."""

    runs: int
    planner_broken: int
    certificate_broken: int

    @classmethod
    def of(cls, curves: list[Panel]) -> Self:
        keys = ("repeats", "planner_broken", "certificate_broken")
        return cls(*(sum(int(row[key]) for row in _rows(curves)) for key in keys))


@dataclass(frozen=True)
class Reproduction:
    files: list[Path]
    examples: list[Finding]
    simulation: Simulation | None = None

    def document(self) -> Document:
        blocks: list[Block] = list(self._example_tables())
        if found := self.simulation:
            outcome = (
                f"In {found.runs:,} runs of exact training, the true error exceeded the planner's promise "
                f"{found.planner_broken} times",
                f"and the certificate {found.certificate_broken} times. Each may fail in 5% of runs.",
            )
            blocks.append(Lines(outcome))
        return [*blocks, Lines(tuple(f"Wrote {path}" for path in self.files))]

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"files": list(map(str, self.files))}

    def _example_tables(self) -> Iterator[Lines]:
        """Each row has its note on a line below it."""
        for example, findings in groupby(self.examples, key=lambda finding: finding.example):
            lines = [f"Example of the {example}", f"  {'':<28}{'Printed':>8}  {'Recomputed':>17}"]
            for each in findings:
                lines.append(f"  {each.quantity:<28}{each.printed:>8}  {each.recomputed:>17}  {each.verdict}")
                lines.append(f"      {each.note}")
            yield Lines(tuple(lines))


def reproduce(folder: Path, options: ReproduceOptions, *, force: bool = False) -> Reproduction:
    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.reproduce import drawing

    repeats, seed = whole("repeats", options.repeats, 0, MOST_REPEATS), whole("seed", options.seed, 0)
    if repeats:
        # The simulation alone needs the search, which starts slowly.
        from pactron.reproduce.simulation import learning_curves, training_sizes

        sizes = training_sizes(options.sizes)
    elif options.sizes is not None:
        raise UsageError(
            f"{mention('sizes')} is for the simulation, which {mention('repeats', 0)} leaves out."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {shown_path(folder)}: {error.strerror}.") from error
    check_output(folder / "worked-examples.csv", _EXAMPLES, force=force)
    for name in ("figure-1", "figure-2", *["learning-curves"] * bool(repeats)):
        check_output(folder / f"{name}.{options.image_format}", FIGURE, force=force)
        check_output(folder / f"{name}.csv", _FIGURE_DATA, force=force)
    send(Started("Working out the examples and the two figures..."))
    examples = paper_example() + slides_example()
    first = figure_1(
        features=options.features, max_weight=options.max_weight, excess_error=options.excess_error
    )
    second = figure_2(features=options.features, max_weight=options.max_weight, best_error=options.best_error)
    files = [_write_rows(folder / "worked-examples.csv", [asdict(finding) for finding in examples])]

    def write_figure(name: str, panels: list[Panel], draw: "Callable[[list[Panel]], Figure]") -> None:
        path = folder / f"{name}.{options.image_format}"
        write_atomically(path, drawing.image_of(draw(panels), options.image_format))
        files.extend((path, _write_rows(path.with_suffix(".csv"), _rows(panels))))

    write_figure("figure-1", first, drawing.draw_figure_1)
    write_figure("figure-2", second, drawing.draw_figure_2)
    if not repeats:
        return Reproduction(files, examples)
    send(Started(f"Simulating {counted(repeats, 'study', 'studies')} of each size..."))
    curves = learning_curves(repeats, seed, sizes=sizes)
    write_figure("learning-curves", curves, drawing.draw_learning_curves)
    return Reproduction(files, examples, Simulation.of(curves))


def _rows(panels: list[Panel]) -> list[Row]:
    return [{"panel": panel.letter, **row} for panel in panels for row in panel.rows]


def _write_rows(path: Path, rows: Sequence[Row]) -> Path:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {key: f"{cell:.6g}" if isinstance(cell, float) else cell for key, cell in row.items()}
        )
    write_atomically(path, text.getvalue())
    return path
