"""A reload, a second tab, a Stop or a killed server loses nothing, and a saved study opens whole."""

import json

import numpy as np
import pytest

from tests.app.driving import STORED, App, cells, check_accessible, enter, go, idle, measures, press


def hard_table():
    """Many weak columns, so that no proof of a long card comes soon."""
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 30)).round(2)
    y = random.random(1500) < 1 / (1 + np.exp(-X.sum(axis=1) / 3))
    lines = (",".join([*map(str, row), str(int(label))]) for row, label in zip(X, y, strict=True))
    return "\n".join([",".join([*(f"lab_{place}" for place in range(30)), "ill"]), *lines])


def test_a_fit_goes_on_after_the_server_was_killed_and_stop_keeps_its_card(tab, cli, tmp_path, request):
    first = App(tmp_path / "studies")
    request.addfinalizer(first.close)
    study = first.started("labs.csv", hard_table())
    first.post(
        f"{study}/outcome/seal", {"table.target": "ill", "table.positive": "1", "table.holdout": "30%"}
    )
    first.finished(f"{study}/outcome")
    first.post(f"{study}/fit/start", {"fit.max_terms": "20", "fit.time_limit": "600"})
    while 'id="best"' not in first.request("GET", f"{study}/fit").text:
        pass
    sealed = (first.folder / "labs" / "sealed-rows.csv").read_bytes()
    first.close()

    second = App(first.folder)
    request.addfinalizer(second.close)
    assert second.token != first.token
    page = tab(second)
    with page.expect_navigation():
        page.click("#saved a")
    assert "Nothing else was lost" in page.inner_text("#cut-off")
    page.click("#resume")
    page.wait_for_selector("#best")
    page.reload()
    assert page.locator("#best tbody tr").count() > 5
    check_accessible(page)
    assert second.request("GET", "/").status == 200 and second.post(f"{study}/fit/start").status == 422
    press(page, "#stop")
    assert "Not proven optimal" in page.inner_text("#result")
    card, table = (second.folder / "labs" / name for name in ("card-1.json", "tables/labs.csv"))
    found = json.loads(cli("show", card, "--json").out)
    assert (found["status"], found["hypothesis"]["max_terms"]) == ("interrupted", 20)
    assert cli("verify", card, table, "--only-rows", card.with_name("training-rows.csv")).status == 0
    assert card.with_name("sealed-rows.csv").read_bytes() == sealed

    page.click("#quit button")
    page.wait_for_selector("text=pactron has stopped")
    assert (second.process.wait(60), second.errors) == (0, "")


def test_a_study_of_format_1_opens_whole(app, page, stored, cli):
    assert json.loads((STORED / "study.json").read_text())["version"] == 1
    page.goto(f"{app.root}{stored}/compare")
    idle(page)
    assert cells(page, "#cards") == json.loads((STORED / "as-shown.json").read_text())["cards"]
    go(page, "Threshold")
    assert "sensitivity of at least 80%" in page.inner_text("#zones")
    go(page, "Validate")
    assert "was fixed before the first look" in page.inner_text("#standing")
    assert "Certified:" in page.inner_text("#evaluation")
    listed = ("--only-rows", STORED / "training-rows.csv")
    assert cli("verify", STORED / "card-1.json", *STORED.glob("tables/*"), *listed).status == 0


def test_two_tabs_share_the_study_and_a_stale_edit_is_refused(app, tab, stored):
    one, other = tab(app), tab(app)
    for page in (one, other):
        page.goto(f"{app.root}{stored}/shape")
        idle(page)
    enter(one, "#points-1", "17")
    shown = measures(one), cells(one, "#bins")
    body = {"column": other.input_value("#points-1-form [name=column]"), "bin": 1, "points": 2}
    stale = app.post(
        f"{stored}/shape/points", body | {"revision": other.get_attribute("#page", "data-revision")}
    )
    assert stale.status == 422 and "another tab" in stale.text
    for page in (one, other):
        page.reload()
        idle(page)
        assert (measures(page), cells(page, "#bins")) == shown


def test_the_outcome_and_the_rows_stay_as_they_were_sealed(app, stored):
    for field, value in (("target", "age"), ("skip_footer", "1"), ("groups", "age"), ("holdout", "50%")):
        answer = app.post(f"{stored}/data/choose", {f"table.{field}": value})
        assert answer.status == 422 and "was settled" in answer.text
    assert app.request("POST", f"{stored}/data/upload?name=other.csv", "a,b\n1,2\n").status == 422
    assert app.post(f"{stored}/threshold/choose", {"threshold.min_sensitivity": "91%"}).status == 422


def test_a_minimum_that_is_chosen_after_the_look_pays_for_the_choice(app, stored):
    assert "--models 2 " in app.finished(f"{stored}/use?tab=code")
    app.post(
        f"{stored}/threshold/choose", {"threshold.min_sensitivity": "", "threshold.min_specificity": "90%"}
    )
    assert "pays for the choice among the 6" in app.finished(f"{stored}/threshold")
    assert "--models 12 " in app.finished(f"{stored}/use?tab=code")


def test_rows_that_another_study_has_opened_certify_only_on_the_users_word(app, stored):
    study = json.loads(app.post(f"{stored}/outcome/again").text)["go"].rpartition("/")[0]
    app.post(f"{study}/outcome/seal")
    app.finished(f"{study}/outcome")
    app.post(f"{study}/validate/typed", {"card": "Card for died = yes\n+1 if confused\nThreshold: 1"})
    assert "has already shown you" in app.finished(f"{study}/validate")
    fields = {"test": 0, "card": 1, "revision": 1}
    assert app.post(f"{study}/validate/open", fields).status == 422
    assert app.post(f"{study}/validate/open", fields | {"word": "yes"}).status == 200


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"version": 2}, "upgrade pactron"), ({"current": 9}, "damaged"), ({"versions": 3}, "damaged")],
)
def test_a_study_that_cannot_be_read_says_why_and_is_left_alone(app, change, reason):
    file = app.folder / f"faulty-{next(iter(change))}" / "study.json"
    file.parent.mkdir()
    file.write_text(text := json.dumps(json.loads((STORED / "study.json").read_text()) | change))
    assert reason in app.request("GET", f"/study/{file.parent.name}/data").text
    assert reason in app.post(f"/study/{file.parent.name}/data/choose", {"table.keep": "age"}).text
    assert "Cannot be opened" in app.request("GET", "/").text and file.read_text() == text
