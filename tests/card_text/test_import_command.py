"""Write, change, import: an edited card never passes for one that has not seen the training rows."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from pactron import PactronWarning, RiskScore, load, parse
from pactron.base.errors import PactronError
from pactron.core.modelfile import read_model

CARD = "Card for died = yes\n+2 if age ≥ 65\n+1 if confusion\nA score of 3 or more predicts yes\n"


def patients(seed, rows=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(30, 95, rows),
            "urea": random.gamma(5, 1.4, rows).round(2),
            "confusion": random.integers(0, 2, rows),
            "ward": random.choice(["north", "south", "east"], rows),
        }
    )
    risk = 2 * (frame.age > 62) + (frame.urea > 7) + random.normal(0, 0.5, rows)
    return frame.assign(died=np.where(risk > 2.4, "yes", "no"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients(0).to_csv("train.csv", index=False)
    patients(1).to_csv("new.csv", index=False)
    return tmp_path


@pytest.fixture
def edit(cli, folder):
    """Fit, move the cut of age to 70, and give the fit's summary."""

    def fit_and_edit(*options, added=""):
        fit = cli(
            "fit",
            "train.csv",
            "--target",
            "died",
            "--objective",
            "errors",
            "--max-terms",
            2,
            "--jobs",
            1,
            "--json",
            "-o",
            "fit.json",
            *options,
        )
        text = re.sub(r"age (>|<=) \d+", r"age \1 70", cli("show", "fit.json", "--editable").out)
        (folder / "card.txt").write_text(text + added, encoding="utf-8")
        (folder / "fit.json").unlink()
        return json.loads(fit.out)

    return fit_and_edit


def evaluated(cli, table):
    return json.loads(cli("evaluate", "card.json", table, "--json").out)


@pytest.mark.parametrize("added", ["", "+1 if confusion\n-1 if ward = East\n"])
@pytest.mark.parametrize("options", [(), ("--data", "train.csv"), ("--data", "new.csv")])
def test_an_edited_card_knows_its_training_rows_without_the_model(cli, edit, options, added):
    edit("--holdout", 0.3, added=added)
    assert cli("import", "card.txt", "-o", "card.json", *options).status == 0
    patients(0)[:200].to_csv("part.csv", index=False)
    patients(2).to_csv("fresh.csv", index=False)
    results = [evaluated(cli, table) for table in ("train.csv", "part.csv", "fresh.csv")]
    assert [each["overlap"] for each in results[:2]] == ["all", "many"]
    assert [bool(each["certificate"]) for each in results] == [False, False, True]
    assert read_model("card.json").proofs == ()


def test_on_its_training_table_it_gets_a_fresh_certificate(cli, edit):
    fit = edit("--prespecified")
    found = json.loads(cli("import", "card.txt", "--data", "train.csv", "--json").out)
    assert (found["certificate"]["method"], found["certificate"]["rows"], found["status"]) == (
        "occam",
        300,
        None,
    )
    assert found["certificate"]["errors"] == found["errors"] > fit["errors"]


@pytest.mark.parametrize(
    "options", [(), ("--holdout", 0.3), ("--false-negative-cost", 3, "--term-price", 0.5)]
)
def test_it_is_told_how_far_it_is_from_the_optimum(cli, edit, folder, options):
    fit = edit(*options)
    shown = cli("import", "card.txt", "--data", "train.csv", "-o", "card.json").out
    found = json.loads(cli("show", "card.json", "--json").out)
    optimum, (_, alarms), (missed, _) = found["optimum"], *found["confusion"]
    assert optimum["best"] == fit["objective"]["value"] < optimum["edited"]
    assert "Change 1: move age" in shown and cli("verify", "card.json", "train.csv").status == 0
    if not options:
        assert f"It makes {alarms + missed - fit['errors']} more errors than the best card" in shown
    elif "--term-price" in options:
        assert optimum["edited"] == alarms + 3 * missed + 0.5 * len(found["terms"])
    assert json.loads(cli("import", "card.txt", "--data", "new.csv", "--json").out)["optimum"] is None


def test_in_python_a_risk_score_that_drops_a_column_is_measured_in_log_loss():
    X = patients(0)
    y = X.pop("died")
    model = RiskScore(2, ridge=0).fit(X, y).model_
    text = re.sub(r"(?m)^  urea .*\n(?: {3}.*\n)+", "", model.editable())
    with pytest.warns(PactronWarning, match="old card's risks"):
        edited = parse(text, X, y)
    assert [term.column for term in edited.terms] == ["age"] and edited.certificate.method == "occam"
    loss = log_loss(y, edited.predict_proba(X), normalize=False)
    assert edited.optimum.edited == pytest.approx(loss) and loss > edited.optimum.best + 1
    assert "it leaves out urea." in " ".join(str(edited).split())
    assert "does as well as the best card" in str(parse(model.editable(), X, y))
    assert parse(model.editable(), X, y, sample_weight=1 + X.confusion).optimum is None


