"""A part's results as Markdown and JSON."""

import json
import os
import platform
import sys
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.search.running import SkippedError

_PACKAGES = ("pactron", "numpy", "numba", "scikit-learn", "ortools", "highspy", "imodels")
_BULKY = ("scores", "risks", "predicted", "conditions")


@dataclass
class Results:
    """`rows` are the table's, by heading. `measurements` are what they were made from."""

    rows: list[dict[str, str]] = field(default_factory=list)
    measurements: list[dict[str, Any]] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    def record(self, case: str, tool: str, outcome: dict[str, Any], **more: Any) -> dict[str, Any]:
        kept = {name: value for name, value in outcome.items() if name not in _BULKY}
        self.measurements.append({"case": case, "tool": tool, **kept, **more})
        return outcome

    def markdown(self) -> str:
        headings = list(dict.fromkeys(heading for row in self.rows for heading in row))
        rule = ["---", *["--:"] * (len(headings) - 1)]
        lines = [headings, rule, *([row.get(heading, "") for heading in headings] for row in self.rows)]
        return "\n".join([*(f"| {' | '.join(cells)} |" for cells in lines), "", *self.findings, ""])


def seconds(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}" if value >= 0.001 else f"{value:.4f}"


def yes_no(holds: bool) -> str:
    return "yes" if holds else "NO"


def _machine() -> dict[str, Any]:
    processor, versions = platform.processor(), {}
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(": ")[2] for line in lines if line.startswith("model name"))
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {"processor": processor, "cores": os.cpu_count(), "python": platform.python_version(), **versions}


def write_part(name: str, results: Results, options: Namespace) -> str:
    if not results.rows:
        raise SkippedError("no table has such a name.")
    options.output.mkdir(parents=True, exist_ok=True)
    document = {"arguments": sys.argv[1:], "machine": _machine(), "measurements": results.measurements}
    (options.output / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    (options.output / f"{name}.md").write_text(results.markdown(), encoding="utf-8")
    return results.markdown()
