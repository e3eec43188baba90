"""The jobs `formula`, `bounds`, `shatter`, `trace` and `reproduce`, called without a command line."""

import csv
from math import ceil, comb, e, exp, log, log2, sqrt

import pytest

from pactron import theory
from pactron.documents.text import as_text
from pactron.options.teaching import (
    BoundsOptions,
    FormulaOptions,
    ReproduceOptions,
    ShatterOptions,
    TraceOptions,
)
from pactron.workflows.formula import formula
from pactron.workflows.reproduce import reproduce
from pactron.workflows.teaching import bounds, shatter, trace

AT = {"features": 2, "max_weight": 4, "rows": 900, "epsilon": 0.05, "risk": 0.1, "confidence": 0.9}
AT |= {"variance": 0.2, "bound": 0.8, "radius": 2, "norm": 3, "margin": 0.5, "c1": 2, "c2": 7}
n, eps, R, delta, v, N = 900, 0.05, 0.1, 0.1, 3, 288


def kl(a, b):
    return a * log(a / b) + (1 - a) * log((1 - a) / (1 - b))


def tenth(rows):
    return sqrt(log(2 / delta) / (2 * rows)) + 2 * sqrt(
        R * (v * (1 + log(2 * rows / v)) + log(8 / delta)) / rows
    )


def coprime(length):
    return 4**length - 2**length - 1


def upper(eps, delta):
    return 128 * v / eps**2 * log(64 * v / eps**2) + 8 / eps**2 * (8 * v * log(e / v) + 2 * log(4 / delta))


TENTH_ROWS = next(rows for rows in range(3, 10**5) if tenth(rows) <= eps)
SIDES = [c * (v + log(1 / delta)) / eps**2 for c in (2, 7)]
EXPECTED = {
    "equation-1": [2 * 578 * exp(-2 * n * eps**2)],
    "equation-2": [2 * exp(-n * eps**2 / (2 * (0.2 + 0.8 * eps / 3)))],
    "equation-3": [2 * exp(-n * kl((0.2 + 0.8 * eps) / 0.84, 0.2 / 0.84))],
    "equation-4": [2 * 578 * exp(-n * eps**2 / (2 * (1 - R) * (R + eps / 3)))],
    "equation-5": [2 * 578 * exp(-n * kl(R + eps, R))],
    "erm-lemma": [2 * eps],
    "equation-6": [4 * (1 - R) * (2 * R + eps / 3) * log(2 * N / delta) / eps**2],
    "equation-7": [log(2 * N / delta) / kl(R + eps / 2, R)],
    "equation-8": [2 * log(2 * N / delta) / eps**2],
    "weight-bits": [ceil(log2(9))],
    "b-bit-rows": [2 * (4 * 3 * log(2) + log(2 / delta)) / eps**2],
    "equation-9": [4 * exp(v * (1 + log(2 * n / v)) - n * eps**2 / 4)],
    "chernoff-step": [sqrt(log(1 / delta) / (2 * n))],
    "equation-10": [tenth(n)],
    "equation-10-rows": [TENTH_ROWS],
    "break-even": [TENTH_ROWS, TENTH_ROWS * eps**2 / (4 * (1 - R) * (2 * R + eps / 3)) - log(2 / delta)],
    "hyperplanes": [sum(comb(3, i) * 2 ** (2 - i) * coprime(3 - i) for i in range(3)) - 1],
    "coprime-tuples": [coprime(2)],
    "vc-dimension": [v],
    "mistake-bound": [5 * 9 / 0.25],
    "uniform-convergence": SIDES,
    "agnostic": SIDES,
    "realizable": [2 * (v + log(1 / delta)) / eps, 7 * (v * log(1 / eps) + log(1 / delta)) / eps],
    "upper-bound": [upper(eps, delta)],
    "example-upper-bound": [upper(0.1, 1 / 8)],
    "lower-bound": [v / (512 * eps**2)],
    "anthony-bartlett": [v / (320 * eps**2)],
}


@pytest.mark.parametrize("name", theory.FORMULAS)
def test_each_formula_gives_its_expression(name):
    wanted = set(theory.FORMULAS[name].arguments)
    wanted |= {"features"} if wanted & {"vc_dimension", "classifiers"} else set()
    wanted |= {"max_weight"} if "classifiers" in wanted else set()
    result = formula(name, FormulaOptions(**{key: value for key, value in AT.items() if key in wanted}))
    values = result.as_json()["values"]
    assert [found["value"] for found in values[:2]] == pytest.approx(EXPECTED[name], rel=1e-9)
    assert f"({values[0]['standing']})" in as_text(result.document())


def test_a_figure_comes_back_as_bytes_and_only_on_request():
    assert bounds(BoundsOptions(curves=("equation-8",)), "pdf").figure.startswith(b"%PDF")
    assert shatter(ShatterOptions(), "png").figure.startswith(b"\x89PNG")
    assert b"<svg" in trace((), TraceOptions(max_iter=1), image_format="svg").figure
    assert shatter(ShatterOptions()).figure is None


def test_reproduce(tmp_path):
    made = reproduce(tmp_path / "new", ReproduceOptions(repeats=3)).as_json()

    def rows(name):
        return list(csv.DictReader((tmp_path / "new" / name).read_text().splitlines()))

    assert sorted(made["files"]) == sorted(map(str, (tmp_path / "new").iterdir())) and len(made["files"]) == 7
    assert all(
        (tmp_path / "new" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        for name in ("figure-1", "figure-2", "learning-curves")
    )
    verdicts = {found["printed"]: (found["recomputed"], found["verdict"]) for found in made["examples"]}
    assert verdicts["45083"] == ("45083", "reproduced")
    assert verdicts["5.58e16"] == ("5.18e14", "not reproduced")
    assert verdicts["377943"] == ("382379", "corrected")
    first = next(row for row in rows("figure-1.csv") if row["best_error"] == "0.1")
    assert (first["planner"], first["equation_6"], first["equation_8"]) == ("1515", "2918", "7482")
    assert {row["panel"] for row in rows("figure-2.csv")} == set("abcd")
    curves = rows("learning-curves.csv")
    assert all(
        float(row["best_error"]) <= float(row["true_error"]) + 1e-12 <= float(row["planner"])
        for row in curves
    )
    assert float(curves[0]["true_error"]) > float(curves[8]["true_error"]) == pytest.approx(0.1)
