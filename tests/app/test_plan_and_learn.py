"""The two screens without a study, in Chromium and against the command line."""

import json
import shlex

import pytest

from tests.app.driving import cells, check_accessible, enter, idle, press


def visit(page, app, path):
    page.goto(app.root + path)
    idle(page)


def answer(cli, *words):
    outcome = cli(*words, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def of_the_command(page, cli):
    program, *words = shlex.split(page.inner_text("#command"))
    assert program == "pactron"
    return answer(cli, *words)


def number(text):
    return float(text.replace(",", "").replace("−", "-").removesuffix(" rows"))


def rows_of(plan):
    return plan.get("enrolment", plan)["rows"]


# What is typed, the same as flags, and the guess that the curve varies.
PLANS = {
    "develop": ({"columns": "19", "auc": "0.75"}, "--develop --columns 19 --prevalence 10%", "auc"),
    "validate": ({"prevalence": "7%"}, "--test-set --auc 0.75", "prevalence"),
    "rule-out": (
        {},
        "--rule-out --min-sensitivity 80% --prevalence 7%",
        "true-sensitivity",
    ),
    "rates": (
        {"true_specificity": "75.5"},
        "--test-set --min-sensitivity 80% --min-specificity 60% --true-specificity 0.755 --prevalence 7%",
        "true-sensitivity",
    ),
    "error": (
        {"true_error": "8", "dropout": "15"},
        "--test-set --certified-error 15% --dropout 15%",
        "true-error",
    ),
}


def test_each_plan_and_its_curve_are_those_of_the_command_line(page, app, cli):
    """The guesses carry over from one question to the next."""
    visit(page, app, "/plan?min_sensitivity=80")
    for name, (typed, flags, varied) in PLANS.items():
        press(page, f"#ask-{name}")
        if "dropout" in typed:
            page.click("#rarer summary")
        for field, text in typed.items():
            enter(page, f"#{field}", text)
        guess = page.input_value(f"#{varied.replace('-', '_')}").removesuffix("%") + "%" * (varied != "auc")
        expected = answer(cli, "plan", *flags.split(), f"--{varied}", guess)
        assert number(page.inner_text("#rows")) == rows_of(expected)
        assert expected["promise"] in page.inner_text("#answer")
        assert of_the_command(page, cli) == expected
        page.locator("#curve-figures").evaluate("details => details.open = true")
        curve = dict(cells(page, "#curve-table"))
        assert len(curve) >= 6 and number(curve[guess]) == rows_of(expected)
        first, *_, last = curve
        ends = answer(cli, "plan", *flags.split(), "--vary", f"{varied}={first},{last}")["plans"]
        assert [number(curve[first]), number(curve[last])] == list(map(rows_of, ends))
    check_accessible(page)
    page.reload()
    idle(page)
    assert number(page.inner_text("#rows")) == rows_of(expected) and page.is_visible("#dropout")


def test_a_bad_guess_is_explained_beside_its_field_and_typing_on_loses_nothing(page, app, cli):
    visit(page, app, "/plan?ask=rates")
    enter(page, "#min_specificity", "80")
    assert page.inner_text("#min_specificity-field .fault").startswith(
        "“Specificity to certify” must be below “Expected specificity”"
    )
    enter(page, "#prevalence", "<b>0,5")
    assert "percentage from 0.01 to 99.99" in page.inner_text("#prevalence-field .fault")
    assert page.input_value("#prevalence") == "<b>0,5" and page.locator("#rows, #command").count() == 0
    page.focus("#true_sensitivity")
    for text in ("50", "65", "20"):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    idle(page)
    page.keyboard.press("Enter")
    idle(page)
    found = of_the_command(page, cli)
    assert (found["min_specificity"], found["true_specificity"], found["prevalence"]) == (0.5, 0.65, 0.2)


def click_at(page, x, y):
    script = """([x, y]) => {
        const plane = document.getElementById("plane"), unit = plane.dataset.unit;
        const spot = new DOMPoint(unit * x, -unit * y).matrixTransform(plane.getScreenCTM());
        return [spot.x, spot.y];
    }"""
    page.mouse.click(*page.evaluate(script, [x, y]))


def traced(cli, tmp_path, points, *flags):
    path = tmp_path / "points.csv"
    path.write_text("a,b,y\n" + "".join(f"{x},{y},{label}\n" for x, y, label in points))
    return answer(cli, "trace", path, "--target", "y", *flags)


def rule(page):
    weights = page.inner_text("#weights").strip("()").split(", ")
    return {"weights": list(map(number, weights)), "intercept": number(page.inner_text("#intercept"))}


def test_the_perceptron_makes_the_updates_of_trace_on_the_points_that_are_placed(page, app, cli, tmp_path):
    visit(page, app, "/learn?points=")
    assert "at least one positive and one negative" in page.inner_text("#told")
    for x, y in [(2, 3), (5, 5), (4, -1), (5, 5)]:  # With no wait between them. The last removes a point.
        click_at(page, x, y)
    page.check("#negative")
    click_at(page, 1, 1)
    page.wait_for_selector("[data-at='1,1']")
    idle(page)
    page.fill("#x1", "7")
    enter(page, "#x2", "-2")
    assert "from −6 to 6" in page.inner_text("#placing .fault")
    enter(page, "#x1", "-3")
    points = [(2, 3, 1), (4, -1, 1), (1, 1, 0), (-3, -2, 0)]
    expected = traced(cli, tmp_path, points)
    updates = [{key: each[key] for key in ("weights", "intercept")} for each in expected["updates"]]
    assert number(page.inner_text("#mistake-bound")) == expected["mistake_bound"]
    for update, then in zip(expected["updates"][:2], updates, strict=False):
        page.press("#step", "Enter")
        idle(page)
        assert rule(page) == then and page.inner_text("#cause").startswith(f"Point {update['row']},")
        x, y, _ = points[update["row"] - 1]
        assert page.get_attribute(".point:has(.cause)", "data-at") == f"{x},{y}"
    check_accessible(page)
    press(page, "#last")
    assert rule(page) == updates[-1] and page.inner_text("#misplaced") == "0 of 4"
    shaded = """() => [...document.querySelectorAll(".point")].map(point => {
        const {e, f} = point.transform.baseVal[0].matrix;
        return Number(document.querySelector(".side").isPointInFill(new DOMPoint(e, f)));
    })"""
    assert page.evaluate(shaded) == [label for *_, label in points]
    press(page, "#back")
    press(page, "#back")
    assert rule(page) == updates[-3]
    page.click("#play")
    page.wait_for_selector("#ending")
    assert rule(page) == updates[-1]
    press(page, "text=No line can do it")
    assert page.locator(".point").count() == 4 and "No line separates" in page.inner_text("#bound")


def test_a_run_ends_if_and_only_if_a_line_separates_the_points(app, cli, tmp_path):
    points = [(6, 6, 1), (5, 6, 0), (6, 5, 0), (-6, -6, 0)]
    assert not traced(cli, tmp_path, points)["converged"], "this needs more than the usual passes"
    updates = traced(cli, tmp_path, points, "--max-iter", 10_000)["updates"]
    shown = app.finished("/learn?points=p6_6.n5_6.n6_5.n-6_-6&step=999999")
    assert f"Update {len(updates):,} of {len(updates):,}," in shown and "so the run ends" in shown
    shown = app.finished("/learn?points=p3_3.n-3_3.p-3_-3.n3_-3&step=999999")
    assert "for ever" in shown and "mistake-bound" not in shown
    assert "cannot be read" in app.finished("/learn?points=p9_9")


def test_the_bounds_follow_the_sliders_and_are_those_of_the_command_line(page, app, cli):
    visit(page, app, "/learn?part=bounds&excess_error=10&best_error=5")
    page.press("#max_weight", "End")
    for _ in range(5):
        page.press("#features", "ArrowRight")
    page.wait_for_selector("#command:has-text('5,7,10')")
    idle(page)
    flags = "--across features --at 7,8 --max-weight 127 --epsilon 10% --best-error 5%"
    expected = answer(cli, "bounds", *flags.split())
    names = page.eval_on_selector_all("#bounds-table tbody tr", "rows => rows.map(row => row.dataset.curve)")
    table = dict(zip(names, cells(page, "#bounds-table"), strict=True))
    assert {name: row[2].lower() for name, row in table.items()} == expected["verdicts"]
    shown = {name: None if row[1] == "Not proved here" else number(row[1]) for name, row in table.items()}
    assert shown == pytest.approx({name: rows[0] for name, rows in expected["rows"].items()}, abs=0.5)
    assert shown["lower-bound"] is None
    check_accessible(page)
    press(page, "#across-epsilon")
    press(page, "#zoom")
    assert cells(page, "#bounds-table") == list(table.values())
    assert page.locator("#bounds-plot .bound").count() == len(table) - 2
    found = of_the_command(page, cli)
    assert found["rows"]["planner"][found["places"].index(0.1)] == shown["planner"]
