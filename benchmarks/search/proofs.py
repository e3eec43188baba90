"""How far the default options get on every raw table and on the built-in example."""

from argparse import Namespace
from collections.abc import Iterator

from sklearn.datasets import load_breast_cancer

from benchmarks.search.cases import Case, is_wanted, raw_tables
from benchmarks.search.results import Results, seconds
from benchmarks.search.running import Outcome, chosen_peers, run_tool, time_limit

QUICK = ("wisconsin", "banknote", "diagnosis")


def example() -> Case:
    X, benign = load_breast_cancer(return_X_y=True)
    return Case("breast-cancer example", X, 1 - benign)


def cases(options: Namespace) -> Iterator[Case]:
    yield from raw_tables(options, QUICK)
    if is_wanted(example().name, options, QUICK):
        yield example()


def _reach(ours: Outcome) -> str:
    gap = 1 - ours["lower_bound"] / max(ours["objective"], 1e-300)
    return "optimal" if ours["proven"] else f"up to {ours['proven_terms']} terms; gap {gap:.1%}"


def run(options: Namespace) -> Results:
    results, limit, proven = Results(), time_limit(options, 30, 2), 0
    settings = {"time_limit": limit, "objective": options.objective, "max_terms": options.max_terms}
    if options.min_sensitivity:
        settings["min_sensitivity"] = options.min_sensitivity
    peers = chosen_peers(options, ("release",) if options.release else ())
    for case in cases(options):
        [ours] = run_tool("pactron", [case.task(**settings)], options, case.name)
        proven += results.record(case.name, "pactron", ours)["proven"]
        row = {
            "Table": case.name,
            "Rows": f"{len(case.y):,}",
            "Candidates": f"{ours['candidates']:,}",
            "Objective": f"{ours['objective']:,.{1 if options.objective == 'log-loss' else 0}f}",
            "Fit, s": seconds(ours["seconds"]),
            "Proven": _reach(ours),
            "Peak MiB": f"{ours['peak_mib']:.0f}",
        }
        if "guess_ratio" in ours:
            row["Guess ÷ time left"] = f"{ours['guess_ratio']:.2f}"
        if peers:
            [theirs] = run_tool("release", [case.task(**settings)], options, case.name)
            if ours["proven"] and theirs["proven"] and ours["card"] != theirs["card"]:
                raise AssertionError(f"The release has another card on {case.name}.")
            row["Release, s"] = seconds(results.record(case.name, "release", theirs)["seconds"])
        results.rows.append(row)
    results.findings.append(f"Proven optimal within {limit:g} s: {proven} of {len(results.rows)}.")
    return results
