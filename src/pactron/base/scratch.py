"""Temporary files and folders that a signal does not leave behind."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

# These end Python without unwinding it. Windows has no SIGHUP.
_FATAL = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_removals: list[Callable[[], None]] = []


@contextmanager
def cleaning_up(remove: Callable[[], None]) -> Iterator[None]:
    """Call `remove` at the end, or before a signal ends the process. A program's own handlers stay."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [each for each in _FATAL if is_main and signal.getsignal(each) is signal.SIG_DFL]
    _removals.append(remove)
    try:
        for each in handled:
            signal.signal(each, _clean_up_and_end)
        yield
    finally:
        try:
            remove()
        finally:
            _removals.remove(remove)
            for each in handled:
                signal.signal(each, signal.SIG_DFL)


def _clean_up_and_end(number: int, _frame: FrameType | None) -> None:
    try:
        for remove in list(_removals):
            remove()
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For a library that writes only by name. Anything else takes a file without one, which is safer."""
    folder = tempfile.mkdtemp(prefix="pactron-")
    with cleaning_up(lambda: shutil.rmtree(folder, ignore_errors=True)):
        yield Path(folder)
