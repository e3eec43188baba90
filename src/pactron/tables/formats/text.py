"""Text in any encoding as blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator

from pactron.base.errors import DataError
from pactron.base.messages import mention
from pactron.tables import limits
from pactron.tables.formats.sources import Source

# The library takes the last two only after a byte-order mark. Other code pages look just like Windows-1252.
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32"]
_UTF8_LETTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3}")
_LONE_RETURN = re.compile(rb"\r(?!\r*\n)")


class Text:
    """`notes` gains a line when the encoding is guessed, which for Windows-1252 can be late in the file."""

    def __init__(self, source: Source, encoding: str | None, notes: list[str]) -> None:
        self.source = source
        self._notes = notes
        self._encoding = encoding

    def blocks(self) -> Iterator[bytes]:
        """Each block ends with a line feed. The first is small."""
        rest = b""
        returns_end_lines: bool | None = None
        for index, chunk in enumerate(self._utf8()):
            if b"\0" in chunk:
                raise self._binary()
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
        decoder, position = None, 0
        try:
            for chunk in self._chunks():
                if self._encoding is None and not chunk.isascii():
                    self._encoding = self._guess_encoding(position, len(chunk))
                if decoder is None and self._encoding is not None:
                    decoder = codecs.getincrementaldecoder(self._encoding)()
                yield chunk if decoder is None else decoder.decode(chunk).encode()
                position += len(chunk)
            yield b"" if decoder is None else decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            raise self._undecodable(position + getattr(error, "start", 0)) from None

    def _guess_encoding(self, position: int, size: int) -> str:
        """The encoding of the first chunk that is not plain ASCII."""
        from charset_normalizer import from_bytes

        with self.source.open() as stream:
            stream.seek(position)
            sample = stream.read(size) + stream.readline(limits.LINE_BYTES)  # Up to a whole character.
        if has_zeros := b"\0" in sample:
            sample = sample[:4]  # Room for the mark, which text with zero bytes must start with.
        # Tables are not prose, so none of the text is judged for its looks: the first that decodes wins.
        best = from_bytes(
            sample, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
        ).best()
        if has_zeros and (best is None or not best.bom):
            raise self._binary()
        if best is None or (best.encoding == "cp1252" and _is_partly_utf8(sample)):
            raise self._undecodable(
                position + len(sample.decode(errors="replace").partition("\ufffd")[0].encode())
            )
        name = "Windows-1252" if best.encoding == "cp1252" else best.encoding.replace("_", "-").upper()
        if name != "UTF-8":
            self._notes.append(f"{self.source.name} is read as {name} ({mention('encoding')}).")
        return name

    def _binary(self) -> DataError:
        return DataError(
            f"{self.source.name} is a binary file, or text that is damaged by zero bytes; save the table as "
            "CSV, xlsx or Parquet. If it is UTF-16 without a byte-order mark, "
            f"give {mention('encoding', 'utf-16-le')} or {mention('encoding', 'utf-16-be')}."
        )

    def _undecodable(self, position: int) -> DataError:
        return DataError(
            f"{self.source.name} is not {self._encoding or 'UTF-8 or Windows-1252'} text throughout "
            f"(see byte {position:,}); give the option {mention('encoding')}, or save it as UTF-8."
        )


def _feeds(data: bytes) -> bytes:
    # A return at the very end waits for the next chunk, which may start with its line feed.
    whole = data.removesuffix(b"\r")
    return _LONE_RETURN.sub(b"\n", whole) + data[len(whole) :]


def _is_partly_utf8(sample: bytes) -> bool:
    """Whether two files were joined, so that reading all as Windows-1252 would garble one of them."""
    rest, letters = _UTF8_LETTER.subn(b"", sample)
    return letters >= len(rest) - len(rest.decode("ascii", "ignore"))
