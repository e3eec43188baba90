import json
import random
import warnings
from contextlib import suppress

import pytest
from msgspec.structs import replace

import pactron
from pactron import ModelFileError, PactronError
from pactron.core import modelfile
from pactron.core.cards import Card, Term
from pactron.core.modelfile import read_model, write_model
from tests.model.samples import MODELS, ROWS, SEARCHED


@pytest.fixture
def path(tmp_path):
    write_model(SEARCHED, tmp_path / "card.json")
    return tmp_path / "card.json"


def refusal(path):
    with pytest.raises(ModelFileError) as caught:
        read_model(path)
    message = str(caught.value)
    assert "\n" not in message
    assert len(message) < 400 + len(str(path))
    return message


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_with_the_same_values_and_types(path, name):
    write_model(MODELS[name], path)
    assert repr(read_model(path).cards) == repr(MODELS[name].cards)
    assert repr(read_model(path).target) == repr(MODELS[name].target)
    assert read_model(path) == MODELS[name]


def test_the_file_opens_with_its_format_and_a_line_for_each_term(path):
    text = path.read_text(encoding="utf-8")
    assert list(json.loads(text))[:3] == ["format", "version", "cards"]
    assert '\n        {"column": "ward", "op": "=", "value": "Süd", "points": 3},\n' in text


def test_equal_models_give_equal_bytes(path):
    first, hypothesis = path.read_bytes(), SEARCHED.hypothesis
    reordered = replace(hypothesis.constraints, points=dict(reversed(hypothesis.constraints.points.items())))
    write_model(replace(SEARCHED, hypothesis=replace(hypothesis, constraints=reordered)), path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_a_windows_editor_still_loads(path, encoding):
    path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    assert read_model(path) == SEARCHED


@pytest.mark.parametrize(
    "broken",
    [
        replace(SEARCHED, cards=(Card((Term("nowhere", "missing"),), 0),)),
        replace(SEARCHED, certificate=replace(SEARCHED.certificate, error_upper=float("nan"))),
        replace(SEARCHED, features=(*SEARCHED.features, "\ud800")),
    ],
)
def test_what_could_not_be_read_is_not_written(path, broken):
    with pytest.raises(ModelFileError, match="Cannot save"):
        write_model(broken, path)
    assert read_model(path) == SEARCHED
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_the_size_limit_binds_reading_and_writing(path, monkeypatch):
    monkeypatch.setattr(modelfile, "MAX_BYTES", path.stat().st_size - 1)
    assert "too large" in refusal(path)
    with pytest.raises(ModelFileError, match="at most"):
        write_model(SEARCHED, path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"age,ill\n1,0\n", "not a pactron model"),
        (b"\x80\x04\x95pickle", "not a pactron model"),
        (b"[1, 2]", "not a pactron model"),
        (b'{"format": "other", "version": 1}', "not a pactron model"),
        (b'{"format": "pactron-model", "version": 4, "cards": "anything"}', "newer"),
        (b'{"format": "pactron-model", "version": true}', "version must be"),
        (b'{"format": "pactron-model", "version": 1}', "missing required field"),
        (b'{"format": "pactron-model", "vers', "not valid JSON at line 1"),
        (b'{"format": "pactron-model", "x": "\xff"}', "UTF-8"),
        (b'{"format": "pactron-model", "x": ' + b"[" * 30 + b"]" * 30 + b"}", "nested"),
        (b'{"format": "pactron-model", "x": ' + b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(path, content, words):
    path.write_bytes(content)
    assert words in refusal(path)


def test_a_path_that_cannot_be_read(tmp_path):
    assert "Cannot read" in refusal(tmp_path / "absent.json")
    assert "Cannot read" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("searched", '"intercept": -3', '"intercept": -3, "intercept": 4', "appears twice"),
        ("searched", '"intercept": -3', '"intercpt": -3', "intercpt"),
        ("searched", '"intercept": -3', '"intercept": -2.5', "whole numbers"),
        ("searched", '"intercept": -3', '"intercept": ' + "9" * 5000, "digits"),
        ("searched", '"label": 1', '"label": 0', "label 1"),
        ("searched", '"value": "60.5"', '"value": "6e999999999"', "plain decimal"),
        ("searched", '"value": "60.5"', '"value": "2020-01-01"', "plain decimal"),
        ("searched", '"value": "60.5", ', "", "needs a value"),
        ("searched", '"value": "50"', '"value": "0.0"', "above 0"),
        ("searched", '"2023-06-30"', '"2023-06-31"', "a date"),
        ("searched", '"2024-01-01 12:00:00"', '"2024-01-01"', "a time"),
        ("searched", '"value": "yes"', '"value": "true"', "yes or no"),
        ("searched", '"column": "ward"', '"column": "age"', "does not suit"),
        ("searched", '"column": "ward"', '"column": "spare"', "not among the columns"),
        ("searched", '["Süd", "west"]', '["West", "west"]', "level twice"),
        ("searched", '"high": "20000"', '"high": "4000000"', "years"),
        ("searched", '"classes": ["well", "ill"]', '"classes": [1, true]', "twice"),
        ("searched", "[7, 33]", "[7, 33, 0]", "2 by 2"),
        ("searched", "[7, 33]", "[7, 34]", "does not count"),
        ("searched", '"error_upper": 0.35', '"error_upper": NaN', "not a finite"),
        ("searched", '"error_upper": 0.35', '"error_upper": 1e999', "not a finite"),
        ("searched", '"error_upper": 0.35', '"error_upper": -0.1', "between 0 and 1"),
        ("searched", '"max_weight": 5', '"max_weight": 0', "max_weight"),
        ("searched", '"high": -1', '"high": 3', "overlap"),
        ("searched", '{"missing": ["-"]}', '{"missing": [7]}', "list of words"),
        ("searched", '["60.5"]', '["sixty"]', "cut declared"),
        ("listed", '"label": 2', '"label": 0', "different labels"),
        ("listed", "[0.75, 0.25, 0.0]", "[0.75, 0.75, 0.0]", "add up"),
        ("weighted", '"points": "0.1"', '"points": "1e-999999999"', "digits"),
        ("weighted", '"points": "0.1"', '"points": "NaN"', "not a decimal"),
        ("weighted", '"label": 2', '"label": 3', "each class"),
    ],
    ids=lambda value: value[:25],
)
def test_an_edit_that_makes_no_sense_is_refused(path, name, old, new, words):
    write_model(MODELS[name], path)
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
    assert words in refusal(path).split("is damaged")[1]


