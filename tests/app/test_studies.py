"""Whole studies in a real browser, whose figures must be those of the command line."""

import csv
import json
import zipfile
from pathlib import Path

import pytest

from tests.app.driving import (
    cells,
    check_accessible,
    check_recipes,
    choose,
    downloaded,
    enter,
    fitted,
    go,
    idle,
    measures,
    press,
    run_copied,
    tab_of_use,
    upload,
)


@pytest.fixture(autouse=True)
def in_the_folder(app, monkeypatch):
    monkeypatch.chdir(app.folder)


@pytest.fixture
def said(cli):
    def as_json(*words):
        outcome = cli(*words, "--json")
        assert outcome.status in (0, 3), outcome.err
        return json.loads(outcome.out)

    return as_json


def folder_of(page):
    return page.url.split("/")[4]


def percent(share):
    return f"{share:.1%}"


def test_a_clinical_study(page, cli, said, tmp_path):
    check_accessible(page)
    cli("example", "pneumonia", "--seed", 5, "-o", table := tmp_path / "ward.csv")
    upload(page, table)
    study = folder_of(page)
    assert "4,000 rows and 12 columns" in page.inner_text("#summary")
    with table.open() as stream:
        assert cells(page, "#preview") == list(csv.reader(stream))[1:7]
    choose(page, "#column-2-role", "ignore")
    press(page, "#column-8-more")
    page.fill("#column-8-units", "°C")
    press(page, "#column-8-apply")
    check_accessible(page)

    go(page, "Outcome")
    choose(page, "#target", "died")
    assert page.is_checked("#event-2") and not page.is_checked("#event-1")
    assert not page.locator(".multiples").count()
    check_accessible(page)
    press(page, "#seal")
    training, sealed = (("--only-rows", f"{study}/{part}-rows.csv") for part in ("training", "sealed"))
    described = said("describe", table, "--target", "died", "--ignore", "sex", *training)
    frailty = next(each for each in described["columns"] if each["name"] == "frailty")
    shown = cells(page, ".panel:has(h3:has-text('frailty'))")
    assert [(row[0], row[3]) for row in shown] == [
        (each["label"], f"of {each['rows']:,}") for each in frailty["bins"]
    ]
    check_accessible(page)

    go(page, "Fit")
    check_accessible(page)
    press(page, "#fit")
    assert "Optimal" in page.inner_text("#result") and "°C" in page.inner_text("#result")
    check_accessible(page)
    # The sealed rows are those that the command would hold out, so the card is the same.
    held = said("fit", table, "--target", "died", "--ignore", "sex", "--holdout", 0.3)
    assert said("show", f"{study}/card-1.json")["terms"] == held["terms"]
    check_recipes(page, cli)

    go(page, "Shape")
    first = measures(page)
    press(page, "nav.tabs >> text=temperature")
    handle = page.locator("#bin-plot .cut circle").first.bounding_box()
    before = cells(page, "#bins")
    page.mouse.move(handle["x"] + 5, handle["y"] + 5)
    page.mouse.down()
    page.mouse.move(handle["x"] + 70, handle["y"] + 5, steps=4)
    page.mouse.up()
    idle(page)
    assert float(cells(page, "#bins")[0][1]) > float(before[0][1])
    assert float(measures(page)["Log loss"]) > float(first["Log loss"])
    assert "not proven optimal" in page.inner_text("#claims")
    press(page, "#undo")
    assert (measures(page), cells(page, "#bins")) == (first, before) and "Optimal" in page.inner_text(
        "#claims"
    )
    press(page, "#bin-plot .splits >> nth=1")
    assert len(cells(page, "#bins")) == len(before) + 1
    press(page, "#merge-1")
    enter(page, "#cut-0", "99")
    assert "must lie below" in page.inner_text("#bins + [data-complaint]")
    check_accessible(page)
    enter(page, "#points-0", "4")
    press(page, "#fit-others")
    assert cells(page, "#bins")[0][4] == "4"
    page.select_option("#add-column", "smoker")
    press(page, "#add")
    assert page.is_checked("#require") and cells(page, "#bins")[-1][0] == "missing"
    press(page, "#drop")
    press(page, "#compare")
    assert [row[0] for row in cells(page, "#cards")] == ["Card 1, fitted", "Card 2, edited from card 1"]
    check_accessible(page)

    go(page, "Threshold")
    enter(page, "#cost", "9")
    own = cells(page, "#near")[5]
    go(page, "Shape")
    now = measures(page)
    check_recipes(page, cli)
    seen = said("evaluate", "card.json", table, *training)
    assert now == {
        "AUC": f"{seen['auc']:.3f}",
        "Log loss": f"{seen['log_loss']:.4f}",
        "Sensitivity": percent(seen["sensitivity"]),
        "Specificity": percent(seen["specificity"]),
    }
    (cleared, alarms), (missed, caught) = seen["confusion"]
    assert own[1:5] == [f"{count:,}" for count in (caught, missed, alarms, cleared)]
    curve = said("show", "card.json")["logistic"]  # A score of 1 is the first whose odds are above 1 to 9.
    assert curve["offset"] <= -2.1972246 < curve["offset"] + curve["slope"]
    assert cli("verify", "card.json", table, *training).status == 0

    go(page, "Threshold")
    choose(page, "#min_sensitivity", "90%")
    check_accessible(page)
    press(page, "#open")
    assert "sensitivity of at least 90%" in page.inner_text("#zones")
    check_accessible(page)
    check_recipes(page, cli)
    assert "--models 2" in page.inner_text("#commands")
    tested = json.loads(run_copied(page, cli, "#tests"))
    assert tested == said("evaluate", "card.json", table, *sealed, "--models", 2, "--new-rows")

    go(page, "Validate")
    text, rates = page.inner_text("#evaluation"), tested["certificate"]["rates"]
    assert f"{tested['auc']:.3f}" in text and page.locator("#evaluation figure img").count() == 3
    assert f"sensitivity at least {int(rates['sensitivity_lower'] * 1000) / 10}%" in text
    choose(page, "#rival", "card:1")
    assert f"{held['validation']['auc']:.3f}" in page.inner_text("#asked-for")
    check_accessible(page)

    go(page, "Use")
    check_accessible(page)
    with table.open() as stream:
        case = next(row for row in csv.DictReader(stream) if row["urea"])
    for field in page.locator("#calculator .field").all():
        value, control = case[field.locator("label").inner_text().split()[0]], field.locator("input, select")
        if control.evaluate("each => each.tagName") == "INPUT":
            control.fill(value)
        else:
            control.select_option(label=value)
    answers = said("predict", "card.json", table, "--risk")
    with table.open() as stream:
        place = list(csv.DictReader(stream)).index(case)
    assert page.inner_text("#score-0") == str(answers["totals"][place])
    assert page.inner_text("#zone") == answers["zones"][place]
    tab_of_use(page, "reports")
    with zipfile.ZipFile(downloaded(page, "[id='want-clinical-docx']")) as paper:
        assert f"{tested['auc']:.3f}" in paper.read("word/document.xml").decode()
    check_accessible(page)


