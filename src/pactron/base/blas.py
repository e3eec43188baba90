"""Holding BLAS to one thread. More would spin on the cores that a fit uses, and would reorder its sums."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy has its own BLAS, and only loaded ones are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is on the whole process, so of fits that overlap the first sets it and the last lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
