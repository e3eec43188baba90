"""What the reader makes of a table."""

from dataclasses import dataclass
from typing import Any

import msgspec

from pactron.base.errors import UsageError
from pactron.base.messages import counted, mention
from pactron.documents.blocks import Block, Document, Lines, Table
from pactron.options.declaration import several
from pactron.options.fit import LabelOptions
from pactron.tables.inspection import ColumnSummary, Inspection, inspect_files
from pactron.workflows.table_rows import TableRows

_KINDS = {"yesno": "yes/no", "datetime": "date, time"}
_VALUES_WIDTH = 48


@dataclass(frozen=True)
class InspectedTable:
    found: Inspection

    def document(self) -> Document:
        found = self.found
        size = f"{counted(found.rows, 'row')} and {counted(len(found.columns), 'column')}"
        header = ("", "Column", "Type", "Missing", "Distinct", "Values")
        blocks: list[Block] = [
            Lines((f"{size}, read as {found.format}.",)),
            Table(header, list(map(_row, found.columns)), figures=(0, 3, 4)),
        ]
        if titled := [(column.name, column.title) for column in found.columns if column.title]:
            blocks.append(Table(("Column", "Title"), titled))
        if found.classes:
            sizes = (
                f"{each.label} ({counted(each.rows, 'row')}{', positive' * each.positive})"
                for each in found.classes
            )
            blocks.append(Lines((f"Classes: {', '.join(sizes)}",)))
        return [*blocks, Lines(found.notes)] if found.notes else blocks

    def as_json(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.found)


def inspect(rows: TableRows, options: LabelOptions) -> InspectedTable:
    positive = list(map(str, several(options.positive)))
    if positive and options.target is None:
        raise UsageError(f"{mention('positive')} needs a {mention('target')}.")
    return InspectedTable(inspect_files(rows.source, rows.reading, options.target, positive, options.ignore))


def _row(column: ColumnSummary) -> tuple[str, ...]:
    values = ", ".join(column.levels) if column.low is None else f"{column.low} to {column.high}"
    if len(values) > _VALUES_WIDTH or 0 < len(column.levels) < (column.distinct or 0):
        values = f"{values[: _VALUES_WIDTH - 3]}..."
    counts = ("" if count is None else f"{count:,}" for count in (column.missing, column.distinct))
    kind = _KINDS.get(column.kind or "", column.kind or "")
    return (str(column.position), column.name, kind, *counts, f"({column.use})" if column.use else values)
