"""A risk score from 1,000 columns and 10,000 rows, of which six columns matter."""

from argparse import Namespace

import numpy as np

from benchmarks.search.cases import Case
from benchmarks.search.results import Results, seconds
from benchmarks.search.running import run_tool, time_limit

_USEFUL = 6


def run(options: Namespace) -> Results:
    generator, results = np.random.default_rng(0), Results()
    X = generator.normal(size=(10_000, 100 if options.quick else 1000)).round(2)
    y = (X[:, :_USEFUL] @ np.arange(1, _USEFUL + 1) / 4 + generator.logistic(size=len(X)) > 2).astype(
        np.int64
    )
    for columns in (X[:, :_USEFUL], X):
        case = Case(f"{columns.shape[1]:,} columns", columns, y)
        task = case.task(objective="log-loss", time_limit=time_limit(options, 5, 1), repeat_seconds=0)
        ours = results.record(case.name, "pactron", run_tool("pactron", [task], options, case.name)[0])
        results.rows.append(
            {
                "Table": case.name,
                "Loss": f"{ours['objective']:,.1f}",
                "Proven": "optimal" if ours["proven"] else "no",
                "Fit, s": seconds(ours["seconds"]),
                "Peak MiB": f"{ours['peak_mib']:.0f}",
            }
        )
    return results
