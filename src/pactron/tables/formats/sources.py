"""A file, a pipe or standard input as bytes that can be read more than once."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pactron.core.errors import DataError, UsageError
from pactron.core.files import PathLike, temporary_space
from pactron.tables import limits
from pactron.tables.spill import temporary_file

Paths = PathLike | Sequence[PathLike]

ZIP_MAGIC = b"PK\x03\x04"
DAMAGED_ARCHIVE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_HEAD_BYTES = 2**16
_CHUNK_BYTES = 2**20


class Source:
    """Pipes and compressed files are copied to a temporary file, unpacked."""

    def __init__(self, path: PathLike) -> None:
        text = os.fspath(path)
        self.name = "standard input" if text == "-" else repr(text)
        self.path: Path | None = None if text == "-" else Path(text)
        self._copy: IO[bytes] | None = None
        if self.path is None:
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("DATA is -, but nothing is piped to standard input.")
            self._take_copy(sys.stdin.buffer)
        elif not self.path.is_file():
            with self.open() as stream:
                self._take_copy(stream)
        self._measure()
        self._unpack()
        if not self.size:
            raise DataError(f"There is no table in {self.name}: it is empty.")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self._copy is not None:
            self._copy.seek(0)
            yield self._copy
            return
        assert self.path is not None
        try:
            stream = self.path.open("rb")
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', error)}.") from None
        with stream:
            yield stream

    @property
    def digest(self) -> str:
        """Tells this file from others, well enough to reuse the options that it was read with."""
        return hashlib.sha256(b"%d %b" % (self.size, self.head)).hexdigest()[:16]

    def _measure(self) -> None:
        with self.open() as stream:
            self.head = stream.read(_HEAD_BYTES)
            self.size = stream.seek(0, io.SEEK_END)

    def _unpack(self) -> None:
        most = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * self.size)
        try:
            with self.open() as stream:
                if (unpacked := self._unpacker(stream)) is None:
                    return
                with unpacked:
                    self._take_copy(unpacked, most)
        except DataError:
            raise
        except DAMAGED_ARCHIVE as error:
            raise DataError(f"Cannot unpack {self.name}, which is damaged or cut short: {error}.") from None
        self._measure()

    def _unpacker(self, stream: IO[bytes]) -> Any:
        if self.head.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=stream, mode="rb")
        if self.head.startswith(b"BZh") and self.head[4:10] == b"1AY&SY":
            return bz2.BZ2File(stream)
        if self.head.startswith(b"\xfd7zXZ\0"):
            return lzma.LZMAFile(stream)
        if not self.head.startswith(ZIP_MAGIC):
            return None
        archive = zipfile.ZipFile(stream)
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if any(name.startswith("xl/") for name in members):
            return None
        if len(members) != 1:
            raise DataError(
                f"{self.name} is an archive of {len(members)} files and no xlsx workbook; "
                "unpack the table, or save it as xlsx or CSV."
            )
        return archive.open(members[0])

    def _take_copy(self, stream: IO[bytes], most: int | None = None) -> None:
        copy = temporary_file(self)
        while chunk := stream.read(_CHUNK_BYTES):
            if most is not None and copy.tell() + len(chunk) > most:
                raise DataError(
                    f"{self.name} unpacks to more than the limit of {limits.megabytes(most)} for a file "
                    "of its size; if it is a real table, unpack it first."
                )
            with temporary_space():
                copy.write(chunk)
                copy.flush()
        self._copy, self.path = copy, None


def expand(paths: Paths) -> list[PathLike]:
    """The paths, with each folder replaced by the files in it."""
    files: list[PathLike] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if os.fspath(path) in ("-", "") or not os.path.isdir(path):  # noqa: PTH112  # Never raises.
            files.append(path)
            continue
        try:
            inside = sorted(entry for entry in Path(path).iterdir() if entry.name[0] not in "._")
        except OSError as error:
            raise DataError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None
        if not inside or any(entry.is_dir() for entry in inside):
            raise DataError(
                f"{os.fspath(path)!r} is a folder, and not one of table files alone; name the files."
            )
        files += inside
    if not files:
        raise UsageError("Name a table to read.")
    places = [os.path.realpath(file) for file in files]
    if len(set(places)) < len(places):
        twice = next(file for file, place in zip(files, places, strict=True) if places.count(place) > 1)
        raise UsageError(f"{os.fspath(twice)!r} is given twice; its rows would count twice.")
    return files