def test_an_edited_card_reads_files_as_its_fit_did(cli, edit, folder):
    edit("--missing", "999", added="+1 if urea > 0\n")
    cli("import", "card.txt", "-o", "card.json")
    (folder / "two.csv").write_text("age,urea,confusion,ward\n80,999,0,east\n80,,0,east\n")
    coded, empty = json.loads(cli("predict", "card.json", "two.csv", "--mark-unfamiliar", "--json").out)[
        "scores"
    ]
    assert coded == empty


def test_a_typed_card_is_certified_by_rows_that_it_never_saw(cli, folder):
    (folder / "card.txt").write_text(CARD, encoding="utf-8")
    assert "claims nothing" in cli("import", "card.txt", "-o", "card.json").out
    frame, result = patients(0), evaluated(cli, "train.csv")
    assert result["errors"] == (((frame.age >= 65) & (frame.confusion == 1)) != (frame.died == "yes")).sum()
    assert result["certificate"]["method"] == "holdout"


def test_the_whole_output_of_show_imports_with_a_warning(cli, folder):
    shown = cli(
        "fit",
        "train.csv",
        "--target",
        "died",
        "--objective",
        "errors",
        "--max-terms",
        2,
        "--jobs",
        1,
        "--size-path",
        "-o",
        "fit.json",
    )
    (folder / "card.txt").write_text(shown.out, encoding="utf-8")
    assert "lacks its mark" in cli("import", "card.txt", "-o", "card.json").err
    assert cli("predict", "card.json", "new.csv").out == cli("predict", "fit.json", "new.csv").out
    assert read_model("card.json").fitted_on.rows == 300


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_unicode_encoding_and_line_ending(cli, folder, encoding):
    (folder / "plain.txt").write_text(CARD, encoding="utf-8")
    (folder / "card.txt").write_text(CARD, encoding=encoding, newline="\r\n")
    assert "age >= 65" in cli("import", "card.txt").out == cli("import", "plain.txt").out


@pytest.mark.parametrize(
    ("content", "options", "status", "words"),
    [
        (b"+1 if a\n+1 if temp\xe9rature > 38", (), 1, "Line 2: expected Unicode"),
        (b"# nothing\n", (), 1, "holds no card"),
        (b'{"format": "pactron-model"}', (), 1, "found JSON"),
        (CARD.encode(), ("--missing", "x"), 2, "need --data"),
        (CARD.replace("age", "years").encode(), ("--data", "train.csv"), 1, "'years'"),
    ],
)
def test_bad_input_gets_one_line_and_overwrites_nothing(cli, folder, content, options, status, words):
    (folder / "card.txt").write_bytes(content)
    (folder / "card.json").write_text("kept")
    outcome = cli("import", "card.txt", "-o", "card.json", "--force", *options)
    assert (outcome.status, outcome.err.count("\n"), (folder / "card.json").read_text()) == (
        status,
        1,
        "kept",
    )
    assert words in outcome.err


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize("objective", ["errors", "log-loss"])
@pytest.mark.parametrize("details", [[], ["--details"]])
def test_all_that_show_prints_of_unseen_rows_can_be_imported(cli, folder, objective, details):
    options = ["--objective", objective, "--max-terms", 2, "--cross-validate", 2, "--jobs", 1]
    options += ["--holdout", 0.5, "--rule-out", 0.7, "--prevalence", 0.1]
    assert (
        cli(
            "fit", "train.csv", "--target", "died", "--objective", "errors", *options, "-o", "card.json"
        ).status
        == 0
    )
    shown = cli("show", "card.json", *details).out
    assert "Zones" in shown and "cross-validation" in shown
    typed, fitted = parse(shown), load("card.json")
    assert typed.cards == fitted.cards and typed.certificate is None and not typed.zones


def test_a_rival_may_be_named_by_its_file_in_python_too(folder):
    rival, new = parse(CARD), patients(1)
    rival.save("rival.json")
    model = parse(CARD.replace("65", "60"))
    found = [
        model.evaluate(new, new.died, against=each) for each in (rival, "rival.json", folder / "rival.json")
    ]
    assert found[0].comparison.auc_gain != 0
    assert found[0].comparison == found[1].comparison == found[2].comparison


@pytest.mark.parametrize("true", ["True", "true", "TRUE"])
def test_a_typed_card_for_true_takes_truth_values_as_labels(true):
    card = parse(f"Card for ill = {true}\n+1 if x0 > 1\nA score of 1 or more predicts {true}")
    assert card.evaluate([[0], [2], [3]], [False, True, False]).confusion == ((1, 1), (0, 1))


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize("has_rare", [False, True])
def test_not_a_level_is_refused_where_rare_levels_would_be_missed(has_rare):
    jobs = ["clerk", "cook", "nurse"] * 40 + ["diver"] * has_rare
    model = RiskScore(1).fit(X := pd.DataFrame({"job": jobs}), [job == "cook" for job in jobs])
    mark = [line for line in model.model_.editable().splitlines() if line.startswith("#")]
    text = "\n".join(["+1 if job is not clerk", "Threshold: 1", *mark])
    if has_rare:
        with pytest.raises(PactronError, match="the levels that do earn points"):
            parse(text)
    else:
        assert parse(text).scores(X).tolist() == [job != "clerk" for job in jobs]
