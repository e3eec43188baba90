"""Every export against the library, on random models with awkward names and rows at every edge."""

import os
import random
from typing import get_args

import numpy as np
import pytest

from pactron.core.conditions import Comparison, InLevels, Meaning, Scaled, leaves, meaning
from tests.export.engines import DIALECTS, Header, c_answers, module, onnx_answers
from tests.export.models import assert_agrees, cases, exported_as, random_model

SEEDS = range(int(os.environ.get("PACTRON_TEST_MODELS", "24")))


def test_the_models_have_every_meaning_and_reading():
    models = [model for model, _ in cases(range(24))]
    terms = [term for model in models for card in model.cards for term in card.terms]
    uses = [leaf for term in terms for leaf in leaves(meaning(term))]
    assert {type(meaning(term)) for term in terms} == set(get_args(Meaning))
    assert {use.relation for use in uses if isinstance(use, Comparison) and use.excluding} == {
        ">",
        ">=",
        "<",
        "<=",
        "==",
    }
    assert {use.step is None for use in uses if isinstance(use, Scaled) and use.excluding} == {True, False}
    assert any(len(use.levels) > 1 for use in uses if isinstance(use, InLevels))
    assert any(len(term.columns) > 1 for term in terms)
    assert any(model.logistic and model.credit_scale and model.zones for model in models)
    assert any(model.cox and model.cox.slope for model in models)
    assert any(spec.kind == "text" and not spec.levels for model in models for spec in model.columns)


def test_the_models_are_of_every_kind():
    models = [random_model(seed) for seed in range(80)]
    kinds = {
        (spec.kind, t.op)
        for m in models
        for spec in m.columns
        for c in m.cards
        for t in c.terms
        if t.column == spec.name
    }
    assert {op for kind, op in kinds if kind == "number"} == {">", "<=", "missing", "times", "per"}
    assert kinds >= {("text", "="), ("yesno", "="), ("date", ">"), ("date", "times"), ("datetime", "per")}
    assert {(m.rule, len(m.cards) > 1) for m in models} == {
        ("first", False),
        ("first", True),
        ("highest", True),
    }
    assert any(not model.columns for model in models)
    assert any(not isinstance(model.cards[0].intercept, int) for model in models)


def test_c_agrees(tmp_path):
    models, cells = zip(*cases(SEEDS, steps_and_cuts=False), strict=True)
    headers = [Header(model, f"m{seed}") for seed, model in enumerate(models)]
    probes = [(header, header.rows(rows)) for header, rows in zip(headers, cells, strict=True)]
    # The sanitizer stops the program if any value that a member can hold makes a sum overflow.
    jobs = [(header, rows + _extreme_rows(header)) for header, rows in probes]
    for model, rows, answers, (header, probed) in zip(
        models, cells, c_answers(tmp_path, jobs), probes, strict=True
    ):
        assert_agrees(model, rows, answers[: len(probed)], risk_error=header.risk_error)
        assert header.risk_error <= 0.0005


def _extreme_rows(header):
    draw = random.Random(0)
    limits = (None if kind == "bool" else np.iinfo(kind.removesuffix("_t")) for kind, _ in header.members)
    ends = [(0,) if limit is None else (limit.min, limit.max) for limit in limits]
    return [list(map(draw.choice, ends)) for _ in range(30)]


@pytest.mark.parametrize("as_text", [False, True])
def test_sql_agrees(db, as_text):
    for model, cells in cases(SEEDS[as_text::2] if db.dialect == "duckdb" else SEEDS):
        db.load_cells(model, cells, as_text=as_text)
        assert_agrees(model, cells, db.answers(model))


@pytest.mark.parametrize("engine", [*DIALECTS, "mysql"])
def test_readable_sql_agrees(engine, request):
    db = request.getfixturevalue(engine)
    for model, cells in cases(SEEDS):
        db.load_cells(model, cells)
        assert_agrees(model, cells, db.answers(model, readable=True))


@pytest.mark.parametrize(
    ("engine", "readable"),
    [*((engine, False) for engine in DIALECTS), *((engine, True) for engine in (*DIALECTS, "mysql"))],
)
def test_sql_gives_the_reasons(engine, readable, request):
    db = request.getfixturevalue(engine)
    for model, cells in cases(SEEDS[:15], binned=True):
        db.load_cells(model, cells)
        assert_agrees(model, cells, db.answers(model, readable=readable, reasons=3), reason_count=3)


def test_the_query_for_sql_server_parses_and_agrees_once_translated(duckdb):
    """No SQL Server is at hand, so sqlglot reads the query as T-SQL and writes it out for DuckDB."""
    sqlglot = module("sqlglot")
    for model, cells in cases(SEEDS[:24]):
        exported = exported_as(model, "sql", dialect="sqlserver", mark_unfamiliar=True)
        query = sqlglot.parse_one(exported, read="tsql")
        if {spec.kind for spec in model.columns} == {"number"}:
            duckdb.load_cells(model, cells)
            translated = query.sql("duckdb", comments=False).replace("AS REAL", "AS DOUBLE")
            assert_agrees(model, cells, duckdb.answers_of(model, translated))


@pytest.mark.parametrize("engine", ["duckdb", "postgresql"])
def test_sql_agrees_on_single_floats(engine, request):
    db = request.getfixturevalue(engine)
    for model, cells in cases(SEEDS[::3], 5, width=np.float32):
        db.load_cells(model, cells, number="REAL")
        assert_agrees(model, cells, db.answers(model))


@pytest.mark.parametrize(("width", "digits"), [(np.float64, 7), (np.float32, 5)])
def test_onnx_agrees(width, digits):
    for model, cells in cases(SEEDS, digits, width=width):
        assert_agrees(model, cells, onnx_answers(model, cells, float32=width is np.float32))
