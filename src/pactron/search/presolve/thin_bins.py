"""Pairs of conditions that would leave too few rows in the bin between them."""

import numpy as np

from pactron.base.arrays import Ints
from pactron.base.numbers import as_fraction
from pactron.core.cards import Term
from pactron.core.hypothesis import Constraints


def thin_bins(
    terms: list[Term], planes: Ints, plane_of: Ints, masses: Ints, total: int, limits: Constraints
) -> Ints:
    """The pairs, in the form of `TermConstraints.clashes`. `masses` is the weight on which each term holds.

    Where one condition on a column implies another, the rows between them must weigh nothing, or at least the
    share `min_weight_fraction_leaf`. This binds only cards that have a limit on their columns.
    """
    least = as_fraction(limits.min_weight_fraction_leaf) * total
    by_column: dict[str, list[int]] = {}
    for rank, term in enumerate(terms if limits.max_columns and least else ()):
        if term.is_condition:
            by_column.setdefault(term.column, []).append(rank)
    pairs = [
        min(inner, outer) * len(terms) + max(inner, outer)
        for ranks in by_column.values()
        for inner in ranks
        for outer in ranks
        if 0 < int(masses[outer] - masses[inner]) < least
        and not (planes[plane_of[inner]] & ~planes[plane_of[outer]]).any()
    ]
    return np.array(sorted(pairs), np.int64)
