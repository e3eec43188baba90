"""optbinning's `Scorecard` on all columns, with its default binning and a logistic regression."""

from typing import Any

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression


def warm_up(_task: dict[str, Any]) -> None:
    """It compiles nothing."""


def _frame(table: Any) -> Any:
    return table.astype({name: float for name in table if table[name].dtype == bool})


def fit(task: dict[str, Any]) -> Any:
    X = _frame(task["X"])
    text = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    binning = BinningProcess(list(X), categorical_variables=text)
    return Scorecard(binning, LogisticRegression(max_iter=1000)).fit(X, task["y"], metric_missing="empirical")


def describe(card: Any, task: dict[str, Any]) -> dict[str, Any]:
    risks = card.predict_proba(_frame(task["X_test"]))[:, 1]
    return {
        "errors": int(np.sum(card.predict(_frame(task["X"])) != task["y"])),
        "scores": risks,
        "risks": risks,
    }
