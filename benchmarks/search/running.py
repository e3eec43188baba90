"""Running a tool in a process of its own, so that its memory is its own and its libraries meet no others."""

import os
import pickle
import subprocess
import sys
import tempfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PEERS = ("baseline", "cpsat", "highs", "imodels", "fasterrisk", "optbinning", "release")
# The peers that need an environment of their own.
ELSEWHERE = {"fasterrisk": "FasterRisk", "optbinning": "optbinning", "release": "an earlier pactron"}
TITLES = {"cpsat": "CP-SAT", "highs": "HiGHS", "fasterrisk": "FasterRisk"}

_PACKAGES = {"cpsat": "ortools", "highs": "highspy", "imodels": "imodels"}
_ROOT = Path(__file__).parents[2]

Outcome = dict[str, Any]


class SkippedError(Exception):
    """Something that a part needs is absent."""


def title(tool: str) -> str:
    return TITLES.get(tool, tool)


def require(tool: str, options: Namespace) -> None:
    if tool == "baseline" and not (options.shared / "baseline.py").is_file():
        raise SkippedError(f"baseline.py is not in {options.shared}; give --shared or set PACTRON_SHARED.")
    if tool in ELSEWHERE and not getattr(options, tool):
        raise SkippedError(f"give --{tool} the Python of an environment that has it.")
    if tool in _PACKAGES and find_spec(_PACKAGES[tool]) is None:
        raise SkippedError(f"{_PACKAGES[tool]} is not installed; see benchmarks/requirements.txt.")


def chosen_peers(options: Namespace, offered: tuple[str, ...]) -> list[str]:
    """Those of a part's peers that are asked for and present."""
    peers = []
    for tool in offered:
        if options.peers is None or tool in options.peers:
            try:
                require(tool, options)
                peers.append(tool)
            except SkippedError as reason:
                print(f"Skipped {title(tool)}: {reason}", file=sys.stderr)
    return peers


def time_limit(options: Namespace, full: float | None, quick: float) -> float | None:
    return (quick if options.quick else full) if options.time_limit is None else options.time_limit


def run_tool(
    tool: str, tasks: list[dict[str, Any]], options: Namespace, label: str, **environment: str
) -> list[Outcome]:
    """The outcome of each task; `worker.py` says what they hold."""
    print(f"{label}: {title(tool)}", file=sys.stderr, flush=True)
    common = {"shared": str(options.shared.resolve()), "repeat_seconds": 0.3 if options.quick else 2.0}
    python = os.path.abspath(getattr(options, tool)) if tool in ELSEWHERE else sys.executable  # noqa: PTH100
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange.pickle")
        # NumPy 1, which FasterRisk needs, reads NumPy 2's arrays only under protocol 4.
        exchange.write_bytes(pickle.dumps([{**common, **task} for task in tasks], protocol=4))
        command = [
            python,
            "-m",
            "benchmarks.search.worker",
            tool.replace("release", "pactron"),
            str(exchange),
        ]
        subprocess.run(command, cwd=_ROOT, env={**os.environ, **environment}, stdout=sys.stderr, check=True)
        return pickle.loads(exchange.read_bytes())
