"""Repeating a whole fit on other rows, on several threads."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TypeVar

from pactron.base.control import cancellation
from pactron.base.errors import DataError, InfeasibleError, PactronError
from pactron.base.events import Progress, ignore, listening, send
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample

# It is called on several threads at once, and must make every choice from the rows that it gets.
Learner = Callable[[Sample], ModelRecord]
Found = TypeVar("Found")


def run_fits(fits: Sequence[Callable[[], Found]], threads: int, title: str) -> list[Found | None]:
    """The results in order, with None where the rows gave no card. If none gave one, that is an error.

    Their warnings are dropped, as the fit on all rows gives them.
    """
    started, pool = time.monotonic(), ThreadPoolExecutor(min(threads, len(fits)))
    try:
        with listening(ignore):  # The fits keep the caller's `Control`, and report nothing.
            running = [pool.submit(copy_context().run, _tried, fit) for fit in fits]
        for done, fit in enumerate(as_completed(running), 1):
            fit.result()
            if cancellation().is_set():
                raise KeyboardInterrupt
            send(
                Progress(f"{title}: {done} of {len(fits)} fits", time.monotonic() - started, done / len(fits))
            )
    finally:
        pool.shutdown(cancel_futures=True)
    results = [fit.result() for fit in running]
    if len(failures := [each for each in results if isinstance(each, PactronError)]) == len(results):
        raise DataError(f"{title} found no card in any of its fits. {failures[0].message.source}")
    return [None if isinstance(each, PactronError) else each for each in results]


def _tried(fit: Callable[[], Found]) -> Found | PactronError:
    try:
        return fit()
    except (DataError, InfeasibleError) as error:  # Such as rows that lack a class.
        return error


def for_estimates(seed: int, prevalence: float | None) -> Sampling:
    """Estimates follow counts and weights, and a row without an answer is an error."""
    return Sampling(seed=seed, prevalence=prevalence, reweighted=True, counts_unanswered=True)


def stability(columns: Sequence[Sequence[str]]) -> dict[str, float]:
    """The share of the cards that read each column, from the commonest."""
    chosen = Counter(name for names in columns for name in names)
    return {name: fits / len(columns) for name, fits in chosen.most_common()}
