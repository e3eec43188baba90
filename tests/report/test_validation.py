"""The report on new rows, and its slider in a real browser."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score, roc_curve

from pactron import UsageError, parse
from pactron.report import plot_calibration, plot_decision_curve, plot_roc
from pactron.theory import plan_rule_out
from pactron.wording.numbers import percent, percent_down, percent_up
from tests.evaluation.cards import line, risk_score, rows
from tests.report.test_plots import drawn

X, y = rows(500, 5)
MARKUP = '</script><img src=x onerror="console.log(1)">'


def test_the_plots_draw_the_new_rows():
    model = risk_score()
    found, scores = model.evaluate(X, y), model.scores(X)
    lines = drawn(plot_roc, found)
    assert (
        pytest.approx(np.array(roc_curve(y, scores, drop_intermediate=False)[:2])) == lines["500 new rows"].T
    )
    assert lines["Threshold in use"][0] == pytest.approx([1 - found.specificity, found.sensitivity])
    risks = model.predict_proba(X)[:, 1]
    expected = np.array([(risk, y[risks == risk].mean()) for risk in np.unique(risks)])
    assert drawn(plot_calibration, found)["500 new rows"] == pytest.approx(expected)
    curve = drawn(plot_decision_curve, found)["500 new rows"]
    assert curve.tolist() == [[row.risk, row.net_benefit] for row in found.net_benefit]
    for source in (model, line().evaluate(X, y)):
        with pytest.raises(UsageError, match="This model"):
            plot_calibration(source, Figure().add_subplot())


def test_the_slider_gives_the_certified_rates_and_the_page_fits_a_phone(opened):
    model = risk_score()
    html = model.report(
        None,
        X,
        y,
        by={MARKUP: X["site"]},
        against="x",
        title=MARKUP,
        authors=[MARKUP, "B"],
        description=MARKUP,
    )
    page = opened(html, width=360)
    assert page.locator("#slider label").text_content() == "A score above 0 is positive"
    page.locator("#threshold").press("Home")
    for row in model.evaluate(X, y).thresholds:
        cells = page.locator("#slider tbody td").all_text_contents()
        assert page.locator("#slider label").text_content() == f"A score above {row.above} is positive"
        assert cells[:2] == [percent(row.sensitivity), f"at least {percent_down(row.sensitivity_lower)}"]
        assert cells[-1] == f"at least {percent_down(row.negative_predictive_lower)}"
        page.keyboard.press("ArrowRight")
    for name in ("The ROC curve", "Calibration", "The decision curve"):
        assert page.get_by_role("img", name=f"{name} on 500 new rows").bounding_box()["width"] > 300
    for part in ("h1", ".authors", "#data", "#subgroups", "#tripod"):
        assert MARKUP in page.locator(part).text_content()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert not page.locator("#slider").is_visible()
    assert page.locator("#thresholds .listing").is_visible()


def test_one_class_and_a_card_without_risks_leave_out_the_plots_that_need_them():
    page = line().report(None, X.filter(y == 0), y[y == 0])
    assert (page.count("<svg"), "There are no positive rows" in page) == (1, True)


def test_a_typed_card_is_certified_by_the_new_rows_and_names_its_codes(opened):
    model = parse("+1 if x > 1\n+2 if x = -7\nx has the special codes {-7}.\nThreshold: 1")
    page, found = opened(model.report(None, X, y)), model.evaluate(X, y)
    claim = page.locator("#claims").inner_text()
    assert percent_up(found.certificate.error_upper) in claim and "stated assumption" in claim
    assert page.locator("#hint-0").inner_text() == "codes −7"
    area = page.locator("#validation tr", has_text="Area under").locator("td").last.inner_text()
    assert area.split()[0] == f"{roc_auc_score(y, X['x'] > 1):.3f}"


def test_a_notebook_shows_a_model_an_evaluation_and_a_plan(opened):
    model = parse("+1 if x > 1\n+1 if x > 2\nThreshold: 1\nScore Risk\n0 4%\n1 45%\n2 90%")
    zones = model.threshold(X, y, min_sensitivity=0.9)
    shown = {
        model.with_zones(zones): ("45.0%", "rule-out", "x >"),
        zones: ("sensitivity of at least 90%",),
        model.evaluate(X, y, by={MARKUP: X["site"]}): ("Certified: true error", MARKUP),
        model.monitor(X, training=X): ("No drift found",),
        plan_rule_out(0.95, true_sensitivity=0.98, prevalence=0.1, power=0.8): ("2,635 rows",),
    }
    for result, texts in shown.items():
        page = opened(f"<!DOCTYPE html><meta charset=utf-8>{result._repr_html_()}")
        assert all(text in page.locator("body").inner_text() for text in texts), texts
        assert page.locator("script, img").count() == 0
