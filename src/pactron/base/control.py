"""Stopping a job, by Ctrl-C or from another thread, so that it finishes with what it has found."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

from pactron.base.errors import CancelledError, PactronError, UsageError
from pactron.base.events import Listener, Note, current_listener, listening, send

_cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)


class Control:
    """Watches and stops the jobs that run within `with control.active():`, from any thread.

    `listener` is called with each `Note`, `Progress` and `Started` of those jobs, on the thread that runs
    them. It takes the place of Python's warnings, and is also told of an error before that is raised.

    `cancel` does what Ctrl-C does. A search ends with the best card that it has found, under the status
    `interrupted`. A fit that has no card yet raises `CancelledError`.
    """

    def __init__(self, listener: Listener | None = None) -> None:
        if listener is not None and not callable(listener):
            raise UsageError(f"The listener must be a function, not of type {type(listener).__name__}.")
        self._listener, self._cancelled = listener, threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    @contextmanager
    def active(self) -> Iterator[None]:
        with listening(self._listener or current_listener()):
            try:
                with self._cancellable():
                    yield
            except PactronError as error:
                send(Note("error", error.message))
                raise

    @contextmanager
    def _cancellable(self) -> Iterator[None]:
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


class Interrupts:
    """A handler of Ctrl-C that can hold it back. A second Ctrl-C always goes through."""

    def __init__(self) -> None:
        self.holding = False
        self._signalled = False
        self._cancelled = cancellation()

    @property
    def pressed(self) -> bool:
        return self._signalled or self._cancelled.is_set()

    def __call__(self, _signal: int, _frame: FrameType | None) -> None:
        again, self._signalled = self._signalled, True
        if again or not self.holding:
            raise KeyboardInterrupt

    def raise_if_cancelled(self) -> None:
        """Another thread cannot raise in this one as a signal does, so each long step asks first."""
        if self._cancelled.is_set() and not self.holding:
            raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        before, self.holding = self.holding, True
        try:
            yield
        finally:
            self.holding = before


_watching: ContextVar[Interrupts | None] = ContextVar("watching", default=None)


def is_stopping() -> bool:
    """After Ctrl-C or `Control.cancel`, also on a thread that was given the job's context."""
    interrupts = _watching.get()
    return cancellation().is_set() or (interrupts is not None and interrupts.pressed)


@contextmanager
def watching_interrupts() -> Iterator[Interrupts]:
    """Install the handler, or join the one in place. A program's own handler is left alone."""
    interrupts = _watching.get() or Interrupts()
    interrupts.raise_if_cancelled()
    install = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    token = _watching.set(interrupts)
    try:
        if install:
            signal.signal(signal.SIGINT, interrupts)
        yield interrupts
    finally:
        if install:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        _watching.reset(token)
