"""Each objective and kind of term, through each output. tests/export checks the exported code itself."""

import csv
import json
import math
import re

import pytest

from pactron import load
from pactron.cli.main import run
from tests.training.outcomes import STAGES, patients, write_patients

# The options that put a kind of term on the card, and its operators.
KINDS = {
    "cut": (["--required", "age"], {">"}),
    "level": (["--required", "job", "--no-level-sets"], {"="}),
    "set": (["--required", "job", "--level-sets"], {"in"}),
    "order": (["--required", "stage", "--order", f"stage={','.join(STAGES)}"], {">=", "<"}),
    "code": (["--ignore", "age,job,stage,dose", "--special=-7"], {"=="}),
    "missing": (["--ignore", "age,job,stage,months", "--cuts", "dose=1"], {"missing"}),
    "steps": (["--required", "age", "--steps", "age=20"], {"per"}),
    "raw": (["--required", "age", "--numeric", "raw", "--max-weight", 30], {"times"}),
    "fixed": (["--bins", "age=30.125,45,60,75", "--shape", "monotone"], {">", "<="}),
    "bins": (["--max-columns", 1, "--required", "age", "--pdo", 20], {">"}),
}


@pytest.fixture(
    scope="module", params=[(each, kind) for each in ("errors", "log-loss") for kind in KINDS], ids="-".join
)
def fitted(request, tmp_path_factory):
    objective, kind = request.param
    folder = tmp_path_factory.mktemp("fit")
    data, model = write_patients(folder / "rows.csv", shift=0.5), folder / "card.json"
    options, operators = KINDS[kind]
    arguments = ["fit", data, "--target", "ill", "--objective", objective, "--max-terms", 2, *options]
    assert run([*map(str, arguments), "--jobs", "1", "-o", str(model)]) == 0
    assert operators & {term.op for term in load(model).terms}
    return model, data, write_patients(folder / "new.csv", seed=1, shift=0.5)


def test_every_output_works_or_says_why_not(fitted, cli, tmp_path, short_workbooks):
    model, data, new = fitted
    card = load(model)
    scored = list(csv.DictReader(cli("predict", model, new, "--risk").out.splitlines()))
    X = patients(seed=1, shift=0.5)[0]
    assert [float(row["score"]) for row in scored] == [float(score) for score in card.scores(X)]
    assert json.loads(cli("show", model, "--json").out)["status"] == "optimal"
    (tmp_path / "card.txt").write_text(cli("show", model, "--editable").out)
    for arguments in (
        ["show", model, "--details"],
        ["verify", model, data, "--optimality", "--jobs", 1],
        ["evaluate", model, new],
        ["monitor", model, new],
        ["report", model, "-o", tmp_path / "report.html"],
        ["import", tmp_path / "card.txt", "-o", tmp_path / "typed.json"],
        *(["export", model, "-o", tmp_path / f"card.{end}"] for end in ("h", "sql", "onnx", "md", "xlsx")),
    ):
        result = cli(*arguments)
        assert result.status == 0, (arguments, result.err)
    assert (load(tmp_path / "typed.json").predict(X) == card.predict(X)).all()
    zones = cli("threshold", model, new, "--min-sensitivity", 0.5)
    assert zones.status == 0 or (zones.status == 3 and "lowest score" in zones.err)
    has_bins = all(term.is_condition for term in card.terms)
    reasons = cli("predict", model, new, "--reasons", 2)
    assert reasons.status == 0 if has_bins else reasons.status == 2 and "has no bins" in reasons.err
    pmml = cli("export", model, "--to", "pmml")
    assert pmml.status == 0 or (not has_bins and pmml.status == 2 and "PMML" in pmml.err)


def closeness(phrase, cell):
    """How exactly a printed bin names a cell, read as a person would. 0 if it does not hold."""
    *others, last = phrase.split(", or ")
    if others:
        return max(closeness(part, cell) for part in (*others, last))
    if phrase == "missing" or cell == "":
        return 3 * (phrase == "missing" and cell == "")
    if phrase == "anything else":
        return 1
    if found := re.fullmatch(r"(?:> (\S+))?(?:(?: to|<=) (\S+))?", phrase):
        return 2 * (float(found[1] or "-inf") < float(cell) <= float(found[2] or "inf"))
    if found := re.fullmatch(r"(\d+)(?: to (\d+)| or (more|less))?", phrase):
        first, last = -math.inf if found[3] == "less" else int(found[1]), int(found[2] or found[1])
        return 2 * (first <= max(math.ceil(float(cell)), 0) <= (math.inf if found[3] == "more" else last))
    return 3 * (cell in phrase.removeprefix("= ").split(", "))


def printed_bins(printed):
    """Each column's phrases with their points. The start has no phrase."""
    _, header, *lines = printed.split("\n\n")[0].splitlines()
    value, end = header.index("Value"), header.index("Points") + len("Points")
    columns = {}
    for line in lines:
        bins = columns.setdefault(line[:value].strip() or [*columns][-1], [])
        phrase, _, points = line[value:end].rpartition(" ")
        bins.append((phrase.strip(), int(points)))
    return columns


@pytest.mark.parametrize("objective", ["errors", "log-loss"])
def test_the_printed_scorecard_alone_gives_the_credit_score_and_the_reasons(cli, tmp_path, objective):
    data, model = write_patients(tmp_path / "rows.csv", rows=1500), tmp_path / "card.json"
    options = [
        "--ignore",
        "smoker,stage",
        "--special=-7",
        "--level-sets",
        "--max-columns",
        4,
        "--max-terms",
        4,
    ]
    printed = cli(
        "fit", data, "--target", "ill", "--objective", objective, *options, "--pdo", 40, "-o", model
    ).out
    columns = printed_bins(printed)
    [(_, start)] = columns.pop("To start with")
    cutoff = int(re.search(r"A (?:score|total) below (\d+) predicts", printed)[1])
    assert sum(map(len, columns.values())) >= 6
    best = {
        name: max(points for phrase, points in bins if phrase not in ("missing", "= -7"))
        for name, bins in columns.items()
    }
    for row in csv.DictReader(cli("predict", model, data, "--reasons", 2).out.splitlines()):
        earned = {
            name: max((closeness(phrase, row[name]), points) for phrase, points in bins)[1]
            for name, bins in columns.items()
        }
        score = start + sum(earned.values())
        assert (int(row["credit_score"]), row["prediction"]) == (score, str(int(score < cutoff)))
        lost = sorted(
            (name for name in best if earned[name] < best[name]), key=lambda name: earned[name] - best[name]
        )
        assert [row["reason_1"], row["reason_2"]] == [*lost, "", ""][:2]
