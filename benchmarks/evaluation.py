"""CPU time to evaluate a million rows, and to predict them: `python -m benchmarks.evaluation [TABLE ...]`."""

import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import pactron

ROWS, REPEATS = 1_000_000, 3


def numbers(rows: int, seed: int, columns: int = 10) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    cells = random.normal(size=(rows, columns)).round(2)
    y = (cells[:, :5].sum(axis=1) + random.logistic(size=rows) > 3).astype(int)
    return pl.DataFrame(cells, [f"c{index}" for index in range(columns)]).with_columns(y=y)


def loans(rows: int, seed: int) -> pl.DataFrame:
    """An identifier, a date, a branch, a bureau's score, 20 more numbers and 3 columns of text."""
    random = np.random.default_rng(seed + 100)
    return numbers(rows, seed, 20).with_columns(
        loan_id=f"L{seed}-" + pl.lit(pl.Series(random.permutation(rows))).cast(str),
        opened=np.datetime64(f"202{seed}-01-01") + random.integers(0, 365, rows).astype("timedelta64[D]"),
        branch=random.integers(1, 21, rows),
        bureau=(680 - 30 * (pl.col("c0") + random.normal(size=rows))).round().cast(int),
        **{
            name: random.choice(["north", "south", "east", "west"], rows)
            for name in ("region", "born", "desk")
        },
    )


# Each table, the options of its fit, and those of each evaluation.
NO_PARTS = ("--centre", "none", "--date", "none")
TABLES = {
    "numbers": (numbers, {}, [()]),
    "loans": (
        loans,
        {"pdo": 20, "ignore": "bureau", "centre": "branch", "date": "opened"},
        [NO_PARTS, (), ("--by", "region", "--against", "bureau")],
    ),
}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least_time(*arguments: object) -> float:
    times = []
    for _ in range(REPEATS):
        start = cpu_seconds()
        subprocess.run(
            [sys.executable, "-m", "pactron", *map(str, arguments)], check=True, capture_output=True
        )
        times.append(cpu_seconds() - start)
    return min(times)


def main() -> None:
    warnings.simplefilter("ignore", pactron.PactronWarning)
    for name in sys.argv[1:] or TABLES:
        table, fitted, evaluations = TABLES[name]
        with TemporaryDirectory() as folder:
            card, data, output = (Path(folder) / each for each in ("card.json", "rows.csv", "out.csv"))
            pactron.fit(table(4000, 0), "y", max_terms=5, time_limit=2, n_jobs=1, **fitted).save(card)
            table(ROWS, 1).write_csv(data)
            predict = least_time("predict", card, data, "-o", output)
            print(f"{name}: predict {predict:.1f} s", flush=True)
            for options in evaluations:
                evaluate = least_time("evaluate", card, data, *options)
                print("  evaluate", *options, f"{evaluate:.1f} s, ratio {evaluate / predict:.2f}", flush=True)


if __name__ == "__main__":
    main()
