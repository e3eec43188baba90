"""The cost of reading a CSV file: beside Polars alone, and as the rows grow tenfold.

Each figure is the best of a few runs in a fresh process, without the imports.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.scale import peak_megabytes, write_table


def _measure(reader: str, path: str, repeats: int) -> None:
    import polars as pl

    from pactron.tables.for_training import read_training

    before, best, peak = peak_megabytes(), {"wall": float("inf"), "cpu": float("inf")}, 0.0
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        pl.read_csv(path) if reader == "polars" else read_training(path, "label")
        best["wall"] = min(best["wall"], time.perf_counter() - wall)
        best["cpu"] = min(best["cpu"], time.process_time() - cpu)
        peak = peak or peak_megabytes() - before
    print(json.dumps({**best, "megabytes": peak}))


def _in_new_process(reader: str, path: Path, repeats: int) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.reading", "--measure", reader, str(path), str(repeats)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _line(title: str, one: dict[str, float], other: dict[str, float]) -> str:
    ratios = (
        f"{key} {one[key]:.2f} / {other[key]:.2f} = {one[key] / max(other[key], 1e-9):.2f}" for key in one
    )
    return f"{title}: {', '.join(ratios)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the rows, once")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        reader, path, repeats = options.measure
        return _measure(reader, path, int(repeats))
    rows, repeats = (200_000, 1) if options.quick else (1_000_000, 3)
    with tempfile.TemporaryDirectory() as folder:
        small, large, long = (Path(folder, f"{name}.csv") for name in ("small", "large", "long"))
        write_table(small, rows // 10)
        write_table(large, rows)
        write_table(long, rows, decimals=None)
        ours = _in_new_process("pactron", large, repeats)
        print(_line(f"{rows:,} rows, pactron / Polars", ours, _in_new_process("polars", large, repeats)))
        print(_line(f"{rows:,} / {rows // 10:,} rows", ours, _in_new_process("pactron", small, repeats)))
        both = (_in_new_process(reader, long, repeats) for reader in ("pactron", "polars"))
        print(_line("With 17-digit numbers, pactron / Polars", *both))
    return None


if __name__ == "__main__":
    main()
