"""Work that runs beside the pages, and is remembered by what it was asked of."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pactron.base.control import Control
from pactron.base.errors import PactronError
from pactron.base.events import Event, Note, Progress, Started, current_listener, listening
from pactron.base.memory import is_out_of_memory
from pactron.base.messages import Message

Result = TypeVar("Result")

_MOST_KEPT = 300
_MOST_WITH_ROWS = 2  # Each holds a table in memory.
_SECONDS_TO_WIND_UP = 20


def explained(error: Exception) -> Message:
    """A sentence for any failure. One that is pactron's own fault is also logged."""
    if isinstance(error, PactronError):
        return error.message
    if is_out_of_memory(error):
        return Message("This needs more memory than the computer has free.")
    logging.getLogger(__name__).error("The app met an error.", exc_info=error)
    return Message(
        f"pactron met a fault of its own, and the study is unchanged. {type(error).__name__}: {error}"
    )


@contextmanager
def keeping_notes() -> Iterator[list[Note]]:
    """For a job whose notes are saved with its result. Its progress still goes to the task."""
    notes: list[Note] = []
    outer = current_listener()
    with listening(lambda event: notes.append(event) if isinstance(event, Note) else outer(event)):
        yield notes


def as_saved(notes: Iterable[Note]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note.message.source for note in notes))


@dataclass(frozen=True)
class State(Generic[Result]):
    """A task at one moment. `doing` is its latest report, and `best` the latest with a card."""

    title: str
    token: str
    done: bool
    result: Result | None = None
    fault: Message | None = None
    notes: tuple[Note, ...] = ()
    doing: str = ""
    best: Progress | None = None
    seconds: float = 0.0
    stopping: bool = False


class Task(Generic[Result]):
    """`title` says what it does, as in `Reading the table`. Its `token` names it in an address."""

    def __init__(self, title: str, work: Callable[[], Result], *, holds_rows: bool) -> None:
        self.title, self.token, self.holds_rows = title, secrets.token_hex(8), holds_rows
        self._result: Result | None = None
        self._fault: Message | None = None
        self._notes: dict[Note, None] = {}
        self._doing, self._stopping, self._began = "", False, time.monotonic()
        self._best: Progress | None = None
        self._control, self._done = Control(self._hear), threading.Event()
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Callable[[], Result]) -> None:
        try:
            with self._control.active():
                self._result = work()
        except Exception as error:
            self._fault = explained(error)
        finally:
            self._done.set()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Progress | Started):
            self._doing = event.text
            if isinstance(event, Progress) and event.terms:
                self._best = event
        elif event.kind != "error":
            self._notes = self._notes | {event: None}

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def stop(self) -> None:
        self._stopping = True
        self._control.cancel()

    def state(self, patience: float | None = 0) -> State[Result]:
        """Once it is done, or after so many seconds."""
        done = self._done.wait(patience)
        outcome = (self._result, self._fault) if done else (None, None)
        seconds = time.monotonic() - self._began
        notes = tuple(self._notes)
        return State(
            self.title, self.token, done, *outcome, notes, self._doing, self._best, seconds, self._stopping
        )

    def result(self) -> Result:
        """For other work that needs it, and fails if it does."""
        if (fault := self.state(None).fault) is not None:
            raise PactronError(fault)
        return self._result  # type: ignore[return-value]


class Tasks:
    """A key starts with its owner, which is a study or nothing, and holds all that the result depends on."""

    def __init__(self) -> None:
        self._known: dict[tuple[Hashable, ...], Task[Any]] = {}
        self._lock = threading.Lock()

    def get(
        self, key: tuple[Hashable, ...], title: str, work: Callable[[], Result], *, holds_rows: bool = False
    ) -> Task[Result]:
        """The task for this key, which is started if there is none."""
        with self._lock:
            task = self._known.pop(key, None) or Task(title, work, holds_rows=holds_rows)
            self._known[key] = task
            finished = [key for key, each in self._known.items() if each.done]
            with_rows = [key for key in finished if self._known[key].holds_rows]
            for old in {*finished[:-_MOST_KEPT], *with_rows[:-_MOST_WITH_ROWS]}:
                del self._known[old]
            return task

    def find(self, key: tuple[Hashable, ...]) -> Task[Any] | None:
        return self._known.get(key)

    def by_token(self, token: str) -> Task[Any] | None:
        return next((task for task in list(self._known.values()) if task.token == token), None)

    def forget(self, key: tuple[Hashable, ...]) -> None:
        """Unless it is still running."""
        with self._lock:
            if key in self._known and self._known[key].done:
                del self._known[key]

    def forget_failures(self, owner: str) -> None:
        for key, task in list(self._known.items()):
            if key[0] == owner and task.state().fault is not None:
                self.forget(key)

    def wind_up(self) -> None:
        """A fit that is stopped saves its best card."""
        fits = [task for key, task in list(self._known.items()) if key[1:] == ("fit",)]
        for task in fits:
            task.stop()
        for task in fits:
            task.state(_SECONDS_TO_WIND_UP)
