"""Learning curves of exact training, on distributions under which every rule's true error is known."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from pactron.base.arrays import Bools, Floats, Ints
from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.events import Progress, send
from pactron.base.messages import mention
from pactron.core.columns import NumberColumn, Table
from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import card_scores
from pactron.options.declaration import several
from pactron.reproduce.sample_sizes import CONFIDENCE, MOST_PLACES, Panel, Row
from pactron.search.find import find_best_card
from pactron.search.problem import Problem, SearchSettings
from pactron.theory.binomial import error_upper
from pactron.theory.checks import confidence_nats
from pactron.theory.model_classes import IntegerWeights
from pactron.theory.support import published_excess_errors, supported_excess_error
from pactron.training.card_rows import with_terms

SIZES = (25, 50, 100, 200, 400, 800, 1600, 3200, 6400)
MOST_ROWS = 1_000_000
MODEL_CLASS = IntegerWeights(features=2, max_weight=4)
_HYPOTHESIS = HypothesisClass(max_terms=None, max_weight=4, max_intercept=4, numeric="raw")
_FORMULAS = {"paper (6)": "equation_6", "paper (8)": "equation_8", "paper (10)": "equation_10"}


@dataclass(frozen=True, eq=False)
class World:
    """x is uniform on the points `tenths` / 10, and positive with the chance `chances`."""

    title: str
    tenths: Ints
    chances: Floats

    @classmethod
    def on_grid(cls, title: str, chance: Callable[[Ints, Ints], Floats]) -> "World":
        tenths = np.array(list(product(range(-20, 21), repeat=2)))
        return cls(title, tenths, chance(*tenths.T))

    def table(self) -> Table:
        return Table.of(NumberColumn(f"x{index}", values / 10) for index, values in enumerate(self.tenths.T))

    def true_error(self, positive: Bools) -> float:
        return float(np.where(positive, 1 - self.chances, self.chances).mean())

    def best_error(self) -> float:
        span = range(-MODEL_CLASS.max_weight, MODEL_CLASS.max_weight + 1)
        return min(
            self.true_error(self.tenths @ weights + 10 * b > 0) for *weights, b in product(span, repeat=3)
        )


def worlds() -> list[World]:
    return [
        World.on_grid(
            "A rule of the class, one label in ten flipped",
            lambda u, v: np.where(3 * u - 2 * v + 10 > 0, 0.9, 0.1),
        ),
        World.on_grid("Overlapping classes", lambda u, v: 1 / (1 + np.exp(-(0.13 * u - 0.07 * v + 0.4)))),
    ]


def training_sizes(sizes: Iterable[int] | None) -> list[int]:
    chosen = sorted({whole("sizes", size, 1, MOST_ROWS) for size in several(sizes) or SIZES})
    if not 2 <= len(chosen) <= MOST_PLACES:
        raise UsageError(f"{mention('sizes')} takes from 2 to {MOST_PLACES} different numbers of rows.")
    return chosen


def learning_curves(repeats: int = 50, seed: int = 0, *, sizes: Iterable[int] | None = None) -> list[Panel]:
    """Exact training on `repeats` samples of each of `sizes` rows, beside what the bounds promised."""
    repeats, random = whole("repeats", repeats, 1), np.random.default_rng(whole("seed", seed, 0))
    panels, sizes = [], training_sizes(sizes)
    for letter, world in zip("ab", worlds(), strict=True):
        best = world.best_error()
        rows = [_measure(world, best, size, repeats, random) for size in sizes]
        panels.append(Panel(letter, world.title, "rows", rows))
    return panels


def train_once(world: World, rows: int, random: np.random.Generator) -> tuple[int, float]:
    """The training errors and the true error of the rule with the fewest errors on a fresh sample."""
    everywhere = world.table()
    drawn = random.integers(everywhere.rows, size=rows)
    positive = random.random(rows) < world.chances[drawn]
    result = find_best_card(
        with_terms(Problem(everywhere.take(drawn), positive, _HYPOTHESIS)), SearchSettings(time_limit=None)
    )
    if result.status == "interrupted":
        raise KeyboardInterrupt
    assert result.card is not None
    predicted = card_scores(result.card, everywhere).positive
    return int((predicted[drawn] != positive).sum()), world.true_error(predicted)


def _measure(world: World, best: float, rows: int, repeats: int, random: np.random.Generator) -> Row:
    send(Progress(f"{world.title}: {rows:,} rows"))
    runs = [train_once(world, rows, random) for _ in range(repeats)]
    nats = MODEL_CLASS.ln_classifiers + confidence_nats(CONFIDENCE)
    true = np.array([error for _, error in runs])
    certified = np.array([error_upper(errors, rows, nats) for errors, _ in runs])
    excess = supported_excess_error(MODEL_CLASS, rows, best_error=best, confidence=CONFIDENCE)
    promised = 1.0 if excess is None else best + excess
    published = published_excess_errors(
        MODEL_CLASS, rows, best_error=best, search_gap=0, confidence=CONFIDENCE
    )
    by_name = {found.name: best + found.value for found in published}
    return {
        "rows": rows,
        "repeats": repeats,
        "best_error": best,
        "training_error": sum(errors for errors, _ in runs) / (rows * repeats),
        "true_error": float(true.mean()),
        "true_error_95th_percentile": float(np.quantile(true, CONFIDENCE)),
        "certificate": float(certified.mean()),
        "planner": promised,
        **{key: by_name.get(name, 1.0) for name, key in _FORMULAS.items()},
        "planner_broken": int((true > promised).sum()),
        "certificate_broken": int((true > certified).sum()),
    }
