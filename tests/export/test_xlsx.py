import io
import re
from decimal import Decimal

import pytest
from msgspec.structs import replace

from pactron.base.errors import ExportError
from pactron.core.cards import Card, Term
from pactron.core.labels import Target
from pactron.core.printed import printed_card
from pactron.export.xlsx import workbook
from tests.export.engines import module
from tests.export.models import assert_agrees, cases, exported_as, library_answers, model_of, number, text
from tests.export.spreadsheets import filled, recalculated, sheet_answers

CLINIC = model_of(
    [Term("age", ">", "60", 2), Term("dose", "per", "0.1", 1), Term("ward", "=", "=1+1", 4)],
    -3,
    columns=[
        replace(number("age"), title="Age", unit="years"),
        number("dose"),
        text("ward", "=1+1", "a*", folded=True),
    ],
    classes=("=well()", "http://ill"),
)


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 40)


def _can_be_typed(spec, cell):
    """A spreadsheet keeps 15 digits and the years from 1900, and its cells hold no carriage return."""
    if isinstance(cell, str):
        return "\r" not in cell
    if cell is None or spec.kind == "number":
        return cell is None or len(cell.normalize().as_tuple().digits) < 15
    return -25_000 < cell / (86_400 if spec.kind == "datetime" else 1) < 10**5


def _typable(model, cells):
    rows = [
        row
        for row in zip(*cells.values(), strict=True)
        if all(map(_can_be_typed, model.columns, row)) and any(cell is not None for cell in row)
    ]
    return dict(zip(cells, map(list, zip(*rows[:40], strict=True)), strict=True))


def test_libreoffice_agrees_on_every_row(tmp_path):
    chosen = [
        (model, _typable(model, cells))
        for model, cells in cases(range(14), 5, rows=120)
        if model.columns and "\\r" not in repr(model)
    ]
    books = recalculated(tmp_path, [filled(model, cells, mark_unfamiliar=True) for model, cells in chosen])
    assert len(chosen) > 12
    for (model, cells), book in zip(chosen, books, strict=True):
        answers = sheet_answers(model, cells, book)
        assert_agrees(model, cells, answers)
        shown = book["Calculator"].cell(7 + len(model.columns) + bool(printed_card(model)), 2).value
        assert shown == float(library_answers(model, cells)[0].scores[0])


def test_a_person_types_cases_and_changes_the_card(tmp_path):
    cells = {"age": [Decimal(61)] * 4, "dose": [Decimal("0.3")] * 4, "ward": ["=1+1", "ab", " A* ", "n/a"]}
    book, changed = filled(CLINIC, cells), filled(CLINIC, cells)
    book["Rows"]["A6"] = "61 years"
    changed["Card"]["A5"] = 20
    book, changed = recalculated(tmp_path, [book, changed])
    assert [row[3:6] for row in book["Rows"].iter_rows(min_row=2, max_row=7, values_only=True)] == [
        (6, "http://ill", False),
        ("#N/A", "#N/A", True),
        (2, "http://ill", False),
        (2, "http://ill", False),
        ("#N/A", "#N/A", True),
        (None, None, None),
    ]
    assert book["Calculator"]["A5"].value == "Age (years)"
    assert changed["Rows"]["D2"].value == 24


def test_users_text_is_no_formula_and_no_link():
    book = module("openpyxl").load_workbook(io.BytesIO(exported_as(CLINIC, "xlsx")))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "=well()")} == {"s"}
    assert not any(cell.hyperlink for cell in cells)


@pytest.mark.parametrize("level", ["SORT(a)", "A1.:B2", "<r>a&b</r>"])
def test_a_level_that_looks_like_a_formula_or_markup_stays_as_it_is(level):
    model = model_of([Term("x", "=", level, 1)], columns=[text("x", level, "b")])
    book = module("openpyxl").load_workbook(io.BytesIO(exported_as(model, "xlsx")))
    assert book["Calculator"]["B15"].value == f'=IF(EXACT(D5,"{level}"),Card!$A$5,0)'
    assert book["Lists"]["B2"].value == level


def test_a_cut_with_too_many_digits_is_refused():
    with pytest.raises(ExportError, match="keep 15 digits"):
        exported_as(model_of([Term("x", ">", "0.30000000000000004", 1)]), "xlsx")


def _most_arguments_and_depth(formula):
    counts, most, depth = [], 0, 0
    for char in re.sub(r'"[^"]*"', "", formula):
        if char == "(":
            counts.append(1)
        elif char == ",":
            counts[-1] += 1
        elif char == ")":
            most, depth = max(most, counts[-1]), max(depth, len(counts))
            counts.pop()
    return most, depth


def _many_classes(count, rule):
    cards = tuple(Card((Term("x", ">", str(n), 1),), 0, n) for n in range(rule == "first", count))
    model = model_of([Term("x", ">", "0", 1)])
    return replace(model, target=Target(tuple(range(count))), cards=cards[::-1], rule=rule)


def test_large_models_stay_within_the_limits_of_excel(tmp_path, short_workbooks):
    columns = [number(f"x{n}", had_missing=False) for n in range(900)]
    wide = model_of([Term(spec.name, ">", "0", 1) for spec in columns], -899, columns=columns)
    one_of_many = model_of(
        [Term("x", "any", None, 1, parts=tuple(Term("x", "==", str(n)) for n in range(300)))]
    )
    long_level = model_of([Term("x", "=", "a" * 300, 1)], columns=[text("x", "a" * 300, "b")])
    jobs = [
        (wide, {spec.name: [Decimal(1)] for spec in columns}),
        (one_of_many, {"x": list(map(Decimal, (0, 299, 300)))}),
        (long_level, {"x": ["a" * 300, "b"]}),
        *((_many_classes(60, rule), {"x": [Decimal(-1), Decimal(41)]}) for rule in ("first", "highest")),
    ]
    books = [filled(model, cells) for model, cells in jobs]
    for book in books:
        rows = (*book["Calculator"].iter_rows(), *book["Rows"].iter_rows(min_row=2, max_row=2))
        for formula in (cell.value for row in rows for cell in row if cell.data_type == "f"):
            arguments, depth = _most_arguments_and_depth(formula)
            assert arguments <= 255 and depth <= 64 and len(formula) <= 8192
            assert all(len(literal) <= 255 for literal in re.findall('"([^"]*)"', formula))
        assert all((row.height or 0) <= 409 for sheet in book for row in sheet.row_dimensions.values())
    for (model, cells), book in zip(jobs, recalculated(tmp_path, books), strict=True):
        assert_agrees(model, cells, sheet_answers(model, cells, book))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (_many_classes(70, "first"), "64 nested"),
        (model_of([Term("x", "any", None, 1, parts=(Term("x", ">", "1"),) * 700)]), "8,192 characters"),
        (model_of([Term("x", "=", "a", 1)], columns=[text("x", "a", "🙂" * 17_000)]), "32,767 characters"),
    ],
)
def test_what_passes_a_limit_of_excel_is_refused(model, reason):
    with pytest.raises(ExportError, match=reason):
        exported_as(model, "xlsx")