def test_a_credit_study(page, cli, said, tmp_path):
    press(page, "#example-credit")
    study = folder_of(page)
    fitted(page)
    assert "Scorecard for defaulted = yes" in page.inner_text("#result")

    go(page, "Shape")
    press(page, "nav.tabs >> text=utilisation")
    press(page, "#split-0")
    choose(page, "#shape", "rising")
    cuts = [row[1] for row in cells(page, "#bins") if row[1]]
    press(page, "nav.tabs >> text=purpose")
    press(page, "#drop")
    press(page, "#search")
    found = said("show", f"{study}/card-3.json")
    assert [str(each["high"]) for each in found["bins"] if each["column"] == "utilisation"][
        : len(cuts)
    ] == cuts
    assert "purpose" not in {each["column"] for each in found["bins"]}
    assert found["hypothesis"]["constraints"]["shapes"] == {"utilisation": "rising"}
    check_recipes(page, cli)

    go(page, "Threshold")
    wanted = cells(page, "#near")[7]
    press(page, "#near-8")
    assert cells(page, "#near")[5][:7] == wanted[:7] and wanted[0].split()[-1] in page.inner_text("#decision")

    go(page, "Validate")
    for number in (1, 2, 3):
        page.uncheck(f"#certify-{number}")
    check_accessible(page)
    press(page, "#open")
    assert "Certified:" in page.inner_text("#evaluation")
    choose(page, "#view", "3")  # It was made before the look, but not fixed.
    assert "Certified:" not in page.inner_text("#evaluation")
    choose(page, "#view", "4")
    go(page, "Shape")
    enter(page, "#points-1", "3")
    go(page, "Validate")
    assert page.input_value("#view") == "5" and "pays for the whole search" in page.inner_text("#standing")
    assert "Certified:" not in page.inner_text("#evaluation") and "[" not in page.text_content(
        "#evaluation table"
    )
    go(page, "Threshold")
    choose(page, "#min_specificity", "90%")
    assert "not fixed before the first look" in page.inner_text("#zones .fault")
    choose(page, "#min_specificity", "")
    go(page, "Use")
    tab_of_use(page, "reports")
    pack = downloaded(page, "[id='want-credit-html']").read_text(encoding="utf-8")
    assert "not fixed before the first look" in pack

    # New rows can certify it.
    cli("example", "credit", "--seed", 2, "-o", later := tmp_path / "later.csv")
    go(page, "Validate")
    page.click("#new-file summary")
    upload(page, later)
    press(page, "#open")
    text = page.inner_text("#evaluation")
    upload(page, later)  # It is known again, with its first look.
    assert (
        page.locator("[aria-label='Test tables'] button").count() == 2 and not page.locator("#open").count()
    )
    check_recipes(page, cli)
    tested = said("evaluate", "card.json", later, "--models", 5)
    assert f"AUC is at least {int(tested['auc_lower'] * 1000) / 1000:.3f}" in text

    tab_of_use(page, "score")
    upload(page, later)
    choose(page, "#set-score-reasons", "2")
    cli("predict", "card.json", later, "--risk", "--reasons", 2, "-o", scored := tmp_path / "scored.csv")
    assert downloaded(page, "#want-csv").read_bytes() == scored.read_bytes()
    check_accessible(page)
    tab_of_use(page, "drift")
    upload(page, later)
    assert f"{said('monitor', 'card.json', later)['psi']:.3f}" in page.inner_text("#result")
    check_accessible(page)
    tab_of_use(page, "exports")
    for to in ("sql", "pmml", "c", "markdown"):
        assert (
            downloaded(page, f"#want-{to}").read_text(encoding="utf-8")
            == cli("export", "card.json", "--to", to).out
        )
    assert b"pactron" in downloaded(page, "#want-onnx").read_bytes()
    assert zipfile.is_zipfile(downloaded(page, "#want-xlsx"))
    check_accessible(page)


