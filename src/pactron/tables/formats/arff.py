"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import islice

from pactron.base.errors import DataError
from pactron.base.messages import counted, quoted
from pactron.core.columns import fold
from pactron.options.reading import ReadOptions
from pactron.tables.formats.sheets import Batch, Sheet, Shortcuts, SparseRow, batched_rows
from pactron.tables.formats.sources import Source
from pactron.tables.formats.text import Text
from pactron.tables.words import YES_NO_CODES

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
_ITEM = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|(?!['\"])[^,]*+)\s*+(,|%.*|$)")
_SPARSE_ITEM = re.compile(r"(\d{1,9})\s+(.+)", re.ASCII)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Arff(Sheet):
    format = "arff"

    def __init__(self, source: Source, reading: ReadOptions) -> None:
        super().__init__(source)
        self._text = Text(source, reading.encoding, self.notes)
        self._zeros: list[str | None] = []  # What a sparse row means by leaving a cell out.
        headings, coded = [], []
        for number, line in self._text.lines():
            line = line.strip()
            if line.lower().startswith("@data"):
                self._header_lines = number
                break
            if line and not line.lower().startswith(("%", "@relation")):
                name, levels = self._attribute(line, number)
                headings.append(name)
                coded.append(not all(fold(level or "") in YES_NO_CODES for level in levels))
                self._zeros.append(levels[0] if levels else "0")
                self._check_width(len(headings))
        else:
            raise DataError(f"{source.name} has no @data line, which an ARFF file needs.")
        if not headings:
            raise DataError(f"{source.name} has no @attribute lines, which an ARFF file needs.")
        self._name_columns(headings)
        self.stored_numbers = set(self.names)
        self.declared_text = {name for name, is_coded in zip(self.names, coded, strict=True) if is_coded}

    def _fault(self, number: int, problem: str) -> DataError:
        return DataError(f"Line {number:,} of {self.source.name} {problem}.")

    def _attribute(self, line: str, number: int) -> tuple[str, list[str | None]]:
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise self._fault(number, f"is not an @attribute with a name and a type: {quoted(line)}")
        name, kind = _unquoted(match[1]) or "?", match[2]
        if kind.startswith("{") and "}" in kind:
            return name, [_unquoted(item) for item in self._items(kind[1 : kind.rindex("}")], number)]
        if not kind.lower().startswith(("numeric", "real", "integer", "string", "date")):
            raise self._fault(number, f"has the type {quoted(kind)}, which is not a column of a flat table")
        return name, []

    def _items(self, text: str, number: int) -> list[str]:
        if "'" not in text and '"' not in text:
            return [item.strip() for item in text.split(",")]
        items, position = [], 0
        while match := _ITEM.match(text, position):
            items.append(match[1].strip())
            if match[2] != ",":
                return items
            position = match.end()
        raise self._fault(number, "has a quote that is not closed where the cell ends")

    def _row(self, line: str, number: int) -> SparseRow:
        width = len(self.names)
        if line.endswith("}") and "{" in line[1:] and re.search(r",\s*\{[\d.]+\}$", line):
            raise self._fault(number, "has a row weight in braces; put weights in a column of their own")
        if not line.startswith("{"):
            items = self._items(line if "," in line else line.replace("\t", ","), number)
            if len(items) < width or any(items[width:]):
                raise self._fault(
                    number, f"has {counted(len(items), 'cell')}, but there are {width:,} attributes"
                )
            return number, range(width), [_unquoted(item) for item in items[:width]]
        if not line.endswith("}"):
            raise self._fault(number, "opens a sparse row with { and does not close it")
        cells = {}
        for item in filter(None, self._items(line[1:-1], number)):
            if not (match := _SPARSE_ITEM.fullmatch(item)) or int(match[1]) >= width:
                raise self._fault(number, f"has {quoted(item)}, not an attribute's number and a value")
            cells[int(match[1])] = _unquoted(match[2])
        return number, cells, list(cells.values())

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        lines = (
            (number, line.strip()) for number, line in islice(self._text.lines(), self._header_lines, None)
        )
        rows = (self._row(line, number) for number, line in lines if line and line[0] != "%")
        return batched_rows(rows, self._zeros)


def _unquoted(item: str) -> str | None:
    if len(item) > 1 and item[0] == item[-1] and item[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), item[1:-1])
    return None if item == "?" else item
