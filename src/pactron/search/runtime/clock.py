"""When to stop: the time limit and Ctrl-C."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self, limit: float | None, interrupted: Callable[[], bool]) -> None:
        self.limit = math.inf if limit is None else limit
        self.interrupted = interrupted
        self._start = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @property
    def left(self) -> float:
        return self.limit - self.seconds

    def passed(self, seconds: float = math.inf) -> bool:
        """Whether the search must stop, or has run for `seconds`."""
        return self.interrupted() or self.seconds >= min(seconds, self.limit)

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self._start += time.perf_counter() - start

    @contextmanager
    def unlimited(self) -> Iterator[None]:
        limit, self.limit = self.limit, math.inf
        try:
            yield
        finally:
            self.limit = limit
