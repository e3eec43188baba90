"""Two whole studies on public tables, by pactron's commands alone: python -m benchmarks.studies FOLDER

The folder gets the models, the reports and the SQL. The tables are under PACTRON_SHARED, or ../shared.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import polars as pl

TABLES = Path(os.environ.get("PACTRON_SHARED", "../shared")).resolve() / "data" / "studies"
COLUMNS = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]
# McLernon and others (Annals of Internal Medicine, 2023), for a Cox model of size, nodes and grade.
PUBLISHED = "0.68 (0.62 to 0.73) | 1.02 | 1.06 | 0.22"


def align(folder: Path) -> None:
    """Both cohorts get the tumour's size in bands, and recurrence or death as their outcome."""
    rotterdam, german = (
        pl.read_csv(TABLES / name, infer_schema_length=None) for name in ("rotterdam.csv", "gbsg.csv")
    )
    rotterdam.select(
        *COLUMNS,
        rfstime=pl.when(pl.col("recur") == 1).then("rtime").otherwise("dtime").round(),
        status=pl.max_horizontal("recur", "death"),
    ).write_csv(folder / "rotterdam.csv")
    band = (pl.col("size") > 20).cast(int) + (pl.col("size") > 50).cast(int)
    german = german.with_columns(size=band.replace_strict({0: "<=20", 1: "20-50", 2: ">50"}))
    german.select(*COLUMNS, "rfstime", "status").write_csv(folder / "gbsg.csv")


def run(folder: Path, command: str) -> Any:
    print("pactron", command, flush=True)
    words = [sys.executable, "-m", "pactron", *shlex.split(command)]
    printed = subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(printed) if "--json" in words else printed


def _validated(found: dict[str, Any]) -> str:
    low, high = found["auc_interval"]
    ratio, slope = found["calibration"]["observed_expected"], found["follow_up"]["hazard_slope"]
    return f"{found['auc']:.3f} ({low:.2f} to {high:.2f}) | {ratio:.2f} | {slope:.2f} | {found['brier']:.3f}"


def clinical(folder: Path) -> None:
    align(folder)
    outcome = "rotterdam.csv --target status --time rfstime --horizon 1826"
    run(folder, f"describe {outcome} -o table-1.html")
    run(folder, f"fit {outcome} --bootstrap 50 -o all.json")
    run(folder, f"fit {outcome} --ignore age,meno,pgr,er,hormon -o three.json")
    found = {name: run(folder, f"evaluate {name}.json gbsg.csv --json") for name in ("all", "three")}
    run(folder, "report all.json gbsg.csv --training rotterdam.csv --for clinical -o paper.docx")
    print("| Model | AUC | Observed / expected | Slope of the hazards | Brier score |")
    print(
        f"| Published | {PUBLISHED} |",
        *(f"| {name} | {_validated(each)} |" for name, each in found.items()),
        sep="\n",
    )


def credit(folder: Path) -> None:
    loans = f"{shlex.quote(str(TABLES / 'lending_club.csv'))}"
    run(folder, f"describe {loans} --target loan_status")
    fit = f"fit {loans} --target loan_status --date issue_d --pdo 20 --rule-in 80% -o loans.json --json"
    later = run(folder, fit)["validation"]
    print(run(folder, "show loans.json"))
    run(folder, "export loans.json -o loans.sql")
    run(folder, f"report loans.json {loans} --for credit -o committee.docx")
    print(f"On the {later['rows']:,} later loans, Gini is {later['gini']:.3f} and KS {later['ks']:.3f}.")


if __name__ == "__main__":
    (place := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    clinical(place)
    credit(place)
