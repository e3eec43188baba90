"""A model fitted on a table in any form gives the same answers on it in any other, and on each row alone."""

import os
import sys
from datetime import date
from itertools import count

import pytest

import pactron
from pactron.base import events
from pactron.base.errors import DataError
from pactron.core.columns import fold
from pactron.options.predict import PredictOptions
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.workflows.predict import predict
from pactron.workflows.table_rows import TableRows
from tests.tables.forms import CHOICES, FORMS, table

# PACTRON_FUZZ=2 and so on give other tables.
ROWS = table(int(os.environ.get("PACTRON_FUZZ", "1")))
PERCENTAGES = {"percent signs", "xlsx with percentages", "pandas with percent signs"}
# Where 03/09/2024 or 1.250 reads two ways, the model of another form may have to be told which.
HABITS = {
    **dict.fromkeys(
        ("German", "French", "polars of German text"), ReadOptions(decimal_mark=",", date_format="day-first")
    ),
    **dict.fromkeys(("American", "pandas of text"), ReadOptions(decimal_mark=".", date_format="month-first")),
}


def deciding(name, value):
    """A row whose outcome turns on this cell."""
    signs = 3 if value in CHOICES[name][1] else 2
    rows = (row for row in ROWS if row[name] == value)
    return next(row for row in rows if sum(row[each] in CHOICES[each][1] for each in CHOICES) == signs)


# The cells that other rows would help most to read.
AWKWARD = [
    deciding(*cell)
    for cell in (
        ("weight", None),
        ("income", 1250),
        ("share", 28.5),
        ("city", "Zürich"),
        ("seen", date(2024, 9, 3)),
    )
]


@pytest.fixture(scope="module", autouse=True)
def quick():
    with pytest.MonkeyPatch.context() as patch, events.listening(events.ignore):
        patch.setattr(sys, "executable", "")  # Sound files need no trial in another process.
        yield


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("forms"), count()

    def written(form, rows):
        data = FORMS[form](rows)
        if not isinstance(data, bytes):
            return data
        (path := folder / f"rows{next(numbers)}").write_bytes(data)
        return path

    return written


@pytest.fixture(scope="module")
def tables(write):
    return {form: write(form, ROWS) for form in FORMS}


@pytest.fixture(scope="module")
def models(tables):
    options = {"max_terms": 6, "max_weight": 1, "max_terms_per_column": 1, "independent": True, "n_jobs": 1}
    return {
        form: pactron.fit(data, "outcome", objective="errors", keep=["seen"], **options)
        for form, data in tables.items()
    }


@pytest.fixture(scope="module")
def unlike(models):
    """Of the models that read and score by the same facts, one stands for all."""

    def facts(model):
        columns = ((fold(spec.name), spec.kind, spec.levels, spec.spelling) for spec in model.columns)
        return frozenset(columns), frozenset((fold(term.text), term.points) for term in model.terms)

    return list({facts(model): form for form, model in models.items()}.values())


def answers(model, data, reading=NO_OPTIONS):
    if isinstance(data, os.PathLike):
        found = predict(model, TableRows(data, reading), PredictOptions()).answers["predictions"]
    else:
        found = model.predict(data)
    return list(map(fold, found))


def check(models, fitted_on, form, data, rows):
    """The answers are the outcomes, or else what is truly open is refused."""
    expected = [row["outcome"] for row in rows]
    try:
        assert answers(models[fitted_on], data) == expected, fitted_on
    except DataError as refusal:
        if (form in PERCENTAGES) != (fitted_on in PERCENTAGES):  # A plain 7 may be 7% or 700%.
            assert "'share'" in str(refusal).lower() or form in HABITS, refusal
            return
        assert form in HABITS and form != fitted_on, (fitted_on, refusal)
        assert refusal.options and set(refusal.options) <= {"date_format", "decimal_mark"}, refusal
        if isinstance(data, os.PathLike):
            assert answers(models[fitted_on], data, HABITS[form]) == expected, fitted_on


@pytest.mark.parametrize("form", FORMS)
def test_every_pair_of_forms_gives_the_same_answers(form, models, unlike, tables):
    assert {fold(spec.name) for spec in models[form].columns} == set(CHOICES)
    for other in unlike:
        check(models, other, form, tables[form], ROWS)


@pytest.mark.parametrize("form", FORMS)
def test_a_row_alone_gets_the_answer_that_it_gets_among_the_others(form, models, write):
    for row in ROWS if form == "pandas" else AWKWARD:
        data = write(form, [row])
        for fitted_on in (form, "commas") if form in HABITS else (form,):
            check(models, fitted_on, form, data, [row])
