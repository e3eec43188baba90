"""A document as Markdown, in the dialect that GitHub and Pandoc share."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import assert_never

from pactron.base.messages import printable
from pactron.documents.blocks import (
    START,
    Beside,
    Block,
    Bullets,
    Cards,
    CardText,
    Cell,
    Chapter,
    Chart,
    Claim,
    Document,
    Group,
    Lines,
    Listing,
    Paragraph,
    Section,
    Table,
    Tallies,
    Widget,
    as_figure,
)

# Also escaped: what GitHub and Pandoc read as mathematics, citations, superscripts and attributes.
_MARKUP = re.compile(r"[\\`*_\[\]|~&#$@^{}]|<(?![= ])|^[>+=-]|(?<=:)/|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# In a cell, the signs of such a figure are no markup.
_FIGURE = re.compile(r"(?:[-+<>\d.,%]| to )*")


def as_markdown(document: Document) -> str:
    return "\n\n".join(part for block in document for part in _parts(block) if part) + "\n"


def _parts(block: Block) -> list[str]:
    """The block's headings, paragraphs and tables. Some may be empty."""
    match block:
        case Lines():
            return [_fenced(block)]
        case Paragraph():
            lead = f"**{_text(block.lead)}** " if block.lead.strip() else ""
            return [lead + _text(block.text)]
        case Bullets():
            items = "\n".join(f"- {_text(item)}" for item in block.items)
            return [_text(block.title), items] if items else []
        case Table():
            return [_table(block)]
        case Section():
            table = _table(block.table) if block.table else ""
            return [_heading(block.heading), table, *map(_text, block.sentences)]
        case Cards():
            cards = (part for card in block.cards for part in (_heading(card.title), _points(card)))
            return [_heading(block.heading, level=2), *cards, _text(block.instructions)]
        case Tallies():
            return list(_tallies(block))
        case Claim():
            return [_claim(block)]
        case Listing():
            return [_heading(block.title), _table(block.table), _text(block.note)]
        case Group() | Beside():
            return [part for each in block.blocks for part in _parts(each)]
        case Chapter():
            return [_heading(block.heading, level=2), *_parts(Group(block.blocks))]
        case Chart() | Widget():
            return []
        case _:
            assert_never(block)


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def _heading(text: str, level: int = 3) -> str:
    return f"{'#' * level} {_text(text)}" if text else ""


def _fenced(block: Lines) -> str:
    """The fence is longer than any run of backticks within, so no line can close it."""
    text = "\n".join(map(printable, block.lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}" if text else ""


def _table(table: Table) -> str:
    # Markdown has no table without a header.
    header = table.header or [""] * max(map(len, table.rows), default=0)
    lines = [
        [_text(title) for title in header],
        ["---:" if place in table.figures else ":---" for place in range(len(header))],
        *([_cell(cell, place in table.figures) for place, cell in enumerate(row)] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if header else ""


def _cell(cell: Cell, is_figure: bool) -> str:
    estimate, bound = (
        text if is_figure and _FIGURE.fullmatch(text) else _text(text) for text in as_figure(cell)
    )
    return rf"{estimate} \[{bound}\]" if bound else estimate


def _points(card: CardText) -> str:
    if card.columns:
        table = card.table
        others = [(line.text, "", line.points, "")[: len(table.header)] for line in card.lines]
        return _table(replace(table, rows=[*table.rows, *others]))
    rows = [(card.start, START, ""), *((line.points, line.text, line.rows) for line in card.lines)]
    width = 3 if any(line.rows for line in card.lines) else 2
    return _table(Table(("Points", "Term", "In training")[:width], [row[:width] for row in rows], (0,)))


def _tallies(block: Tallies) -> Iterator[str]:
    yield _heading(block.heading)
    for tally in block.tallies:
        yield _heading(tally.title, level=4)
        yield _table(Table(("Points", "Term"), [(line.points, line.text) for line in tally.lines], (0,)))
        yield _text(tally.decision)
    yield _text(block.note)


def _claim(claim: Claim) -> str:
    statement = f"{claim.statement.rstrip('.')}." if claim.statement else ""
    words = _text(" ".join([statement, *claim.details, *claim.fine_print]))
    return f"**{_text(claim.verdict)}{':' if statement else '.'}** {words}".rstrip()
