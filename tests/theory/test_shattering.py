"""The shattered points, against a linear program."""

import numpy as np
import pytest
from scipy.optimize import linprog

from pactron import theory


def signed(points, labels):
    return np.array(labels)[:, None] * np.c_[points, np.ones(len(points))]


@pytest.mark.parametrize("features", [1, 2, 3, 6])
def test_shattering(features):
    found = theory.shatter(features)
    assert len({each.labels for each in found.labellings}) == 2 ** (features + 1)
    for each in found.labellings:
        assert (signed(each.points, each.labels) @ [*each.weights, each.intercept] > 0).all()
    points, labels = found.impossible.points, found.impossible.labels
    assert len(set(points)) == features + 2
    program = linprog(
        np.zeros(features + 1), -signed(points, labels), -np.ones(len(points)), bounds=(None, None)
    )
    assert program.status == 2  # Infeasible.
    assert tuple(np.sign(found.multipliers)) == labels
    assert not (np.array(found.multipliers) @ np.c_[points, np.ones(len(points))]).any()
