"""What the screens from Data to Threshold say and offer, by bare requests."""

import html
import json
import re

from pactron.workflows.examples import example_csv


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def act(app, study, action, **fields):
    saved = json.loads((app.folder / study.rpartition("/")[2] / "study.json").read_text())
    answer = app.post(f"{study}/{action}", {"revision": saved.get("revision", 0), **fields})
    assert answer.status == 200, answer.text
    return app.finished(f"{study}/{action.partition('/')[0]}")


def ticked(page):
    return re.findall(r'<li class="done"><a [^>]*>(\w+)', page)


def test_a_new_cut_off_keeps_the_scale_and_is_no_shaping(app):
    study = app.started("loans.csv", example_csv("credit", 1200, 3))
    act(app, study, "outcome/seal", **{"table.target": "defaulted", "table.positive": "yes"})
    fields = {
        "kind": "credit",
        "fit.base_odds": "60:2",
        "fit.max_terms": "3",
        "fit.shape": ["", "income=falling"],
    }
    page = act(app, study, "fit/start", **fields)
    assert "odds of 30 to 1 at 600" in words(page) and ">income=falling</textarea>" in page
    assert max(map(len, re.findall(r'placeholder="([^"]*)"', page))) < 27

    page = act(app, study, "threshold/by_cost", cost="2")
    assert "Threshold" in ticked(page) and "Shape" not in ticked(page)
    assert "Card 2, with a new threshold" in page
    text = words(app.finished(f"{study}/shape"))
    assert "Threshold set by hand" in text and "With whole points" not in text
    assert re.search(r"Log loss [\d.]+ same same", text)

    first, second = re.findall(
        r'id="tab-\d+" href="[^"]*column=(\w+)', page := app.finished(f"{study}/shape")
    )[:2]
    act(app, study, "shape/drop", column=first)
    text = words(act(app, study, "shape/points", column=second, bin=0, points=77))
    assert f"leaves out {first}" in text and f"other points for {second}" in text and "% worse than" in text


def test_the_table_of_thresholds_words_the_cards_own_as_the_card_does(app, stored):
    text = words(app.finished(f"{stored}/threshold"))
    total = re.search(r"A total (of \d+ or more) predicts", text)[1]
    assert re.search(rf"{total}( [\d,.%]+){{6}} this card", text)


def test_an_edit_names_the_card_that_it_was_made_on(app, stored):
    act(app, stored, "shape/keep")
    page = act(app, stored, "shape/drop", column="heart_rate")
    assert "Card 3, edited from card 2" in page and "<li><bdi>Drop heart_rate" in page
    assert "leaves out heart_rate" in words(page) and "other bins for temperature" in words(page)


def test_a_refusal_repeats_no_field_of_the_page(app):
    rows = (f"{row % 7},{100 + row * 3}.0000001,{row % 3 == 0:d}" for row in range(300))
    study = app.started("trial.csv", "\n".join(["nodes,dtime,death", *rows]))
    assert "100 to 997" in words(app.finished(f"{study}/data"))
    page = act(app, study, "outcome/target", target="dtime")
    assert "different values" in page and 'class="remedy"' not in page
    assert 'id="follow-up" open' in act(app, study, "outcome/target", target="death")
    fields = {"table.positive": "1", "table.time": "dtime", "table.horizon": "5"}
    page = act(app, study, "outcome/seal", **fields)
    assert "by time 5" in page and page.count('name="table.horizon"') == 1
    assert 'id="settled"' in act(app, study, "outcome/seal", **fields | {"table.horizon": "500"})


def test_names_and_units_reach_an_edited_card_and_a_fitted_one_keeps_its_proof(app, stored):
    typed = {"column": ["heart_rate"], "display_names": ["Pulse"], "units": ["bpm"]}
    before = words(app.finished(f"{stored}/shape"))
    text = words(act(app, stored, "shape/rename", **typed))
    figures = re.compile(r"Log loss ([\d.]+)")
    assert figures.findall(text) == figures.findall(before) and "Pulse is the column heart_rate" in text
    assert re.search(r"\d bpm", text)

    act(app, stored, "shape/view", card=1)
    act(app, stored, "shape/rename", **typed)
    text = words(app.finished(f"{stored}/fit"))
    assert "Optimal" in text and "Pulse is the column heart_rate" in text

    act(app, stored, "shape/points", column="heart_rate", bin=0, points=5)
    text = words(act(app, stored, "shape/rename", column="heart_rate", display_names="", units=""))
    assert "bpm" not in text and "Pulse" not in text and "Made by hand" in text
