"""`DiscretePerceptron.fit`, on all cores unless the task says otherwise."""

import time
from typing import Any

import numpy as np

from pactron import DiscretePerceptron
from pactron.training import searches

_OPTIONS = ("max_terms", "max_weight", "numeric", "time_limit", "term_price", "n_jobs")
_WARM_SECONDS = 0.2
_SEARCH_SHARE = 0.8  # Of the time that is left once a fit's own work is done; a search stops a little late.


def fit(task: dict[str, Any]) -> tuple[Any, list[tuple[float, int]], float]:
    start, history = time.perf_counter(), []

    def watch(search: Any, progress: Any) -> None:
        if search.kind == "errors" and progress.value is not None:
            history.append((time.perf_counter() - start, int(progress.value)))

    searches.show_search = watch  # In place of the progress line.
    options = {"n_jobs": -1, **{name: task[name] for name in _OPTIONS if name in task}}
    return DiscretePerceptron(**options).fit(task["X"], task["y"]), history, time.perf_counter() - start


def warm_up(task: dict[str, Any]) -> None:
    """Also turns `whole_seconds`, a limit on all of `fit`, into a limit on its search."""
    fit({**task, "time_limit": _WARM_SECONDS})
    if "whole_seconds" in task:
        stopped = (fit({**task, "time_limit": 0}) for _ in range(3))
        around = min(seconds - clf.search_seconds_ for clf, _, seconds in stopped)
        task["time_limit"] = _SEARCH_SHARE * max(0, task["whole_seconds"] - around)


def describe(fitted: tuple[Any, list[tuple[float, int]], float], task: dict[str, Any]) -> dict[str, Any]:
    clf, history, seconds = fitted
    [proof] = clf.model_.proofs
    outcome = {
        "errors": int(np.sum(clf.predict(task["X"]) != task["y"])),
        "proven": clf.status_ == "optimal",
        "lower_bound": clf.lower_bound_,
        "search_seconds": clf.search_seconds_,
        "certificate": clf.certificate_.error_upper,
        "card": [*(f"{term.points:+} {term.text}" for term in clf.terms_), f"{clf.model_.intercept:+}"],
        **{name: getattr(proof, name) for name in ("candidates", "proven_terms", "covered")},
        "history": history + (_ladder(task, seconds, clf.train_errors_) if task.get("ladder") else []),
    }
    if "X_test" in task:
        outcome.update(scores=clf.decision_function(task["X_test"]), predicted=clf.predict(task["X_test"]))
    return outcome


def _ladder(task: dict[str, Any], full_seconds: float, fewest: int) -> list[tuple[float, int]]:
    """Whole fits under rising limits, as progress comes too seldom to show the first milliseconds."""
    points, limit = [], 0.0
    while limit < full_seconds / 2 and not (points and points[-1][1] <= fewest):
        clf, _, seconds = fit({**task, "time_limit": limit})
        points.append((seconds, clf.train_errors_))
        limit = max(0.001, 3 * limit)
    return points
