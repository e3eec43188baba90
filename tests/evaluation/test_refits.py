"""Leaving out centres, the bootstrap and the AUC by size, with learners that need no search."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from pactron import InfeasibleError, Term
from pactron.core.scales import Logistic
from pactron.evaluation.bootstrap import Resampler, bootstrap
from pactron.evaluation.left_out_centres import MOST_REFITS, leave_out_centres
from pactron.evaluation.refits import for_estimates
from pactron.evaluation.sizes import auc_by_size
from pactron.options.fit import FitOptions
from pactron.tables.memory.arrays import as_labels, as_table
from pactron.tables.memory.samples import as_sample
from pactron.training.price import priced
from tests.evaluation.cards import card, model_of, risk_score, rows
from tests.evaluation.tables import column

SAMPLING = for_estimates(0, None)
NAMES = [f"x{place}" for place in range(12)]


def sample_of(X, y, **sides):
    return as_sample(as_table(X), as_labels(y, len(y)), **sides)


def noisy(count, seed):
    random = np.random.default_rng(seed)
    X = random.integers(2, size=(count, len(NAMES)))
    return pl.DataFrame(X, NAMES, orient="row"), (random.random(count) < expit(X[:, 0] - 1)).astype(int)


def arrays(sample):
    X = np.column_stack([sample.table[name].values for name in NAMES])
    return (
        np.repeat(each, 1 if sample.counts is None else sample.counts, 0) for each in (X, sample.labels.codes)
    )


def overfit(sample):
    """Every column gets points by its difference between the classes."""
    X, y = arrays(sample)
    points = np.rint(1000 * (X[y == 1].mean(0) - X[y == 0].mean(0))).astype(int).tolist()
    terms = [Term(name, ">", "0", each) for name, each in zip(NAMES, points, strict=True) if each]
    return model_of(terms, 0, logistic=Logistic(0.004, -1.0))


def figures(model, sample):
    X, y = arrays(sample)
    logits = 0.004 * sum(term.points * X[:, NAMES.index(term.column)] for term in model.cards[0].terms) - 1
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(logits[:, None], y).coef_[0, 0]
    return np.array([roc_auc_score(y, logits), slope, brier_score_loss(y, expit(logits))])


def test_the_optimism_is_harrells():
    sample = sample_of(*noisy(150, 0))
    found = bootstrap(overfit, overfit(sample), sample, 12, SAMPLING)
    resamples = [Resampler(sample, 0).draw(number) for number in range(12)]
    gaps = [figures(overfit(each), each) - figures(overfit(each), sample) for each in resamples]
    corrected = [each.corrected for each in (found.auc, found.calibration_slope, found.brier)]
    assert corrected == pytest.approx(figures(overfit(sample), sample) - np.mean(gaps, axis=0), abs=1e-5)


def test_the_corrected_auc_is_near_that_of_new_rows():
    population, gaps = sample_of(*noisy(5000, 99)), []
    for seed in range(12):
        model = overfit(sample := sample_of(*noisy(200, seed)))
        found = bootstrap(overfit, model, sample, 15, SAMPLING).auc
        gaps.append(np.array([found.apparent, found.corrected]) - figures(model, population)[0])
    apparent, corrected = np.mean(gaps, axis=0)
    assert apparent > 0.06 and abs(corrected) < 0.03


@pytest.mark.parametrize("side", ["counts", "groups", "sample_weight"])
def test_the_bootstrap_is_the_same_for_any_row_order_and_threads(side):
    (X, y), cells = noisy(120, 1), np.arange(120) % (30 if side == "groups" else 3) + 1
    first, second = (
        sample_of(X, y, **{side: cells}),
        sample_of(X.reverse(), y[::-1], **{side: (40 - cells if side == "groups" else cells)[::-1]}),
    )
    one, other = (
        bootstrap(overfit, overfit(each), each, 5, SAMPLING, threads)
        for each, threads in ((first, 1), (second, 2))
    )
    assert one.stability == other.stability
    assert (one.auc.optimism, one.brier.optimism) == pytest.approx(
        (other.auc.optimism, other.brier.optimism), 1e-12
    )


def test_groups_are_resampled_whole_and_repeats_do_not_raise_the_price():
    X, y = noisy(600, 2)
    for groups in (None, np.arange(600) // 3):
        sample = sample_of(X.with_row_index("row"), y, groups=groups)
        resamples = [Resampler(sample, 0).draw(number) for number in range(5)]
        own, *others = (priced(SAMPLING, each, FitOptions(), ()).term_price for each in (sample, *resamples))
        assert np.mean(others) == pytest.approx(own, rel=0.15)
        assert all(sum(each.class_sizes()) == 600 for each in resamples)
    drawn = np.sort(resamples[0].table["row"].values.reshape(200, 3))
    assert (drawn == drawn[:, :1] // 3 * 3 + [0, 1, 2]).all()
    assert (resamples[0].groups == groups).all()


def test_each_centre_is_measured_by_a_card_that_never_saw_it():
    (X, y), site = noisy(600, 3), np.arange(600) % 3
    found = leave_out_centres(overfit, sample_of(X, y), column("site", map(str, site)), SAMPLING, 0.95)
    for code, centre in enumerate(found.centres):
        others, own = (sample_of(X.filter(rows), y[rows]) for rows in (site != code, site == code))
        assert [centre.auc, centre.slope] == pytest.approx(figures(overfit(others), own)[:2], abs=1e-5)
    assert (found.refits, found.auc.centres) == (3, 3)


def test_many_centres_share_a_few_fits_and_a_failed_fit_keeps_its_counts():
    (X, y), site, seen = rows(3000, 0), np.arange(3000) % 100, []

    def learn(sample):
        seen.append(set(sample.table["site"].values))
        if 0 not in seen[-1]:
            raise InfeasibleError("infeasible")
        return risk_score()

    sample = sample_of(X.with_columns(site=site), y)
    found = leave_out_centres(learn, sample, column("site", map(str, site)), SAMPLING, 0.95)
    assert [len(each) for each in seen] == [95] * MOST_REFITS
    assert (len(found.centres), found.failed, found.auc.centres) == (100, 1, 95)
    assert (found.centres[0].rows, found.centres[0].auc) == (30, None)


def test_a_group_in_two_centres_is_left_out_with_either():
    (X, y), site, sizes = rows(90, 0), np.arange(90) // 30, []
    sample = replace(sample_of(X, y), groups=np.where(np.arange(90) == 30, 0, np.arange(90)))
    learn = lambda each: sizes.append(each.table.rows) or risk_score()  # noqa: E731
    leave_out_centres(learn, sample, column("site", map(str, site)), SAMPLING, 0.95)
    assert sizes == [59, 59, 60]


def test_a_card_loses_its_least_useful_terms_first():
    (X, y), weights = rows(2000, 5), np.arange(2000) % 4 + 0.5
    found = auc_by_size(
        card(), sample_of(X, y, sample_weight=weights), SAMPLING, [{1: 0.6}, {1: 0.7, 2: 0.9}], 2
    )
    scores = X["a", "b", "c"].to_numpy() * [3, 2, 1]
    expected = [roc_auc_score(y, scores[:, :size].sum(1), sample_weight=weights) for size in (1, 2, 3)]
    assert [(each.terms, each.columns) for each in found] == [(1, 1), (2, 2), (3, 3)]
    assert [each.training for each in found] == pytest.approx(expected)
    assert [each.left_out for each in found] == pytest.approx([0.65, 0.75, 0.75])
    assert found[0].standard_error == pytest.approx(0.05)
