"""Progress on standard error, for the command line and for `verbose=True` in Python.

It is one line that is rewritten on a terminal, and a line now and then elsewhere.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from pactron.base.events import Event, Note, Progress, Started, current_listener, listening
from pactron.base.messages import printable

QUIET_SECONDS = 2.0  # A step that ends sooner shows nothing.
_SECONDS_BETWEEN_LINES = 10.0


def write_remark(text: str) -> None:
    """Write to standard error if that can be done. No remark is worth the loss of a fit."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(text, end="", file=sys.stderr, flush=True)


class _Display:
    """A listener that shows progress, and hands every event on to the listener before it."""

    def __init__(self) -> None:
        self._outer = current_listener()
        self._live = sys.stderr is not None and sys.stderr.isatty()
        self._due: float | None = None
        self._width = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._show(event)
        else:
            self.clear()
        if isinstance(event, Started):
            write_remark(printable(event.text) + "\n")
            self._due = None  # What was announced does not make the next step long.
        self._outer(event)

    def _show(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._due is None:
            self._due = now + QUIET_SECONDS - progress.seconds
        if now < self._due:
            return
        if self._live:
            line = printable(progress.text)[: shutil.get_terminal_size().columns - 1]
            write_remark(f"\r{line:{self._width}}")
            self._width = len(line)
        else:
            write_remark(printable(progress.text) + "\n")
            self._due = now + _SECONDS_BETWEEN_LINES

    def clear(self) -> None:
        if self._width:
            # Two more blanks cover the terminal's echo of Ctrl-C.
            write_remark(f"\r{'':{self._width + 2}}\r")
        self._width = 0


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[None]:
    if not wanted:
        yield
        return
    display = _Display()
    token = _display.set(display)
    try:
        with listening(display):
            yield
    finally:
        display.clear()
        _display.reset(token)


@contextmanager
def hiding_progress(wanted: bool = True) -> Iterator[None]:
    """Let only notes through."""
    outer = current_listener()
    with listening(lambda event: outer(event) if isinstance(event, Note) or not wanted else None):
        yield


def clear_progress() -> None:
    """Make way for other output."""
    if display := _display.get():
        display.clear()
