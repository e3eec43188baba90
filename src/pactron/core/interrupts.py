"""Ctrl-C as a request to finish with what has been found."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupts:
    """A handler of Ctrl-C that can hold it back. A second Ctrl-C always goes through."""

    def __init__(self) -> None:
        self.pressed = False
        self.holding = False

    def __call__(self, _signal: int, _frame: FrameType | None) -> None:
        again, self.pressed = self.pressed, True
        if again or not self.holding:
            raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        before, self.holding = self.holding, True
        try:
            yield
        finally:
            self.holding = before


@contextmanager
def watching_interrupts() -> Iterator[Interrupts]:
    """Install the handler, or join the one in place. A program's own handler is left alone."""
    current = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread():
        yield Interrupts()
    elif current is not signal.default_int_handler:
        yield current if isinstance(current, Interrupts) else Interrupts()
    else:
        interrupts = Interrupts()
        signal.signal(signal.SIGINT, interrupts)
        try:
            yield interrupts
        finally:
            signal.signal(signal.SIGINT, current)
