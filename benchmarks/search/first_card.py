"""Training log loss on imodels' own conditions, in three times the time of its fit."""

from argparse import Namespace
from itertools import product

from benchmarks.search.cases import raw_tables
from benchmarks.search.folds import QUICK, TABLES
from benchmarks.search.results import Results, seconds, yes_no
from benchmarks.search.running import chosen_peers, require, run_tool, title

_TIMES = 3


def run(options: Namespace) -> Results:
    require("imodels", options)
    results, good, quick = Results(), 0, 0
    jobs = list(product(raw_tables(options, QUICK, among=TABLES), (5, 10)))
    tasks = [case.task(max_terms=terms, objective="log-loss", repeat_seconds=0.3) for case, terms in jobs]
    found = {"imodels": run_tool("imodels", [task | {"conditions": True} for task in tasks], options, "all")}
    tasks = [
        task | {"X": theirs["conditions"][0], "ridge": 0, "whole_seconds": _TIMES * theirs["seconds"]}
        for task, theirs in zip(tasks, found["imodels"], strict=True)
    ]
    for tool in ("pactron", *chosen_peers(options, ("fasterrisk",))):
        found[tool] = run_tool(tool, tasks, options, "all")
    for place, (case, terms) in enumerate(jobs):
        row = {"Table": case.name, "Terms": str(terms)}
        for tool, outcomes in found.items():
            outcome = results.record(case.name, tool, outcomes[place], terms=terms)
            row[title(tool)] = f"{outcome['log_loss']:,.1f} in {seconds(outcome['seconds'])} s"
        ours, theirs = found["pactron"][place], found["imodels"][place]
        as_good = ours["log_loss"] <= theirs["log_loss"] * (1 + 1e-8)
        in_time = ours["seconds"] <= _TIMES * theirs["seconds"]
        good, quick = good + as_good, quick + (as_good and in_time)
        results.rows.append(row | {"As good": yes_no(as_good), "In time": yes_no(in_time)})
    peaks = ", ".join(f"{title(tool)} {each[-1]['peak_mib']:.0f}" for tool, each in found.items() if each)
    results.findings += [
        f"As good as imodels: {good} of {len(jobs)}; and in time: {quick}.",
        f"Peak MiB: {peaks}.",
    ]
    return results
