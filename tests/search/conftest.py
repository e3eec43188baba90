import pytest

from pactron.search import scanner, solver, worker


@pytest.fixture
def cramped(monkeypatch):
    """So little room and time that every task is split and resumed."""
    monkeypatch.setattr(worker, "SCAN_BUDGET", -(10**9))
    monkeypatch.setattr(worker, "SOLVER_BUDGET", 1)
    monkeypatch.setattr(solver, "ARENA_ITEMS", 1)
    monkeypatch.setattr(scanner, "_WAITING_SETS", 32)
    monkeypatch.setattr(scanner, "_SURVIVORS", 32)
    monkeypatch.setattr(scanner, "CACHE_BYTES", (1, 20_000))