def test_a_refusal_offers_its_remedy_and_censored_rows_get_a_horizon(page, cli, said, tmp_path):
    cli("example", "relapse", "--rows", 1500, "-o", table := tmp_path / "cohort.csv")
    header, first, *others = table.read_text().splitlines()
    first = [*first.split(",")]
    first[header.split(",").index("age")] = "see notes"
    table.write_text("\n".join([header, ",".join(first), *others]))
    upload(page, table)
    assert "see notes" in page.inner_text(".fault")
    check_accessible(page)
    press(page, ".fault .remedy:has([name='+table.missing']) button")
    assert "1,500 rows" in page.inner_text("#summary")

    go(page, "Outcome")
    choose(page, "#target", "status")
    press(page, "#seal")
    assert "Tick the value" in page.inner_text("[data-complaint]")
    page.check("input[name='table.positive'][value=relapsed]")
    page.click("#sides summary")
    dates = "operated"
    page.select_option("#date", dates)
    page.select_option("#centre", "hospital")
    press(page, "#seal")
    assert "left the study before" in page.inner_text(".fault")
    assert not page.locator(".fault [name='table.horizon']").count()
    page.select_option("#time", "follow_up_months")
    page.fill("#set-table-horizon", "24")
    press(page, "#seal")
    page.check("input[name='table.competing'][value=died]")
    press(page, "#seal")
    assert "Risk by time\n24" in page.inner_text("#settled")
    with table.open() as stream:
        days = [row[dates] for row in csv.DictReader(stream)]
    parts = (
        Path(folder_of(page), f"{part}-rows.csv").read_text().split()[1:] for part in ("training", "sealed")
    )
    earlier, later = ([days[int(number) - 1] for number in part] for part in parts)
    assert max(earlier) < min(later) and len(earlier) + len(later) == 1500

    go(page, "Fit")
    press(page, "#fit")
    assert "relapsed by time 24" in page.inner_text("#result")
    go(page, "Shape")
    enter(page, "#points-1", "9")
    go(page, "Validate")
    press(page, "#open")
    text = page.inner_text("#evaluation")
    check_recipes(page, cli)
    assert f"{json.loads(run_copied(page, cli, '#tests'))['auc']:.3f}" in text


