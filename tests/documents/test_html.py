from html.parser import HTMLParser

import pytest

from pactron.base.messages import printable
from pactron.documents.blocks import CardLine, Cards, CardText, Figure, Own, Section
from pactron.documents.html import as_html, fragment
from tests.documents.examples import HOSTILE, every_block


class Read(HTMLParser):
    """The elements of some HTML with the names of their attributes, and its text."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, *dict(attrs)))

    def handle_endtag(self, tag):
        self.elements.append((f"/{tag}",))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("text", ["word", *HOSTILE])
def test_every_text_is_shown_and_none_becomes_markup(text):
    blocks, texts = every_block(text)
    page = Read(as_html(blocks))
    assert page.elements == Read(as_html(every_block("plain")[0])).elements
    assert ("i",) not in page.elements
    assert [each for each in texts if printable(each) not in page.text] == []


def test_our_signs_are_typeset_and_the_users_are_not():
    section = Section("Gains", (), ("Name", "-1"), (("-1", Figure("-0.2", "-0.3 to -0.1")),))
    assert Read(as_html([section])).text == "GainsName-1-1−0.2 [−0.3 to −0.1]"
    card = CardText("", "ill", "0", (CardLine("-2", (Own("-1 <= x"), " >= -5")),))
    html = as_html([Cards("Card", (card,), "Add up.")])
    assert "<bdi>-1 &lt;= x</bdi> ≥\N{NO-BREAK SPACE}−5" in html
    assert ">−2<" in html


@pytest.mark.parametrize("look", ["card", "result"])
def test_a_fragment_styles_only_itself(look):
    html = fragment(every_block("word")[0], look)
    assert html.startswith(f'<div class="pactron-{look} ')
    rules = [line for line in html.partition("</style>")[0].splitlines() if "{" in line]
    assert rules
    assert all(rule.removeprefix("div").startswith(f".pactron-{look} ") for rule in rules)
