"""A fitted risk score has one printed form, whose points add up to `total` everywhere."""

import csv
import json
import re
import sqlite3

import numpy as np
import polars as pl
import pytest

import pactron
from pactron.export.xlsx import workbook
from tests.export.engines import module
from tests.interface.stored import FIXTURES, TABLE

pytestmark = pytest.mark.filterwarnings("ignore::pactron.base.errors.PactronWarning")

FITS = {"risk": {}, "credit": {"pdo": 20}}


def cases(rows=1500):
    draw = np.random.default_rng(5)
    total, pulse = draw.choice([100, 200, 300], rows), draw.choice([50.0, 70.0, 90.0, np.nan], rows)
    ward, fit = draw.choice(["a", "b", "c"], rows), draw.choice(["yes", "no"], rows)
    logit = (total - 200) / 80 + 1.5 * (pulse == 50) + 2 * (ward == "b") - 1.5 * (fit == "yes") - 1.5
    ill = np.where(draw.logistic(size=rows) < logit, "yes", "no")
    table = {"Total": total, "pulse": pulse, "ward": ward, "fit": fit, "ill": ill}
    return pl.DataFrame(table, nan_to_null=True)


@pytest.fixture(scope="module", params=FITS)
def model(request):
    options = {"objective": "log_loss", "max_terms": 5, "n_jobs": 1, **FITS[request.param]}
    return pactron.fit(cases(), "ill", **options)


def printed_rows(text):
    """The table's (column, value, points), as a reader finds them."""
    lines = text.partition("\n\n")[0].splitlines()
    start, name, rows = lines[1].index("Value"), None, []
    for line in lines[2:]:
        name = line[:start].strip() or name
        value, points = re.fullmatch(r"(.*?) +(\d+)(?: +\S+%)?", line[start:]).groups()
        rows.append((name, value, int(points)))
    return rows


def holds(value, cell):
    if cell is None:
        return value.endswith("missing")
    value = value.removesuffix(", or missing")
    if isinstance(cell, str) or value == "missing":
        return cell in value.split(", ")
    low, high = re.fullmatch(r"(?:> (\S+))?(?:(?: to|<=) (\S+))?", value).groups()
    return float(low or "-inf") < cell <= float(high or "inf")


def by_hand(model, table):
    rows, totals = printed_rows(str(model)), []
    start = sum(points for name, _, points in rows if name == "To start with")
    for case in table.iter_rows(named=True):
        earned = [(name, points) for name, value, points in rows if name in case and holds(value, case[name])]
        assert sorted(name for name, _ in earned) == sorted(spec.name for spec in model.columns)
        totals.append(start + sum(points for _, points in earned))
    return np.array(totals)


def test_the_printed_points_start_at_0_and_give_the_total_class_and_risk(model):
    table, text = cases(), " ".join(str(model).split())
    rows, totals = printed_rows(str(model)), by_hand(model, table)
    assert {min(points for name, _, points in rows if name == spec.name) for spec in model.columns} == {0}
    assert model.totals(table).tolist() == totals.tolist()
    below, enough = re.search(r"A total (?:below (\d+)|of (\d+) or more) predicts ill = yes", text).groups()
    positive = totals < int(below) if model.credit_scale else totals >= int(enough)
    assert (model.predict(table) == "yes").tolist() == positive.tolist() == (model.scores(table) > 0).tolist()
    risks = dict(zip(totals.tolist(), model.risks(table), strict=True))
    strips = re.findall(r"^  Total (.*)\n  Risk (.*)$", str(model), re.MULTILINE)
    pairs = [pair for ends, shares in strips for pair in zip(ends.split(), shares.split(), strict=True)]
    curve = np.polyfit(list(risks), [np.log(risk / (1 - risk)) for risk in risks.values()], 1)
    assert len(pairs) > 5 and max(map(len, str(model).partition("\n\n")[0].splitlines())) <= 80
    for total, risk in pairs:
        assert float(risk[:-1]) == pytest.approx(100 / (1 + np.exp(-np.polyval(curve, int(total)))), abs=0.51)


def test_the_frame_has_a_row_for_each_bin(model):
    frame, table = model.to_frame(), cases()
    bins = frame.filter(pl.col("kind") != "start")
    assert set(bins.group_by("column").agg(pl.col("rows").sum())["rows"]) == {table.height}
    start = frame.filter(kind="start")["points"].sum()
    assert start * table.height + (bins["points"] * bins["rows"]).sum() == model.totals(table).sum()
    assert bins.filter(column="Total")["high"].to_list() == [100, 200, None]
    assert np.array_equal(model.risks(table), model.predict_proba(table)[:, 1])


