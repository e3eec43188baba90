"""Certificates against calculations made apart from the product, from the manual's tables of the code."""

import math

import mpmath
import msgspec
import numpy as np
import pytest
from mpmath import log, log10, mpf

from pactron.base.errors import UsageError
from pactron.core.cards import Card, Term
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.record import ModelRecord, Sampling
from pactron.evaluation.certify import allowed_errors, certify, certify_holdout
from pactron.evaluation.confusion import confusion
from pactron.evaluation.projection import holdout_would_be_tighter, projected_error_upper
from pactron.evaluation.splits import one_per_group
from tests.evaluation.tables import labels_of, sample_of, table_of

ROWS = np.arange(400)
AGE, DOSE = 30 + ROWS % 50, (ROWS * 7 % 40) / 10
SMOKER = ROWS % 3 == 0
WARD = np.array(["cardiology", "surgery", "oncology", "surgery"])[ROWS % 4]
NOISE = ROWS % 11 == 0
TABLE = table_of(age=AGE, dose=DOSE, smoker=SMOKER, ward=WARD)
OLD = Card((Term("age", ">", "60", 1),), 0)
LABELS = labels_of((AGE > 60) ^ NOISE)
OLD_MODEL = ModelRecord(LABELS.target, (OLD,), (), ())
FREE, DECLARED = Sampling(), Sampling(prespecified=True)
ANY = HypothesisClass()


@mpmath.workdps(40)
def upper(errors, trials, nats):
    low, high = mpf(0), mpf(1)
    ways = [mpf(math.comb(trials, k)) for k in range(errors, -1, -1)]
    for _ in range(70):
        rate = (low + high) / 2
        odds, tail = rate / (1 - rate), 0
        for count in ways:  # Horner's rule.
            tail = tail * odds + count
        tail *= (1 - rate) ** trials
        low, high = (rate, high) if log(tail) > -nats else (low, rate)
    return high


def just_above(value, exact):
    return exact <= value <= exact * (1 + 1e-9)


