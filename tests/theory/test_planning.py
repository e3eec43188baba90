"""The planner against plain searches with SciPy's distributions."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import optimize, stats

from pactron import theory
from pactron.base.errors import UsageError
from pactron.theory import IntegerWeights, RealWeights, ScoreCards, StatedCost, goals
from pactron.theory.halfspaces import ln_labellings

PAPER = IntegerWeights(2, 4)


def allowance(gap, rows):
    return math.floor(Fraction(str(gap)) * rows)


def split_failure(rows, rivals, best, excess, gap):
    t = np.arange(rows + 1)
    return np.min(
        stats.binom.sf(t, rows, best)
        + rivals * stats.binom.cdf(t + allowance(gap, rows), rows, best + excess)
    )


def sizes_by_method(plan):
    return {plan.method: plan.rows} | {found.name: found.rows for found in plan.comparisons}


@pytest.mark.parametrize(
    "best, excess, gap",
    [(0.1, 0.2, 0), (0.1, 0.25, 0.05), (0, 0.15, 0.03), (0.4, 0.3, 0.07), (0.002, 0.2, 0.01)],
)
def test_the_split_size_is_just_past_the_last_failure(best, excess, gap):
    rows = sizes_by_method(theory.plan_excess_error(PAPER, excess, best_error=best, search_gap=gap))["split"]
    assert split_failure(rows - 1, 577, best, excess, gap) > 0.05
    assert all(split_failure(more, 577, best, excess, gap) <= 0.05 for more in range(rows, 2 * rows))


def test_a_scan_that_is_cut_short_stays_safe_and_says_so(monkeypatch):
    options = {"best_error": 0.1, "search_gap": 0.01}
    full = theory.plan_excess_error(PAPER, 0.05, **options)
    monkeypatch.setattr(goals, "MOST_SCAN_STEPS", 10)
    short = theory.plan_excess_error(PAPER, 0.05, **options)
    assert sizes_by_method(short)["split"] > full.rows
    assert not full.notes
    assert "Chernoff" in theory.plan_certificate(PAPER, 0.15, **options).notes[0]


@pytest.mark.parametrize(
    "best, excess, gap", [(None, 0.05, 0), (None, 0.1, 0.04), (0.03, 0.02, 0.01), (0, 0.1, 0.02)]
)
def test_the_pair_size_against_a_numerical_optimum(best, excess, gap):
    q = (1 - excess) / 2 if best is None else best
    p = q + excess
    found = optimize.minimize_scalar(
        lambda u: math.log(1 - p - q + p * u + q / u) - gap * math.log(u),
        bounds=(1e-9, 1),
        options={"xatol": 1e-10},
    )
    plan = theory.plan_excess_error(PAPER, excess, best_error=best, search_gap=gap)
    assert sizes_by_method(plan)["pair"] == math.ceil(math.log(577 / 0.05) / -found.fun)


def test_with_no_noise_it_is_the_classic_bound():
    assert theory.plan_excess_error(PAPER, 0.05, best_error=0).rows == math.ceil(
        math.log(577 / 0.05) / -math.log(0.95)
    )


def test_hoeffdings_split_covers_every_best_error():
    rows = sizes_by_method(theory.plan_excess_error(PAPER, 0.1))["split by Hoeffding"]
    assert max(split_failure(rows, 577, best, 0.1, 0) for best in np.arange(0, 0.9, 0.05)) <= 0.05


@pytest.mark.parametrize("size, gap, power", [(578, 0, 0.9), (578, 0.01, 0.8), (1, 0, 0.9), (4, 0, 0.5)])
def test_a_planned_certificate_is_just_past_the_last_failure(size, gap, power):
    if size == 578:
        plan = theory.plan_certificate(PAPER, 0.15, best_error=0.1, search_gap=gap, power=power)
    else:
        plan = theory.plan_test_set(0.15, true_error=0.1, models=size, power=power)
    rows = np.arange(plan.rows - 1, 3 * plan.rows)
    errors = stats.binom.ppf(power, rows, 0.1) + [allowance(gap, int(n)) for n in rows]
    certificates = stats.beta.isf(0.05 / size, errors + 1, rows - errors)
    assert certificates[0] > 0.15 >= certificates[1:].max()


def cover(points, features):
    return 2 * sum(math.comb(points - 1, i) for i in range(features + 1))


@pytest.mark.parametrize(
    "features, best, excess, gap", [(2, 0.1, 0.05, 0), (2, 0.1, 0.025, 0), (5, 0.02, 0.2, 0.05)]
)
def test_real_weights_against_scipys_hypergeometric(features, best, excess, gap):
    def failure(rows):
        t = np.arange(int(rows * best), int(rows * (best + excess / 2)))
        errors, ghost_errors = t + allowance(gap, rows), allowance(round(best + excess, 9), 10 * rows)
        rivals = stats.hypergeom.cdf(errors, 11 * rows, errors + ghost_errors, rows)
        return np.min(stats.binom.sf(t, rows, best) + 2.0 * cover(11 * rows, features) * rivals)

    rows = theory.plan_excess_error(RealWeights(features), excess, best_error=best, search_gap=gap).rows
    assert failure(rows) <= 0.05 < failure(rows - 1)


@pytest.mark.parametrize("errors, rows, features", [(0, 30, 1), (7, 200, 3), (150, 400, 2), (6000, 20000, 2)])
def test_the_halfspace_bound_is_the_least_count_that_is_unlikely(errors, rows, features):
    marked = errors + round(theory.halfspace_error_upper(errors, rows, features) * 10 * rows)
    at, before = stats.hypergeom.cdf(errors, 11 * rows, [marked, marked - 1], rows)
    assert at <= 0.05 / (2 * cover(11 * rows, features)) < before


def test_covers_count_against_the_labellings_of_random_points():
    random = np.random.default_rng(0)
    points = np.column_stack([random.normal(size=(6, 2)), np.ones(6)])
    labellings = np.unique((random.normal(size=(100_000, 3)) @ points.T > 0) @ 2 ** np.arange(6))
    assert math.exp(ln_labellings(6, 2)) == pytest.approx(len(labellings))
    assert math.exp(ln_labellings(500, 30, max_terms=2)) == pytest.approx(math.comb(30, 2) * cover(500, 2))


@pytest.mark.parametrize("model_class", [PAPER, ScoreCards(50, max_terms=3), StatedCost(30), RealWeights(3)])
def test_the_reverse_questions_undo_the_plans(model_class):
    rows = theory.plan_excess_error(model_class, 0.08, best_error=0.15).rows
    excess = [theory.supported_excess_error(model_class, n, best_error=0.15) for n in (rows, rows - 1)]
    assert excess[0] <= 0.08 < excess[1]
    rows = theory.plan_certificate(model_class, 0.25, best_error=0.15).rows
    bounds = [theory.supported_certificate(model_class, n, best_error=0.15) for n in (rows, rows - 1)]
    assert bounds[0] <= 0.25 < bounds[1]


def test_the_most_terms_and_bits_are_the_last_that_the_rows_cover():
    def needed(weight, terms):
        return theory.plan_excess_error(
            IntegerWeights(20, weight, max_terms=terms), 0.05, best_error=0.1
        ).rows

    model_class, goal = IntegerWeights(20, 5, max_terms=4), {"excess_error": 0.05, "best_error": 0.1}
    terms, bits = (
        theory.supported_terms(model_class, 4000, **goal),
        theory.supported_bits(model_class, 4000, **goal),
    )
    assert needed(5, terms) <= 4000 < needed(5, terms + 1)
    assert needed(2 ** (bits - 1) - 1, 4) <= 4000 < needed(2**bits - 1, 4)
    assert (
        theory.supported_terms(model_class, 10, **goal)
        is theory.supported_bits(model_class, 10, **goal)
        is None
    )
    assert theory.supported_excess_error(model_class, 2) is None


def test_signs_shrink_a_plan_but_not_a_certificate():
    free, signed = IntegerWeights(8, 4), IntegerWeights(8, 4, signed=8)
    excess = [theory.plan_excess_error(each, 0.05, best_error=0.1).rows for each in (free, signed)]
    certificate = [theory.plan_certificate(each, 0.15, best_error=0.1).rows for each in (free, signed)]
    assert excess[1] < excess[0] and certificate[1] == certificate[0]


def test_no_published_size_is_sound_under_a_search_gap():
    plan = theory.plan_excess_error(PAPER, 0.05, best_error=0.1, search_gap=0.02)
    assert {found.standing for found in plan.comparisons if found.name.startswith(("paper", "slides"))} == {
        "comparison only"
    }


def test_the_floor_under_the_best_error_is_clopper_and_pearsons():
    assert theory.best_error_lower(30, 200) == pytest.approx(stats.beta.ppf(0.05, 30, 171), rel=1e-10)
    assert theory.best_error_lower(0, 200) == 0


def test_odd_inputs_give_an_answer_or_our_error():
    draw = random.Random(3)
    rates = [0, 5e-324, 1e-9, 1e-7, 0.03, 0.3, 0.5, 0.97, 1 - 1e-16]
    classes = [
        PAPER,
        IntegerWeights(10**6, 10**9),
        IntegerWeights(3, 1, max_terms=0, max_intercept=0),
        StatedCost(0),
        StatedCost(1e17),
        RealWeights(10**6),
    ]
    answers = 0
    for _ in range(150):
        model_class, goal = draw.choice(classes), draw.choice(rates)
        options = {"best_error": draw.choice(rates), "confidence": draw.choice([0.5, 0.95, 1 - 1e-16])}
        ask = draw.choice([theory.plan_excess_error, theory.plan_certificate])
        try:
            assert ask(model_class, goal, **options).rows >= 1
            answers += 1
        except UsageError:
            pass
    assert answers > 30


@pytest.mark.parametrize(
    "options",
    [
        {"excess_error": math.nan},
        {"excess_error": 0},
        {"excess_error": 5},
        {"excess_error": "0.1"},
        {"best_error": -0.1},
        {"best_error": 0.95},
        {"best_error": math.nan},
        {"search_gap": 0.05},
        {"confidence": 1},
        {"confidence": 0.05},
        {"confidence": math.inf},
        {"model_class": 578},
        {"model_class": RealWeights(2)},
        {"model_class": StatedCost(1e17)},
    ],
)
def test_what_is_out_of_range_is_refused(options):
    with pytest.raises(UsageError):
        theory.plan_excess_error(**{"model_class": PAPER, "excess_error": 0.05} | options)
