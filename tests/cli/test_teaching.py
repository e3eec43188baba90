"""`pactron formula`, `bounds`, `shatter`, `trace` and `reproduce`: their flags, files and refusals."""

import json

import pandas as pd
import pytest
from PIL import Image

from pactron import reproduce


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
        ("formula 8 --features 2 --max-weight 4 --epsilon 1e-12", "--epsilon must be at least"),
        ("formula coprime-tuples --features 0 --max-weight 4", "--features must be"),
        ("formula 8 --json", "needs the option --features"),
        ("formula vc-dimension --features 2 --delta 0.2", "no use for the option --delta"),
        ("formula vc-dimension --features 2 --confidence 0.8", "no use for the option --confidence"),
        ("formula chernoff-step --rows 9 --delta 1e-30", "--delta must be at least"),
        ("formula agnostic --features 1000000000000000000 --epsilon 0.1", "--features must be at most"),
        ("bounds --at 0.1", "--at takes from 2"),
        ("bounds --across features --at 1,2.5", "--at must be a whole number"),
        ("bounds --break-even --max-weight 3", "no use for the option --max-weight"),
        ("shatter --point 1,2 --features 2", "--features or --point"),
        ("shatter --point 1,2,3 -o cube.png", "each --point needs two"),
        ("trace --start 1,2", "--start must be 3"),
        ("trace --order 0", "--order must be a whole number of at least 1"),
        ("trace --order 2,2", "twice"),
        ("trace --seed 1", "--order random"),
        ("reproduce --repeats 0 --sizes 5,9", "--sizes is for the simulation"),
        ("reproduce --repeats -1", "--repeats"),
    ],
)
def test_refusals(cli, command, said):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.err.count("\n")) == (2, 1) and said in outcome.err


def test_a_formula_without_arguments_shows_its_flags(cli):
    usage = cli("formula", "upper-bound").out
    assert "Options: --vc-dimension --epsilon [--confidence]\n" in usage
    assert "--features may stand for --vc-dimension." in usage


def test_curves_are_chosen_by_a_list_of_names(cli):
    names = ["printed-lower-bound", "lower-bound", "equation-8", "planner"]
    printed = json.loads(cli("bounds", "--features", 10, "--curve", ",".join(names), "--json").out)
    assert printed["rows"] == reproduce.compare_bounds("epsilon", names, features=10).rows


def test_a_table_is_traced_drawn_and_animated(cli, tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "$\\a$,b,ward,y\n0,1,n,no\n2.5,-1,s,yes\n1,1,n,no\n1.5,0,s,yes\n"
    )
    trace = ["trace", table, "--target", "y"]
    assert "Left out 'ward', as a trace takes only numbers" in cli(*trace).err
    found = json.loads(cli(*trace, "--ignore", "ward", "--json", "-o", tmp_path / "run.gif").out)
    assert found["updates"][0] == {"pass_number": 1, "row": 1, "weights": [0, -1], "intercept": -1}
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames == len(found["updates"]) > 1
    assert "exactly two columns" in cli(*trace, "--ignore", "ward,b", "-o", tmp_path / "run.png").err


@pytest.mark.parametrize("flag", ["-o", "--output"])
def test_an_error_names_the_flag_as_it_was_typed(cli, tmp_path, flag):
    same = tmp_path / "same.json"
    outcome = cli("fit", "--example", "breast-cancer", "--checkpoint", same, flag, same)
    assert f"the option {flag} name" in outcome.err


def test_a_stopped_trace_of_large_numbers_names_a_separator(cli, tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "year,metres,y\n1987,910000,0\n1990,880000,0\n1991,905000,1\n1995,870000,1\n"
    )
    said = cli("trace", table, "--target", "y").out
    assert "Raise --max-iter" in said and "w = (2, 0) and b = -3981" in said
    found = json.loads(cli("trace", table, "--target", "y", "--json").out)
    assert found["separable"] and found["mistake_bound"] > 10**18


def test_a_trace_takes_a_start_and_rows_counted_from_one(cli, tmp_path):
    found = json.loads(cli("trace", "--start", "-1,0.5,2", "--order", "3,1", "--json").out)
    assert found["updates"][0] == {"pass_number": 1, "row": 3, "weights": [3, -0.5], "intercept": 3}
    assert json.loads(cli("trace", "--order", "reverse", "--json").out)["updates"][0]["row"] == 10
    assert len({cli("trace", "--order", "random", "--seed", seed).out for seed in (1, 1, 2)}) == 2
    assert "0 updates" in cli("trace", "--start", "2,2,-3", "-o", tmp_path / "still.gif").out


def test_own_points_and_the_break_even_are_listed_and_drawn(cli, tmp_path):
    points = ["--point", "-1,0", "--point", "0,0", "--point", "2,0"]
    assert "- 2 s(-1, 0) + 3 s(0, 0) - s(2, 0) = 0" in cli("shatter", *points).out
    found = json.loads(cli("shatter", *points, "--json", "-o", tmp_path / "line.svg").out)
    assert (found["possible"], found["shattered"], len(found["labellings"])) == (6, False, 8)
    even = ["bounds", "--break-even", "--epsilon", "2.5%", "--at", "2,5"]
    assert "53781" in cli(*even).out
    assert json.loads(cli(*even, "--json", "-o", tmp_path / "even.svg").out)["values"][0]["bits"] == 17


def test_reproduce_takes_other_settings_and_sizes(cli, tmp_path):
    own = "--features 3 --max-weight 2 --best-error 20% --epsilon 0.1 --sizes 40,7 --repeats 1"
    assert json.loads(cli("reproduce", "-o", tmp_path, *own.split(), "--json").out)["simulation"]["runs"] == 4
    first, second, curves = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("figure-1", "figure-2", "learning-curves")
    )
    assert first[["features", "max_weight", "excess_error"]].drop_duplicates().to_numpy().tolist() == [
        [3, 2, 0.1]
    ]
    assert set(second["best_error"]) == {0.2} and list(curves["rows"]) == [7, 40, 7, 40]
