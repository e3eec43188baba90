"""A *layout* is one stage's terms and rows, arranged for the scan (`kernels/exact/histograms.py`).

Checkpoints name terms by their position in it, so a change to the order or to the sizes of the groups needs a
new version of their format.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import comb

import numpy as np

from pactron.base.arrays import Array, Ints
from pactron.kernels.exact.histograms import (
    BIN,
    BINS,
    FIRST_GAP,
    FIRST_POSITION,
    FIRST_TERM,
    LABEL,
    LINKED,
    LONGEST_GAP,
    SLOTS,
    TERM_FIELDS,
    Index,
    list_own_rows,
)
from pactron.kernels.exact.simd import VECTOR_BYTES
from pactron.kernels.exact.tiles import Span
from pactron.search.bounds.groups import Group, bin_count, group_terms, lengths_of, plan_sums
from pactron.search.bounds.row_weights import WeightedRows, weigh_rows
from pactron.search.presolve.bitsets import transposed
from pactron.search.presolve.instance import Instance
from pactron.search.tasks import ScanTask, Stage

# The most bins of one factor, and of a group that crosses several. Large groups make fewer passes over the
# rows. Small ones keep the group bound strong where rows are few, and the tables small where planes are many.
# Entry numbers must fit `PART_BITS`: planes × bins³ is at most 4 × 16³ if groups are large, else 32 × 8³.
_SMALL_GROUPS, _LARGE_GROUPS, _NO_GROUPS = (8, 8), (14, 16), (2, 2)
ROWS_FOR_LARGE_GROUPS = 6000
_WORDS_AT_ONCE = 1 << 12


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions fall as ranks rise, as far as the groups allow, so the strongest terms have the highest."""

    index: Index
    ranks: Ints  # [position]; −1 before the first term.
    rows: WeightedRows

    @cached_property
    def starts(self) -> list[int]:
        """The first position of each group, and then the end of the last."""
        return list(self.index.groups[:, FIRST_TERM].tolist())

    @cached_property
    def most_bins(self) -> int:
        return int(self.index.groups[:, BINS].max())

    @cached_property
    def most_slots(self) -> int:
        return int(self.index.groups[:, SLOTS].max())

    @cached_property
    def least_ranks(self) -> list[list[int]]:
        """For each group, the five lowest ranks in it and the groups below it."""
        least: list[list[int]] = [[]]
        for start, end in zip(self.starts[1:], self.starts[2:], strict=False):
            least.append(sorted([*least[-1], *self.ranks[start:end].tolist()])[:5])
        return least

    def group_of(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def earliest_set(self, outer: tuple[int, ...], span: Span) -> tuple[int, ...]:
        """Ranks that, in rising order, come no later than those of any set of the span.

        If even these would lose a tie with the incumbent, the span need only be searched for better cards.
        """
        groups = [group for group in (span.a, span.b) if group] or [span.c_high or len(self.starts) - 2]
        ranks = [*self.ranks[list(outer)].tolist(), *self.least_ranks[groups[-1]]]
        if groups[0] != groups[-1]:
            ranks.append(int(self.ranks[self.starts[span.a] : self.starts[span.a + 1]].min()))
        return tuple(sorted(ranks)[: span.size])

    def count_sets(self, task: ScanTask) -> int:
        """How many sets a task holds, those before its span's `resume` included."""
        starts, span, end = self.starts, task.span, min(task.outer, default=self.starts[-1])
        if span.size == 2:
            return comb(end - FIRST_POSITION, 2)
        above = [end]  # For each choice of the terms so far, the lowest position.
        for terms, high, low in (
            (5, span.a, task.a_low),
            (4, span.b, task.b_low),
            (3, span.c_high, span.c_low),
        ):
            if low < high or terms == 3:
                break
            if high:
                above = [term for last in above for term in range(starts[high], min(starts[high + 1], last))]
        through_high, below_low = (
            sum(comb(min(last, each) - FIRST_POSITION, terms) for last in above)
            for each in (starts[high + 1], starts[low])
        )
        return through_high - below_low


def build_layout(instance: Instance, stage: Stage) -> Layout:
    ranks, rules = np.array(stage.terms, np.int64), instance.rules
    rows = weigh_rows(instance, ranks, stage.multipliers)
    planes, columns = rows.planes, instance.term_constraints.column_of[ranks].tolist()
    links = [
        rules.links
        and term > 0
        and columns[term - 1] == column
        and not (planes[term - 1] & ~planes[term]).any()
        for term, column in enumerate(columns)
    ]
    is_large = (
        len(rows.weights) >= ROWS_FOR_LARGE_GROUPS and stage.size + (instance.log_loss is not None) <= 7
    )
    most = _NO_GROUPS if not rules.groups else _LARGE_GROUPS if is_large else _SMALL_GROUPS
    groups = group_terms(planes, links, *most)[::-1]
    order = [term for group in groups for run in [*chain(*group)][::-1] for term in run[::-1]]
    terms, group_lines, sums = _describe(groups)
    count = FIRST_POSITION + len(order)

    def bits_at(position: int) -> Ints:
        if position < FIRST_POSITION:
            return rows.label if position == LABEL else planes.weighty
        return planes[order[position - FIRST_POSITION]]

    masks, gaps = _masks(bits_at, count, rows.weights), _gaps(bits_at, terms)
    index = Index(rows.weights, masks, gaps, terms, group_lines, sums, len(rows.weights), count)
    return Layout(index, np.append([-1] * FIRST_POSITION, ranks[order]), rows)


def _describe(groups: list[Group]) -> tuple[Ints, Ints, Ints]:
    """The `terms`, `groups` and `sums` of an index, but for where the terms' gaps start."""
    count = sum(len(run) for group in groups for run in chain(*group))
    terms = np.zeros((FIRST_POSITION + count + 1, TERM_FIELDS), np.int64)
    lines, sums, start = [(0, 1, 1, 0)], [(0, -1, 0)], FIRST_POSITION
    for lengths in map(lengths_of, groups):
        steps, own_sums = plan_sums(lengths)
        own = terms[start : start + len(steps)]
        own[::-1, BIN] = steps
        own[::-1, LINKED] = [place > 0 for length in chain(*lengths) for place in range(length)]
        lines.append((start, bin_count(lengths), len(own) + 1, len(sums)))
        sums += own_sums
        start += len(own)
    return terms, np.array([*lines, (start, 0, 0, len(sums))], np.int64), np.array(sums, np.int64)


def _masks(bits_at: Callable[[int], Ints], count: int, weights: Array) -> Ints:
    lanes = VECTOR_BYTES // weights.itemsize
    masks = np.empty((-(-count // lanes), len(weights)), f"u{lanes // 8}")
    for first in range(0, count, 64):
        some = np.array([bits_at(position) for position in range(first, min(first + 64, count))])
        blocks = masks[first // lanes : (first + 64) // lanes]
        for word in range(0, some.shape[1], _WORDS_AT_ONCE):
            by_row = transposed(some[:, word : word + _WORDS_AT_ONCE], np.arange(len(some)))
            blocks[:, 64 * word : 64 * word + len(by_row)] = by_row.view(masks.dtype).T[: len(blocks)]
    return masks.view(np.int64)


def _gaps(bits_at: Callable[[int], Ints], terms: Ints) -> Array:
    """The own rows of each position. This fills in where they start."""
    rows, gaps = 64 * len(bits_at(0)), bytearray()
    spare = np.empty(rows + rows // LONGEST_GAP + 1, np.uint8)
    for position, linked in enumerate(terms[:-1, LINKED].tolist()):
        own = bits_at(position) & ~bits_at(position + 1) if linked else bits_at(position)
        gaps += spare[: list_own_rows(own, spare)].data
        terms[position + 1, FIRST_GAP] = len(gaps)
    return np.frombuffer(gaps, np.uint8)
