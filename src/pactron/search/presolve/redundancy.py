"""Terms and points that no best card of yes/no terms needs."""

import zlib

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Array, Ints
from pactron.candidates.matrix import TermMatrix
from pactron.core.hypothesis import HypothesisClass

# The weights that reach every threshold function of 0, 1, 2, ... yes/no inputs (Muroga's enumeration).
_WEIGHT_FOR_ALL_FUNCTIONS = (1, 1, 1, 2, 3, 5, 9, 18, 42)


def with_needed_weights(hypothesis: HypothesisClass, inputs: int) -> HypothesisClass:
    """The class with no larger points than yes/no terms can need.

    Beyond some size, points give no new way to classify the rows. Twice that size is kept, so that the tie
    break can still choose points that rank the rows well.
    """
    constraints = hypothesis.constraints
    bound = hypothesis.max_intercept is not None or constraints.points or constraints.required
    if bound or inputs >= len(_WEIGHT_FOR_ALL_FUNCTIONS):
        return hypothesis
    enough = max(10, 2 * _WEIGHT_FOR_ALL_FUNCTIONS[inputs])
    return replace(hypothesis, max_weight=min(hypothesis.max_weight, enough))


def without_duplicates(
    matrix: TermMatrix, planes: Ints, rows: int, hypothesis: HypothesisClass, *, by_sign: bool
) -> list[int]:
    """The yes/no terms, less those that no best card needs.

    A free intercept can take the place of a constant term. It also lets a term stand in for its equal or
    its opposite. A card with both has twice the range of points on one input, and one input fewer; that
    gains nothing only if the weights reach every threshold function of so many inputs anyway, and only if
    cards are judged `by_sign`: under log loss, a second copy of a term gives new ratios of points.
    """
    constraints = hypothesis.constraints
    if hypothesis.max_intercept is not None or not rows:
        return list(range(len(planes)))
    inputs = min(len(planes), len(planes) if hypothesis.max_terms is None else hypothesis.max_terms) - 1
    one_will_do = (
        by_sign
        and not (
            matrix.numeric_terms or constraints.points or constraints.required or constraints.max_columns
        )
        and inputs < len(_WEIGHT_FOR_ALL_FUNCTIONS)
        and hypothesis.max_weight >= _WEIGHT_FOR_ALL_FUNCTIONS[inputs]
    )
    grouped = {column for limit in constraints.term_limits for column in limit.columns}
    every_row = np.full(planes.shape[1], -1)
    every_row[-1] = (1 << rows % 64) - 1 if rows % 64 else -1

    def pattern(index: int) -> Array:
        return np.asarray(planes[index] ^ every_row if planes[index, 0] & 1 else planes[index])

    kept: list[int] = []
    seen: dict[tuple[str | None, int], int] = {}
    for index, term in enumerate(matrix.binary_terms):
        bits = pattern(index)
        if not bits.any() and term.column not in constraints.required:
            continue
        # Under a cap on terms, a term can stand in only for one of its own column.
        capped_column = term.column if constraints.max_terms_per_column or term.column in grouped else None
        first = seen.setdefault((capped_column, zlib.crc32(bits.data)), index)
        if not (one_will_do and first != index and np.array_equal(pattern(first), bits)):
            kept.append(index)
    return kept
