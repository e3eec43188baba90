"""The time limit of a fit, and the shares of it that its searches get."""

import time


class Budget:
    """Seconds by the clock, or None for no limit. What a part leaves unspent stays with the whole."""

    def __init__(self, seconds: float | None, whole: "Budget | None" = None) -> None:
        self._whole: Budget = self if whole is None else whole._whole
        self._excused = 0.0
        self._end = None if seconds is None else self._now() + seconds

    def _now(self) -> float:
        return time.perf_counter() - self._whole._excused

    @property
    def left(self) -> float | None:
        return None if self._end is None else max(0.0, self._end - self._now())

    def part(self, share: float) -> "Budget":
        return Budget(None if (left := self.left) is None else left * share, self)

    def excuse(self, seconds: float) -> None:
        """Compiling does not count."""
        self._whole._excused += seconds

    def is_overdue(self, grace: float) -> bool:
        """Whether the whole fit is more than `grace` seconds past its limit."""
        end = self._whole._end
        return end is not None and self._now() > end + grace
