"""Writing the figures, their data and the worked examples into one folder."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from matplotlib.figure import Figure

from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.events import Started, send
from pactron.base.files import check_output, write_atomically
from pactron.base.messages import counted, shown_path
from pactron.reproduce import drawing
from pactron.reproduce.sample_sizes import Panel, Row, figure_1, figure_2
from pactron.reproduce.worked_examples import Finding, paper_example, slides_example

MOST_REPEATS = 10_000


@dataclass(frozen=True)
class Reproduction:
    files: list[Path]
    findings: list[Finding]
    simulation: list[Row]


def reproduce(folder: Path, *, image_format: str, repeats: int, seed: int) -> Reproduction:
    """With no `repeats` the simulation is left out."""
    repeats, seed = whole("repeats", repeats, 0, MOST_REPEATS), whole("seed", seed, 0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {shown_path(folder)}: {error.strerror}.") from error
    check_output(folder / "worked-examples.csv")
    send(Started("Working out the examples and the two figures..."))
    findings = paper_example() + slides_example()
    files = [_write_rows(folder / "worked-examples.csv", [asdict(finding) for finding in findings])]
    files += _write_figure(folder / f"figure-1.{image_format}", figure_1(), drawing.draw_figure_1)
    files += _write_figure(folder / f"figure-2.{image_format}", figure_2(), drawing.draw_figure_2)
    if not repeats:
        return Reproduction(files, findings, [])
    from pactron.reproduce.simulation import (
        learning_curves,  # It alone needs the search, which starts slowly.
    )

    send(Started(f"Simulating {counted(repeats, 'study', 'studies')} of each size..."))
    curves = learning_curves(repeats, seed)
    files += _write_figure(folder / f"learning-curves.{image_format}", curves, drawing.draw_learning_curves)
    return Reproduction(files, findings, _rows(curves))


def _write_figure(path: Path, panels: list[Panel], draw: Callable[[list[Panel]], Figure]) -> list[Path]:
    write_atomically(path, drawing.image_of(draw(panels), path.suffix[1:]))
    return [path, _write_rows(path.with_suffix(".csv"), _rows(panels))]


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