@pytest.mark.filterwarnings("ignore:.*was edited")
def test_a_weight_typed_as_a_json_number_keeps_every_digit(path):
    write_model(MODELS["weighted"], path)
    path.write_text(path.read_text().replace('"0.1"', "0.10000000000000000000001"))
    assert str(read_model(path).cards[0].terms[0].points) == "0.10000000000000000000001"


ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 2**63, -(10**200), 0.5, -0.0, 1e308, 5e-324, [], {}, [[]], [0], [""]),
    *("", " ", "0", "-0", "1e400", "1e-400", "9" * 999, "\x00", "\ud800", "%Q", "0001-01-01", "yes", "age"),
    *("times", "per", "=", "missing", "text", "date", "number", "highest", "cost", "infeasible", "holdout"),
]


def places_in(node):
    for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(child, dict | list):
            yield from places_in(child)


def mutated(text, chance):
    if chance.random() < 0.15:
        content = bytearray(text.encode())
        content[chance.randrange(len(content))] = chance.randrange(256)
        return bytes(content)
    document = json.loads(text)
    places = list(places_in(document))
    parent, key = chance.choice(places)
    action = chance.random()
    if action < 0.15:
        del parent[key]
    elif action < 0.3:
        source, source_key = chance.choice(places)
        parent[key] = json.loads(json.dumps(source[source_key]))
    else:
        alike = [value for value in ODD_VALUES if type(value) is type(parent[key])]
        parent[key] = chance.choice(alike if action < 0.8 else ODD_VALUES)
    return json.dumps(document).encode()


USES = (
    str,
    lambda model: model.predict(ROWS),
    lambda model: model.predict(ROWS.astype(str)),
    lambda model: model.decision_function(ROWS),
    lambda model: model.predict_proba(ROWS),
    lambda model: model._repr_html_(),
    lambda model: model.export("c"),
    lambda model: model.export("sql"),
    lambda model: model.export("markdown"),
)


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_mangled_file_gives_a_result_or_our_own_error(path, name):
    write_model(MODELS[name], path)
    text, chance, loaded = path.read_text(encoding="utf-8"), random.Random(name), 0
    for _ in range(250):
        path.write_bytes(mutated(text, chance))
        try:
            model = pactron.load(path)
        except ModelFileError as error:
            assert "\n" not in str(error)
            continue
        loaded += 1
        for use in USES:
            with warnings.catch_warnings(), suppress(PactronError):
                warnings.simplefilter("ignore", pactron.PactronWarning)
                use(model)
    assert 20 < loaded < 200
