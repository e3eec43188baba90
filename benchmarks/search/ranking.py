"""Cross-validated AUC and log loss of risk scores and scorecards, on folds that all tools share."""

from argparse import Namespace
from collections import defaultdict

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.search.cases import raw_tables
from benchmarks.search.folds import QUICK, TABLES, splits
from benchmarks.search.results import Results
from benchmarks.search.running import chosen_peers, run_tool, time_limit

CONTENDERS = {
    "pactron, 5 terms": ("pactron", {"max_terms": 5}),
    "imodels, 5 terms": ("imodels", {"max_terms": 5, "conditions": True}),
    "pactron, 10 terms": ("pactron", {"max_terms": 10}),
    "imodels, 10 terms": ("imodels", {"max_terms": 10, "conditions": True}),
    "pactron, 8 columns": ("pactron", {"max_terms": 20, "max_columns": 8}),
    "optbinning": ("optbinning", {}),
}


def _cell(figures: list[tuple[float, float]]) -> str:
    return "{:.4f} / {:.4f}".format(*np.mean(figures, axis=0))


def run(options: Namespace) -> Results:
    results, tools = Results(), ("pactron", *chosen_peers(options, ("imodels", "optbinning")))
    common = {"objective": "log-loss", "time_limit": time_limit(options, 1, 0.2), "repeat_seconds": 0}
    by_table: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for case in raw_tables(options, QUICK, among=TABLES):
        folds, row = splits(case, options.quick), {"Table": case.name}
        for heading, (tool, settings) in CONTENDERS.items():
            if tool not in tools:
                continue
            tasks = [
                case.task(
                    X=case.X.iloc[train], y=case.y[train], X_test=case.X.iloc[test], **common, **settings
                )
                | {"warm": fold == 0}
                for fold, (train, test) in enumerate(folds)
            ]
            figures = []
            for outcome, (_, test) in zip(run_tool(tool, tasks, options, case.name), folds, strict=True):
                auc, loss = (
                    roc_auc_score(case.y[test], outcome["risks"]),
                    log_loss(case.y[test], outcome["risks"]),
                )
                results.record(case.name, heading, outcome, auc=auc, test_log_loss=loss)
                figures.append((auc, loss))
            by_table[heading].append(tuple(np.mean(figures, axis=0)))
            row[heading] = _cell(figures)
        results.rows.append(row)
    if results.rows:
        results.rows.append({"Table": "mean", **{heading: _cell(each) for heading, each in by_table.items()}})
        results.findings.append("A cell is the AUC, then the mean log loss in nats.")
    return results
