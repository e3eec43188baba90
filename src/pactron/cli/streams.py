"""Standard output and error that may be closed, full, redirected or a terminal."""

import codecs
import io
import os
import re
import sys
from contextlib import suppress
from typing import Any

from pactron.base.errors import OutputError
from pactron.base.messages import printable

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def guard_streams() -> None:
    """From here on, a write to standard error cannot fail, and one to standard output fails once."""
    # The next file opened would take the number of a closed stream, and libraries' messages with it.
    while (unwritable := os.open(os.devnull, os.O_RDONLY)) <= 2:
        pass
    sys.stdout = _guarded(_Results, sys.stdout or os.fdopen(unwritable, "w"))
    sys.stderr = _guarded(_Remarks, sys.stderr or open(os.devnull, "w"))  # noqa: PTH123, SIM115


class _Stream(io.RawIOBase):
    def __init__(self, original: Any) -> None:
        self._original = original  # It closes the file once nothing refers to it.
        self._raw = getattr(original.buffer, "raw", original.buffer)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._raw.isatty())

    def fileno(self) -> int:
        return int(self._raw.fileno())

    def _send(self, data: bytes) -> None:
        while data:
            written = self._raw.write(data)
            if written is None:
                raise BlockingIOError("it takes no more")
            data = data[written:]


class _Remarks(_Stream):
    """Standard error. What cannot be written is dropped, or Python would fail on it again as it exits."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            self._send(bytes(data))
        return len(data)


class _Results(_Stream):
    """Standard output. A terminal is shown the control codes in users' text; a file or pipe gets them."""

    def __init__(self, original: Any) -> None:
        super().__init__(original)
        self._failed = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")

    def write(self, data: Any) -> int:
        if self._failed:  # Python flushes once more as it exits.
            return len(data)
        try:
            self._send(self._for_terminal(bytes(data)) if self.isatty() else bytes(data))
        except OSError as error:
            self._failed = True
            if isinstance(error, BrokenPipeError):  # A reader such as `head` has seen enough.
                raise
            raise OutputError(f"Cannot write to standard output: {error.strerror or error}.") from None
        return len(data)

    def _for_terminal(self, data: bytes) -> bytes:
        text = _CONTROL_CODES.sub(lambda code: printable(code[0]), self._decoder.decode(data))
        return text.encode(errors="surrogateescape")


def _guarded(kind: type[_Stream], original: Any) -> io.TextIOWrapper:
    # Windows would write a redirected stream in a code page that lacks most of the world's letters.
    chosen = original.isatty() or os.environ.get("PYTHONIOENCODING")
    return io.TextIOWrapper(
        io.BufferedWriter(kind(original)),
        original.encoding if chosen else "utf-8",
        errors="backslashreplace",
        line_buffering=True,
    )
