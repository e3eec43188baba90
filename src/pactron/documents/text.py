"""A document as plain text, for a terminal or `print`. Headings start at the margin, over indented text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import assert_never

from pactron.base.messages import WIDTH, OptionStyle, aligned, as_keyword, paragraph, printable
from pactron.documents.blocks import (
    ACROSS,
    BIN_HEADINGS,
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
    Document,
    Group,
    Lines,
    Listing,
    Paragraph,
    Section,
    Table,
    Tallies,
    VariantText,
    Widget,
    Words,
    as_figure,
    with_options,
)

_INDENT = "  "
_LONGEST_NAME = 32
_BESIDE_CELLS = 19  # The margin, the gaps and the figures.
_BESIDE_VALUES = 31  # Those, and the words for missing cells.


def text_lines(document: Document, width: int = WIDTH, style: OptionStyle = as_keyword) -> list[str]:
    """Ready to print, with a blank line between blocks. `style` writes the options of a `Message`."""
    blocks = (list(_lines(block, width)) for block in with_options(document, style))
    return [printable(line) for lines in blocks if lines for line in ("", *lines)][1:]


def as_text(document: Document) -> str:
    return "\n".join(text_lines(document))


def _lines(block: Block, width: int) -> Iterable[str]:
    match block:
        case Lines():
            return block.lines
        case Paragraph():
            return paragraph(block.text, block.lead, _INDENT if block.lead else "", width)
        case Bullets():
            items = [line for item in block.items for line in paragraph(item, "- ", _INDENT, width)]
            return [block.title, *items] if items else []
        case Table():
            return _table(block)
        case Section():
            table = [_INDENT + line for line in _table(block.table)] if block.table else []
            return [block.heading, *table, *_indented(block.sentences, width)]
        case Cards():
            return _cards(block, width)
        case Tallies():
            return _tallies(block, width)
        case Claim():
            return [block.heading, *_indented((*block.details, *block.fine_print), width)]
        case Listing():
            return _listing(block, width)
        case Group():
            return [line for each in block.blocks for line in _lines(each, width)]
        case Beside():
            return text_lines(block.blocks, width)
        case Chapter():
            return text_lines([Paragraph(block.heading), *block.blocks], width)
        case Chart() | Widget():
            return []
        case _:
            assert_never(block)


def _indented(sentences: Iterable[str], width: int) -> list[str]:
    return [line for sentence in sentences for line in paragraph(sentence, _INDENT, _INDENT, width)]


def _table(table: Table) -> list[str]:
    body = list(zip(*map(_column, zip(*table.rows, strict=True)), strict=True))
    rows = [tuple(map(printable, table.header)), *body] if table.header else body
    columns = len(rows[0]) if rows else 0
    return aligned(rows, "".join(">" if place in table.figures else "<" for place in range(columns)))


def _column(cells: Sequence[Cell]) -> list[str]:
    """The bounds are padded to one length, so that the estimates line up too."""
    figures = list(map(as_figure, cells))
    bounds = [f" [{figure.bound}]" if figure.bound else "" for figure in figures]
    room = max(map(len, bounds))
    return [
        printable(figure.estimate) + bound.rjust(room) for figure, bound in zip(figures, bounds, strict=True)
    ]


def _cards(block: Cards, width: int) -> Iterator[str]:
    yield block.heading
    for card in block.cards:
        if card.columns:
            yield from bin_table(card, width)
        if card.lines or not card.columns:
            yield from _points(card.title, card.lines, None if card.columns else card.start)
    yield ""
    yield from _indented((block.decision, *block.notes), width)
    # A printed card can be imported, and then each definition is read from a line of its own.
    yield from (_INDENT + definition for definition in block.definitions)


def bin_table(card: CardText, width: int = WIDTH) -> Iterator[str]:
    """A name that does not fit has a line of its own, and a long list of levels goes on after a comma."""
    names = [printable(column.name) for column in card.columns] + [START] * bool(card.start)
    widest = max((len(printable(each.text)) for column in card.columns for each in column.bins), default=0)
    longest = max(_LONGEST_NAME, width - widest - _BESIDE_CELLS)
    name_room = max(len(name) for name in (BIN_HEADINGS[0], *names) if len(name) <= longest)
    room = max(width - name_room - _BESIDE_VALUES, _LONGEST_NAME)
    rows: list[tuple[str, ...] | str] = [tuple(card.table.header)]
    if card.start:
        rows.append((START, "", card.start, ""))
    for name, column in zip(names, card.columns, strict=False):
        if len(name) > name_room:
            rows.append(f"{name}:")
        lead = "" if len(name) > name_room else name
        for each in column.bins:
            *early, last = _broken(each.words, room)
            for cells in (*((part, "", "") for part in early), (last, each.points, each.rows)):
                rows.append((lead, *cells))
                lead = ""
    count = len(card.table.header)
    lines = iter(aligned([row[:count] for row in rows if isinstance(row, tuple)], "<<>>"[:count]))
    for row in rows:
        yield (_INDENT + (row if isinstance(row, str) else next(lines))).rstrip()


def _broken(words: Words, room: int) -> list[str]:
    parts = [""]
    for previous, piece in pairwise(("", *map(printable, words))):
        if previous == ", " and len(parts[-1]) + len(piece) >= room:
            parts[-1:] = parts[-1].rstrip(), ""
        parts[-1] += piece
    return parts


def _tallies(block: Tallies, width: int) -> Iterator[str]:
    yield block.heading
    for tally in block.tallies:
        yield from _points(tally.title, tally.lines)
        yield ""
        yield from _indented([tally.decision], width)
    yield from _indented([block.note], width)


def _points(title: str, lines: Sequence[CardLine], start: str | None = None) -> Iterator[str]:
    # Points come first and lines are never wrapped, so no name can upset the layout or hide a digit.
    room = max(len(points) for points in (start or "", *(line.points for line in lines)))
    widest = max((len(printable(line.phrase)) for line in lines if line.rows), default=0)
    digits = max((len(line.rows.partition(" ")[0]) for line in lines), default=0)
    yield ""
    if title:
        yield _INDENT + title
    if start is not None:
        yield f"{_INDENT * 2}{start:>{room}}  to start"
    column = None
    for line in lines:
        if line.column != column:
            column = line.column
            yield ""
        text = f"{_INDENT * 2}{line.points:>{room}}  "
        if line.rows:
            count, _, rest = line.rows.partition(" ")
            yield f"{text}{printable(line.phrase):<{widest}}  {count:>{digits}} {rest}"
        else:
            yield text + line.phrase


def _listing(listing: Listing, width: int) -> Iterator[str]:
    table = (listing.header, *listing.rows)
    rooms = [max(map(len, column)) for column in zip(*table, strict=True)]
    header, *rows = (_INDENT + "  ".join(map(str.rjust, row, rooms)) for row in table)
    yield listing.title
    if listing.across:
        strips = math.ceil(len(listing.rows) / ACROSS)
        size, room = math.ceil(len(listing.rows) / strips), max(len(cell) for row in table for cell in row)
        for first in range(0, len(listing.rows), size):
            for name, *cells in zip(listing.header, *listing.rows[first : first + size], strict=True):
                yield _INDENT + " ".join([name.ljust(room), *(cell.rjust(room) for cell in cells)])
    elif listing.variants:
        yield f"{header}  Card"
        for figures, variant in zip(rows, listing.variants, strict=True):
            yield from _variant(f"{figures}  ", variant, width)
    else:
        yield from (header, *rows)
    yield from _indented([listing.note], width)


def _variant(lead: str, variant: VariantText, width: int) -> Iterator[str]:
    """The variant after `lead`, broken only between the terms of a card."""
    first, *others = printable(variant.text).split("; ")
    line = lead + first
    for part in others:
        if len(line) + len(part) + len("; ;") > width:
            yield line + ";"
            line = " " * len(lead) + part
        else:
            line += "; " + part
    yield line
