import pytest

from pactron.search.bounds import spans, weights
from pactron.search.runtime import worker


@pytest.fixture
def cramped(monkeypatch):
    """So little room and time that every task is split and resumed."""
    monkeypatch.setattr(worker, "SCAN_BUDGET", -(10**9))
    monkeypatch.setattr(worker, "WEIGHT_SEARCH_BUDGET", 1)
    monkeypatch.setattr(weights, "ARENA_ITEMS", 1)
    monkeypatch.setattr(spans, "QUEUE_SIZE", 32)
    monkeypatch.setattr(spans, "SURVIVORS", 32)
