"""Proofs of the least log loss beside the plain exact search, where that takes over a second."""

from argparse import Namespace
from statistics import geometric_mean

from benchmarks.search.cases import known_risk_optima
from benchmarks.search.results import Results, seconds
from benchmarks.search.running import chosen_peers, run_tool

QUICK = ("coupon",)


def run(options: Namespace) -> Results:
    results, ratios = Results(), dict[tuple[str, int], list[float]]()
    peers = chosen_peers(options, ("baseline", "release") if options.release else ("baseline",))
    for case, optimum in known_risk_optima(options, QUICK):
        for ridge in (0, 1):
            task = case.task(objective="log-loss", ridge=ridge, time_limit=None)
            ours, *theirs = (
                results.record(case.name, tool, run_tool(tool, [task], options, case.name)[0], ridge=ridge)
                for tool in ("pactron", *peers)
            )
            losses = [*(each["objective"] for each in (ours, *theirs)), *[optimum] * (ridge == 0)]
            if not ours["proven"] or max(losses) - min(losses) > 1e-7 * max(losses):
                raise AssertionError(f"The losses on {case.name} differ: {losses}.")
            row = {
                "Table": case.name,
                "Ridge": str(ridge),
                "Loss": f"{ours['objective']:,.2f}",
                "pactron, s": seconds(ours["seconds"]),
                "Peak MiB": f"{ours['peak_mib']:.0f}",
            }
            for peer, outcome in zip(peers, theirs, strict=True):
                ratios.setdefault((peer, ridge), []).append(ratio := outcome["seconds"] / ours["seconds"])
                row |= {
                    f"{peer.capitalize()}, s": seconds(outcome["seconds"]),
                    f"Ratio to {peer}": f"{ratio:.2f}",
                }
            results.rows.append(row)
    results.findings += [
        f"With ridge {ridge}: {geometric_mean(each):.2f} times the speed of the {peer} in geometric mean."
        for (peer, ridge), each in ratios.items()
    ]
    return results
