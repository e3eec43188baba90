"""imodels' FastRiskScoreClassifier: on its own conditions if the task asks for them, else on `X` as it is."""

from typing import Any

import numpy as np
import pandas as pd
from imodels import FastRiskScoreClassifier

from benchmarks.search.tools.scoring import losses


def fit(task: dict[str, Any]) -> Any:
    options = {"k": task["max_terms"], "max_points": task["max_weight"], "binarize": "conditions" in task}
    return FastRiskScoreClassifier(**options).fit(task["X"], task["y"])


warm_up = fit


def describe(clf: Any, task: dict[str, Any]) -> dict[str, Any]:
    outcome = losses(clf.total_score(task["X"]), task)
    if "conditions" in task:
        parts = (pd.DataFrame(task[name]) for name in ("X", "X_test") if name in task)
        outcome["conditions"] = [clf.binarizer_.transform(part).astype(np.int8) for part in parts]
    if "X_test" in task:
        outcome.update(scores=clf.decision_function(task["X_test"]), predicted=clf.predict(task["X_test"]))
        outcome["risks"] = clf.predict_proba(task["X_test"])[:, 1]
    return outcome
