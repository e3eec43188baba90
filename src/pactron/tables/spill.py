"""Room for arrays: memory while it lasts, then a temporary file."""

import io
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO, Any

import numpy as np

from pactron.base.arrays import Array
from pactron.base.files import temporary_space
from pactron.tables import limits


def temporary_file(owner: object) -> IO[bytes]:
    """A file that lives as long as `owner`. It has no name, so even a killed process leaves nothing."""
    with temporary_space():
        file = tempfile.TemporaryFile(prefix="pactron-")  # noqa: SIM115
    weakref.finalize(owner, _discard, file)
    return file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries once more to write what did not fit.
        file.close()


class Spill:
    """The temporary file that the vectors of one table share once they outgrow their part of the memory.

    It is read back rather than mapped, as mapped pages would count towards the process's memory.
    """

    def __init__(self, columns: int) -> None:
        self.rows_in_memory = limits.MEMORY_BYTES // 8 // max(1, columns)
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    @property
    def on_disk(self) -> bool:
        return self._file is not None

    def write(self, chunk: Array) -> int:
        with self._lock:
            file = self._file = self._file or temporary_file(self)
            with temporary_space():
                start = file.seek(0, io.SEEK_END)
                file.write(np.ascontiguousarray(chunk).data)
                file.flush()
        return start

    def read(self, start: int, count: int, dtype: np.dtype[Any]) -> Array:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return np.frombuffer(self._file.read(count * dtype.itemsize), dtype)


class Vector:
    """A vector that grows chunk by chunk. On disk, each chunk takes the narrowest type that holds it."""

    def __init__(self, dtype: type[np.generic], spill: Spill) -> None:
        self.size = 0
        self._dtype, self._spill = dtype, spill
        self._held: Array | None = np.empty(0, dtype)
        self._written: list[tuple[int, int, np.dtype[Any]]] = []

    def append(self, chunk: Array) -> None:
        start, self.size = self.size, self.size + len(chunk)
        if self._held is not None and self.size > self._spill.rows_in_memory:
            self._write(self._held[:start])
            self._held = None
        if self._held is None:
            self._write(chunk)
        elif not start:
            self._held = chunk.astype(self._dtype)
        else:
            if self.size > len(self._held):
                # Room for every row to come, which costs nothing until it is used.
                room = np.empty(self._spill.rows_in_memory, self._dtype)
                room[:start] = self._held
                self._held = room
            self._held[start : self.size] = chunk

    def _write(self, chunk: Array) -> None:
        if len(chunk):
            narrow = _narrowed(chunk)
            self._written.append((self._spill.write(narrow), len(narrow), narrow.dtype))

    def load(self) -> Array:
        if self._held is not None:
            return self._held[: self.size]
        whole, start = np.empty(self.size, self._dtype), 0
        for place, count, dtype in self._written:
            whole[start : start + count] = self._spill.read(place, count, dtype)
            start += count
        return whole


def _narrowed(chunk: Array) -> Array:
    low, high = chunk.min(), chunk.max()  # NaN, if there is any, which fits no range.
    for dtype in (np.int8, np.int16, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            narrow = chunk.astype(dtype)
            return narrow if np.array_equal(narrow, chunk) else chunk
    return chunk
