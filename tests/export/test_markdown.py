import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from pactron.base.messages import printable
from pactron.core.cards import Term
from pactron.core.zones import Zone
from pactron.wording.cards import card_texts
from tests.export.models import AWKWARD, exported_as, model_of, random_model, text

OUR_MARKUP = {"heading", "paragraph", "table", "thead", "tbody", "tr", "th", "td", "inline", "text", "strong"}


def parsed(model):
    """The texts that a reader sees, once it is known that no markup but ours came about."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(exported_as(model, "markdown"))
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    assert {token.type.removesuffix("_open").removesuffix("_close") for token in tokens} <= OUR_MARKUP
    return ["".join(child.content for child in block.children) for block in blocks if block.type == "inline"]


@pytest.mark.parametrize(
    "word", [*AWKWARD[:5], *AWKWARD[8:], "**b**", "![a](b)", "&amp;", "~~a~~", "<=a@b.c>", "a\\|b", "# a #"]
)
def test_the_users_words_stay_text(word):
    model = model_of([Term(word, "=", word, -2)], 1, columns=[text(word, word)], classes=("no", word))
    seen, shown = parsed(model), printable(word)
    assert seen[0].endswith(shown)
    assert seen[1:7] == ["Points", "Term", "+1", "To start with", "-2", f"{shown} = {shown}"]


def test_every_term_of_every_card_has_a_row():
    for seed in range(40):
        model = random_model(seed)
        seen = parsed(model)
        assert seen.count("To start with") == len(model.cards)
        assert {printable(line.text) for card in card_texts(model) for line in card.lines} <= set(seen)


def test_the_zones_go_with_the_card():
    model = replace(
        model_of([Term("a", "=", "x", 2)], -1, columns=[text("a", "x")]),
        zones=(Zone("go home", None), Zone("admit", 0)),
    )
    assert {"go home", "up to 0", "admit", "above 0"} <= set(parsed(model))
