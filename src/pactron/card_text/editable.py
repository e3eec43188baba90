"""A model as text to edit and import again, with a mark of what the edited card must remember of it."""

import base64
import textwrap
import zlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from pactron.base.errors import UsageError
from pactron.base.frozen import Frozen
from pactron.base.jsontext import to_plain
from pactron.card_text.source import MAX_LINE, Line
from pactron.card_text.statements import SEVERAL_CLASSES
from pactron.core.ancestry import remembered, was_fitted
from pactron.core.cards import Card
from pactron.core.claims import in_force
from pactron.core.labels import Target
from pactron.core.optimum import Optimum
from pactron.core.printed import printed_card
from pactron.core.record import ColumnSpec, ModelRecord, Training
from pactron.core.scales import Cox, Logistic
from pactron.core.zones import Zone
from pactron.documents.blocks import Block, Lines
from pactron.documents.text import text_lines
from pactron.wording.cards import card_texts
from pactron.wording.listings import has_typed_risks, risk_listing
from pactron.wording.model import cards_block
from pactron.wording.withheld import TYPED

PREFIX = "#pactron1 "
_WIDTH = 100
_MAX_BYTES = 64 * 2**20

_ABOUT_THE_MARK = (
    "# Edit the card above, then: pactron import THIS_FILE -o edited.json --data TRAINING_TABLE",
    "# Keep the lines below. They say how to read the columns, and which rows the card has seen.",
)


class Mark(Frozen, frozen=True):
    """`card` is the card before any edit. The curves and `zones` hold only as long as it is unchanged.

    A mark guards against mistakes, not against someone who deletes it.
    """

    card: Card
    target: Target
    columns: tuple[ColumnSpec, ...]
    features: tuple[str, ...]
    training: Training | None = None
    optimum: Optimum | None = None
    logistic: Logistic | None = None
    zones: tuple[Zone, ...] = ()
    cox: Cox | None = None


def mark_of(model: ModelRecord) -> Mark:
    training = remembered(model)
    training = training and replace(training, command=())
    optimum = model.optimum and replace(model.optimum, edited=None)
    if model.status == "optimal" and training is not None:
        objective = model.proofs[0].objective
        optimum = Optimum(
            model.cards[0],
            objective.kind,
            objective.value,
            training.sampling.holdout,
            draw=training.sampling.draw,
        )
    return Mark(
        model.cards[0],
        model.target,
        model.columns,
        model.features,
        training,
        optimum,
        model.logistic,
        model.zones,
        model.cox,
    )


def mark_lines(mark: Mark) -> list[str]:
    packed = base64.b64encode(zlib.compress(msgspec.json.encode(to_plain(mark)), 9)).decode()
    return [PREFIX + part for part in textwrap.wrap(packed, _WIDTH)]


def read_mark(lines: Sequence[Line]) -> Mark | None:
    own = [line for line in lines if line.raw.lstrip().startswith(PREFIX.strip())]
    if not own:
        return None
    try:
        packed = base64.b64decode("".join(line.raw.lstrip()[len(PREFIX) :] for line in own))
        unpacker = zlib.decompressobj()
        mark = msgspec.json.decode(unpacker.decompress(packed, _MAX_BYTES), type=Mark)
        if unpacker.eof and not unpacker.unused_data and len(mark.target.classes) == 2:
            return mark
    except (ValueError, ArithmeticError, RecursionError, zlib.error, msgspec.MsgspecError):
        pass
    raise own[0].error(
        "the mark of the model that this card came from is damaged. "
        f"Copy all the lines that start with {PREFIX.strip()} again, from `pactron show MODEL --editable`."
    )


def editable_text(model: ModelRecord, mark: Sequence[str] = ()) -> str:
    """The card in bins or term by term, with any risks that were typed with it, and the mark of `model`.

    A card that was edited already takes the lines of the `mark` of the one that it came from.
    """
    if len(model.cards) > 1:
        raise UsageError(SEVERAL_CLASSES)
    model = in_force(model)
    cards = card_texts(model, None if printed_card(model) else model.cards, importable=True)
    document: list[Block] = [cards_block(model, cards)]
    if has_typed_risks(model) and (risks := risk_listing(model)):
        document.append(risks)
    if was_fitted(model):
        document.append(Lines((*_ABOUT_THE_MARK, *(mark or mark_lines(mark_of(model))))))
    else:
        document.append(Lines((f"# {TYPED}",)))
    return "".join(f"{line}\n" for line in text_lines(document, MAX_LINE))
