"""Text in any encoding as blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator

from pactron.core.errors import DataError
from pactron.tables import limits
from pactron.tables.formats.sources import Source

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LONE_RETURN = re.compile(rb"\r(?!\r*\n)")


class Text:
    """`notes` gains a line when the encoding is guessed, which for Windows-1252 can be late in the file."""

    def __init__(self, source: Source, encoding: str | None, notes: list[str]) -> None:
        self.source = source
        self._notes = notes
        self._encoding = encoding or _wide_encoding(source.head)
        if self._encoding and not encoding:
            notes.append(f"{source.name} is read as {self._encoding.upper()} (--encoding).")

    def blocks(self) -> Iterator[bytes]:
        """Each block ends with a line feed. The first is small."""
        rest = b""
        returns_end_lines: bool | None = None
        for index, chunk in enumerate(self._utf8()):
            if b"\0" in chunk:
                raise DataError(
                    f"{self.source.name} is not a text table: it holds zero bytes. "
                    "Save it as CSV, xlsx or Parquet, or give its --encoding."
                )
            data = rest + (chunk if index else chunk.removeprefix(codecs.BOM_UTF8))
            if returns_end_lines is None and (b"\n" in data or b"\r" in data[:-1]):
                returns_end_lines = len(_LONE_RETURN.findall(data)) > data.count(b"\n")
            if returns_end_lines:
                data = _feeds(data)
            end = data.rfind(b"\n") + 1
            if (data.find(b"\n") if end else len(data)) > limits.LINE_BYTES:
                raise DataError(
                    f"{self.source.name} has a line longer than the limit of "
                    f"{limits.megabytes(limits.LINE_BYTES)}."
                )
            rest = data[end:]
            if end:
                yield data[:end]
        if rest := rest.rstrip(b"\r\x1a"):
            yield rest + b"\n"

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1."""
        return enumerate((line for block in self.blocks() for line in block.decode().split("\n")[:-1]), 1)

    def _chunks(self) -> Iterator[bytes]:
        with self.source.open() as stream:
            size, position = limits.FIRST_BLOCK_BYTES, 0
            while True:
                stream.seek(position)  # Another pass may share the stream.
                if not (chunk := stream.read(size)):
                    return
                yield chunk
                size, position = limits.BLOCK_BYTES, position + len(chunk)

    def _utf8(self) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self._encoding or "utf-8")()
        guessing, all_ascii, position = self._encoding is None, True, 0
        try:
            for chunk in self._chunks():
                if guessing and all_ascii and not chunk.isascii():
                    all_ascii = False
                    if not _has_utf8(chunk):
                        decoder = codecs.getincrementaldecoder("cp1252")()
                        note = f"{self.source.name} is not UTF-8, so it is read as Windows-1252 (--encoding)."
                        self._notes.extend({note} - set(self._notes))
                yield chunk if guessing and all_ascii else decoder.decode(chunk).encode()
                position += len(chunk)
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            raise DataError(
                f"{self.source.name} is not {self._encoding or 'UTF-8 or Windows-1252'} text throughout "
                f"(see byte {position + getattr(error, 'start', 0):,}); give its --encoding, "
                "or save it as UTF-8."
            ) from None


def _feeds(data: bytes) -> bytes:
    # A return at the very end waits for the next chunk, which may start with its line feed.
    whole = data.removesuffix(b"\r")
    return _LONE_RETURN.sub(b"\n", whole) + data[len(whole) :]


def _has_utf8(chunk: bytes) -> bool:
    """Whether the bytes beyond ASCII are UTF-8, mostly at least: a mixture is refused, not garbled."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(chunk)
    broken = text.count("\ufffd") - chunk.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) - broken >= broken


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