WORKED = {
    "one cut": (
        OLD,
        AGE > 60,
        # size, function, column, kind, decimal point, then the cut's sign, decade, length and digit
        mpf(0.08) * (0.7 / 4) / 6 * 0.5 * 0.97 * (0.75 * 0.25 * 0.5 * log10(1 + mpf(1) / 6)),
        0,
        11.855045,
    ),
    "a cut, a yes and a level": (
        Card(
            (Term("dose", "<=", "1.5", 2), Term("smoker", "=", "yes", -1), Term("ward", "=", "oncology", 3)),
            -1,
        ),
        2 * (DOSE <= 1.5) - SMOKER + 3 * (WARD == "oncology") > 1,
        mpf(0.14)
        * (0.7 / 104)
        * math.factorial(3)
        / 6**3
        * (2 * 0.05 * 0.97 / 2 * (2 * 0.12 / 3) * (2 * 0.22 / 4))
        * (0.75 * 0.30 * 0.36 * log10(2) * 0.25)
        * (0.9 / 400),
        1,
        29.506864,
    ),
    "steps and a raw term": (
        Card((Term("age", "per", "10", 2), Term("dose", "times", None, -1)), -9),
        2 * (AGE // 10) - DOSE > 9,
        mpf(0.10)
        * 0.2
        * math.factorial(2)
        / 6**2
        * (2 * 0.3 * 0.97 / 2 * (2 * 0.4 * 0.97 / 3))
        * (0.25 * 0.4)  # the step
        * (0.15 / (4**2 - 2**2))  # the points
        * (0.08 / 2**4)  # the intercept
        / 2,  # the positive class
        0,
        22.065118,
    ),
}


@pytest.mark.parametrize("name", WORKED)
def test_worked_cards(name):
    card, predicted, share, named_rows, pinned = WORKED[name]
    found = certify([card], sample_of(TABLE, labels_of(predicted ^ NOISE), 6), FREE, ANY, 1)
    assert (found.errors, found.rows, found.trials) == (NOISE.sum(), 400, 400 - named_rows)
    assert just_above(found.cost_nats, -log(share))
    assert just_above(found.error_upper, upper(found.errors, found.trials, log(20 / share)))
    assert (found.code_version, found.cost_nats) == (1, pytest.approx(pinned, abs=1e-6))


@pytest.mark.parametrize("name", WORKED)
def test_the_newest_code_is_the_default_and_charges_at_most_a_bit_more(name):
    card, predicted, share, named_rows, _ = WORKED[name]
    found = certify([card], sample_of(TABLE, labels_of(predicted ^ NOISE), 6), FREE, ANY)
    assert (found.code_version, found.trials) == (2, 400 - named_rows)
    assert found.cost_nats <= -log(share / 2) * (1 + 1e-9)
    assert just_above(found.error_upper, upper(found.errors, found.trials, found.cost_nats + log(20)))


def test_one_cut_takes_half_of_its_share_in_the_first_code():
    found = certify([OLD], sample_of(TABLE, LABELS, 6), FREE, ANY)
    assert just_above(found.cost_nats, -log(WORKED["one cut"][2] / 2))


def test_rates_split_delta_between_the_classes_and_each_lose_the_named_rows():
    card, predicted, share, *_ = WORKED["a cut, a yes and a level"]
    actual = predicted ^ NOISE
    sampling = Sampling(prevalence=0.02, class_costs=(1, 30))
    rates = certify([card], sample_of(TABLE, labels_of(actual), 6), sampling, ANY, 1).rates
    miss, alarm = (
        upper(int((rows & NOISE).sum()), int(rows.sum()) - 1, log(40 / share)) for rows in (actual, ~actual)
    )
    assert just_above(1 - miss, rates.sensitivity_lower)
    assert just_above(1 - alarm, rates.specificity_lower)
    assert just_above(rates.balanced_error_upper, (miss + alarm) / 2)
    assert just_above(rates.expected_cost_upper, 30 * 0.02 * miss + 0.98 * alarm)
    assert just_above(0.02 * (1 - miss) / (0.02 * (1 - miss) + 0.98 * alarm), rates.positive_predictive_lower)
    assert just_above(
        0.98 * (1 - alarm) / (0.98 * (1 - alarm) + 0.02 * miss), rates.negative_predictive_lower
    )


@pytest.mark.parametrize("costs", [(1, 9), (9, 1)])
def test_an_expected_cost_at_an_unknown_prevalence_takes_a_third_share_and_the_worse_end(costs):
    (right, alarms), (misses, hits) = confusion([OLD], sample_of(TABLE, LABELS))
    miss, alarm = upper(misses, misses + hits, log(60)), upper(alarms, right + alarms, log(60))
    ends = upper(misses + hits, 400, log(120)), 1 - upper(right + alarms, 400, log(120))
    expected = max(costs[1] * share * miss + costs[0] * (1 - share) * alarm for share in ends)
    rates = certify_holdout(OLD_MODEL, sample_of(TABLE, LABELS), Sampling(class_costs=costs)).rates
    assert just_above(rates.expected_cost_upper, expected)
    assert rates.positive_predictive_lower is None


@pytest.mark.parametrize("models", [1, 7])
def test_a_holdout_pays_only_for_the_models_compared(models):
    found = certify_holdout(OLD_MODEL, sample_of(TABLE, LABELS), Sampling(confidence=0.99, models=models))
    assert (found.method, found.trials) == ("holdout", 400)
    assert just_above(found.error_upper, upper(found.errors, 400, log(100 * models)))


def test_a_class_without_rows_gets_no_guarantee():
    rates = certify([OLD], sample_of(TABLE, labels_of(np.zeros(400)), 4), Sampling(prevalence=0.5), ANY).rates
    assert (rates.sensitivity_lower, rates.positive_predictive_lower) == (0, 0)


def test_options_never_lower_the_cost():
    limits = Constraints(required=("age",), forbidden=("dose", "ward", "smoker"), cuts={"age": ("60",)})
    narrow = HypothesisClass(1, 1, 0, constraints=limits)
    assert certify([OLD], sample_of(TABLE, LABELS, 4), FREE, narrow) == certify(
        [OLD], sample_of(TABLE, LABELS, 4), FREE, ANY
    )
    declared = certify([OLD], sample_of(TABLE, LABELS, 4), DECLARED, narrow)
    assert declared.cost_nats == pytest.approx(math.log(2 + 4))
    assert any("fixed before" in sentence for sentence in declared.assumptions)


class TestPrespecifiedRawWeights:
    card = Card((Term("age", "times", None, 1), Term("dose", "times", None, -4)), -3)
    paper = HypothesisClass(2, 4, 4, "raw")

    def cost(self, table, hypothesis=paper, labels=LABELS, columns=2):
        return certify([self.card], sample_of(table, labels, columns), DECLARED, hypothesis).cost_nats

    def test_they_cost_the_size_of_the_class(self):
        assert self.cost(TABLE.select(["age", "dose"])) == pytest.approx(math.log(578), abs=1e-9)

    def test_whatever_the_data_chose_is_still_paid_for(self):
        table = TABLE.select(["age", "dose"])
        rarer = labels_of(LABELS.codes, positive_from_data=True)
        assert self.cost(table, labels=rarer) == pytest.approx(math.log(2 * 578))
        assert self.cost(table, msgspec.structs.replace(self.paper, max_intercept=None)) > math.log(578) + 1
        assert self.cost(table_of(age=AGE, dose=np.where(NOISE, np.nan, DOSE))) > math.log(578) + 1
        assert self.cost(table, columns=30) > math.log(578) + 4


def test_counted_rows_give_the_certificate_of_the_rows_written_out():
    card, predicted, *_ = WORKED["a cut, a yes and a level"]
    labels, counts = labels_of(predicted ^ NOISE), ROWS % 5
    written_out = np.repeat(ROWS, counts)
    expected = certify([card], sample_of(TABLE.take(written_out), labels.take(written_out), 4), FREE, ANY)
    assert certify([card], sample_of(TABLE, labels, 4, counts=counts), FREE, ANY) == expected


def test_a_level_of_no_certified_row_is_spelled_out():
    card = Card((Term("ward", "=", "intensive care", 1),), 0)
    groups = ROWS // 4
    for row in range(4):
        table = table_of(ward=np.where(row == ROWS, "intensive care", "surgery"))
        found = certify([card], sample_of(table, LABELS, 1, groups=groups), FREE, ANY)
        drawn = row in one_per_group(table, LABELS, groups)
        assert (found.rows, found.trials, found.cost_nats > 40) == (100, 100 - drawn, not drawn)
    uncounted = certify([card], sample_of(table, LABELS, 1, counts=(row != ROWS).astype(np.int64)), FREE, ANY)
    assert (uncounted.trials, uncounted.cost_nats > 40) == (399, True)


def test_several_classes_get_one_bound_for_the_whole_list():
    actual = np.where(AGE > 60, 2, np.where(SMOKER, 0, 1))
    cards = [Card(OLD.terms, 0, 2), Card((Term("smoker", "=", "yes", 1),), 0, 0)]
    found = certify(cards, sample_of(TABLE, labels_of((actual + NOISE) % 3, 3), 6), FREE, ANY, 1)
    share = WORKED["one cut"][2] * (0.08 * 0.7 / 4 / 6 * 0.12) / math.factorial(3)
    assert (found.errors, found.rates) == (NOISE.sum(), None)
    assert just_above(found.error_upper, upper(found.errors, 400, log(20 / share)))


@pytest.mark.parametrize("rate", [0.5, 0.8, 0.99])
def test_the_allowed_errors_are_the_most_that_still_certify_the_rate(rate):
    def sensitivity(misses):
        ages = np.repeat([70, 40, 40], [200 - misses, misses, 200])
        return certify([OLD], sample_of(table_of(age=ages), labels, 4), FREE, ANY)

    labels = labels_of(ROWS < 200)
    allowed = allowed_errors(sensitivity(3), ((200, 0), (3, 197)), FREE, 1, rate)
    assert sensitivity(allowed + 1).rates.sensitivity_lower < rate
    assert allowed == -1 if rate == 0.99 else sensitivity(allowed).rates.sensitivity_lower >= rate


def test_a_card_is_not_tuned_to_its_holdout():
    with pytest.raises(UsageError, match="holdout"):
        allowed_errors(
            certify_holdout(OLD_MODEL, sample_of(TABLE, LABELS), FREE), ((1, 1), (1, 1)), FREE, 1, 0.5
        )


def test_a_projection_is_the_certificate_of_a_longer_table():
    card, predicted, *_ = WORKED["a cut, a yes and a level"]
    short, long = (
        certify(
            [card], sample_of(TABLE, labels_of(predicted ^ NOISE), 4, counts=np.full(400, times)), FREE, ANY
        )
        for times in (1, 500)
    )
    assert projected_error_upper(short, 400) == short.error_upper
    assert projected_error_upper(short, 200_000) == pytest.approx(long.error_upper)
    assert holdout_would_be_tighter(short)
    assert not holdout_would_be_tighter(long)
