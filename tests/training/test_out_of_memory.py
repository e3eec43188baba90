"""A fit that runs out of memory once it has a card keeps it, and claims no more than it proved."""

import gc
import json
import threading
from itertools import count
from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest

import pactron
from pactron import DiscretePerceptron
from pactron.search.instance import Instance
from pactron.training import searches, train

FIT = ("--target", "y", "--max-terms", 3, "--jobs", 1, "--json")


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(8)
    X = random.integers(0, 9, (300, 5))
    signal = X[:, :3].sum(axis=1) + random.normal(0, 2, 300)
    rows = pl.DataFrame(X, schema=list("abcde"), orient="row")
    rows.with_columns(y=(signal > 12).astype(int)).write_csv(tmp_path / "rows.csv")
    rows.with_columns(y=np.digitize(signal, [10, 14])).write_csv(tmp_path / "three.csv")
    return tmp_path / "rows.csv"


def failing(patch, name, calls, error=MemoryError):
    """Make a function fail on those of its calls, counted from 0, that are in `calls`."""
    real, numbers = resolve_name(f"pactron.{name}"), count()

    def fail(*arguments, **keywords):
        if next(numbers) in calls:
            raise error
        return real(*arguments, **keywords)

    patch.setattr(f"pactron.{name}", fail)


def aborted(cli, table, *options):
    outcome = cli(
        "fit", table, "--objective", "errors", *FIT, *options, "-o", card := table.with_suffix(".json")
    )
    result = json.loads(outcome.out)
    assert (outcome.status, result["status"], pactron.load(card).status) == (1, "aborted", "aborted")
    assert "Memory ran out" in result["notes"][0]
    assert cli("predict", card, table).status == cli("show", card).status == 0
    return result, card


ALWAYS, LATER = range(10**6), range(1, 10**6)


@pytest.mark.parametrize("objective", ["errors", "log-loss"])
@pytest.mark.parametrize(
    "step", ["worker.Worker.work", "frontier.Frontier.take", "find.BranchAndBound._plan"]
)
def test_the_bound_of_an_aborted_search_is_true(cli, table, monkeypatch, objective, step):
    best = json.loads(cli("fit", table, *FIT, "--objective", objective).out)
    failing(monkeypatch, f"search.{step}", LATER)
    result, card = aborted(cli, table, "--objective", objective)
    monkeypatch.undo()
    assert (
        result["terms"] and result["lower_bound"] < best["objective"]["value"] <= result["objective"]["value"]
    )
    assert cli("verify", card, table, "--optimality", "--jobs", 1).status == 0


@pytest.mark.parametrize(
    ("step", "calls", "options"),
    [
        ("search.find.build_instance", LATER, "--size-path --weight-path --alternatives 2"),
        ("search.find.build_instance", LATER, "--max-terms auto"),
        ("search.find.build_instance", LATER, "--cross-validate 3"),
        ("search.find.BranchAndBound._report", [0], "--cross-validate 3"),
        ("training.search_model.as_variant", ALWAYS, "--size-path"),
        ("training.train.assess", [0], "--objective log-loss"),
        ("training.train.validated", ALWAYS, "--holdout 0.3"),
    ],
)
def test_a_later_step_loses_no_card(cli, table, monkeypatch, step, calls, options):
    failing(monkeypatch, step, calls)
    result, card = aborted(cli, table, *options.split())
    monkeypatch.undo()
    assert result["terms"] and result["certificate"]
    assert cli("verify", card, table).status == 0


def test_a_list_keeps_its_first_card(cli, table, monkeypatch):
    failing(monkeypatch, "search.find.build_instance", range(4, 99))  # Three searches order the classes.
    _, card = aborted(cli, table.with_name("three.csv"))
    assert [bool(each.terms) for each in pactron.load(card).cards] == [True, False]


@pytest.mark.parametrize("objective", ["errors", "log-loss"])
def test_a_card_without_findings_has_no_bound_even_on_its_own_rows(cli, table, monkeypatch, objective):
    failing(monkeypatch, "training.train.assess", ALWAYS)
    result, card = aborted(cli, table, "--objective", objective)
    assert result["terms"] and result["certificate"] is None
    assert json.loads(cli("evaluate", card, table, "--json").out)["certificate"] is None
    assert cli("report", card).status == cli("export", card, "--to", "sql").status == 0


def test_no_room_for_a_thread_is_out_of_memory_too(table, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.warns(pactron.PactronWarning, match="Memory ran out"):
        assert pactron.fit(table, "y", max_terms=3, n_jobs=1, objective="errors").status == "aborted"


def test_without_a_card_it_is_one_error(cli, table, monkeypatch):
    failing(monkeypatch, "search.find.build_instance", ALWAYS)
    outcome = cli("fit", table, "--objective", "errors", *FIT)
    assert (outcome.status, outcome.out) == (1, "")
    assert "needs more memory" in outcome.err


def test_the_arrays_of_a_long_search_are_freed_before_the_card_is_assessed(monkeypatch):
    def instances():
        return sum(type(each) is Instance for each in gc.get_objects())

    assess, alive = train.assess, []
    monkeypatch.setattr(searches, "_MANY_ROWS", 100)
    monkeypatch.setattr(train, "assess", lambda *parts: alive.append(instances()) or assess(*parts))
    X = np.random.default_rng(0).normal(size=(200, 4))
    gc.collect()
    before = instances()
    gc.disable()
    try:
        DiscretePerceptron(max_terms=2).fit(X, X.sum(axis=1) > 0)
    finally:
        gc.enable()
    assert alive == [before]


def test_the_card_outlives_the_folds_of_its_weight_path(cli, table, monkeypatch):
    failing(monkeypatch, "training.estimates.judge_by_refits", ALWAYS)
    result, _ = aborted(cli, table, "--max-weight", 2, "--weight-path")
    assert result["terms"] and result["certificate"]