def test_the_editable_text_and_the_exports_list_the_printed_bins(model, tmp_path, monkeypatch):
    rows = printed_rows(str(model))
    assert printed_rows(model.editable()) == rows
    monkeypatch.setattr(workbook, "MOST_ROWS", 1)
    model.export(path=tmp_path / "card.xlsx")
    sheet = module("openpyxl").load_workbook(tmp_path / "card.xlsx")["Card"]
    listed = sheet.iter_rows(min_row=4, max_row=3 + len(rows), values_only=True)
    assert [(value or "", points) for _, value, points in listed] == [row[1:] for row in rows]
    table = str(model).partition("\n\n")[0].splitlines()[1:]
    for to in ("c", "sql", "pmml"):
        text = model.export(to).replace("&lt;", "<").replace("&gt;", ">")
        assert all(line in text for line in table), to
    for _ in range(2):  # The second time, it replaces its own file.
        assert "| Column | Value | Points | Rows |" in model.export(path=tmp_path / "card.md")


def test_an_edit_in_bins_changes_only_that_bin(model):
    table, X = cases(), cases().drop("ill")
    same = pactron.parse(model.editable(), X, table["ill"])
    assert same.cards == model.cards and same.certificate and same.optimum.edited == same.optimum.best
    edited = re.sub(r"(> 100 to 200 +)(\d+)", lambda old: f"{old[1]}{int(old[2]) + 1}", model.editable())
    changed = pactron.parse(edited, X, table["ill"])
    assert (changed.totals(X) - model.totals(X)).tolist() == (table["Total"] == 200).to_list()
    assert {term for term in model.terms if term.column != "Total"} < set(changed.terms)
    assert len(changed.terms) <= len(model.terms) and changed.optimum.edited > changed.optimum.best


def test_a_column_named_total_keeps_its_name(model, cli, tmp_path):
    card, data, scored = (tmp_path / name for name in ("card.json", "data.csv", "scored.csv"))
    model.save(card)
    table = cases(40).drop("ill")
    table.write_csv(data)
    for _ in range(2):
        assert cli("predict", card, data, "--risk", "-o", scored).status == 0
    got, totals = pl.read_csv(scored), by_hand(model, table).tolist()
    assert (
        got.columns[:7] == [*table.columns, "score", "prediction", "risk"] and got.columns[-1] == "card_total"
    )
    assert (
        got["card_total"].to_list()
        == totals
        == json.loads(cli("predict", card, data, "--json").out)["totals"]
    )
    link = json.loads(cli("show", card, "--json").out)["total"]
    assert (link["origin"] + link["factor"] * got["score"]).to_list() == totals
    with sqlite3.connect(":memory:") as db:
        db.execute('CREATE TABLE data ("Total", pulse, ward, fit)')
        db.executemany("INSERT INTO data VALUES (?, ?, ?, ?)", table.rows())
        for readable in (False, True):
            found = db.execute(model.export("sql", readable=readable))
            place = [column[0] for column in found.description].index("card_total")
            assert [row[place] for row in found] == totals
    db.close()


def test_zones_and_rates_are_given_in_totals(model):
    table = cases(3000)[1500:]
    X, y = table.drop("ill"), table["ill"]
    found = model.threshold(X, y, min_sensitivity=0.8, new_rows=True)
    zoned = model.with_zones(found)
    ruled_out = model.totals(X)[zoned.predict_zone(X) == "rule-out"]
    for text in (str(found), str(zoned)):
        word, limit = re.search(r"Zone +Total.*\n +rule-out +(up to|from) (\d+)", text).groups()
        inside = model.totals(X) <= int(limit) if word == "up to" else model.totals(X) >= int(limit)
        assert inside.sum() == len(ruled_out)
    assert re.search(r"Rates by threshold\n +Total ", str(model.evaluate(X, y, new_rows=True, details=True)))


@pytest.mark.parametrize("name", ["model-v2-errors", "model-v2-scorecard", "model-v2-credit"])
def test_a_stored_model_is_printed_with_its_start_and_has_a_total(name, cli):
    model = pactron.load(path := FIXTURES / f"{name}.json")
    assert " to start" in str(model) and model.to_frame()["kind"][0] == "start"
    for row in csv.DictReader(cli("predict", path, TABLE, "--mark-unfamiliar").out.splitlines()):
        assert list(row)[-2:] == ["unfamiliar", "total"]
        assert float(row["total"]) == float(row.get("credit_score", float(row["score"]) - model.intercept))


def test_fixed_bins_are_printed_whole_and_survive_an_edit():
    table = cases()
    X, y = table.drop("ill"), table["ill"]
    model = pactron.fit(table, "ill", bins={"Total": [100, 150, 200]}, max_terms=4, n_jobs=1)
    assert model.totals(X).tolist() == by_hand(model, table).tolist()
    for new in (150, 170):
        text = re.sub(r"(to|>) 150\b", rf"\1 {new}", model.editable())
        again = pactron.parse(text, X, y)
        assert again.to_frame().filter(column="Total", kind="range")["high"].to_list() == [
            100,
            new,
            200,
            None,
        ]
        assert again.cards == model.cards
