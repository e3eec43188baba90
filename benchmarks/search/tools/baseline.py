"""The plain exact searches that come with the public tables. They have one thread and no time limit."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from benchmarks.search.tools.scoring import fewest_errors


def _baseline(task: dict[str, Any]) -> ModuleType:
    if task["shared"] not in sys.path:
        sys.dont_write_bytecode = True  # That folder is not ours to write in.
        sys.path.append(task["shared"])
    return import_module("risk_baseline" if task.get("objective") == "log-loss" else "baseline")


def warm_up(task: dict[str, Any]) -> None:
    if task.get("objective") == "log-loss":
        _baseline(task).optimum([[1, 0], [0, 1]], [0, 1], 2, 1)
    else:
        _baseline(task).timed_optimum([[0], [1]], [0, 1], 1, 1)


def fit(task: dict[str, Any]) -> Any:
    ridge = [float(task["ridge"])] if "ridge" in task else []
    return _baseline(task).optimum(task["X"], task["y"], task["max_terms"], task["max_weight"], *ridge)


def describe(found: Any, task: dict[str, Any]) -> dict[str, Any]:
    if task.get("objective") == "log-loss":
        return {
            "errors": fewest_errors(task["X"] @ found[1], task["y"]),
            "proven": True,
            "objective": found[0],
        }
    return {"errors": found, "proven": True, "lower_bound": found}
