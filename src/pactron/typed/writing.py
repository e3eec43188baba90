"""A model as text to edit and import again."""

from pactron.core.claims import in_force
from pactron.core.errors import UsageError
from pactron.core.record import ModelRecord
from pactron.core.wording import printable
from pactron.explain import card_texts, listings
from pactron.explain.risks import has_typed_risks
from pactron.explain.text import card_lines, listing_lines
from pactron.typed.mark import mark_lines, mark_of
from pactron.typed.source import MAX_LINE
from pactron.typed.statements import SEVERAL_CLASSES

_ABOUT_THE_MARK = (
    "# Edit the card above, then: pactron import THIS_FILE -o edited.json --data TRAINING_TABLE",
    "# Keep the lines below. They say how to read the columns, and which rows the card has seen.",
)


def editable_text(model: ModelRecord) -> str:
    """The card term by term, with any risks that were typed with it, and the mark of `model`."""
    if len(model.cards) > 1:
        raise UsageError(SEVERAL_CLASSES)
    model = in_force(model)
    lines = [*card_lines(model, card_texts(model, model.cards, importable=True), MAX_LINE)]
    if has_typed_risks(model):
        lines += ["", *listing_lines(listings(model)[0], MAX_LINE)]
    if model.fitted_on is not None or model.origin is not None:
        lines += ["", *_ABOUT_THE_MARK, *mark_lines(mark_of(model))]
    return "".join(f"{printable(line)}\n" for line in lines)
