"""The cards within a few changes of a starting card, as boxes of points for sets of terms.

A change adds a term, drops one, moves a cut or alters a term's points. So a box is made by dropping some of
the start's terms, moving the cuts of others, freeing the points of as many as the changes allow, and adding
terms with free points. Boxes overlap, which costs only time.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from math import comb
from typing import NamedTuple, Self

from pactron.base.arrays import Ints
from pactron.core.cards import Term
from pactron.core.changes import cut_direction, term_key
from pactron.core.hypothesis import Near

# A term's rank, then its lowest and highest points.
Line = tuple[int, int, int]


class _StartTerm(NamedTuple):
    rank: int | None  # None where the constraints keep it off the card.
    points: int
    moves: tuple[int, ...]  # The ranks that its cut can move to.


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    start: tuple[_StartTerm, ...]
    max_changes: int
    ranges: list[tuple[int, int]]  # [rank]: the points that the class allows.
    others: tuple[int, ...]  # The ranks that are not on the starting card.

    @classmethod
    def of(cls, near: Near, terms: list[Term], ranges: Ints) -> Self:
        rank_of = {term_key(term): rank for rank, term in enumerate(terms)}
        ranks = [rank_of.get(term_key(term)) for term in near.card.terms]
        others = tuple(rank for rank in range(len(terms)) if rank not in ranks)
        start = (
            _StartTerm(
                rank,
                int(term.points),
                tuple(
                    other
                    for other in others
                    if cut_direction(term) is not None
                    and cut_direction(term) == cut_direction(terms[other])
                    and ranges[other, 0] <= term.points <= ranges[other, 1]
                ),
            )
            for rank, term in zip(ranks, near.card.terms, strict=True)
        )
        return cls(tuple(start), near.max_changes, [(low, high) for low, high in ranges.tolist()], others)

    def boxes(self, size: int, among: Collection[int] | None = None) -> Iterator[list[Line]]:
        """The boxes of `size` terms, in a fixed order. `among` limits the new terms."""
        others = [rank for rank in self.others if among is None or rank in among]
        for dropped, moved, altered, added in self._counts(size):
            for gone in combinations(range(len(self.start)), dropped):
                rest = [term for place, term in enumerate(self.start) if place not in gone]
                for movers in combinations(range(len(rest)), moved):
                    kept = [term for place, term in enumerate(rest) if place not in movers]
                    moves = (
                        [rank for rank in rest[place].moves if among is None or rank in among]
                        for place in movers
                    )
                    for lines, targets in product(self._kept_lines(kept, altered), product(*moves)):
                        if len(set(targets)) < moved:
                            continue
                        fixed = [
                            (rank, rest[at].points, rest[at].points)
                            for rank, at in zip(targets, movers, strict=True)
                        ]
                        for new in combinations([rank for rank in others if rank not in targets], added):
                            yield sorted([*lines, *fixed, *((rank, *self.ranges[rank]) for rank in new)])

    def count(self, size: int) -> int:
        """At least as many as there are boxes of `size` terms, and usually just as many."""
        ways: Counter[tuple[int, int]] = Counter({(0, 0): 1})  # By the terms dropped and moved.
        for term in self.start:
            for (dropped, moved), number in list(ways.items()):
                if dropped + moved < self.max_changes:
                    ways[dropped + 1, moved] += number
                    ways[dropped, moved + 1] += number * len(term.moves)
        return sum(
            ways[dropped, moved]
            * comb(len(self.start) - dropped - moved, altered)
            * comb(max(len(self.others) - moved, 0), added)
            for dropped, moved, altered, added in self._counts(size)
        )

    def _counts(self, size: int) -> Iterator[tuple[int, int, int, int]]:
        """How many terms are dropped, moved, altered and added. Freed points may also stay as they were."""
        for dropped in range(len(self.start) + 1):
            added, rest = size - len(self.start) + dropped, len(self.start) - dropped
            spare = self.max_changes - dropped - added
            for moved in range(min(spare, rest) + 1) if added >= 0 else ():
                yield dropped, moved, min(spare, rest) - moved, added

    def _kept_lines(self, kept: list[_StartTerm], altered: int) -> Iterator[list[Line]]:
        for freed in combinations(range(len(kept)), altered):
            lines = []
            for place, (rank, points, _) in enumerate(kept):
                if rank is None or not (
                    place in freed or self.ranges[rank][0] <= points <= self.ranges[rank][1]
                ):
                    break
                lines.append((rank, *self.ranges[rank]) if place in freed else (rank, points, points))
            else:
                yield lines
