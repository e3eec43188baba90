"""Claims name their population, and estimates follow the weights, as scikit-learn and repeated rows do."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import pactron
from pactron import DiscretePerceptron, Perceptron
from pactron.base.errors import DataError
from pactron.theory import binomial_error_upper

pytestmark = pytest.mark.filterwarnings("ignore")

QUICK = {"max_terms": 1, "n_jobs": 1}
FEWEST = {**QUICK, "objective": "errors"}


def table(seed, rows=900):
    """The heavy rows are those in which the score is least right."""
    random = np.random.default_rng(seed)
    dose, weight = random.integers(0, 100, rows), random.choice([1, 2, 6], rows)
    risk = np.where(weight == 6, 0.2 + dose / 250, np.where(dose > 55, 0.9, 0.1))
    return pl.DataFrame(
        {
            "dose": dose,
            "noise": random.normal(size=rows).round(3),
            "ward": random.choice(["east", "west"], rows),
            "w": weight,
            "ill": (random.random(rows) < risk) * 1,
        }
    )


def arrays(frame):
    return frame.drop("w", "ill"), frame["ill"].to_numpy(), frame["w"].to_numpy()


def saved(frame, path):
    frame.write_csv(path)
    return path


@pytest.fixture(scope="module")
def model():
    return pactron.fit(table(0), "ill", sample_weight="w", objective="log-loss", max_terms=2, n_jobs=1)


@pytest.mark.parametrize("options", [FEWEST, {**FEWEST, "holdout": 0.4}, {"learner": "perceptron"}])
def test_rows_without_a_label_are_named_in_every_claim(options, tmp_path):
    frame = table(1).drop("w").with_columns(ill=pl.when(pl.int_range(900) >= 123).then("ill"))
    found = pactron.fit(frame, "ill", **options)
    found.save(tmp_path / "card.json")
    found, named = pactron.load(tmp_path / "card.json"), "for rows that have a label (123 rows had none)"
    assert found.training.unlabelled == found.certificate.population.unlabelled == 123
    assert any("123 rows without one" in each for each in found.certificate.assumptions)
    for text in (
        str(found),
        found.report(),
        found.export(to="c").replace("*", ""),
        found.export(to="markdown"),
    ):
        assert named in " ".join(text.replace("//", "").replace("\\", "").split())
    labelled = frame.drop_nulls()
    checked = found.verify(labelled.drop("ill"), labelled["ill"])
    assert "the count of rows without a label" in checked.unchecked
    assert checked or "holdout" in options


def test_verify_evaluate_and_threshold_count_the_rows_without_a_label(cli, tmp_path):
    def with_gaps(seed):
        return table(seed).with_columns(ill=pl.when(pl.int_range(900) >= 40).then("ill"))

    data, card = saved(with_gaps(2), tmp_path / "t.csv"), tmp_path / "card.json"
    pactron.fit(data, "ill", counts="w", **FEWEST).save(card)
    assert json.loads(cli("show", card, "--json").out)["unlabelled"] == table(2)["w"][:40].sum()
    assert (
        "the count of rows without a label" in json.loads(cli("verify", card, data, "--json").out)["checked"]
    )
    assert "without a label, but" in cli("verify", card, saved(with_gaps(2)[20:], tmp_path / "less.csv")).out
    new = saved(with_gaps(3), tmp_path / "new.csv")
    for command in (["evaluate"], ["threshold", "--min-sensitivity", "0.5"]):
        words = (*command, card, new, "--counts", "none", "--new-rows")
        assert json.loads(cli(*words, "--json").out)["unlabelled"] == 40
        assert "confidence, for rows that have a label (40 rows had none)" in " ".join(
            cli(*words).out.split()
        )


def test_the_error_at_a_prevalence_mixes_the_bounds_of_the_classes():
    X, y, _ = arrays(table(4))
    found = DiscretePerceptron(prevalence=0.02, size_path=True, **QUICK).fit(X, y).model_
    certificate = found.certificate
    alarm, miss = (
        binomial_error_upper(row[1 - label], sum(row), confidence=0.975, cost_nats=certificate.cost_nats)
        for label, row in enumerate(found.training.confusion)
    )
    assert certificate.error_upper == pytest.approx(0.02 * miss + 0.98 * alarm)
    assert found.size_path[-1].error_upper == certificate.error_upper
    assert "with 95% confidence, at a prevalence of 2%" in " ".join(found.to_text(details=True).split())
    assert found.verify(X, y)
    X, y, _ = arrays(table(5))
    result = found.evaluate(X, y, by="ward", against="dose>=30", details=True)
    assert result.error_rate == pytest.approx(
        0.02 * (1 - result.sensitivity) + 0.98 * (1 - result.specificity)
    )
    tests = (*result.validation.against_constants, result.comparison.errors)
    assert {each.p_value for each in tests} == {each.error_upper for each in result.subgroups} == {None}
    assert "No comparison of errors is certified" in str(result)
    assert "at a prevalence of 2%" in found.report(None, X, y, by="ward", against="dose>=30")


def test_weights_by_class_keep_every_row_and_allow_for_the_share_of_positives():
    X, y, _ = arrays(table(6))
    weights = np.where(y, 1, 30)
    found = DiscretePerceptron(class_weight="balanced", **QUICK).fit(X, y, weights).model_
    error = np.average(found.predict(X) != y, weights=weights)
    assert found.certificate.rows == 900
    assert error < found.certificate.error_upper < error + 0.2
    assert "in the weighted population" in str(found)
    assert found.verify(X, y, sample_weight=weights)


@pytest.mark.parametrize("options", [{}, {"holdout": 0.3}])
def test_equal_weights_change_nothing_and_costs_are_no_weights(options):
    X, y, _ = arrays(table(7))
    plain = DiscretePerceptron(**QUICK, **options).fit(X, y).model_
    equal = DiscretePerceptron(**QUICK, **options).fit(X, y, np.full(900, 2.5)).model_
    assert (equal.certificate, equal.validation, equal.profile) == (
        plain.certificate,
        plain.validation,
        plain.profile,
    )
    costly = DiscretePerceptron(class_weight="balanced", **QUICK, **options).fit(X, y)
    assert costly.certificate_.population is None


@pytest.mark.parametrize("sides", [{}, {"groups": np.arange(900) // 2}, {"counts": np.arange(900) % 4}])
def test_the_draw_by_weight_is_the_same_for_any_order_and_scale(sides):
    X, y, weights = arrays(table(8))
    found = DiscretePerceptron(**QUICK).fit(X, y, weights, **sides).model_
    order = np.random.default_rng(0).permutation(900)
    moved = {name: side[order] for name, side in sides.items()}
    again = DiscretePerceptron(**QUICK).fit(X[order], y[order], weights[order] * 8, **moved)
    assert again.certificate_ == found.certificate
    assert found.certificate.trials == found.certificate.rows - 1
    assert found.verify(X[order], y[order], sample_weight=weights[order], **moved)


def test_estimates_agree_with_scikit_learn(model):
    X, y, weights = arrays(table(9))
    weights = weights * np.random.default_rng(0).random(900)
    found, risks, said = (
        model.evaluate(X, y, sample_weight=weights),
        model.predict_proba(X)[:, 1],
        model.predict(X),
    )
    for ours, metric, given in (
        (found.auc, metrics.roc_auc_score, model.decision_function(X)),
        (found.brier, metrics.brier_score_loss, risks),
        (found.log_loss, metrics.log_loss, risks),
        (found.error_rate, metrics.zero_one_loss, said),
        (found.sensitivity, metrics.recall_score, said),
    ):
        assert ours == pytest.approx(metric(y, given, sample_weight=weights))
    assert (found.rows, found.errors) == (900, (said != y).sum())


def estimates(value):
    if isinstance(value, dict):
        skipped = (
            "_lower",
            "_upper",
            "_interval",
            "low",
            "high",
            "certificate",
            "confusion",
            "shares",
            "population",
            "p_value",
        )
        return [x for name, each in value.items() if not name.endswith(skipped) for x in estimates(each)]
    if isinstance(value, list | tuple):
        return [x for each in value for x in estimates(each)]
    return [value] * isinstance(value, float)


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_estimates_agree_with_rows_repeated_by_their_weights(model, prevalence):
    X, y, weights = arrays(table(10))
    rows, options = (
        np.repeat(np.arange(900), weights),
        {"by": "ward", "against": "dose>=30", "prevalence": prevalence},
    )
    weighted = model.evaluate(X, y, sample_weight=weights, **options).as_json()
    repeated = model.evaluate(X[rows], y[rows], **options).as_json()
    for each in (weighted, repeated):
        del each["confidence"]
    assert estimates(weighted) == pytest.approx(estimates(repeated))


def test_weights_reach_the_holdout_and_cross_validation(tmp_path):
    data = saved(table(11, 3000), tmp_path / "t.csv")
    found = pactron.fit(
        data,
        "ill",
        sample_weight="w",
        objective="log-loss",
        holdout=0.4,
        cross_validate=3,
        rule_out=0.5,
        **QUICK,
    )
    X, y, weights = arrays(table(12, 40000))
    error = np.average(found.predict(X) != y, weights=weights)
    assert error - np.mean(found.predict(X) != y) > 0.07
    assert found.cross_validation.error == pytest.approx(error, abs=0.03)
    assert found.validation.brier == pytest.approx(
        metrics.brier_score_loss(y, found.predict_proba(X)[:, 1], sample_weight=weights), abs=0.015
    )
    assert found.zones[0].claim.population.weighted


def test_evaluate_takes_the_fits_weights_or_says_that_there_are_none(model, cli, tmp_path):
    model.save(card := tmp_path / "card.json")
    new, bare = saved(table(13), tmp_path / "new.csv"), saved(table(13).drop("w"), tmp_path / "bare.csv")

    def evaluated(*words):
        return json.loads(cli("evaluate", card, *words, "--json").out)

    renamed = saved(table(13).rename({"w": "v"}), tmp_path / "renamed.csv")
    assert evaluated(new)["population"]["weighted"]
    assert evaluated(renamed, "--sample-weight", "v")["error_rate"] == evaluated(new)["error_rate"]
    assert evaluated(bare)["error_rate"] == evaluated(new, "--sample-weight", "none")["error_rate"]
    assert "these rows have none" in " ".join(evaluated(bare)["notes"])
    assert "no column" in cli("evaluate", card, bare, "--sample-weight", "w").err.lower()
    faulty = saved(table(13).with_columns(w=pl.col("w") - 2), tmp_path / "faulty.csv")
    assert "a weight is a number" in " ".join(cli("evaluate", card, faulty).err.split())
    X, y, _ = arrays(table(13))
    with pytest.raises(DataError, match="weight of zero"):
        model.evaluate(X, y, sample_weight=np.arange(900) == 0, counts=np.arange(900) > 0)


def test_a_perceptron_with_weights_needs_a_holdout():
    frame = table(14).drop("ward")
    X, y, weights = arrays(frame)
    assert (
        "unequal weights" in Perceptron(max_iter=3).fit(X.to_numpy(), y, sample_weight=weights).not_certified_
    )
    options = {"learner": "perceptron", "sample_weight": "w", "max_iter": 3}
    assert "unequal weights" in pactron.fit(frame, "ill", **options).not_certified
    assert pactron.fit(frame, "ill", holdout=0.5, **options).certificate.population.weighted


def test_an_imported_card_is_certified_for_the_weighted_population():
    X, y, weights = arrays(table(15, 4000))
    text = str(DiscretePerceptron(**QUICK).fit(X, y).model_)
    found = pactron.parse(text, X, y, sample_weight=weights)
    assert found.certificate.error_upper > np.average(found.predict(X) != y, weights=weights)
    assert found.verify(X, y, sample_weight=weights)


def test_the_baseline_of_monitor_is_the_weighted_population(cli, tmp_path):
    def sampled(seed):
        rows = table(seed, 9000)
        kept = pl.Series(np.random.default_rng(seed).random(9000) < 0.1)
        return rows.filter((pl.col("dose") > 70) | kept).with_columns(
            w=pl.when(pl.col("dose") > 70).then(1).otherwise(10)
        )

    data, card = saved(sampled(16), tmp_path / "t.csv"), tmp_path / "card.json"
    found = pactron.fit(data, "ill", sample_weight="w", **FEWEST)
    found.save(card)
    everyone, again = (
        saved(table(17).drop("w"), tmp_path / "all.csv"),
        saved(sampled(18), tmp_path / "again.csv"),
    )
    assert cli("verify", card, data).status == 0
    for words in ([everyone], [everyone, "--training", data], [again]):
        assert json.loads(cli("monitor", card, *words, "--json").out)["psi"] < 0.02
        assert "weighted training rows" in " ".join(cli("monitor", card, *words).out.split())
    assert cli("monitor", card, again, "--sample-weight", "none").status == 3
    X, _, weights = arrays(sampled(19))
    weighted, repeated = found.monitor(X, sample_weight=weights), found.monitor(X, counts=weights)
    assert not weighted.drifted
    assert weighted.columns[0].psi == pytest.approx(repeated.columns[0].psi, abs=0.002)
