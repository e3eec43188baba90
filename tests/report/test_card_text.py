"""The printed card, applied as a person would apply it, must be the model."""

import json
import math
import re
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from msgspec.structs import replace

from pactron.core.cards import Card, Term
from pactron.core.hypothesis import HypothesisClass
from pactron.core.labels import Target
from pactron.core.modelfile import write_model
from pactron.core.scoring import model_scores, predict_codes
from pactron.documents.text import as_text
from pactron.wording.cards import decision, general_notes, tallies
from pactron.wording.model import model_document
from pactron.wording.terms import term_text
from tests.report.models import CONDITIONS, STEPS, cases, every_kind, fitted, hostile, model_of, table_of


def quantity(text):
    if not re.match(r"\d{4}-\d\d", text):
        return Fraction(text)
    elapsed = datetime.fromisoformat(text) - datetime(1970, 1, 1)
    return elapsed.days * 86400 + elapsed.seconds if ":" in text else elapsed.days


def by_hand(words, row):
    """What one printed line is worth, before its points. It knows nothing but the words."""
    if words == "to start":
        return 1
    column, rest = re.fullmatch(r"(?:if|for) (\w+),? (.*)", words).groups()
    cell = row[column]
    if cell is None:
        return rest == "is missing" or rest.endswith(", or missing")
    if rest in ("is missing", "is not missing"):
        return rest == "is not missing"
    if rest == "per unit":
        return quantity(cell)
    relation, value = re.fullmatch(r"(>|<=|=|is not|per full) (.*?)(?:, or missing)?", rest).groups()
    if relation in ("=", "is not"):
        return (cell == value) == (relation == "=")
    if relation == "per full":
        return math.floor(quantity(cell) / Fraction(value))
    return (quantity(cell) > quantity(value)) == (relation == ">")


def totals(text, row):
    """The sum of each block of point lines."""
    blocks = [re.findall(r"^    +(\S+)  (.*)$", block, re.MULTILINE) for block in text.split("\n\n")]
    return [
        sum(Fraction(points) * by_hand(words, row) for points, words in block) for block in blocks if block
    ]


@pytest.mark.parametrize("kind", every_kind())
def test_the_printed_card_gives_the_scores_of_predict(kind, cli, tmp_path):
    model, rows = every_kind()[kind], cases(120)
    write_model(model, tmp_path / "card.json")
    printed = cli("show", tmp_path / "card.json").out
    scores = model_scores(model, table_of(rows))
    for index, row in enumerate(rows):
        assert totals(printed, row) == [Fraction(score.decimal(index)) for score in scores]


@pytest.mark.parametrize("seed", range(10))
def test_the_form_without_negative_points_predicts_alike_with_missing_cells(seed):
    random = np.random.default_rng(seed)
    pool = (*CONDITIONS, Term("smoker", "=", "no"))
    terms = tuple(replace(term, points=int(random.choice([-3, -2, -1, 1, 2]))) for term in pool)
    model = model_of(Card(terms, -sum(term.points for term in terms) // 2))
    printed = as_text(model_document(model, details=True)).partition("without negative points")[2]
    threshold = int(re.search(r"A total of (\S+) or more predicts ill", printed)[1])
    assert not re.search(r"^ +-\d", printed, re.MULTILINE)
    rows = cases(150, seed)
    predicted = predict_codes(model, table_of(rows)).tolist()
    assert [totals(printed, row)[0] >= threshold for row in rows] == predicted
    assert set(predicted) == {0, 1}


def test_only_cards_of_conditions_have_a_form_without_negative_points():
    assert {kind for kind, model in every_kind().items() if tallies(model)} == {"conditions", "list"}


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("conditions", "A score of 1 or more predicts ill; any other score predicts well."),
        ("weights", "A score above 0 predicts ill"),
        ("constant", "always predicts ill"),
        ("list", "The first card with a score of 1 or more gives the class. If there is none: middle."),
        ("highest", "highest score gives the class; on a tie, the earliest"),
    ],
)
def test_the_decision_is_stated(kind, words):
    assert words in decision(every_kind()[kind])


def test_whole_points_on_decimal_values_do_not_claim_whole_scores():
    assert "above 0" in decision(model_of(Card((Term("dose", "times", None, 2),), 0)))


def test_a_constant_card_of_zero_is_negative():
    assert "always predicts well" in decision(model_of(Card((), 0)))


def test_labels_that_are_numbers_are_named_with_their_column():
    assert "predicts outcome = 2; any other score predicts outcome = 1" in decision(
        model_of(Card(CONDITIONS, 0), classes=(1, 2))
    )


def test_the_notes_cover_missing_cells_steps_dates_and_merged_classes():
    model = model_of(Card(STEPS, 0))
    model = replace(model, target=Target(("well", "ill"), "stage", (("0",), ("1", "2", "3"))))
    notes = " ".join(general_notes(model))
    for words in (
        "round down",
        "days since 1970",
        "missing value earns no",
        "ill stands for stage = 1, 2 or 3",
    ):
        assert words in notes


def test_a_level_with_spaces_at_its_ends_is_quoted():
    assert term_text(Term("ward", "=", "east ")) == 'ward = "east "'


def test_users_text_cannot_steer_the_terminal():
    text = as_text(model_document(hostile()))
    assert "\x1b" not in text
    assert '-1  if "two\\nlines\\u001b[31m" > 1' in text
    assert "年齢 العمر > 1" in text


def test_json_has_cuts_as_numbers_with_all_their_digits(cli, tmp_path):
    cut = "0.1000000000000000000001"
    made = model_of(Card((*CONDITIONS, Term("dose", ">", cut, 1)), -2))
    write_model(
        fitted(cards=made.cards, columns=made.columns, hypothesis=HypothesisClass(None)),
        tmp_path / "card.json",
    )
    shown = json.loads(cli("show", tmp_path / "card.json", "--json").out, parse_float=Decimal)
    values = [60, None, Decimal("0.3"), Decimal("-0.05"), "north", "yes", "2021-03-01", "2021-03-01 12:30:00"]
    assert [term["value"] for term in shown["terms"]] == [*values, Decimal(cut)]
    assert shown["terms"][0] == {"column": "age", "op": ">", "value": 60, "text": "age > 60", "points": 3}
    assert (shown["rows"], shown["positives"], shown["errors"], shown["intercept"]) == (1000, 300, 120, -2)
    assert (shown["status"], shown["lower_bound"], shown["positive"]) == ("optimal", 120, "ill")
    assert shown["objective"] == {"kind": "errors", "value": 120}
    assert shown["certificate"]["error_upper"] == Decimal("0.21234")


def test_json_has_the_same_keys_for_every_kind_of_model(cli, tmp_path):
    keys = set()
    for model in (fitted(), hostile(), *every_kind().values()):
        write_model(model, tmp_path / "card.json")
        shown = json.loads(cli("show", tmp_path / "card.json", "--json").out)
        assert [len(card["terms"]) for card in shown["cards"]] == [len(card.terms) for card in model.cards]
        keys.add(tuple(shown))
    assert len(keys) == 1


def test_show_refuses_a_file_that_is_no_model(cli, tmp_path):
    (tmp_path / "card.json").write_text("age,outcome\n")
    outcome = cli("show", tmp_path / "card.json")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
