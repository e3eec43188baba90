"""CPU time to evaluate a million rows, and to predict them: `python -m benchmarks.evaluation`."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from pactron import DiscretePerceptron

ROWS, COLUMNS, REPEATS = 1_000_000, 10, 3


def table(rows: int, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    random = np.random.default_rng(seed)
    cells = random.normal(size=(rows, COLUMNS)).round(2)
    y = (cells[:, :5].sum(axis=1) + random.normal(size=rows) > 1).astype(int)
    return pl.DataFrame(cells, [f"c{index}" for index in range(COLUMNS)]), y


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least_time(work, *arguments) -> float:
    times = []
    for _ in range(REPEATS):
        start = cpu_seconds()
        work(*arguments)
        times.append(cpu_seconds() - start)
    return min(times)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "pactron", *map(str, arguments)], check=True, capture_output=True)


def show(where: str, predict: float, evaluate: float) -> None:
    print(f"{where}: predict {predict:.2f} s, evaluate {evaluate:.2f} s, ratio {evaluate / predict:.1f}")


def main() -> None:
    model = DiscretePerceptron(5, time_limit=2).fit(*table(2000, 0)).model_
    X, y = table(ROWS, 1)
    show("Python", least_time(model.predict, X), least_time(model.evaluate, X, y))
    with TemporaryDirectory() as folder:
        card, data, output = (Path(folder) / name for name in ("card.json", "rows.csv", "out.csv"))
        model.save(card)
        X.with_columns(y=y).write_csv(data)
        show(
            "Command line",
            least_time(command, "predict", card, data, "-o", output),
            least_time(command, "evaluate", card, data, "--target", "y"),
        )


if __name__ == "__main__":
    main()
