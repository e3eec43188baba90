from decimal import Decimal

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.isotonic import IsotonicRegression

from pactron.core.scoring import Scores
from pactron.evaluation.risk import MOST_STEPS, risk_of, risk_table, score_counts


def draw(seed, rows=300, reach=8):
    random = np.random.default_rng(seed)
    whole = random.integers(-reach, reach + 1, rows)
    return Scores(whole, 0), random.random(rows) < 1 / (1 + np.exp(-2 * whole / reach)), random


@pytest.mark.parametrize("seed", range(10))
def test_risks_are_the_weighted_isotonic_fit(seed):
    scores, positive, random = draw(seed)
    weights = random.choice([1.0, 99.0], 300)
    bands = risk_table(scores, positive, weights=weights)
    expected = IsotonicRegression().fit_transform(scores.whole, positive, sample_weight=weights)
    assert risk_of(bands, scores) == pytest.approx(expected)
    assert risk_of(risk_table(scores, positive), scores) != pytest.approx(expected)
    for band in bands:
        inside = (band.low <= scores.whole) & (scores.whole <= band.high)
        assert (band.rows, band.positives) == (inside.sum(), positive[inside].sum())
        assert 0 <= band.risk_lower <= band.risk <= band.risk_upper <= 1


@pytest.mark.parametrize("factor", [1e-200, 0.1, 100_003.0, 1e200])
def test_a_common_factor_in_the_weights_changes_nothing(factor):
    scores, positive, random = draw(0)
    weights = random.integers(0, 5, 300).astype(float)
    plain, scaled = (risk_table(scores, positive, weights=weights * each) for each in (1, factor))
    assert [(band.low, band.high, band.rows) for band in plain] == [(b.low, b.high, b.rows) for b in scaled]
    for one, other in zip(plain, scaled, strict=True):
        assert (one.risk, one.risk_lower, one.risk_upper) == pytest.approx(
            (other.risk, other.risk_lower, other.risk_upper)
        )


@pytest.mark.parametrize("reach", [8, 10**6])
def test_counts_are_repeated_rows(reach):
    scores, positive, random = draw(1, 600, reach)
    counts = random.integers(0, 4, 600)
    repeated = Scores(np.repeat(scores.whole, counts), 0), np.repeat(positive, counts)
    assert risk_table(scores, positive, counts=counts) == risk_table(*repeated)
    assert score_counts(scores, positive, counts=counts) == score_counts(*repeated)


def test_intervals_are_wilsons():
    scores, positive, _ = draw(2)
    for band in risk_table(scores, positive, confidence=0.9):
        expected = binomtest(band.positives, band.rows).proportion_ci(0.9, "wilson")
        assert (band.risk_lower, band.risk_upper) == pytest.approx(tuple(expected))


def test_an_unseen_score_takes_a_band_on_its_own_side_of_the_decision():
    bands = risk_table(Scores(np.array([-45, -45, -15, -15, 35]), 1), np.array([0, 0, 0, 1, 1], bool))
    assert [band.low for band in bands] == [Decimal("-4.5"), Decimal("-1.5"), Decimal("3.5")]
    assert risk_of(bands, Scores(np.array([-9, -2, -1, 0, 1, 99]), 0)).tolist() == [0, 0, 0.5, 0.5, 1, 1]
    huge = Scores(np.array([-(10**40), -15 * 10**29 - 1, -15 * 10**29, 1], dtype=object), 30)
    assert risk_of(bands, huge).tolist() == [0, 0, 0.5, 1]


def test_equal_risks_are_one_band_except_across_the_decision():
    bands = risk_table(Scores(np.repeat([-1, 0, 1, 2], 2), 0), np.array([0, 1] * 4, bool))
    assert [(band.low, band.high) for band in bands] == [(-1, 0), (1, 2)]


@pytest.mark.parametrize(("reach", "kind"), [(3000, np.int64), (10**15, np.int64), (10**15, object)])
def test_many_scores_give_a_short_list_that_keeps_the_confusion(reach, kind):
    scores, positive, _ = draw(3, 5000, reach)
    steps = score_counts(Scores(scores.whole.astype(kind), 0), positive)
    assert MOST_STEPS - 1 <= len(steps) <= MOST_STEPS
    assert sum(step.negatives + step.positives for step in steps) == 5000
    assert sum(step.positives for step in steps if step.low > 0) == (positive & scores.positive).sum()
    assert sum(step.negatives for step in steps if step.low > 0) == (~positive & scores.positive).sum()
