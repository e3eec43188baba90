"""Sorting yes/no terms into the groups of `kernels/exact/histograms.py`.

The scan makes one pass over the rows for each three groups, and then works on their bins. So it pays to
have many terms in a group and few bins. A *run* of nested terms, such as cuts of one column, takes one bin
for each term and one for the other rows. Runs that share no row, such as levels of one column, can share
that last bin, and are then one *factor*. A group has one factor, or crosses the bins of a few small ones.

The grouping depends only on the rows and the terms, so every worker arrives at the same one. Checkpoints
name groups by number, so a change to it needs a new version of their format.
"""

from functools import cache
from itertools import product
from math import prod

import numpy as np

from pactron.search.bounds.row_weights import Planes

Run = list[int]  # Indices of terms. Each holds wherever the one before it does.
Factor = list[Run]
Group = list[Factor]
Lengths = tuple[tuple[int, ...], ...]  # Of a group's runs.

_LOOKAHEAD = 128  # How many runs are tried for a place in a factor.
_FIRST_WORDS = 8  # Most runs that overlap do so within these rows.


def group_terms(planes: Planes, links: list[bool], most_bins: int, most_crossed: int) -> list[Group]:
    """`links[t]` says that term t holds wherever t − 1 does. Earlier terms tend to come in earlier groups.

    A factor has at most `most_bins` bins, and a group of several factors at most `most_crossed`.
    """
    runs = _runs(links, most_bins - 1)
    groups: list[Group] = []
    unfilled: Group = []
    while runs:
        factor = _take_factor(planes, runs, most_bins)
        if unfilled and bin_count(lengths_of([*unfilled, factor])) <= most_crossed:
            unfilled.append(factor)
        else:
            groups.append([factor])
            unfilled = groups[-1] if 2 * bin_count(lengths_of([factor])) <= most_crossed else unfilled
    return groups


def _runs(links: list[bool], longest: int) -> list[Run]:
    starts = [term for term, linked in enumerate(links) if not linked]
    return [
        piece.tolist()
        for start, end in zip(starts, [*starts[1:], len(links)], strict=True)
        for piece in np.array_split(np.arange(start, end), -(-(end - start) // longest))
    ]


def _take_factor(planes: Planes, runs: list[Run], most_bins: int) -> Factor:
    """Take the first run from the list, and the next ones that share no row with those taken."""
    factor = [runs.pop(0)]
    union, room = planes[factor[0][-1]], most_bins - 1 - len(factor[0])
    fitting = [run for run in runs[:_LOOKAHEAD] if len(run) <= room]
    starts = planes.first_words([run[-1] for run in fitting], _FIRST_WORDS)
    for place in np.flatnonzero(~(starts & union[:_FIRST_WORDS]).any(axis=1)).tolist():
        run = fitting[place]
        if len(run) <= room and not (planes[run[-1]] & union).any():
            union |= planes[run[-1]]
            room -= len(run)
            factor.append(run)
            runs.remove(run)
    return factor


def lengths_of(group: Group) -> Lengths:
    return tuple(tuple(map(len, factor)) for factor in group)


def bin_count(lengths: Lengths) -> int:
    return prod(1 + sum(factor) for factor in lengths)


@cache
def plan_sums(lengths: Lengths) -> tuple[list[int], list[tuple[int, int, int]]]:
    """What each term's own rows add to their bin's number, and the sums that give the slots from the bins.

    A bin's number has one digit for each factor: 0 for its other rows, then one for each term's own rows.
    Slot 0 is for all rows. Positions run against the order of the group's terms, and so do the other slots.
    Where it takes no more sums, a slot holds the rows without its term, which the scan reads more often.
    """
    radices = [1 + sum(factor) for factor in lengths]
    digits = [each[::-1] for each in product(*map(range, radices[::-1]))]
    every_bin = set(range(len(digits)))
    steps: list[int] = []
    members: list[set[int]] = []
    for place, factor in enumerate(lengths):
        digit = 0
        for length in factor:
            inside: set[int] = set()
            for _ in range(length):
                digit += 1
                inside = inside | {number for number, each in enumerate(digits) if each[place] == digit}
                steps.append(digit * prod(radices[:place]))
                members.append(inside if len(factor) > 1 else every_bin - inside)
    sums, done = [], dict[int, set[int]]()
    for slot, bins in sorted(enumerate([every_bin, *members[::-1]]), key=lambda each: len(each[1])):
        earlier = max((each for each in done if done[each] < bins), key=lambda it: len(done[it]), default=-1)
        for number in sorted(bins - done.get(earlier, set())):
            sums.append((slot, earlier, number))
            earlier = slot
        done[slot] = bins
    return steps, sums
