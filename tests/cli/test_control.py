from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pactron.base.control import Control
from pactron.base.errors import CancelledError
from pactron.perceptron.learning import learn
from pactron.search.problem import SearchSettings
from pactron.training import searches
from pactron.training.checked_options import CheckedOptions
from pactron.workflows.fit import FitRequest, TableRequest, read

ENDLESS = FitRequest(CheckedOptions(max_terms=7), SearchSettings(None, 1))


@pytest.fixture
def noise(tmp_path):
    random = np.random.default_rng(0)
    table = np.column_stack([random.integers(0, 100, (300, 20)), random.integers(0, 2, 300)])
    np.savetxt(tmp_path / "noise.csv", table, "%d", ",")
    return read([str(tmp_path / "noise.csv")], TableRequest("last"), ENDLESS.options)


def learn_in_a_thread(sample, control):
    def work():
        with control.active():
            return learn(sample, ENDLESS)

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_a_cancelled_search_keeps_its_best_card_and_later_fits_go_on(noise, monkeypatch):
    control = Control()
    monkeypatch.setattr(searches, "show_search", lambda *_, **__: control.cancel())
    fit = learn_in_a_thread(noise, control)
    assert fit.stopped == fit.model.proofs[0].status == "interrupted" and fit.model.certificate
    assert learn(noise, FitRequest(CheckedOptions(max_terms=1), ENDLESS.search)).stopped is None


def test_a_fit_that_is_cancelled_before_its_first_card_raises(noise):
    control = Control()
    control.cancel()
    with pytest.raises(CancelledError):
        learn_in_a_thread(noise, control)
