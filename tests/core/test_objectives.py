import pytest

import pactron
from pactron.core.objectives import OBJECTIVES, objective_of
from pactron.search.losses import LOSSES


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize("term_price", [0, 0.5])
@pytest.mark.parametrize("objective", OBJECTIVES.values(), ids=OBJECTIVES)
def test_a_fit_stores_the_objective_of_its_estimator_and_takes_its_defaults(objective, term_price):
    estimator = getattr(pactron, objective.estimator)(max_terms=1, term_price=term_price)
    model = estimator.fit([[0], [0], [1], [1], [1], [0]] * 5, [0, 0, 1, 1, 0, 0] * 5).model_
    assert objective_of(model.training.sampling) == objective_of(model.proofs[0].objective.kind) == objective
    assert model.hypothesis.level_sets == objective.level_sets
    assert (model.logistic is not None) == objective.fits_risks
    assert objective in LOSSES
