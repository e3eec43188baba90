"""The card, its claims and its risk table as Markdown, for a paper or a README."""

import re
from collections.abc import Iterable, Sequence

from pactron.base.messages import printable
from pactron.core.record import ModelRecord
from pactron.wording.cards import card_texts, decision, headline, tallies
from pactron.wording.claims import claims
from pactron.wording.listings import risk_listing
from pactron.wording.notes import scoring_notes

# Also escaped: what GitHub and Pandoc read as mathematics, citations, superscripts and attributes.
_MARKUP = re.compile(r"[\\`*_\[\]|~&#$@^{}]|<(?![= ])|^[>+=-]|(?<=:)/|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], figures: int) -> str:
    """The first `figures` columns hold numbers of ours, and the others the user's text."""
    lines = [
        [_text(title) for title in header],
        ["---:" if index < figures else ":---" for index in range(len(header))],
        *([*row[:figures], *map(_text, row[figures:])] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def markdown(model: ModelRecord) -> str:
    blocks = [f"## {_text(headline(model))}"]
    for card in card_texts(model):
        if card.title:
            blocks.append(f"### {_text(card.title)}")
        rows = [
            (card.start, "To start with", ""),
            *((line.points, line.text, line.rows) for line in card.lines),
        ]
        width = 3 if any(line.rows for line in card.lines) else 2
        blocks.append(_table(("Points", "Term", "In training")[:width], (row[:width] for row in rows), 1))
    blocks.append(_text(" ".join([decision(model), *scoring_notes(model)])))
    for claim in claims(model):
        statement = f"{claim.statement.rstrip('.')}." if claim.statement else ""
        words = _text(" ".join([statement, *claim.details, *claim.fine_print]))
        blocks.append(f"**{_text(claim.verdict)}{':' if statement else '.'}** {words}".rstrip())
    blocks += _without_negative_points(model)
    if listing := risk_listing(model):
        blocks += [f"### {_text(listing.title)}", _table(listing.header, listing.rows, len(listing.header))]
        blocks.append(_text(listing.note))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _without_negative_points(model: ModelRecord) -> list[str]:
    form = found.tallies[0] if (found := tallies(model)) and len(model.cards) == 1 else None
    if form is None:
        return []
    return [
        "### The same card without negative points",
        _table(("Points", "Term"), ((line.points, line.text) for line in form.lines), 1),
        _text(f"A total of {form.threshold} or more means {card_texts(model)[0].label}."),
    ]
