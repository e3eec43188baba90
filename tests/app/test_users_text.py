"""Names in a file's name, its header and its cells stay text on every screen, and still name their things."""

import csv
import io
from random import Random

from tests.app.driving import cells, check_recipes, choose, downloaded, enter, go, idle, press, tab_of_use

SCRIPT = "<script>alert(1)</script>"
NUMBER, LEVELS, OUTCOME = (
    '"><img src=x onerror=alert(2)>',
    "{{ 7 * 7 }} &amp; a,b=c",
    "</option></select><i>ill",
)
VALUES = [SCRIPT, "x' onfocus='alert(3)", "=HYPERLINK(1)", "a\u202eb $(id) `ls`"]
EVENT = "<b>yes, dead</b>"


def table():
    random, text = Random(0), io.StringIO()
    writer = csv.writer(text)
    writer.writerow([NUMBER, LEVELS, OUTCOME])
    for _ in range(600):
        number, level = round(random.uniform(0, 100), 2), random.randrange(4)
        is_ill = random.random() < 0.05 + 0.4 * (number > 60) + 0.15 * level
        writer.writerow([number, VALUES[level], EVENT if is_ill else "<u>well"])
    return text.getvalue().encode()


def test_hostile_names_stay_text(app, page, cli, monkeypatch):
    monkeypatch.chdir(app.folder)

    def check(*shown):
        assert (
            page.locator("#page :is(i, b, u, img[onerror], [onfocus], script:not([src], [type]))").count()
            == 0
        )
        assert all(each in page.text_content("#page") for each in shown)

    name = "..\\<img src=x onerror=alert(4)> $(id) *.csv"
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": table()})
    idle(page)
    check(name.removesuffix(".csv"), NUMBER, LEVELS, OUTCOME, SCRIPT, "\\u202e")
    go(page, "Outcome")
    choose(page, "#target", OUTCOME)
    page.check(f"label:has-text('{EVENT}') input")
    press(page, "#seal")
    check(EVENT, NUMBER, SCRIPT)
    go(page, "Fit")
    press(page, "#fit")
    check(NUMBER, LEVELS, SCRIPT)

    go(page, "Shape")
    press(page, "nav.tabs a:has-text('onerror')")
    press(page, "#split-0")
    enter(page, "#cut-0", SCRIPT)
    check(NUMBER, SCRIPT)
    press(page, "nav.tabs a:has-text('7 * 7')")
    enter(page, "#points-1", "5")
    assert cells(page, "#bins")[1][3] == "5"
    check(LEVELS, SCRIPT)
    press(page, "#compare")
    check(NUMBER, SCRIPT)
    go(page, "Threshold")
    check(EVENT)
    go(page, "Validate")
    press(page, "#open")
    page.select_option("#set-sealed-by", LEVELS)
    press(page, "#by-apply")
    assert SCRIPT in page.inner_text("#asked-for")
    check()
    go(page, "Use")
    check(NUMBER, LEVELS, SCRIPT)
    check_recipes(page, cli)
    check()
    tab_of_use(page, "reports")
    assert SCRIPT not in downloaded(page, "#want-general-html").read_text(encoding="utf-8")
    page.goto(app.root)
    check(name.removesuffix(".csv"))
