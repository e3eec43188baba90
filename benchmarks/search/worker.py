"""Times one tool on a list of tasks. It imports only that tool, and so runs in any peer's environment.

A task has `X`, `y`, `max_terms` and `max_weight`, and perhaps `time_limit`, `X_test` and the tool's own
settings. An outcome has `seconds`, `cpu_seconds`, `peak_mib`, `errors`, `proven`, and `history`: pairs of
seconds and errors. For `X_test` it has `scores`, `risks` and `predicted`. Where the task's `objective`
is "log-loss", it has the training `log_loss` too.
"""

import pickle
import resource
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

_MOST_REPEATS = 15


def peak_mib() -> float:
    """The most memory that this process has held, its libraries and its copy of the table included."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage also counts the process that started this one.
        return (
            next(int(line.split()[1]) for line in status.read_text().splitlines() if "VmHWM" in line) / 1024
        )
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(tool: ModuleType, task: dict[str, Any]) -> dict[str, Any]:
    """The fit of median time, of as many as `repeat_seconds` allow."""
    runs: list[tuple[float, float, Any]] = []
    while not runs or (len(runs) < _MOST_REPEATS and sum(run[0] for run in runs) < task["repeat_seconds"]):
        start, cpu_start = time.perf_counter(), time.process_time()
        fitted = tool.fit(task)
        runs.append((time.perf_counter() - start, time.process_time() - cpu_start, fitted))
    seconds, cpu_seconds, fitted = sorted(runs, key=lambda run: run[0])[len(runs) // 2]
    timing = {"seconds": seconds, "cpu_seconds": cpu_seconds, "repeats": len(runs), "peak_mib": peak_mib()}
    outcome = {**timing, "proven": False, "history": [], **tool.describe(fitted, task)}
    history = sorted([*outcome["history"], (seconds, outcome["errors"])])
    outcome["history"] = [(when, errors) for when, errors in history if when <= seconds]
    outcome["best_seconds"] = next(when for when, errors in history if errors <= outcome["errors"])
    return outcome


def main(name: str, exchange: Path) -> None:
    tool = import_module(f"benchmarks.search.tools.{name}")
    warnings.simplefilter("ignore")
    tasks = pickle.loads(exchange.read_bytes())
    outcomes = []
    for task in tasks:
        if task.get("warm", True):
            tool.warm_up(task)
        outcomes.append(measure(tool, task))
    exchange.write_bytes(pickle.dumps(outcomes, protocol=4))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
