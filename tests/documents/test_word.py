import io
import struct
import zipfile

import pytest

from pactron.base.messages import printable
from pactron.documents.blocks import Chapter, Chart, Figure, Paper, Paragraph, Section, Table
from pactron.documents.word import as_word
from tests.documents.examples import HOSTILE, every_block
from tests.documents.office import W, body, laid_out, paragraphs, tables

LINE = Chart("line", "A line", lambda figure: figure.add_subplot().plot([0, 1]), "It rises.")
RIGHT_MARGIN = 595.3 - 63.6


@pytest.mark.parametrize("text", ["word", *HOSTILE, "</w:t></w:r><w:fldSimple/>\x00\ud800\t"])
def test_every_text_is_shown_and_none_becomes_markup(text):
    blocks, texts = every_block(text)
    content = as_word(Paper(text * 100, blocks, text, text, text))
    shown = "\n".join(paragraphs(content))
    assert [each for each in texts if printable(each) not in shown] == []
    assert [field.get(f"{W}instr").split()[0] for field in body(content).iter(f"{W}fldSimple")] == ["SEQ"] * 6


def test_headings_tables_and_figures_are_words_own():
    rates = Section("Rates", ("A note.",), ("Name", "Gain"), (("-1", Figure("-0.2", "-0.3")),))
    content = as_word(
        Paper("Study", [Chapter("a", "Results", [Section("Aside", ("Text.",)), rates, LINE, rates])])
    )
    assert paragraphs(content, "Title") == ["Study"]
    assert (paragraphs(content, "Heading1"), paragraphs(content, "Heading2")) == (["Results"], ["Aside"])
    assert paragraphs(content, "Caption") == ["Table 1. Rates", "Figure 1. A line", "Table 2. Rates"]
    assert tables(content) == [[["Name", "Gain"], ["-1", "−0.2 [−0.3]"]]] * 2
    assert len(list(body(content).iter(f"{W}tblHeader"))) == 2
    picture = zipfile.ZipFile(io.BytesIO(content)).read("word/media/image1.png")
    assert struct.unpack(">2I", picture[16:24]) == (300 * 4, 300 * 2.9)


def test_libreoffice_keeps_wide_tables_on_the_page_and_numbers_on_their_side_of_a_hebrew_name(tmp_path):
    wide = Table(
        [f"Class{n}" for n in range(30)], [[f"{row}{n:02},000" for n in range(30)] for row in (1, 2)]
    )
    long = Table(("Name", "Text", "Rows"), [("x" * 300, "many words " * 80, "1,234")], (2,))
    content = as_word(Paper("Study\uffff", [wide, long, Paragraph("גיל > 60")]))
    (words,) = laid_out(tmp_path, content)
    assert {cell for row in wide.rows for cell in row} | {"1,234"} <= {text for text, _, _ in words}
    assert max(right for _, _, right in words) <= RIGHT_MARGIN + 1
    left = {text.strip("\u200e"): start for text, start, _ in words}
    assert left.get("גיל", left.get("ליג")) < left["&gt;"] < left["60"]
