"""Progress on standard error: one line that is rewritten on a terminal, a line now and then elsewhere."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pactron.core.phrases import percent_down
from pactron.core.wording import counted, printable
from pactron.search.problem import Progress
from pactron.training.searches import Task, Watcher

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 10.0
_NO_CACHE = "To keep it for later runs, set NUMBA_CACHE_DIR to a writable folder."


class _Display:
    def __init__(self) -> None:
        self.live = sys.stderr.isatty()
        self.due: float | None = None
        self.told_of_compiling = False
        self.width = 0

    def __call__(self, task: Task, progress: Progress) -> None:
        if progress.compiling:
            if not self.told_of_compiling:
                from pactron.kernels.compiler import has_cache  # `verify` needs Numba only to search.

                self.clear()
                later = "Later runs reuse it." if has_cache() else _NO_CACHE
                self.write(f"Compiling the search for this processor. {later}\n")
            self.told_of_compiling = True
            return
        if self.due is None:  # Reading and compiling do not make a search long.
            self.due = time.monotonic() + _QUIET_SECONDS - progress.seconds
        if self.live and time.monotonic() >= self.due:
            line = printable(describe(task, progress))[: shutil.get_terminal_size().columns - 1]
            self.write(f"\r{line:{self.width}}")
            self.width = len(line)
        elif time.monotonic() >= self.due:
            self.write(printable(describe(task, progress)) + "\n")
            self.due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def clear(self) -> None:
        if self.width:
            # Two more blanks cover the terminal's echo of Ctrl-C.
            self.write(f"\r{'':{self.width + 2}}\r")
        self.width = 0

    def write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)


@contextmanager
def showing_progress(wanted: bool) -> Iterator[Watcher | None]:
    display = _Display()
    try:
        yield display if wanted else None
    finally:
        display.clear()


def describe(task: Task, progress: Progress) -> str:
    if progress.value is None:
        best = "no card yet"
    elif task.kind == "errors":
        best = counted(progress.value, "error")
    else:
        best = f"cost {float(progress.value * task.unit):,.6g}"
    parts = [best, f"{percent_down(progress.covered)} covered"]
    if progress.proven_terms > 0:
        parts.append(f"proven to {counted(progress.proven_terms, 'term')}")
    return f"{task.title}, {progress.seconds:.0f} s: {', '.join(parts)}"
