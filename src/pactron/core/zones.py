"""Zones: ranges of a card's score that each call for one action, such as ruling the outcome out."""

from collections.abc import Sequence
from decimal import Decimal

from pactron.core.frozen import Frozen


class Zone(Frozen, frozen=True):
    """The scores above `above`, up to and including the next zone's. The first zone has None there."""

    name: str
    above: int | Decimal | None


def zone_limits(zones: Sequence[Zone]) -> list[int | Decimal]:
    """The rising scores that part the zones. A score's zone is numbered by how many of them it is above."""
    return [zone.above for zone in zones if zone.above is not None]
