import ctypes
import mmap
import sys

import numpy as np
import pytest

from pactron.search.bounds import cell_bound, entropy_bound, layout, spans, weights
from pactron.search.runtime import worker


@pytest.fixture
def cramped(monkeypatch):
    """So little room and time that every task is split and resumed."""
    monkeypatch.setattr(worker, "SCAN_BUDGET", -(10**9))
    monkeypatch.setattr(worker, "WEIGHT_SEARCH_BUDGET", 1)
    monkeypatch.setattr(weights, "ARENA_ITEMS", 1)
    monkeypatch.setattr(spans, "QUEUE_SIZE", 32)
    monkeypatch.setattr(spans, "SURVIVORS", 32)


def before_a_guard_page(array):
    """A copy that ends where an unreadable page begins. Anything but an array is returned as it is."""
    if not isinstance(array, np.ndarray):
        return array
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + size), mmap.PAGESIZE, 0) == 0
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.fixture
def guard_pages(monkeypatch):
    """A scan that reads or writes past the end of a buffer crashes, where it might have gone unnoticed."""
    if sys.platform == "win32":
        pytest.skip("needs mprotect")
    for module, names in (
        (spans, ("Tile", "Scan")),
        (layout, ("Index",)),
        (cell_bound, ("Errors",)),
        (entropy_bound, ("Entropies", "SetFits")),
    ):
        for name in names:
            kind = getattr(module, name)
            monkeypatch.setattr(
                module, name, lambda *parts, kind=kind: kind(*map(before_a_guard_page, parts))
            )
