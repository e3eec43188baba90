"""The card and its claims as the comment that opens an export."""

from pactron import __version__
from pactron.base.messages import paragraph, printable
from pactron.core.record import ModelRecord
from pactron.wording.model import model_blocks

_WIDTH = 96


def wrapped(text: str, indent: str = "") -> list[str]:
    """`text` as lines of a comment, with no control character."""
    return paragraph(text, "", indent, _WIDTH)


def preface(model: ModelRecord) -> list[str]:
    blocks = model_blocks(model)
    lines = wrapped(f"{blocks.cards.heading}. Exported by pactron {__version__}.")
    for card in blocks.cards.cards:
        rows = [(card.start, "to start with"), *((line.points, line.text) for line in card.lines)]
        width = max(len(points) for points, _ in rows)
        lines += ["", *wrapped(card.title)]
        lines += [printable(f"  {points:>{width}}  {text}") for points, text in rows]
    lines += ["", *wrapped(blocks.cards.instructions)]
    if scale := model.credit_scale:
        formula = f"{scale.origin} - {scale.multiplier} x the output score"
        both = f"The score of this card is the credit score: {formula}."
        lines += ["", *wrapped(both)]
    for claim in blocks.claims:
        lines += ["", *wrapped(claim.summary)]
    return lines
