"""The first screen is short, its figures are right, and its claims keep whatever narrows them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.metrics import recall_score, roc_auc_score

import pactron
from pactron.core.claims import amended
from pactron.core.record import Caution

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")

LEAK = Caution("leak", ("pulse",), "Column 'pulse' may be known only after the outcome.")


def patients(shift=-3.0, rows=1500):
    random = np.random.default_rng(5)
    table = pd.DataFrame(
        {
            "age": random.integers(20, 95, rows),
            "pulse": random.integers(50, 150, rows),
            "urea": random.integers(20, 200, rows) / 10,
            "smoker": random.choice(["yes", "no"], rows),
        }
    )
    logits = shift + (table.age - 57) / 20 + (table.pulse - 100) / 40 + (table.smoker == "yes")
    return table.assign(died=(random.random(rows) < 1 / (1 + np.exp(-logits))).astype(int))


def fit(table=None, **options):
    return pactron.fit(patients() if table is None else table, "died", max_terms=2, n_jobs=1, **options)


def claim(model, verdict):
    """The claim under that heading, on one line."""
    return " ".join(re.search(rf"^{verdict}.*(\n  .*)*", str(model), re.MULTILINE)[0].split())


@pytest.fixture(scope="module")
def plain():
    return amended(fit(), cross_validation=None)


@pytest.mark.parametrize("options", [[], ["--holdout", 0.3]])
def test_the_default_fit_fills_one_screen_and_the_details_have_the_rest(cli, tmp_path, options):
    patients().to_csv(table := tmp_path / "rows.csv", index=False)
    arguments = ["fit", table, "--target", "died", "--jobs", 1, *options, "-o", card := tmp_path / "m.json"]
    run = cli(*arguments)
    remarks = [
        line
        for line in run.err.splitlines()
        if not line.startswith(("Searching", "Compiling", "Cross-validating"))
    ]
    assert len(run.out[re.search("Optimal|Not proven", run.out).start() :].splitlines()) + len(remarks) <= 12
    assert len(run.out.splitlines()) + len(remarks) <= 45
    claims = re.search(r"^(Optimal|Not proven).*(\n.+)*", run.out, re.MULTILINE)[0].splitlines()
    assert len(claims) <= 8 and max(map(len, claims)) <= 80
    assert [line.split()[0].strip(":") for line in claims if line[0] != " "][1:] == ["Certified", "Estimated"]
    assert "--details" in run.out.splitlines()[-1] and "Assumed:" not in run.out
    for full in (cli(*arguments, "--details").out, cli("show", card, "--details").out):
        assert all(words in full for words in ("Its kind:", "true error at most", "Assumed:"))
        assert "More:" not in full
    assert json.loads(cli("show", card, "--json").out)["certificate"]["error_upper"] < 1


def test_the_report_and_the_details_lead_with_the_rates_of_a_rare_outcome(plain):
    table = patients()
    typed = pactron.parse("+1 if age > 70\nThreshold: 1")
    for page in (plain.report(), typed.report(X=table.drop(columns="died"), y=table.died)):
        assert (
            re.search(r"<strong>Certified</strong>: sensitivity at least", page)
            and "true error at most" in page
        )
    details = plain.to_text(details=True)
    assert "Certified: sensitivity at least" in details
    assert (
        f"training rows, which flatter it: AUC {roc_auc_score(table.died, plain.scores(table)):.3f}"
        in details
    )


def test_a_rare_outcome_leads_with_the_bounds_on_its_rates(plain):
    rates = plain.certificate.rates
    shown = map(float, re.findall(r"at least ([\d.]+)%", claim(plain, "Certified: sensitivity")))
    for printed, bound in zip(shown, (rates.sensitivity_lower, rates.specificity_lower), strict=True):
        assert 0 <= 100 * bound - printed < 0.1
    assert "error" not in str(plain).lower()
    assert "Certified: true error at most" in str(fit(patients(shift=-0.5)))


def test_without_unseen_rows_the_figures_are_marked_as_those_of_training(plain):
    table, said = patients(), claim(plain, "Estimated only on the training rows")
    assert f"AUC {roc_auc_score(table.died, plain.decision_function(table)):.3f}" in said
    assert f"Sensitivity {recall_score(table.died, plain.predict(table)):.1%}" in said


@pytest.mark.parametrize("objective", ["errors", "log-loss"])
def test_held_out_rates_are_those_at_the_cards_own_threshold(objective):
    model = fit(patients(shift=-0.5), holdout=0.3, objective=objective)
    (cleared, alarms), (missed, found) = model.certificate.rates.confusion
    assert (
        f"Error {(alarms + missed) / model.certificate.rows:.1%}, sensitivity "
        f"{found / (found + missed):.1%}, specificity {cleared / (cleared + alarms):.1%}"
    ) in claim(model, "Estimated on the 450 held-out rows")


@pytest.mark.parametrize("shift", [-3.0, -0.5])
@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"ward": np.arange(1500) // 3}, {"groups": "ward"}, "a random row of a new group"),
        ({"w": 1 + np.arange(1500) % 2}, {"sample_weight": "w"}, "in the weighted population"),
        ({"died": lambda table: table.died.where(table.index >= 40)}, {}, "(40 rows had none)"),
        ({}, {"prevalence": 0.4}, "at a prevalence of 40%"),
        ({}, {"independent": True}, "the user's word"),
    ],
)
def test_a_short_claim_says_whom_it_is_about(shift, columns, options, words):
    assert words in claim(fit(patients(shift).assign(**columns), **options), "Certified")


def test_a_leak_heads_the_screen_and_the_card_is_still_read_back(plain):
    text = str(amended(plain, cautions=(LEAK,)))
    assert text.startswith(f"Caution: {LEAK.message}") and text.count("Caution") == 1
    for part in (text, text[: text.index("Optimal")]):
        card = pactron.parse(part)
        assert card.origin is not None and (card.predict(patients()) == plain.predict(patients())).all()


@pytest.mark.parametrize(
    ("terms", "share", "words"),
    [
        (1, 0.98001, "with at most 1 term does better, and none lowers the penalised loss by over 2.0%"),
        (-1, 0, "Nothing is proven"),
    ],
)
def test_an_unproven_card_says_what_was_proved_and_how_to_go_on(plain, terms, share, words):
    [proof] = plain.proofs
    stopped = replace(
        proof, status="time_limit", proven_terms=terms, lower_bound=share * proof.objective.value
    )
    model = amended(plain, proofs=(stopped,))
    assert "Optimal" not in str(model)
    assert words in claim(model, "Not proven optimal") and "time_limit" in claim(model, "Not proven optimal")
