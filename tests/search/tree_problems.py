"""Problems for the tree, and the means to make a small search take it."""

import math
from dataclasses import replace

import numpy as np

from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.hypothesis import Constraints, HypothesisClass, TermLimit
from pactron.core.scales import ScaleRequest
from pactron.search import choice
from pactron.search.problem import MOST_RESOLUTIONS, LogLoss, Problem
from pactron.search.rounds import TreeRounds
from pactron.training.card_rows import with_terms


def prefer_tree(monkeypatch):
    """Small problems would go to the scan. Returns a list that gets an entry whenever the tree is at work."""
    turns, work = [], TreeRounds.work
    monkeypatch.setattr(choice, "_SECONDS_WORTH_A_TREE", 0)
    monkeypatch.setattr(choice, "_TREE_FIRST", math.inf)
    monkeypatch.setattr(TreeRounds, "work", lambda rounds, until: turns.append(work(rounds, until)))
    return turns


def _column(rng, name, latent, earlier):
    kind = rng.choice(["flag", "rare", "number", "number", "text", "twin"])
    places = np.digitize(latent, np.sort(rng.normal(size=rng.integers(2, 6))))
    if kind == "text":
        return TextColumn(name, (places % 4).astype(np.int32), tuple("abcd"))
    if kind == "twin" and earlier:
        return replace(earlier[-1], name=name)
    values = {"flag": latent > 0, "rare": latent > 2.2}.get(kind, places)
    return NumberColumn(name, np.where(rng.random(len(latent)) < rng.choice([0, 0, 0.1]), np.nan, values))


def _constraints(rng, names, rows):
    def some(most):
        return tuple(map(str, rng.choice(names, rng.integers(1, most + 1), replace=False)))

    options = {
        "points": {name: [(0, 9), (-9, 0), (2, 3), (-1, 2)][rng.integers(4)] for name in some(3)},
        "required": some(2),
        "required_by_value": True,
        "forbidden": some(1),
        "max_terms_per_column": int(rng.integers(1, 3)),
        "term_limits": tuple(TermLimit(some(3), int(rng.integers(0, 3))) for _ in range(2)),
        "max_columns": int(rng.integers(1, 4)),
        "shape": str(rng.choice(["rising", "falling", "monotone", "one-turn"])),
        "least_bin_rows": int(rows * rng.uniform(0.05, 0.2)),
        "min_weight_fraction_leaf": 0.08,
    }
    return Constraints(**{name: value for name, value in options.items() if rng.random() < 0.25})


def varied_problem(seed, columns=6, max_terms=4, max_weight=3):
    """Correlated, equal, rare and separating columns, with any mix of constraints, weights and ridge."""
    rng = np.random.default_rng([seed, columns])
    rows, made = int(rng.choice([40, 200, 1200])), []
    latent = rng.normal(size=(columns, rows)) + rng.normal(size=rows)
    for place, line in enumerate(latent):
        made.append(_column(rng, f"x{place}", line, made))
    cells = np.nan_to_num([getattr(each, "values", getattr(each, "codes", 0)) for each in made])
    signal = rng.normal(size=columns) ** 3 @ np.sin(cells * rng.choice([0.3, 1.5], (columns, 1)))
    signal += (signal.std() * rng.choice([0, 0.1, 0.7, 3]) + 1e-9) * rng.normal(size=rows)
    positive = signal > np.quantile(signal, rng.choice([0.03, 0.5, 0.6, 0.9]))
    counts = rng.integers(1, 50, rows) if rng.random() < 0.2 else None
    spread = (10 ** rng.uniform(0, rng.choice([1, 4, 11]), rows)).astype(np.int64)
    costs = [counts, counts, spread, np.where(positive, 1, 5000)][rng.integers(4)]
    # The same rows may stand for a few people or for a great many.
    total = rows if costs is None else int(costs.sum())
    nat = max(total / rows / rng.choice([1, 1, 1000]), total / MOST_RESOLUTIONS, 1.0)
    loss = LogLoss(float(rng.choice([0, 0, 1e-4, 1, 1, 30]) * nat), float(nat))
    names = [each.name for each in made]
    hypothesis = HypothesisClass(
        max_terms,
        max_weight,
        constraints=_constraints(rng, names, rows) if seed % 3 else Constraints(),
        level_sets=bool(rng.random() < 0.3),
        scale=ScaleRequest(float(rng.choice([0.3, 2, 20])), 600, 50) if rng.random() < 0.2 else None,
    )
    price = int(rng.choice([0, 0, 0.3, 3]) * nat / loss.value_unit)
    return with_terms(Problem(Table.of(made), positive, hypothesis, costs, counts, price, log_loss=loss))


def hard_problem(seed, columns=8, max_terms=5, rows=300):
    """Many weak terms, so that the tree has many nodes and takes several rounds."""
    rng = np.random.default_rng([seed, columns])
    latent = rng.normal(size=(columns, rows)) + rng.normal(size=rows) / 2
    table = Table.of(NumberColumn(f"x{place}", line.round().clip(-2, 2)) for place, line in enumerate(latent))
    positive = rng.choice([-1, 1], columns) @ latent + 2 * rng.normal(size=rows) > 0
    return with_terms(Problem(table, positive, HypothesisClass(max_terms, 3), log_loss=LogLoss(1.0, 1.0)))
