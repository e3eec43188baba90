import math

import msgspec
import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from pactron import DataError
from pactron.core.centres import Centres, centres_json
from pactron.core.population import Population
from pactron.core.scoring import Scores
from pactron.evaluation.centres import by_centre
from pactron.evaluation.pooling import pool
from pactron.evaluation.scored_rows import ScoredRows
from pactron.wording.centres import centre_sections, centres_in_short
from tests.evaluation.tables import column

SCORES = np.arange(-6, 7)
RISKS = expit(0.4 * SCORES - 1)


def draw(sizes, shifts, seed=0):
    random = np.random.default_rng(seed)
    centre = np.repeat(np.arange(len(sizes)), sizes)
    ranks = random.integers(len(SCORES), size=len(centre))
    return ranks, random.random(len(centre)) < expit(logit(RISKS[ranks]) + np.array(shifts)[centre]), centre


def measured(ranks, y, names, **sides):
    cells = [None if name is None else str(name) for name in names]
    return by_centre(ScoredRows(Scores(SCORES, 0), ranks, y, **sides), RISKS, column("site", cells), 0.95)


def words(found):
    sections = [*centre_sections(found), centres_in_short(found)]
    return " ".join(text for each in sections for text in (each.heading, *each.sentences))


# From metafor 4.8: rma(values, variances, method="REML", test="knha"), and predict(pi.type="Riley").
@pytest.mark.parametrize(
    ("values", "variances", "expected"),
    [
        (
            [0.9, 1.4, 0.6, 1.1, 1.9, 0.8],
            [0.02, 0.09, 0.04, 0.01, 0.16, 0.05],
            [1.0219525, 0.6169109, 1.4269940, 0.1895816, 1.8543233, 0.2550505, 0.6580372],
        ),
        (
            [0.1, 0.12, 0.05, 0.2],
            [0.04, 0.09, 0.02, 0.3],
            [0.0782609, 0.0108189, 0.1457029, -0.0129204, 0.1694421, 0, 0],
        ),
        (
            [-3, 0.2, 4],
            [0.001, 2, 0.5],
            [0.3609512, -8.5181081, 9.2400105, -51.7134329, 52.4353352, 3.5408853, 0.9690201],
        ),
    ],
)
def test_pooling_agrees_with_metafor(values, variances, expected):
    found = pool(np.array(values), np.array(variances), 0.95)
    figures = [found.value, *found.interval, *found.prediction_interval, found.tau, found.i_squared]
    assert figures == pytest.approx(expected, rel=1e-5, abs=2e-6)


def test_each_centre_has_the_figures_of_its_own_rows():
    ranks, y, centre = draw([300, 200, 400], [0, 1, -1])
    found = measured(ranks, y, np.array([10, 2, 1])[centre])
    assert [each.name for each in found.centres] == ["1", "2", "10"]
    for each, code in zip(found.centres, (2, 1, 0), strict=True):
        own, events = ranks[centre == code], y[centre == code]
        assert (each.rows, each.events) == (len(own), events.sum())
        assert each.auc == pytest.approx(roc_auc_score(events, own))
        assert each.observed_expected == pytest.approx(events.sum() / RISKS[own].sum())
        assert expit(logit(RISKS[own]) + each.intercept).sum() == pytest.approx(events.sum())
    assert msgspec.json.decode(msgspec.json.encode(found), type=Centres) == found
    assert [each["name"] for each in centres_json(found)["centres"]] == ["1", "2", "10"]


def test_the_true_spread_between_centres_is_found():
    shifts = np.random.default_rng(1).normal(0, 0.5, 60)
    found = measured(*draw([600] * 60, shifts))
    assert found.intercept.tau == pytest.approx(shifts.std(ddof=1), abs=0.04)
    assert found.intercept.i_squared > 0.9
    low, high = found.intercept.prediction_interval
    assert 0.9 <= ((low < shifts) & (shifts < high)).mean() < 1
    assert found.slope.interval[0] < 1 < found.slope.interval[1]
    assert found.slope.tau < 0.08


def test_the_auc_is_pooled_in_log_odds_with_the_variance_of_delong():
    ranks, y, centre = draw([150, 250, 200, 300], [0, 1, -1, 0.5])
    values, variances = [], []
    for code in range(4):
        ill, well = ranks[(centre == code) & y], ranks[(centre == code) & ~y]
        pairs = (np.sign(ill[:, None] - well) + 1) / 2
        area = pairs.mean()
        variance = pairs.mean(axis=1).var(ddof=1) / len(ill) + pairs.mean(axis=0).var(ddof=1) / len(well)
        values.append(logit(area))
        variances.append(variance / (area * (1 - area)) ** 2)
    expected = pool(np.array(values), np.array(variances), 0.95)
    found = measured(ranks, y, centre).auc
    assert [found.value, *found.interval] == pytest.approx(expit([expected.value, *expected.interval]))


def test_odd_centres_are_listed_with_finite_figures_and_explained():
    ranks, y, centre = draw([200, 200, 200, 1, 4, 60, 60, 9], [0, 0, 0, 0, 0, -99, 0, 0])
    y[centre == 6] = ranks[centre == 6] > 8
    found = measured(ranks, y, [None if code == 7 else code for code in centre])
    assert [each.pooled for each in found.centres] == [True] * 3 + [False] * 2 + [True] * 2 + [False]
    assert sum(each.rows for each in found.centres) == len(y)
    assert (found.auc.centres, found.slope.centres, found.observed_expected.centres) == (4, 3, 5)
    msgspec.json.decode(msgspec.json.encode(found), type=Centres)  # It would have null for an infinity.
    assert math.isfinite(found.observed_expected.prediction_interval[1])
    for phrase in ("2 centres with 5 rows", "9 rows without a centre", "half a row", "AUC of 0 or 1"):
        assert phrase in words(found)


def test_one_centre_is_not_pooled_and_two_predict_no_third():
    assert "Not pooled over centres" in words(measured(*draw([200], [0])))
    found = measured(*draw([200, 200], [0, 0]))
    assert found.auc.prediction_interval is None
    assert "new centre" not in " ".join(centres_in_short(found).sentences)


def test_counts_stand_for_repeated_rows():
    ranks, y, centre = draw([100] * 3, [0, 1, -1])
    counts = np.arange(300) % 3
    repeated = measured(*(np.repeat(each, counts) for each in (ranks, y, centre)))
    assert measured(ranks, y, centre, counts=counts) == repeated


def test_an_identifier_is_refused():
    with pytest.raises(DataError, match="2,001 centres"):
        measured(*draw([1] * 2001, [0] * 2001))


def test_a_prevalence_is_that_of_all_centres_together():
    ranks, y, centre = draw([400] * 3, [0, 1, -1])
    weights = np.where(y, 0.1 / y.sum(), 0.9 / (~y).sum())
    found = measured(ranks, y, centre, population=Population(prevalence=0.1))
    for code, each in enumerate(found.centres):
        own = centre == code
        assert each.observed_expected == pytest.approx(
            weights[own] @ y[own] / (weights[own] @ RISKS[ranks[own]])
        )


def test_centres_that_are_also_the_groups_are_pooled_alike():
    ranks, y, centre = draw([200] * 3, [0, 1, -1])
    assert measured(ranks, y, centre, groups=centre) == measured(ranks, y, centre)
