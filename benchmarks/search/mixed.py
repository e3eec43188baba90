"""The threshold bound on and off, with `numeric="steps"` on tables that also have levels."""

from argparse import Namespace

from joblib import cpu_count

from benchmarks.search.cases import raw_datasets
from benchmarks.search.results import Results, seconds
from benchmarks.search.running import time_limit
from pactron.core.hypothesis import HypothesisClass
from pactron.search.find import find_best_card
from pactron.search.problem import Problem, Result, SearchSettings
from pactron.search.rules import Rules
from pactron.training.card_rows import with_terms

TABLES = ("german", "bank.", "Telco", "adult")
QUICK = ("Telco",)


def reach(result: Result) -> str:
    return f"{seconds(result.seconds)} s" if result.status == "optimal" else f"{result.covered:.1%} of sets"


def run(options: Namespace) -> Results:
    results, settings = Results(), SearchSettings(time_limit(options, 60, 5), cpu_count())
    for name, dataset in raw_datasets(options, QUICK, among=TABLES):
        problem = with_terms(
            Problem(dataset.table, dataset.labels.codes == 1, HypothesisClass(numeric="steps"))
        )
        on, off = (find_best_card(problem, settings, Rules(threshold_bound=used)) for used in (True, False))
        results.rows.append(
            {
                "Table": name,
                "Candidates": f"{on.candidates:,}",
                "Errors": f"{on.value:,}",
                "With the bound": reach(on),
                "Without": reach(off),
            }
        )
    return results