def test_a_published_score_is_typed_tested_and_updated(page, cli, said, tmp_path):
    card = "Card for died = yes\n+1 if confused\n+1 if urea > 7\n+0 if urea is missing\n+1 if age >= 65\n"
    card += "+1 if systolic_pressure < 90 or breaths_per_minute >= 30\nA score of 2 or more predicts yes\n"
    page.click("#typed summary")
    page.fill("#typed-card", card.replace("+1 if confused", "one for confusion"))
    press(page, "#typed-go")
    assert "Line 2" in page.inner_text("#typed-form + [data-complaint]")
    page.fill("#typed-card", card)
    press(page, "#typed-go")
    assert page.locator("#calculator .field").count() == 5
    check_recipes(page, cli)
    go(page, "Shape")
    assert "needs a table" in page.inner_text("main")
    check_accessible(page)

    cli("example", "pneumonia", "--seed", 6, "--rows", 1500, "-o", outside := tmp_path / "outside.csv")
    go(page, "Validate")
    upload(page, outside)
    press(page, "#open")
    choose(page, "#rival", "column:age")
    enter(page, "#rival-cut", "80")
    tested = said("evaluate", "card.json", outside, "--against", "age>=80")
    assert f"{tested['auc']:.3f}" in page.inner_text("#evaluation")
    assert f"{tested['comparison']['rival_auc']:.3f}" in page.inner_text("#asked-for")

    cli("example", "pneumonia", "--seed", 7, "--rows", 1500, "-o", own := tmp_path / "own.csv")
    go(page, "Data")
    upload(page, own)
    go(page, "Outcome")
    choose(page, "#target", "died")
    press(page, "#seal")
    go(page, "Shape")
    enter(page, "[aria-label^='Points for']", "3")
    assert "+3" in page.inner_text("#whole") or "\t3" in page.inner_text("#whole")
    check_recipes(page, cli)
    go(page, "Fit")
    page.select_option("#near", "1")
    page.fill("#set-fit-max_changes", "1")
    press(page, "#fit")
    assert "1 change to the starting card" in page.inner_text("#result")
    check_recipes(page, cli)


def test_a_study_is_done_by_keyboard_alone(page):
    def reach(name):
        for _ in range(120):
            page.keyboard.press("Tab")
            if name in page.evaluate("[document.activeElement.id, document.activeElement.innerText]"):
                return
        pytest.fail(f"The Tab key never reaches {name}.")

    def use(name, *keys):
        idle(page)
        reach(name)
        if " " in name:
            with page.expect_navigation():
                page.keyboard.press("Enter")
        for key in () if " " in name else keys or ["Enter"]:
            page.keyboard.press(key)
        idle(page)

    for name in ("example-pneumonia", "Next: choose the outcome", "seal", "Next: fit a card", "fit"):
        use(name)
    use("Next: shape the card")
    use("tab-2")
    use("points-0", "Control+a", "3", "Enter")
    assert page.evaluate("document.activeElement.id") == "points-0" and cells(page, "#bins")[0][4] == "3"
    use("Next: choose a threshold")
    use("min_sensitivity", "ArrowDown")
    if page.locator("#word").count():  # Another test has opened these rows.
        use("word", "Space")
    use("open")
    assert "at least 80%" in page.inner_text("#zones")
    use("Next: validate the card")
    use("Next: use the card")
    assert page.locator("#calculator").is_visible()
