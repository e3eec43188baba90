"""Progress on standard error: one line that is rewritten on a terminal, a line now and then elsewhere.

Long steps report here whoever called them. Nothing is shown outside `showing_progress`.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from pactron.base.messages import printable

QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 10.0


def write_remark(text: str) -> None:
    """Write to standard error if that can be done. No remark is worth the loss of a fit."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(text, end="", file=sys.stderr, flush=True)


class _Display:
    def __init__(self) -> None:
        self._live = sys.stderr is not None and sys.stderr.isatty()
        self._due: float | None = None
        self._width = 0

    def status(self, text: str, seconds: float) -> None:
        now = time.monotonic()
        if self._due is None:
            self._due = now + QUIET_SECONDS - seconds
        if now < self._due:
            return
        if self._live:
            line = printable(text)[: shutil.get_terminal_size().columns - 1]
            write_remark(f"\r{line:{self._width}}")
            self._width = len(line)
        else:
            write_remark(printable(text) + "\n")
            self._due = now + _SECONDS_BETWEEN_LINES

    def announce(self, text: str) -> None:
        self.clear()
        write_remark(printable(text) + "\n")
        self._due = None  # What was announced does not make the next step long.

    def clear(self) -> None:
        if self._width:
            # Two more blanks cover the terminal's echo of Ctrl-C.
            write_remark(f"\r{'':{self._width + 2}}\r")
        self._width = 0


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing_progress(wanted: bool) -> Iterator[None]:
    token = _display.set(_Display() if wanted else None)
    try:
        yield
    finally:
        clear_status()
        _display.reset(token)


def show_status(text: str, seconds: float = 0.0) -> None:
    """Where a step stands, `seconds` into it. Work that ends within `QUIET_SECONDS` shows nothing."""
    if display := _display.get():
        display.status(text, seconds)


def announce(text: str) -> None:
    """A line that stays, before a long step that cannot report on the way."""
    if display := _display.get():
        display.announce(text)


def clear_status() -> None:
    """Make way for other output."""
    if display := _display.get():
        display.clear()
