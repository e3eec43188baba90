"""Cards put together by hand, and rows from a population whose every rate is known."""

from decimal import Decimal
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

from pactron import Card, Model, Term
from pactron.core.labels import Target
from pactron.core.record import ColumnSpec
from pactron.core.scales import Logistic

COLUMNS = ("a", "b", "c")
# Every kind of row, with its share of the population and its true risk.
KINDS = np.array(list(product((0, 1), repeat=3)))
SHARES = np.where(KINDS, [0.3, 0.4, 0.5], [0.7, 0.6, 0.5]).prod(axis=1)
RISKS = expit(KINDS @ [2.5, 1.5, 0.7] - 2.4)


def model_of(terms, intercept, **fields):
    names = tuple(dict.fromkeys(name for term in terms for name in term.columns))
    specs = tuple(ColumnSpec(name, "number", had_missing=True) for name in names)
    return Model(Target((0, 1), "y"), (Card(tuple(terms), intercept),), specs, names, **fields)


def card(points=(3, 2, 1), intercept=-2, **fields):
    return model_of(
        [Term(name, ">", "0", each) for name, each in zip(COLUMNS, points, strict=True)], intercept, **fields
    )


def risk_score():
    return card(logistic=Logistic(0.7, -0.6))


def line():
    """Its scores are too many to list."""
    return model_of([Term("x", "times", None, Decimal("0.5"))], -1)


def rows(count, seed):
    random = np.random.default_rng(seed)
    kinds = random.choice(len(KINDS), count, p=SHARES)
    y = (random.random(count) < RISKS[kinds]).astype(int)
    X = pl.DataFrame(KINDS[kinds], COLUMNS, orient="row")
    return X.with_columns(
        x=(random.normal(size=count) + 3 * y).round(2), site=random.choice(["east", "west"], count)
    ), y
