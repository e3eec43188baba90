"""A whole model as plain text, for a terminal or `print`."""

from collections.abc import Iterable, Iterator, Sequence

from pactron.core.record import ModelRecord
from pactron.core.wording import WIDTH, paragraph, printable
from pactron.explain.cards import card_texts, decision, headline, scoring_notes, tallies
from pactron.explain.claims import claims
from pactron.explain.listings import Listing, listings

_INDENT = "  "


def model_text(model: ModelRecord) -> str:
    return "\n".join(model_lines(model))


def model_lines(model: ModelRecord, *, details: bool = False, width: int = WIDTH) -> list[str]:
    """The card, the claims and the tables. Headings start at the margin and all else is indented."""
    blocks = [list(_cards(model, width))]
    if details:
        blocks.append(list(_tallies(model, width)))
    for claim in claims(model):
        sentences = (*claim.details, *claim.fine_print) if details else claim.details
        blocks.append([claim.heading, *_paragraphs(sentences, width)])
    blocks.extend(list(_listing(listing, width)) for listing in listings(model))
    return [printable(line) for block in blocks if block for line in ("", *block)][1:]


def _paragraphs(sentences: Iterable[str], width: int) -> Iterator[str]:
    return (line for sentence in sentences for line in paragraph(sentence, _INDENT, _INDENT, width))


def _point_lines(lines: Sequence[tuple[str, str]]) -> Iterator[str]:
    # Points come first and lines are never wrapped, so no name can upset the layout or hide a digit.
    room = max(len(points) for points, _ in lines)
    for points, text in lines:
        yield f"{_INDENT * 2}{points:>{room}}  {text}"


def _cards(model: ModelRecord, width: int) -> Iterator[str]:
    yield headline(model)
    for card in card_texts(model):
        yield ""
        if card.title:
            yield _INDENT + card.title
        yield from _point_lines(
            [(card.start, "to start"), *((line.points, line.phrase) for line in card.lines)]
        )
    yield ""
    yield from _paragraphs((decision(model), *scoring_notes(model)), width)


def _tallies(model: ModelRecord, width: int) -> Iterator[str]:
    if not (forms := tallies(model)):
        return
    yield "The same without negative points"
    for card, form in zip(card_texts(model), forms, strict=True):
        yield ""
        if card.title:
            yield _INDENT + card.title
        yield from _point_lines([(line.points, line.phrase) for line in form.lines])
        yield ""
        yield from _paragraphs([f"A total of {form.threshold} or more predicts {card.label}."], width)
    if len(forms) > 1:
        yield from _paragraphs(["The first card to reach its total gives the class."], width)


def _listing(listing: Listing, width: int) -> Iterator[str]:
    yield listing.title
    table = (listing.header, *listing.rows)
    rooms = [max(len(row[index]) for row in table) for index in range(listing.figures)]
    for row in table:
        line = _INDENT + "  ".join(cell.rjust(room) for cell, room in zip(row, rooms, strict=False))
        yield from _hanging(line + "  ", printable(row[-1]), width) if listing.variants else [line]
    yield from _paragraphs([listing.note], width)


def _hanging(lead: str, words: str, width: int) -> Iterator[str]:
    """`words` after `lead`, broken only between the terms of a card."""
    first, *others = words.split("; ")
    line = lead + first
    for part in others:
        if len(line) + len(part) + len("; ;") > width:
            yield line + ";"
            line = " " * len(lead) + part
        else:
            line += "; " + part
    yield line
