"""`pactron inspect`: what the reader makes of a table."""

from typing import TYPE_CHECKING

from pactron.base.errors import UsageError
from pactron.base.messages import aligned, counted
from pactron.cli.options import Ignore, JsonFlag, Positive, Target
from pactron.cli.output import in_flags, print_json, say
from pactron.cli.reading import DataPaths, reads_tables
from pactron.options.reading import ReadOptions

if TYPE_CHECKING:
    from pactron.tables.inspection import ColumnSummary, Inspection

_KINDS = {"yesno": "yes/no", "datetime": "date, time"}
_VALUES_WIDTH = 48


@reads_tables
def run(
    data: DataPaths,
    target: Target = None,
    positive: Positive = None,
    ignore: Ignore = None,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show how a table is read: its rows, each column's type, and every guess.

    With --target it also shows the classes, and warns of columns that give them away.

    \b
    Examples:
      pactron inspect patients.xlsx
      pactron inspect patients.xlsx --target outcome
    """
    from pactron.tables.inspection import inspect_files

    if positive and target is None:
        raise UsageError("--positive needs a --target.")
    found = inspect_files(data, reading, target, positive or (), ignore or ())
    if as_json:
        print_json(found)
    else:
        say(*_lines(found))


def _lines(found: "Inspection") -> list[str]:
    rows = [("", "Column", "Type", "Missing", "Distinct", "Values"), *map(_row, found.columns)]
    size = f"{counted(found.rows, 'row')} and {counted(len(found.columns), 'column')}"
    lines = [f"{size}, read as {found.format}.", "", *aligned(rows, "><<>><")]
    if titled := [(column.name, column.title) for column in found.columns if column.title]:
        lines += ["", *aligned([("Column", "Title"), *titled], "<<")]
    if found.classes:
        sizes = (
            f"{each.label} ({counted(each.rows, 'row')}{', positive' * each.positive})"
            for each in found.classes
        )
        lines += ["", f"Classes: {', '.join(sizes)}"]
    return [*lines, *[""] * bool(found.notes), *map(in_flags, found.notes)]


def _row(column: "ColumnSummary") -> tuple[str, ...]:
    values = ", ".join(column.levels) if column.low is None else f"{column.low} to {column.high}"
    if len(values) > _VALUES_WIDTH or 0 < len(column.levels) < (column.distinct or 0):
        values = f"{values[: _VALUES_WIDTH - 3]}..."
    counts = ("" if count is None else f"{count:,}" for count in (column.missing, column.distinct))
    kind = _KINDS.get(column.kind or "", column.kind or "")
    return (str(column.position), column.name, kind, *counts, f"({column.use})" if column.use else values)
