"""JSON Lines, and a JSON array of objects."""

import re
from collections.abc import Iterator

import msgspec

from pactron.base.errors import DataError
from pactron.options.reading import ReadOptions
from pactron.tables import limits
from pactron.tables.formats.sheets import Batch, Sheet, Shortcuts, batched_rows
from pactron.tables.formats.sources import Source
from pactron.tables.formats.text import Text

# Values stay as they are written, so that a number keeps all of its digits.
_Row = dict[str, msgspec.Raw]
_ONE_ROW = msgspec.json.Decoder(_Row)
_ALL_ROWS = msgspec.json.Decoder(list[_Row])


_STRING_OR_NAN = re.compile(r""""(?:[^"\\]|\\.)*+"?|NaN|-?Infinity""")


def _strict(text: str) -> str:
    """Python writes NaN and Infinity, which JSON lacks; they become strings."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _STRING_OR_NAN.sub(lambda token: token[0] if token[0][0] == '"' else f'"{token[0]}"', text)


class JsonLines(Sheet):
    format = "jsonl"
    source: Source

    def __init__(self, source: Source, reading: ReadOptions) -> None:
        super().__init__(source)
        self._text = Text(source, reading.encoding, self.notes)
        self._is_array = next(self._text.blocks(), b"").lstrip().startswith(b"[")
        self.line_word = "object" if self._is_array else "line"
        keys: dict[str, bool] = {}  # Whether some value is a number.
        for _, row in self._rows():
            for key, value in row.items():
                keys[key] = keys.get(key) or memoryview(value)[0] in b"-0123456789"
            self._check_width(len(keys))
        if not keys:
            raise DataError(f"There is no table in {source.name}: it has no object with any keys.")
        self._name_columns(list(keys))
        self.stored_numbers = {name for name, stored in zip(self.names, keys.values(), strict=True) if stored}

    def _rows(self) -> Iterator[tuple[int, _Row]]:
        where = self.source.name
        try:
            if self._is_array:
                if self.source.size > limits.WHOLE_JSON_BYTES:
                    most = limits.megabytes(limits.WHOLE_JSON_BYTES)
                    raise DataError(
                        f"{where} is a JSON array above the limit of {most}; save it as JSON Lines."
                    )
                yield from enumerate(_ALL_ROWS.decode(_strict(b"".join(self._text.blocks()).decode())), 1)
                return
            for number, line in self._text.lines():
                if line.strip():
                    where = f"Line {number:,} of {self.source.name}"
                    yield number, _ONE_ROW.decode(_strict(line))
        except (msgspec.DecodeError, RecursionError) as error:
            wanted = "an array of JSON objects" if self._is_array else "one JSON object"
            raise DataError(f"{where} is not {wanted}: {error}.") from None

    def batches(self, shortcuts: Shortcuts) -> Iterator[Batch]:
        position = {key: index for index, key in enumerate(self.headings)}
        rows = (
            (line, [position[key] for key in row], [self._cell(value, line) for value in row.values()])
            for line, row in self._rows()
        )
        return batched_rows(rows, [None] * len(self.names))

    def _cell(self, value: msgspec.Raw, line: int) -> str | None:
        if (written := bytes(value)) == b"null":
            return None
        if not written.startswith(b'"'):
            return written.decode()
        try:
            return msgspec.json.decode(written, type=str)
        except msgspec.DecodeError as error:
            raise DataError(
                f"{self.source.name} has a bad string in {self.line_word} {line:,}: {error}."
            ) from None
