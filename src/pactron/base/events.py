"""What a job says while it runs. The library prints nothing: it sends events to a listener."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from pactron.base.errors import PactronWarning
from pactron.base.messages import Message


@dataclass(frozen=True)
class Note:
    """Something that the user should know.

    A `guess` is a choice that pactron made and an option overrules. A `warning` is a doubt about the result,
    and `advice` is a way to a better one. An `error` ended the job. `category` is that of a Python warning.
    """

    kind: Literal["guess", "warning", "advice", "error"]
    message: Message
    category: type[PactronWarning] = PactronWarning

    @property
    def options(self) -> tuple[str, ...]:
        return self.message.options


@dataclass(frozen=True)
class Progress:
    """Where a long step stands, `seconds` into it. A figure is None where the step has none.

    `done` is a share of the step. For a search, `objective` is that of the best card so far, and `terms`
    has that card's points and conditions. No card of its kind is better by more than the share `gap`.
    """

    text: str
    seconds: float = 0.0
    done: float | None = None
    objective: float | None = None
    seconds_left: float | None = None
    gap: float | None = None
    terms: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True)
class Started:
    """A long step has begun that cannot report on the way."""

    text: str


Event = Note | Progress | Started
Listener = Callable[[Event], None]


def as_python_warnings(event: Event) -> None:
    """The listener of a Python program that sets none. Each warning points at the program's own line."""
    if isinstance(event, Note) and event.kind in ("guess", "warning"):
        frame, level = inspect.currentframe(), 1
        while frame is not None and frame.f_globals.get("__name__", "").startswith("pactron."):
            frame, level = frame.f_back, level + 1
        warnings.warn(str(event.message), event.category, stacklevel=level)


_listener: ContextVar[Listener] = ContextVar("listener", default=as_python_warnings)


def current_listener() -> Listener:
    return _listener.get()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's events to `listener` alone. Another thread joins by copying the context."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def ignore(_event: Event) -> None:
    """The listener for work that repeats what has been reported already."""


def send(event: Event) -> None:
    current_listener()(event)


def warn(text: str, category: type[PactronWarning] = PactronWarning) -> None:
    send(Note("warning", Message(text), category))


def note_guesses(*texts: str) -> None:
    for text in texts:
        send(Note("guess", Message(text)))
