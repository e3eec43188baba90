"""Each claim fails at most as often as it says, on samples from a population whose truth is known.

The confidence is only 60%, so that a few samples can tell a bound that holds from one that does not.
"""

import os
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

from pactron import InfeasibleError
from tests.evaluation.cards import COLUMNS, KINDS, RISKS, SHARES, card, risk_score

SLOW = os.environ.get("PACTRON_SLOW") == "1"
SAMPLES, CONFIDENCE = (500, 0.95) if SLOW else (40, 0.6)
MODEL, RIVAL = risk_score(), card((1, 1, 1), -1)
CELLS = pl.DataFrame(KINDS, COLUMNS, orient="row")
SCORES, RIVAL_SCORES, PREDICTED = MODEL.scores(CELLS), RIVAL.scores(CELLS), MODEL.predict_proba(CELLS)[:, 1]
ILL, WELL = SHARES * RISKS, SHARES * (1 - RISKS)


def area(scores, ill, well):
    return ill @ ((np.sign(scores[:, None] - scores) + 1) / 2) @ well / (ill.sum() * well.sum())


def error(flagged, ill, well):
    return np.where(flagged, well, ill).sum() / (ill + well).sum()


def drawn(design, random):
    """Rows, labels and options. Case-control rows have as many ill as well; grouped rows come in threes."""
    chances = (
        np.append(WELL / WELL.sum(), ILL / ILL.sum()) / 2
        if design == "case-control"
        else np.append(WELL, ILL)
    )
    cells = random.choice(16, 300, p=chances)
    options = {"confidence": CONFIDENCE, "prevalence": ILL.sum() if design == "case-control" else None}
    if design == "grouped":
        cells = np.where(random.random(900) < 0.8, np.tile(cells, 3), random.choice(16, 900, p=chances))
        options["groups"] = np.tile(np.arange(300), 3)
    return CELLS[cells % 8], cells // 8, options


def rate_claims(found):
    for row in found.thresholds:
        caught, alarms = ILL[row.above < SCORES].sum(), WELL[row.above < SCORES].sum()
        missed, cleared = ILL.sum() - caught, WELL.sum() - alarms
        yield "rates", row.sensitivity_lower, caught / ILL.sum()
        yield "rates", row.specificity_lower, cleared / WELL.sum()
        yield "predictive values", row.positive_predictive_lower, caught / (caught + alarms)
        yield "predictive values", row.negative_predictive_lower, cleared / (cleared + missed)
    for band in found.calibration.bands:
        risk = ILL[band.score == SCORES].sum() / SHARES[band.score == SCORES].sum()
        yield from (("bands", band.risk_lower, risk), ("bands", risk, band.risk_upper))
    for row in found.net_benefit:
        worth = ILL - WELL * row.risk / (1 - row.risk)
        yield "net benefit", row.net_benefit_lower, worth[row.risk <= PREDICTED].sum()
        yield "gain", row.gain_lower, worth[row.risk <= PREDICTED].sum() - max(worth.sum(), 0)
    yield "area", found.auc_lower, area(SCORES, ILL, WELL)
    yield (
        "gain in area",
        found.comparison.auc_gain_lower,
        area(SCORES, ILL, WELL) - area(RIVAL_SCORES, ILL, WELL),
    )


def error_claims(found):
    ours = error(SCORES > 0, ILL, WELL)
    yield "rival", found.comparison.errors.gain_lower, error(RIVAL_SCORES > 0, ILL, WELL) - ours
    margin = min(test.gain_lower for test in found.validation.against_constants)
    yield "constants", margin, min(ILL.sum(), WELL.sum()) - ours
    for each in found.subgroups:
        inside = KINDS[:, COLUMNS.index(each.column)] == int(each.level)
        ill, well = ILL * inside, WELL * inside
        yield "subgroup error", error(SCORES > 0, ill, well), each.error_upper
        yield "subgroup sensitivity", each.sensitivity_lower, ill[SCORES > 0].sum() / ill.sum()
        yield "subgroup specificity", each.specificity_lower, well[SCORES <= 0].sum() / well.sum()
        yield "subgroup area", each.auc_lower, area(SCORES, ill, well)


def zone_claims(X, y, options):
    # Each minimum is just above the true rate at some threshold, which is where a claim fails most.
    sensitivity, specificity = ILL[SCORES > -1].sum() / ILL.sum(), WELL[SCORES <= 1].sum() / WELL.sum()
    try:
        found = MODEL.threshold(
            X, y, min_sensitivity=sensitivity + 1e-9, min_specificity=specificity + 1e-9, **options
        )
    except InfeasibleError:
        return
    out, into = found.rule_out.max_score >= SCORES, found.rule_in.min_score <= SCORES
    yield "rule-out", found.rule_out.sensitivity_lower, ILL[~out].sum() / ILL.sum()
    yield "rule-out, second", found.rule_out.specificity_lower or 0, WELL[out].sum() / WELL.sum()
    yield "rule-in", found.rule_in.specificity_lower, WELL[~into].sum() / WELL.sum()
    yield "rule-in, second", found.rule_in.sensitivity_lower or 0, ILL[into].sum() / ILL.sum()


@pytest.mark.parametrize("design", ["independent", "grouped", "case-control"])
def test_no_claim_fails_too_often(design):
    random, failures = np.random.default_rng(1), Counter()
    for _ in range(SAMPLES):
        X, y, options = drawn(design, random)
        found = MODEL.evaluate(X, y, by=["b", "c"], against=RIVAL, **options)
        claims = [*rate_claims(found), *zone_claims(X, y, options)]
        if design != "case-control":  # Errors are for the classes as the rows mix them.
            claims += error_claims(found)
        failures.update({name for name, lower, upper in claims if lower > upper})
    print(design, {name: count / SAMPLES for name, count in failures.most_common()})
    assert 0 < max(failures.values()) <= binom.isf(0.01, SAMPLES, 1 - CONFIDENCE)
