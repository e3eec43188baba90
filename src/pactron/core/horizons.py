"""A model at another horizon than its own."""

import math

from msgspec.structs import replace

from pactron.base.checks import check_positive
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.core.claims import Record
from pactron.core.labels import Horizon
from pactron.core.record import ModelRecord
from pactron.core.scales import Cox


def at_horizon(model: ModelRecord, horizon: Horizon | None) -> ModelRecord:
    """Its bounds and zones were for its own outcome."""
    own = model.target.horizon
    if horizon is None or (
        own and (own.length, own.competing or ()) == (horizon.length, horizon.competing or ())
    ):
        return model
    target, cox = replace(model.target, horizon=horizon), model.cox and _ending_at(model.cox, horizon.length)
    if own and own.length != horizon.length and cox is None:  # Typed risks are for one time.
        model = replace(model, risk=())
    return replace(model, target=target, cox=cox, certificate=None, zones=(), digest="")


def by_time(model: Record, time: float | None) -> Record:
    """`model` with its risks by an earlier `time`, if one is given, and its other answers as they are."""
    if time is None:
        return model
    check_positive("horizon", time)
    if model.cox is None:
        raise UsageError(
            f"The model has no risks by other times; only a fit with {mention('horizon')} gives those."
        )
    return replace(model, cox=_ending_at(model.cox, time), digest="")


def _ending_at(cox: Cox, time: float) -> Cox:
    if time > cox.times[-1]:
        raise UsageError(
            f"A card that was fitted up to time {cox.times[-1]:.15g} has no risks by {time:.15g}. Give an "
            f"earlier {mention('horizon')}, or fit it again."
        )
    offset = cox.offset_by(time)
    earlier = [(then, share) for then, share in zip(cox.times, cox.shares, strict=True) if then < time]
    shares = (min(share * math.exp(cox.offset - offset), 1.0) for _, share in earlier)
    return Cox(cox.slope, offset, (*(then for then, _ in earlier), time), (*shares, 1.0))
