import pytest

from pactron.base.messages import Message, mention, printable
from pactron.documents.blocks import (
    Bullets,
    CardLine,
    Cards,
    CardText,
    Figure,
    Group,
    Lines,
    Listing,
    Paragraph,
    Section,
    Table,
    VariantText,
)
from pactron.documents.text import text_lines
from tests.documents.examples import HOSTILE, every_block


@pytest.mark.parametrize("text", ["word", *HOSTILE])
def test_every_text_is_shown_and_a_terminal_obeys_none(text):
    blocks, texts = every_block(text)
    lines = text_lines(blocks, width=1000)
    assert all(line.isprintable() for line in lines)
    assert [each for each in texts if printable(each) not in " ".join(" ".join(lines).split())] == []


def test_a_blank_line_parts_blocks_but_not_those_of_a_group():
    nothing = [Paragraph(""), Bullets("Unused", ()), Table((), ()), Group(())]
    document = [*nothing, Paragraph("a"), *nothing, Group([Paragraph("b"), Lines(("c",))])]
    assert text_lines(document) == ["a", "", "b", "c"]


def test_prose_is_wrapped_and_lines_are_not():
    words = "one two three four"
    document = [Paragraph(words), Paragraph(words, "Note: "), Bullets("List", [words]), Lines((words,))]
    assert text_lines([Group(document)], width=13) == [
        *("one two three", "four"),
        *("Note: one two", "  three four"),
        *("List", "- one two", "  three four"),
        words,
    ]


def test_figures_line_up_on_the_right_and_so_do_their_bounds():
    rows = (("a", Figure("5.0%", "10.0%")), ("long", Figure("50.0%", "1.0%")))
    assert text_lines([Section("Rates", ("Done.",), ("Name", "Rate"), rows)]) == [
        "Rates",
        "  Name           Rate",
        "  a      5.0% [10.0%]",
        "  long  50.0%  [1.0%]",
        "  Done.",
    ]
    assert text_lines([Table((), [("1", "a\n", "b"), ("10", "c", "d")], (0,))]) == [
        " 1  a\\n  b",
        "10  c    d",
    ]


def test_a_card_never_breaks_a_term_or_a_definition():
    card = CardText("", "ill", "-10", (CardLine("+2", ("age > 60 years",)), CardLine("+1", ("dose",), False)))
    assert text_lines([Cards("Card", (card,), "Add up.", (), ("age is in years.",))], width=12) == [
        *("Card", ""),
        *("    -10  to start", "     +2  if age > 60 years", "     +1  for dose", ""),
        *("  Add up.", "  age is in years."),
    ]
    listing = Listing("Sizes", ("N",), (("2",), ("3",)), "", (VariantText("", (card,)), VariantText("", ())))
    assert text_lines([listing], width=20) == [
        *("Sizes", "  N  Card"),
        *("  2  start -10;", "     +2 if age > 60 years;", "     +1 for dose"),
        "  3  as above",
    ]


def test_an_option_is_styled_before_the_text_is_wrapped():
    document = [Paragraph(Message(f"Try {mention('seed', 1)}."))]
    assert text_lines(document, 11) == ["Try seed=1."]
    assert text_lines(document, 11, lambda name, value: f"--{name}={value}") == ["Try", "--seed=1."]
