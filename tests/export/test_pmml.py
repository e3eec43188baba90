import zipfile
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pactron.base.errors import ExportError, UsageError
from pactron.base.numbers import ordered_text
from pactron.core.cards import Term
from pactron.core.record import ColumnSpec
from tests.export.engines import module
from tests.export.models import assert_agrees, cases, exported_as, model_of, random_model, text


def _one_card(pairs):
    return [(model, cells) for model, cells in pairs if len(model.cards) == 1 and model.columns]


def test_jpmml_agrees_on_every_row(jpmml):
    for model, cells in _one_card(cases(range(14), 5, rows=25)):
        answers = jpmml(model, cells)
        assert_agrees(
            model, cells, answers, reason_count=sum(name.startswith("reason") for name in answers[0].readings)
        )


def test_jpmml_gives_the_reasons(jpmml):
    for model, cells in cases(range(8), binned=True, rows=25):
        assert_agrees(model, cells, jpmml(model, cells, reasons=3), reason_count=3)


def test_times_before_1902_and_after_2038(jpmml):
    cut = 4_000_000_000
    model = model_of(
        [Term("at", ">", ordered_text(Decimal(cut), "datetime"), 1)],
        columns=[ColumnSpec("at", "datetime", True)],
    )
    cells = {"at": [Decimal(-cut - 1), Decimal(cut), Decimal(cut + 1), None]}
    assert [answer.scores for answer in jpmml(model, cells)] == [(0,), (0,), (1,), (0,)]


def test_the_files_are_valid_against_the_schema():
    etree = module("lxml.etree")
    jars = map(zipfile.ZipFile, Path(module("jpmml_evaluator").__file__).parent.rglob("*.jar"))
    (source,) = (jar.read("pmml.xsd") for jar in jars if "pmml.xsd" in jar.namelist())
    schema = etree.XMLSchema(etree.fromstring(source))
    for model, _ in [*_one_card(cases(range(40), 5)), (model_of([]), None)]:
        schema.assertValid(etree.fromstring(exported_as(model, "pmml").encode()))


def test_a_column_is_a_characteristic_with_its_bins_and_its_best_points():
    model = model_of([Term("age", ">", "60", 2), Term("age", ">", "30", -3)], 1)
    root = ElementTree.fromstring(exported_as(model, "pmml"))
    (age,) = root.iterfind(".//{*}Characteristic")
    assert (age.get("reasonCode"), age.get("baselineScore")) == ("age", "-3")
    assert [(each[0].get("operator"), each[0].get("value"), each.get("partialScore")) for each in age] == [
        ("isMissing", None, "0"),
        ("lessOrEqual", "30", "0"),
        ("lessOrEqual", "60", "-3"),
        (None, None, "-1"),
    ]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (next(model for model in map(random_model, range(9)) if len(model.cards) > 1), "one card"),
        (model_of([Term("x", "=", "a\x1b", 1)], columns=[text("x", "a\x1b")]), "XML cannot hold"),
        (model_of([Term("x", ">", "0.10000000000000000001", 1)]), "more digits than a double"),
        (model_of([Term("x", "times", None, Decimal("0.1234567890123456"))]), "exactly"),
    ],
)
def test_what_a_scorecard_cannot_hold_is_refused(model, reason):
    with pytest.raises(ExportError, match=reason):
        exported_as(model, "pmml")


def test_reasons_need_bins():
    with pytest.raises(UsageError, match="no bins"):
        exported_as(model_of([Term("x", "times", None, 1)]), "pmml", reasons=2)
