"""`pactron describe` reads a table as `fit` does, and prints or writes what `pactron.describe` gives."""

import json
import subprocess
import sys

import polars as pl
import pytest
from lxml import html
from matplotlib.figure import Figure

import pactron
from pactron.documents.blocks import Paper
from pactron.documents.page import as_page
from tests.description.cohort import cohort

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")


@pytest.fixture
def table(tmp_path):
    cohort().with_row_index("patient_id").write_csv(path := tmp_path / "cohort.csv")
    return path


def test_the_first_screen_is_short_and_ranks_the_columns(cli, table):
    shown = cli("describe", table, "--target", "died")
    lines = shown.out.splitlines()
    assert shown.status == 0 and len(lines) <= 20 and max(map(len, lines)) <= 88
    assert lines[4].split()[:2] == ["age", "strong"]
    assert ["noise", "within", "chance"] in [line.split()[:3] for line in lines[7:9]]
    assert "Left out as an identifier: 'patient_id'" in shown.err and "-9 in 'marker'" in shown.err


def test_json_python_and_the_roles_of_a_fit_agree(cli, table):
    options = [table, "--target", "died", "--positive", "no", "--ignore", "noise", "--json"]
    printed = json.loads(cli("describe", *options).out)
    roles = json.loads(cli("fit", *options, "--objective", "errors", "--max-terms", 1).out)["roles"]
    assert [each["name"] for each in printed["columns"]] == [n for n in roles if roles[n] == "predictor"]
    found = pactron.describe(pl.read_csv(table), "died", positive="no", ignore="noise")
    assert json.loads(json.dumps(found.as_json())) == printed
    assert printed["risk"] == pytest.approx((cohort()["died"] == "no").mean())
    for column in printed["columns"]:
        assert column["information_value"] == pytest.approx(
            sum(b["information_value"] for b in column["bins"])
        )


def test_table_one_states_each_denominator(cli, tmp_path):
    (path := tmp_path / "t.csv").write_text("fever,died\n" + "yes,1\n,1\nno,0\nyes,0\nno,0\n,0\nno,0\n" * 5)
    shown = cli("describe", path, "--target", "died", "--details", "--display-name", "fever=Fever").out
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    start = lines.index("Rows 35 25 10")
    assert lines[start + 1 : start + 4] == [
        "Fever yes 10 (40.0%) 5 (25.0%) 5 (100%) 2.45",
        "missing 10 (28.6%) 5 (20.0%) 5 (50.0%)",
        "rows with a value 25 20 5",
    ]
    assert "A bin marked * lacks one class" in shown


@pytest.mark.parametrize("ending", ["html", "docx", "md", "csv"])
def test_an_output_replaces_only_an_earlier_description(cli, table, tmp_path, ending):
    command = ["describe", table, "--target", "died", "--ignore", "marker,noise,ward,smoker", "-o"]
    path = tmp_path / f"out.{ending}"
    assert [cli(*command, path).status for _ in range(2)] == [0, 0]
    path.write_text("my notes\n")
    assert cli(*command, path).status == 2 and path.read_text() == "my notes\n"
    assert cli(*command, path, "--force").status == 0 and path.read_bytes() != b"my notes\n"


def test_a_description_does_not_replace_the_report_on_a_model(cli, table, tmp_path):
    (path := tmp_path / "report.html").write_text(as_page(Paper("Risk score for died = yes", [])))
    assert cli("describe", table, "--target", "died", "-o", path).status == 2


def test_the_page_and_its_plots_show_the_figures_and_keep_users_text_as_text(tmp_path):
    name = "<img src=x> $\\frac$"
    found = pactron.describe(cohort().select("died", **{name: "ward"}), "died")
    found.save(tmp_path / "page.html")
    page = html.parse(tmp_path / "page.html")
    assert not page.xpath("//img | //script") and len(page.xpath("//svg")) == 2
    assert name in page.xpath("//td/text()") and name in page.xpath("//svg//text/text()")
    dots = found.plot(name, Figure().add_subplot()).lines[-1].get_xdata()
    risks = cohort().group_by("ward").agg((pl.col("died") == "yes").mean()).sort("ward")["died"]
    assert list(dots) == pytest.approx(list(risks))


def test_the_csv_has_a_row_for_each_bin_and_no_formula(tmp_path):
    found = pactron.describe(cohort().rename({"ward": "=cmd()"}), "died")
    found.save(tmp_path / "bins.csv")
    written, frame = pl.read_csv(tmp_path / "bins.csv"), found.to_frame()
    assert written.select("rows", "risk").equals(frame.select("rows", "risk"))
    assert "'=cmd()" in written["column"] and "=cmd()" in frame["column"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("", 2, "--target"),
        ("--target died -o out.pdf", 2, "ends in"),
        ("--target died --bins ward=1", 2, "holds text"),
        ("--target died --bins agee=1", 1, "Did you mean 'age'"),
        ("--target died --ignore age,marker,ward,smoker,noise", 1, "no column"),
    ],
)
def test_refusals_name_the_cause(cli, table, options, status, cause):
    refused = cli("describe", table, *options.split())
    assert (refused.status, cause in refused.err) == (status, True), refused.err


def test_a_class_without_weight_is_refused():
    with pytest.raises(pactron.DataError, match="'yes' has no row that weighs"):
        pactron.describe(cohort().with_columns(w=(pl.col("died") == "no") * 1), "died", sample_weight="w")


def test_it_loads_neither_numba_nor_scikit_learn(table):
    program = (
        f"import sys, pactron; pactron.describe({str(table)!r}, 'died');"
        "assert not {'numba', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], check=True)


def test_the_highest_risk_on_the_first_screen_is_not_that_of_a_handful_of_rows(cli, tmp_path):
    (path := tmp_path / "t.csv").write_text("x,died,n\na,0,9000\na,1,500\nb,0,400\nb,1,100\n,1,6\n")
    assert "5.3% if a    20% if b" in cli("describe", path, "--target", "died", "--counts", "n").out


def test_several_classes_are_described_without_weights_of_evidence(cli, table, tmp_path):
    shown = cli("describe", table, "--target", "ward", "--details", "-o", tmp_path / "page.html")
    assert shown.status == 0 and "ward = south" in shown.out and "name the event with --positive" in shown.out
    assert not html.parse(tmp_path / "page.html").xpath("//svg")
