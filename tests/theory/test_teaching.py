"""`pactron formula`, `trace`, `shatter` and `bounds`, and the plots behind them."""

import json
from itertools import permutations
from math import ceil, comb, e, exp, log, log2, sqrt

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.optimize import linprog, minimize

from pactron import DataError, reproduce, theory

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
def test_each_formula_gives_its_expression_on_the_command_line(cli, name):
    wanted = set(theory.FORMULAS[name].arguments)
    wanted |= {"features"} if wanted & {"vc_dimension", "classifiers"} else set()
    wanted |= {"max_weight"} if "classifiers" in wanted else set()
    words = [f"--{key.replace('_', '-')}={value}" for key, value in AT.items() if key in wanted]
    values = json.loads(cli("formula", name, *words, "--json").out)["values"]
    assert [found["value"] for found in values[:2]] == pytest.approx(EXPECTED[name], rel=1e-9)
    assert f"({values[0]['standing']})" in cli("formula", name, *words).out


def test_the_formulas_in_the_common_order_agree_with_the_numbered_ones():
    assert theory.paper.vc_deviation(3, 900, 0.2) == theory.paper.equation_9(900, 0.2, 3)
    assert theory.paper.vc_excess_error(3, 900, 0.2) == theory.paper.equation_10(900, 3, 0.2)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("formula agnostik", "Did you mean 'agnostic'?"),
        ("formula 8 --features 2 --max-weight 4", "needs the option --epsilon."),
        ("formula 8 --features 2 --max-weight 4 --epsilon 5", "--epsilon must be"),
        ("formula vc-dimension --features 2 --rows 9", "no use for the option --rows"),
        ("formula chernoff-step --rows 9 --delta 0.1 --confidence 0.9", "not both"),
        ("bounds --curve planer", "Did you mean 'planner'?"),
        ("bounds --epsilon 0.1", "varies --epsilon"),
        ("bounds --across features --epsilon 2", "--epsilon must be"),
        ("bounds -o bounds.gif", "must end in"),
        ("shatter --features 3 -o cube.png", "--features 2"),
        ("shatter --features 13", "at most 12"),
        ("trace --max-iter 0", "--max-iter must be"),
    ],
)
def test_refusals(cli, command, said):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.err.count("\n")) == (2, 1) and said in outcome.err


def signed(points, labels):
    return np.array(labels)[:, None] * np.c_[points, np.ones(len(points))]


@pytest.mark.parametrize("features", [1, 2, 3, 6])
def test_shattering(features):
    found = theory.shatter(features)
    assert len({each.labels for each in found.labellings}) == 2 ** (features + 1)
    for each in found.labellings:
        assert (signed(each.points, each.labels) @ [*each.weights, each.intercept] > 0).all()
    points, labels = found.impossible.points, found.impossible.labels
    assert len(set(points)) == features + 2
    program = linprog(
        np.zeros(features + 1), -signed(points, labels), -np.ones(len(points)), bounds=(None, None)
    )
    assert program.status == 2  # Infeasible.
    assert tuple(np.sign(found.multipliers)) == labels
    assert not (np.array(found.multipliers) @ np.c_[points, np.ones(len(points))]).any()


def by_hand(rows):
    weights, trace = np.zeros(rows.shape[1]), []
    while (rows @ weights <= 0).any():
        for place, row in enumerate(rows):
            if row @ weights <= 0:
                weights = weights + row
                trace.append((place, *weights))
    return trace


@pytest.mark.parametrize("seed", range(4))
def test_the_trace_is_the_run_by_hand_and_its_bound_is_the_least_and_holds_in_any_order(seed):
    points = np.r_[np.random.default_rng(seed).integers(-4, 5, (3, 2)), [[3, 0], [-3, 0]]]
    labels = np.where(points @ [2, -1] > 0.5, 1, -1)
    rows, walk = signed(points, labels), reproduce.trace_updates(points, labels)
    assert [(each.row, *each.weights, each.intercept) for each in walk.updates] == by_hand(rows)
    assert max(len(by_hand(np.array(order))) for order in permutations(rows)) <= walk.mistake_bound
    widest = minimize(
        lambda w: w @ w, [4, -2, -1], constraints={"type": "ineq", "fun": lambda w: rows @ w - 1}
    )
    assert walk.mistake_bound == int((rows**2).sum(axis=1).max() * widest.fun + 1e-4)


def test_a_stopped_run_has_a_bound_only_if_the_rows_are_separable():
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    both, either = (reproduce.trace_updates(square, y, max_iter=2) for y in ([0, 0, 0, 1], [0, 1, 1, 0]))
    assert (both.converged, both.mistake_bound, either.converged, either.mistake_bound) == (
        False,
        51,
        False,
        None,
    )


@pytest.mark.parametrize(
    ("X", "y"),
    [([[1], [np.nan]], [0, 1]), ([["a"], ["b"]], [0, 1]), ([[1], [2]], [1, 1]), ([[1], [2]], [0, 1, 1])],
)
def test_a_trace_refuses_what_is_not_two_classes_of_points(X, y):
    with pytest.raises(DataError):
        reproduce.trace_updates(X, y)


def test_a_table_is_traced_drawn_and_animated(cli, tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "$\\a$,b,ward,y\n0,1,n,no\n2.5,-1,s,yes\n1,1,n,no\n1.5,0,s,yes\n"
    )
    trace = ["trace", table, "--target", "y"]
    assert "leave out 'ward' with the option --ignore" in cli(*trace).err
    found = json.loads(cli(*trace, "--ignore", "ward", "--json", "-o", tmp_path / "run.gif").out)
    assert found["updates"][0] == {"pass_number": 1, "row": 1, "weights": [0, -1], "intercept": -1}
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames == len(found["updates"]) > 1
    assert "exactly two columns" in cli(*trace, "--ignore", "ward,b", "-o", tmp_path / "run.png").err


def test_the_drawn_line_is_where_the_score_is_zero():
    walk, ax = reproduce.trace_updates(), Figure().add_subplot()
    assert reproduce.plot_update(walk, 5, ax) is ax
    shade, line, before = (np.vstack([path.vertices for path in each.get_paths()]) for each in ax.collections)
    for corners, update in ((line, walk.updates[4]), (before, walk.updates[3])):
        assert corners @ update.weights + update.intercept == pytest.approx(0, abs=1e-9)
    assert (shade @ walk.updates[4].weights + walk.updates[4].intercept).min() > -1e-9


def test_the_chosen_bounds_are_drawn_and_only_the_false_ones_are_crossed(cli):
    names = ["printed-lower-bound", "lower-bound", "equation-8", "planner"]
    found = reproduce.compare_bounds("epsilon", names, features=10)
    at = found.places.index(0.05)
    assert [found.rows[name][at] for name in names] == pytest.approx([35200, 8.59375, 21731, 3583])
    assert found.rows["lower-bound"][-1] is None
    lines = reproduce.plot_bounds(found, Figure().add_subplot()).lines
    assert [line.get_marker() == "x" for line in lines] == [True, False, False, False]
    assert all(("FALSE" in each.label) == (each.verdict == "false") for each in reproduce.CURVES.values())
    printed = json.loads(cli("bounds", "--features", 10, "--curve", ",".join(names), "--json").out)
    assert printed["rows"] == found.rows
