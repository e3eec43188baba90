"""FasterRisk with its default settings; of its pool, the model with the least training loss."""

from typing import Any

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

from benchmarks.search.tools.scoring import losses


def warm_up(_task: dict[str, Any]) -> None:
    """It compiles nothing."""


def fit(task: dict[str, Any]) -> tuple[float, Any]:
    X, most = task["X"].astype(np.float64), task["max_weight"]
    optimizer = RiskScoreOptimizer(
        X, 2 * task["y"] - 1, min(task["max_terms"], X.shape[1]), lb=-most, ub=most
    )
    optimizer.optimize()
    _, intercept, points = optimizer.get_models(0)
    return intercept, points


def describe(fitted: tuple[float, Any], task: dict[str, Any]) -> dict[str, Any]:
    intercept, points = fitted
    outcome = losses(task["X"] @ points, task)
    if "X_test" in task:
        scores = task["X_test"] @ points + intercept
        outcome.update(scores=scores, predicted=(scores > 0).astype(np.int64))
    return outcome
