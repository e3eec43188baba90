"""A document as a Word file, with real headings, tables, numbered captions and figures."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import assert_never

from docx.document import Document as WordFile
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Inches, Pt
from docx.table import _Cell as WordCell
from docx.text.paragraph import Paragraph as WordParagraph

from pactron.base.messages import printable
from pactron.documents.blocks import (
    FULL_WIDTH,
    START,
    Beside,
    Block,
    Bullets,
    CardLine,
    Cards,
    CardText,
    Cell,
    Chapter,
    Chart,
    Claim,
    Group,
    Lines,
    Listing,
    Own,
    Paper,
    Paragraph,
    Section,
    Table,
    Tallies,
    Widget,
    Words,
    as_figure,
)
from pactron.documents.images import image
from pactron.documents.typesetting import by_direction, minus, with_signs
from pactron.documents.word_layout import RULE, column_widths, element, folded, new_file, strips

_DPI = 300
_SHORT_TABLE = 24  # Rows. A longer table may run over the end of a page.
_NOT_IN_XML = re.compile("[\ufffe\uffff]")
_LONGEST_PROPERTY = 255
_HALF = FULL_WIDTH / 2 - 0.2  # Inches, within the margins of a cell.

Place = WordFile | WordCell


def as_word(paper: Paper) -> bytes:
    writer, content = _Writer(), io.BytesIO()
    about = writer.file.core_properties
    about.title, about.author = (_legal(text)[:_LONGEST_PROPERTY] for text in (paper.title, paper.authors))
    for text, style in ((paper.title, "Title"), (paper.authors, "Body Text"), (paper.subtitle, "Subtitle")):
        writer.paragraph(text, style)
    writer.write(Group(paper.document))
    footer = writer.file.sections[0].footer.paragraphs[0]
    _write(footer, f"{about.comments} {paper.footer}".strip() + " Page ")
    _field(footer, "PAGE", "1")
    writer.file.save(content)
    return content.getvalue()


def _legal(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text))


def _write(paragraph: WordParagraph, text: str, *, bold: bool = False) -> None:
    for piece, backwards in by_direction(_legal(text)):
        run = paragraph.add_run(piece)
        if bold:
            run.bold = run.font.cs_bold = True
        if backwards:
            run.font.rtl = True
            paragraph.add_run("\N{LEFT-TO-RIGHT MARK}")  # Word has no other way to isolate it.


def _field(paragraph: WordParagraph, instruction: str, shown: str) -> None:
    field = element(f'<w:fldSimple w:instr=" {instruction} "/>')
    field.append(paragraph.add_run(shown)._r)
    paragraph._p.append(field)


class _Writer:
    def __init__(self) -> None:
        self.file = new_file()
        self._numbers: Counter[str] = Counter()
        self._level = 1
        self._style_ids = {style.name: style.style_id for style in self.file.styles}

    def write(self, block: Block) -> None:
        match block:
            case Lines():
                self._paragraphs(block.lines, "Code")
            case Paragraph():
                self.paragraph(block.text, lead=block.lead)
            case Bullets():
                self._keep_with_next(self.paragraph(block.title if block.items else ""))
                self._paragraphs(block.items, "List Bullet")
            case Table():
                self._table(block)
            case Section(table=Table() as table):
                self._exhibit(block.heading, table, block.sentences)
            case Section():
                self.paragraph(block.heading, f"Heading {self._level}")
                self._paragraphs(block.sentences)
            case Cards():
                self._caption("Table", block.heading)
                for card in block.cards:
                    self._card(card.title, _points(card))
                self.paragraph("", "Note", lead=block.decision)
                self.paragraph(" ".join([*block.notes, *block.definitions]), "Note")
            case Tallies():
                self._caption("Table", block.heading)
                for tally in block.tallies:
                    self._card(tally.title, _terms(tally.lines))
                    self.paragraph("", "Note", lead=tally.decision)
                self.paragraph(block.note, "Note")
            case Claim():
                self.paragraph(block.heading, f"Heading {self._level}")
                self._paragraphs(block.paragraphs)
            case Listing():
                self._exhibit(block.title, folded(block.table, _SHORT_TABLE), [block.note])
            case Chart():
                self._chart(block, self.file, block.inches[0])
            case Widget():
                pass
            case Beside():
                self._abreast(block.blocks)
            case Group():
                for each in block.blocks:
                    self.write(each)
            case Chapter():
                self.paragraph(block.heading, f"Heading {self._level}")
                self._level += 1
                self.write(Group(block.blocks))
                self._level -= 1
            case _:
                assert_never(block)

    def paragraph(self, text: str, style: str = "Body Text", lead: str = "") -> WordParagraph | None:
        if not (text or lead):
            return None
        paragraph = self._styled(self.file.add_paragraph(), style)
        _write(paragraph, lead, bold=True)
        _write(paragraph, text)
        return paragraph

    def _styled(self, paragraph: WordParagraph, style: str) -> WordParagraph:
        paragraph._p.style = self._style_ids[style]  # The library would search all styles for each cell.
        return paragraph

    def _paragraphs(self, texts: Iterable[str], style: str = "Body Text") -> None:
        for text in texts:
            self.paragraph(text, style)

    @staticmethod
    def _keep_with_next(paragraph: WordParagraph | None) -> None:
        if paragraph is not None:
            paragraph.paragraph_format.keep_with_next = True

    def _caption(self, kind: str, text: str, place: Place | None = None) -> None:
        """The number is a field, which Word counts again when the author adds or moves one."""
        self._numbers[kind] += 1
        paragraph = self._styled((place or self.file).add_paragraph(f"{kind} "), "Caption")
        _field(paragraph, f"SEQ {kind} \\* ARABIC", str(self._numbers[kind]))
        _write(paragraph, f". {text}")

    def _chart(self, chart: Chart, place: Place, inches: float) -> None:
        self._caption("Figure", chart.title, place)
        paragraph = self._styled(place.add_paragraph(), "Figure")
        picture = paragraph.add_run().add_picture(io.BytesIO(image(chart, "png", _DPI)), Inches(inches))
        picture._inline.docPr.set("descr", _legal(chart.caption))
        if chart.note:
            self._keep_with_next(paragraph)
            _write(self._styled(place.add_paragraph(), "Note"), chart.note)

    def _abreast(self, blocks: Sequence[Block]) -> None:
        """Only figures fit two abreast, in a table without lines."""
        charts = [block for block in blocks if isinstance(block, Chart)]
        paired = len(charts) // 2 * 2 if len(charts) == len(blocks) else 0
        for start in range(0, paired, 2):
            row = self.file.add_table(1, 2).rows[0]
            row._tr.get_or_add_trPr().append(element("<w:cantSplit/>"))
            for cell, chart in zip(row.cells, charts[start:], strict=False):
                self._chart(chart, cell, _HALF)
                cell._tc.remove(cell.paragraphs[0]._p)
            self._styled(self.file.add_paragraph(), "Gap")
        self.write(Group(blocks[paired:]))

    def _exhibit(self, caption: str, table: Table, notes: Sequence[str]) -> None:
        self._caption("Table", caption)
        self._table(table, has_notes=any(notes))
        self._paragraphs(notes, "Note")

    def _card(self, title: str, table: Table) -> None:
        self._keep_with_next(self.paragraph("", lead=title))
        self._table(table, has_notes=True)

    def _table(self, table: Table, *, has_notes: bool = False) -> None:
        rows = [[_cell(cell, place in table.figures) for place, cell in enumerate(row)] for row in table.rows]
        for strip in strips(replace(table, rows=rows)):
            self._strip(strip, has_notes)
            gap = self._styled(self.file.add_paragraph(), "Gap")  # Word would join two tables that touch.
            self._keep_with_next(gap if has_notes else None)

    def _strip(self, table: Table, has_notes: bool) -> None:
        rows = [table.header, *table.rows] if table.header else table.rows
        widths, first = column_widths(table), bool(table.header)
        made = self.file.add_table(0, len(widths), "Listing")
        made.autofit = False
        made._tbl.tblPr.xpath("w:tblLook")[0].set(qn("w:firstRow"), str(int(first)))
        for column, width in zip(made.columns, widths, strict=True):
            column.width = Pt(width)
        for place, cells in enumerate(rows, -first):
            row = made.add_row()
            marks = ["<w:cantSplit/>", *["<w:tblHeader/>"] * (place < 0)]
            row._tr.get_or_add_trPr().extend(map(element, marks))
            left = len(table.rows) - place - 1
            stays = (left > 0 or has_notes) and (
                len(rows) <= _SHORT_TABLE or place < 1 or left < 2 or table.continues(place + 1)
            )
            for column, (cell, text) in enumerate(zip(row.cells, cells, strict=False)):
                if place > 0 and not table.continues(place):
                    cell._tc.get_or_add_tcPr().append(element(RULE))
                paragraph = self._styled(cell.paragraphs[0], "Cell")
                paragraph.paragraph_format.keep_with_next = stays or None
                if column in table.figures:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                _write(paragraph, str(text), bold=place < 0)


def _cell(cell: Cell, is_figure: bool) -> str:
    estimate, bound = (minus(text) if is_figure else text for text in as_figure(cell))
    return printable(f"{estimate} [{bound}]" if bound else estimate)


def _condition(words: Words) -> str:
    return "".join(piece if isinstance(piece, Own) else with_signs(piece) for piece in words)


def _terms(lines: Sequence[CardLine], start: str = "") -> Table:
    rows = [(START, "", start)] * bool(start) + [
        (_condition(line.words), line.rows, line.points) for line in lines
    ]
    if any(line.rows for line in lines):
        return Table(("Term", "In training", "Points"), rows, (1, 2))
    return Table(("Term", "Points"), [row[::2] for row in rows], (1,))


def _points(card: CardText) -> Table:
    if not card.columns:
        return _terms(card.lines, card.start)
    columns = tuple(
        replace(column, bins=tuple(replace(each, words=(_condition(each.words),)) for each in column.bins))
        for column in card.columns
    )
    table = replace(card, columns=columns).table
    others = [(_condition(line.words), "", line.points, "")[: len(table.header)] for line in card.lines]
    return replace(table, rows=[*table.rows, *others])
