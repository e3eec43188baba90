"""Generated problems that are too wide for plain enumeration of their weights."""

import numpy as np

from pactron.core.columns import NumberColumn, Table
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.search.problem import Problem


def table_of(matrix):
    return Table.of(
        NumberColumn(f"x{j}", column.astype(float)) for j, column in enumerate(np.transpose(matrix))
    )


def wide_problem(seed, columns, size, max_weight):
    """Nested cuts, rare terms and correlated columns: enough for each rule to fire."""
    rng = np.random.default_rng([seed, columns, size])
    rows = int(rng.choice([60, 150, 400]))
    latent = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    matrix = [
        np.digitize(column, np.sort(rng.normal(size=rng.choice([1, 1, 3, 5])) * 1.6)) for column in latent.T
    ]
    positive = latent @ rng.normal(size=columns) + rng.choice([0.3, 2]) * rng.normal(size=rows) > rng.normal()
    costs = rng.integers(1, 4, rows) * rng.choice([1, 1, 997])
    return Problem(table_of(np.transpose(matrix)), positive, HypothesisClass(size, max_weight), costs)


def mixed_problem(seed, numeric, conditions, size, max_weight, scale=1):
    rng = np.random.default_rng([seed, numeric, conditions])
    rows = int(rng.choice([64, 90, 150]))
    numbers = rng.integers(-4, 7, (rows, numeric)) / scale
    matrix = np.column_stack([numbers, rng.random((rows, conditions)) < rng.uniform(0.1, 0.9, conditions)])
    signal = (matrix / matrix.std(axis=0)) @ rng.normal(size=numeric + conditions) ** 3
    positive = signal + signal.std() * rng.normal(size=rows) / 2 > np.median(signal)
    costs = rng.integers(1, 4, rows) * [1, 997][seed % 2]
    signs = Constraints(points={"x0": [(-9, 9), (0, 9), (-1, 0)][seed % 3]})
    return Problem(table_of(matrix), positive, HypothesisClass(size, max_weight, None, "raw", signs), costs)


def long_problem():
    """About a billion sets: time enough to stop the search in its course."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(1500, 16)).round(2)
    return Problem(table_of(matrix), matrix[:, :6].sum(axis=1) + rng.normal(size=1500) > 0, HypothesisClass())
