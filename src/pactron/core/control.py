"""Stopping a fit from another thread, as a window's Stop button or a server's timeout must."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pactron.core.errors import CancelledError

_cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)


class Control:
    """Lets any thread stop the fits that run within `with control.active():`.

    `cancel` does what Ctrl-C does. A search ends with the best card that it has found, under the status
    `interrupted`. A fit that has no card yet raises `CancelledError`.
    """

    def __init__(self) -> None:
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _cancellation.set(self._cancelled)
        try:
            yield
        except KeyboardInterrupt:
            if not self._cancelled.is_set():
                raise
            raise CancelledError("The fit was cancelled before it found a card.") from None
        finally:
            _cancellation.reset(token)


def cancellation() -> threading.Event:
    """What the active `Control` sets. Without one, it is never set."""
    return _cancellation.get() or threading.Event()
