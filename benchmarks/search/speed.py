"""The speed suite of known optima, beside the plain exact search."""

from argparse import Namespace
from statistics import geometric_mean

from benchmarks.search.cases import Case, known_optima
from benchmarks.search.results import Results, seconds
from benchmarks.search.running import Outcome, chosen_peers, run_tool, time_limit

QUICK = ("haberman", "breastcancer", "adult, 6")


def check_optimum(case: Case, tool: str, outcome: Outcome) -> None:
    """A time means nothing if the answer is wrong."""
    errors, bound = outcome["errors"], outcome.get("lower_bound", 0)
    if not bound <= case.optimum <= errors or (outcome["proven"] and errors != case.optimum):
        raise AssertionError(f"{tool} gives {bound} to {errors} errors on {case.name}, not {case.optimum}.")


def run(options: Namespace) -> Results:
    results, ratios = Results(), []
    peers = chosen_peers(options, ("baseline", "release") if options.release else ("baseline",))
    for case in known_optima(options, QUICK, speed_suite=True):
        task = case.task(numeric="raw", time_limit=time_limit(options, None, 10))
        found = {}
        for tool in ("pactron", *peers):
            found[tool] = results.record(case.name, tool, run_tool(tool, [task], options, case.name)[0])
            check_optimum(case, tool, found[tool])
        ours = found["pactron"]
        row = {
            "Table, terms, weight": case.name,
            "Errors": f"{ours['errors']:,}",
            "Best found, s": seconds(ours["best_seconds"]),
            "Proof, s": seconds(ours["seconds"]) if ours["proven"] else "none",
            "Peak MiB": f"{ours['peak_mib']:.0f}",
        }
        if "release" in peers:
            row["Release, s"] = seconds(found["release"]["seconds"])
        if "baseline" in peers:
            ratios.append(found["baseline"]["seconds"] / ours["seconds"] if ours["proven"] else None)
            row["Baseline, s"] = seconds(found["baseline"]["seconds"])
            row["Ratio"] = "" if ratios[-1] is None else f"{ratios[-1]:.1f}"
        results.rows.append(row)
    if ratios and None not in ratios:
        results.findings.append(
            f"Speed over the baseline: {geometric_mean(ratios):.1f} times in geometric mean, "
            f"and at least {min(ratios):.1f} times."
        )
    return results
