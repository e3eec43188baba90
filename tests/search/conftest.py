import pytest

from pactron.search.bounds import cell_bound, spans, weights
from pactron.search.runtime import worker


@pytest.fixture
def cramped(monkeypatch):
    """So little room and time that every task is split and resumed."""
    monkeypatch.setattr(worker, "SCAN_BUDGET", -(10**9))
    monkeypatch.setattr(worker, "WEIGHT_SEARCH_BUDGET", 1)
    monkeypatch.setattr(weights, "ARENA_ITEMS", 1)
    monkeypatch.setattr(cell_bound, "_WAITING_SETS", 32)
    monkeypatch.setattr(cell_bound, "_SURVIVORS", 32)
    monkeypatch.setattr(spans, "CACHE_BYTES", (1, 20_000))
