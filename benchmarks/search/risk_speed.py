"""Proofs of the least log loss beside the plain exact search, where that takes over a second."""

from argparse import Namespace
from statistics import geometric_mean

from benchmarks.search.cases import known_risk_optima
from benchmarks.search.results import Results, seconds
from benchmarks.search.running import require, run_tool

QUICK = ("coupon",)


def run(options: Namespace) -> Results:
    require("baseline", options)
    results, ratios = Results(), dict[int, list[float]]()
    for case, optimum in known_risk_optima(options, QUICK):
        for ridge in (0, 1):
            task = case.task(objective="log-loss", ridge=ridge, time_limit=None)
            ours, theirs = (
                results.record(case.name, tool, run_tool(tool, [task], options, case.name)[0], ridge=ridge)
                for tool in ("pactron", "baseline")
            )
            losses = [ours["objective"], theirs["objective"], *[optimum] * (ridge == 0)]
            if not ours["proven"] or max(losses) - min(losses) > 1e-7 * max(losses):
                raise AssertionError(f"The losses on {case.name} differ: {losses}.")
            ratios.setdefault(ridge, []).append(theirs["seconds"] / ours["seconds"])
            results.rows.append(
                {
                    "Table": case.name,
                    "Ridge": str(ridge),
                    "Loss": f"{ours['objective']:,.2f}",
                    "pactron, s": seconds(ours["seconds"]),
                    "Peak MiB": f"{ours['peak_mib']:.0f}",
                    "Baseline, s": seconds(theirs["seconds"]),
                    "Ratio": f"{ratios[ridge][-1]:.1f}",
                }
            )
    results.findings += [
        f"With ridge {ridge}: {geometric_mean(each):.1f} times the baseline in geometric mean."
        for ridge, each in ratios.items()
    ]
    return results
