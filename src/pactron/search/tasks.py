"""The units of work. They are plain values, so threads, a cluster and a checkpoint can all hold them."""

from math import comb

import numpy as np
from msgspec import field

from pactron.core.arrays import Ints
from pactron.core.frozen import Frozen
from pactron.kernels.exact.nodes import HIGH, LOW
from pactron.kernels.exact.spans import Span
from pactron.search.presolve.instance import Instance

# Indices into the stage's terms: a set, or for a scan its outer terms and then the highest c.
# () is the start.
Position = tuple[int, ...]
Multipliers = tuple[float, float]  # On an alarm and on a miss.
NO_MULTIPLIERS = (0.0, 0.0)


class Stage(Frozen, frozen=True):
    """All cards of `size` of these terms: by the scan, or set by set.

    A `mixed` stage holds only the sets with a numeric term. A `padded` one holds the smaller cards too.
    """

    size: int
    terms: tuple[int, ...]
    scanned: bool = False
    mixed: bool = False
    padded: bool = False
    multipliers: Multipliers = field(default=NO_MULTIPLIERS, name="surcharges")


class ScanTask(Frozen, frozen=True, tag="scan"):
    """`outer` and `span` are positions in the stage's layout. No card in it costs less than `lower_bound`."""

    outer: tuple[int, ...]
    span: Span
    lower_bound: int = field(name="floor")

    def sets(self, _instance: Instance, _size: int) -> float:
        span = self.span
        return sum(
            comb(c, 2) * (max(0, span.b_high - max(span.b_low, c + 1) + 1) if span.size > 3 else 1)
            for c in range(span.c_low, span.c_high + 1)
        )


class MixedTask(Frozen, frozen=True, tag="sift"):
    """The sets of the ranks `outer`, a middle one from `first` up to `end`, and any later one.

    Its middle terms are all numeric, or none is. No card in it costs less than `lower_bound`.
    """

    outer: tuple[int, ...]
    first: int
    end: int
    lower_bound: int = field(name="floor")

    def sets(self, instance: Instance, _size: int) -> int:
        return comb(len(instance.terms) - self.first, 2) - comb(len(instance.terms) - self.end, 2)


class NodeTask(Frozen, frozen=True, tag="regions"):
    """Regions for the solver, as little-endian bytes. No card in them costs less than `lower_bound`."""

    packed: bytes
    lower_bound: int = field(name="floor")

    @classmethod
    def of(cls, nodes: Ints, lower_bound: int) -> "NodeTask":
        return cls(nodes.astype("<i8", copy=False).tobytes(), lower_bound)

    def nodes(self, size: int) -> Ints:
        return np.frombuffer(self.packed, "<i8").reshape(-1, 4, size + 1).astype(np.int64)

    def sets(self, instance: Instance, size: int) -> float:
        """A part of a set counts by its share of the weights."""
        nodes = self.nodes(size)[:, :, :-1]
        whole = np.diff(instance.ranges[nodes[:, 0]], axis=2)[:, :, 0] + 1
        return float(((nodes[:, HIGH] - nodes[:, LOW] + 1) / whole).prod(axis=1).sum())


Task = ScanTask | MixedTask | NodeTask
