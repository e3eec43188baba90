"""CPU seconds of a first fit, which compiles, and of the next process's, on the built-in example."""

import tempfile
from argparse import Namespace

from benchmarks.search.proofs import example
from benchmarks.search.results import Results
from benchmarks.search.running import chosen_peers, run_tool


def run(options: Namespace) -> Results:
    results, compiling = Results(), {}
    task = example().task(max_terms=3, time_limit=None, warm=False, repeat_seconds=0, conditions=True)
    task["objective"] = options.objective
    # imodels compiles for minutes, so a quick run leaves it out.
    for tool in ("pactron", *chosen_peers(options, () if options.quick else ("release", "imodels"))):
        with tempfile.TemporaryDirectory() as cache:
            first, second = (
                results.record(run, tool, run_tool(tool, [task], options, run, NUMBA_CACHE_DIR=cache)[0])
                for run in ("first fit", "second fit")
            )
        compiling[tool] = first["cpu_seconds"] - second["cpu_seconds"]
        results.rows.append(
            {
                "Tool": tool,
                "First fit, CPU s": f"{first['cpu_seconds']:.1f}",
                "Next process, CPU s": f"{second['cpu_seconds']:.1f}",
                "Compiling, CPU s": f"{compiling[tool]:.1f}",
            }
        )
    if "imodels" in compiling:
        results.findings.append(
            f"Compiling takes {compiling['pactron'] / compiling['imodels']:.1%} of imodels' time."
        )
    return results
