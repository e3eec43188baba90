"""A whole model as plain text, for a terminal or `print`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pactron.base.messages import WIDTH, counted, paragraph, printable
from pactron.core.claims import in_force
from pactron.core.record import ModelRecord
from pactron.wording import validation
from pactron.wording.cards import CardLine, CardText, card_texts, decision, headline, tallies
from pactron.wording.classes import class_name
from pactron.wording.crossvalidation import cross_validation_section
from pactron.wording.listings import Listing, listings
from pactron.wording.notes import defining_notes, general_notes
from pactron.wording.risks import has_typed_risks
from pactron.wording.sections import Section, section_lines
from pactron.wording.standing import claims
from pactron.wording.terms import titled_stability
from pactron.wording.zones import zone_section

_INDENT = "  "


def model_text(model: ModelRecord) -> str:
    return "\n".join(model_lines(model))


def model_lines(model: ModelRecord, *, details: bool = False, width: int = WIDTH) -> list[str]:
    """The card, the claims and the tables. Headings start at the margin and all else is indented."""
    model = in_force(model)
    blocks = [list(card_lines(model, card_texts(model, importable=True), width))]
    tables = listings(model)
    if tables and tables[0].kind == "risk" and (model.logistic is not None or has_typed_risks(model)):
        # There the table is a part of the card.
        blocks.append(list(listing_lines(tables[0], width)))
        tables = tables[1:]
    if details:
        blocks.append(list(_tallies(model, width)))
    for claim in claims(model):
        sentences = (*claim.details, *claim.fine_print) if details else claim.details
        blocks.append([claim.heading, *_paragraphs(sentences, width)])
    blocks.extend(section_lines([section], width) for section in _on_unseen_rows(model, details))
    blocks.extend(list(listing_lines(listing, width)) for listing in tables)
    return [printable(line) for block in blocks if block for line in ("", *block)][1:]


def _on_unseen_rows(model: ModelRecord, details: bool) -> Iterator[Section]:
    if zones := zone_section(model):
        yield zones
    if (found := model.validation) is not None and found.confidence is not None:
        rows = counted(found.rows, "held-out row")
        answers = [class_name(model, label) for label in (0, 1)]
        claimed = validation.certified_sentences(found, answers)
        yield Section(f"On the {rows}, each as a claim of its own", tuple(claimed))
        yield replace(validation.estimates(found, found.confidence), heading=f"Estimated on the {rows}")
        if details:
            yield from (
                validation.threshold_table(found, model.cards[0].intercept),
                validation.band_table(found),
            )
            yield from (validation.benefit_table(found), validation.joint_claims(found, (), None))
    if model.cross_validation is not None:
        yield cross_validation_section(titled_stability(model, model.cross_validation))


def _paragraphs(sentences: Iterable[str], width: int) -> Iterator[str]:
    return (line for sentence in sentences for line in paragraph(sentence, _INDENT, _INDENT, width))


def _point_lines(lines: Sequence[CardLine], start: str | None = None) -> Iterator[str]:
    # Points come first and lines are never wrapped, so no name can upset the layout or hide a digit.
    room = max(len(points) for points in (start or "", *(line.points for line in lines)))
    widest = max((len(printable(line.phrase)) for line in lines if line.rows), default=0)
    digits = max((line.rows.find(" ") for line in lines), default=0)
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


def card_lines(model: ModelRecord, cards: Sequence[CardText], width: int = WIDTH) -> Iterator[str]:
    """The heading, the points, and all that is needed to apply them."""
    yield headline(model)
    for card in cards:
        yield ""
        if card.title:
            yield _INDENT + card.title
        yield from _point_lines(card.lines, card.start)
    yield ""
    yield from _paragraphs((decision(model), *general_notes(model)), width)
    yield from (_INDENT + note for note in defining_notes(model))


def _tallies(model: ModelRecord, width: int) -> Iterator[str]:
    if not (forms := tallies(model)):
        return
    yield "The same without negative points"
    for card, form in zip(card_texts(model), forms, strict=True):
        yield ""
        if card.title:
            yield _INDENT + card.title
        yield from _point_lines(form.lines)
        yield ""
        yield from _paragraphs([f"A total of {form.threshold} or more predicts {card.label}."], width)
    if len(forms) > 1:
        yield from _paragraphs(["The first card to reach its total gives the class."], width)


def listing_lines(listing: Listing, width: int = WIDTH) -> Iterator[str]:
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
