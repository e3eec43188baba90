"""An *executor* runs batches, on threads by default. A *batch* is some tasks and a time to spend on them."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from pactron.search.presolve.instance import RankedCard
from pactron.search.runtime.worker import BatchResult, Worker
from pactron.search.tasks import Stage, Task


class WorkersLostError(Exception):
    """The workers cannot be reached any more."""


class Executor(Protocol):
    @property
    def batch_seconds(self) -> float:
        """How long a worker goes on before it reports."""

    @property
    def slots(self) -> int:
        """How many batches can run at once."""

    def submit(
        self, stage: Stage, tasks: list[Task], best: RankedCard, seconds: float
    ) -> Future[BatchResult]: ...

    def request_stop(self) -> None:
        """Ask the running batches to report at once."""

    def close(self) -> None: ...


class Threads:
    """The kernels release the GIL, so threads run side by side while the main one waits for Ctrl-C."""

    batch_seconds = 0.03

    def __init__(self, worker: Worker, threads: int) -> None:
        self.slots = threads
        self._worker = worker
        self._pool = ThreadPoolExecutor(threads, "pactron")

    def submit(
        self, stage: Stage, tasks: list[Task], best: RankedCard, seconds: float
    ) -> Future[BatchResult]:
        return self._pool.submit(self._worker.work, stage, tasks, best, seconds)

    def request_stop(self) -> None:
        self._worker.stop[0] = 1

    def close(self) -> None:
        self.request_stop()
        self._pool.shutdown()
        self._worker.stop[0] = 0
