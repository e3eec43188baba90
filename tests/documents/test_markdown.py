import pytest
from markdown_it import MarkdownIt

from pactron.base.messages import printable
from pactron.documents.blocks import Bullets, Figure, Lines, Paragraph, Section
from pactron.documents.markdown import as_markdown
from tests.documents.examples import HOSTILE, every_block


def read(document):
    """The kinds of a reader's tokens, and its text."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown(document))
    tokens = [token for block in blocks for token in block.children or [block]]
    return [token.type for token in tokens], " ".join(token.content for token in tokens)


@pytest.mark.parametrize("text", ["word", *HOSTILE])
def test_every_text_is_shown_and_none_becomes_markup(text):
    blocks, texts = every_block(text)
    kinds, shown = read(blocks)
    assert kinds == read(every_block("plain")[0])[0]
    assert [each for each in texts if printable(each) not in shown] == []


def test_no_line_closes_its_fence():
    assert read([Lines(("```", "# a", "````"))]) == (["fence"], "```\n# a\n````\n")


def test_figures_keep_their_signs_and_a_table_always_has_a_header():
    section = Section("Rates", ("Done.",), (), (("-a", Figure("-0.2", "<0.01% to +1")),))
    assert as_markdown([section, Paragraph("Mind.", "Note: "), Bullets("Next", ["a", "b"])]).split(
        "\n\n"
    ) == [
        "### Rates",
        "|  |  |\n| :--- | ---: |\n| \\-a | -0.2 \\[<0.01% to +1\\] |",
        "Done.",
        "**Note:** Mind.",
        "Next",
        "- a\n- b\n",
    ]
