"""The mark in a card's editable text: what an edited card must remember of the model that it came from.

It guards against mistakes, not against someone who deletes it.
"""

import base64
import textwrap
import zlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from pactron.core.cards import Card
from pactron.core.frozen import Frozen
from pactron.core.jsontext import to_plain
from pactron.core.labels import Target
from pactron.core.optimum import Optimum
from pactron.core.record import ColumnSpec, ModelRecord, Training
from pactron.core.scales import Logistic
from pactron.core.zones import Zone
from pactron.typed.source import Line

PREFIX = "#pactron1 "
_WIDTH = 100
_MAX_BYTES = 64 * 2**20


class Mark(Frozen, frozen=True):
    """`card` is the card before any edit. `logistic` and `zones` hold only as long as it is unchanged."""

    card: Card
    target: Target
    columns: tuple[ColumnSpec, ...]
    features: tuple[str, ...]
    training: Training | None = None
    optimum: Optimum | None = None
    logistic: Logistic | None = None
    zones: tuple[Zone, ...] = ()


def mark_of(model: ModelRecord) -> Mark:
    training = model.fitted_on and replace(model.fitted_on, command=())
    optimum = model.optimum and replace(model.optimum, edited=None)
    if model.status == "optimal" and training is not None:
        objective = model.proofs[0].objective
        optimum = Optimum(model.cards[0], objective.kind, objective.value, training.sampling.holdout)
    return Mark(
        model.cards[0],
        model.target,
        model.columns,
        model.features,
        training,
        optimum,
        model.logistic,
        model.zones,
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
