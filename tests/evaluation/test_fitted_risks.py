import numpy as np
import pytest
from msgspec.structs import replace

from pactron import DiscretePerceptron
from pactron.core.cards import Card, Term
from pactron.core.claims import sealed
from pactron.core.record import ModelRecord, Sampling
from pactron.core.scales import Logistic
from pactron.core.scoring import Scores
from pactron.evaluation.gate import Verdict
from pactron.evaluation.risk import half_a_row, risk_table
from pactron.training.findings import assess
from pactron.verification.verify import verify
from tests.evaluation.tables import labels_of, sample_of, table_of

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")


def test_a_band_of_one_class_gets_half_a_row_of_the_other():
    x = np.repeat([0, 1], [9, 19])[:, np.newaxis]
    bands = DiscretePerceptron(1).fit(x, x[:, 0]).model_.risk
    assert [(band.rows, band.positives, band.risk) for band in bands] == [(9, 0, 0.05), (19, 19, 0.975)]


def test_risks_never_fall_and_are_never_certain():
    random = np.random.default_rng(0)
    for _ in range(300):
        scores = random.integers(-4, 5, 30)
        weights = random.choice([None, 1, 20])
        weights = weights and np.exp(weights * random.normal(size=30))
        positive = scores + random.normal(size=30) > random.integers(-4, 5)
        bands = risk_table(Scores(scores, 0), positive, weights=weights, half_row=half_a_row(weights))
        risks = [band.risk for band in bands]
        assert risks[0] > 0 and risks == sorted(risks) and risks[-1] < 1
        assert all(band.risk_lower <= band.risk <= band.risk_upper for band in bands)


def test_shares_of_several_classes_are_never_certain():
    x = np.repeat([0, 1, 2], 9)[:, np.newaxis]
    assert DiscretePerceptron(1).fit(x, x[:, 0]).predict_proba([[0]])[0] == pytest.approx([0.9, 0.05, 0.05])


@pytest.mark.parametrize("values", [6, 500])
def test_a_logistic_curve_gets_an_unpooled_table_that_verifies(values):
    random = np.random.default_rng(values)
    x, y = random.integers(values, size=2000), random.random(2000) < 0.3
    sample, curve = sample_of(table_of(x=x), labels_of(y)), Logistic(3 / values, -1.0)
    card = Card((Term("x", "times", None, 1),), -2)
    model = assess(
        ModelRecord(sample.labels.target, (card,), (), ("x",), logistic=curve),
        sample,
        Sampling(),
        Verdict(sample),
    )
    assert len(model.risk) == 6 if values == 6 else 18 <= len(model.risk) <= 21
    for band in model.risk:
        inside = (band.low <= x - 2) & (x - 2 <= band.high)
        assert (band.rows, band.positives) == (inside.sum(), y[inside].sum())
        assert band.risk == pytest.approx(np.mean(1 / (1 + np.exp(1 - 3 * (x[inside] - 2) / values))))
    assert verify(model, sample)
    assert "].risk is" in verify(sealed(replace(model, logistic=Logistic(1, 0))), sample).mismatches[0]
