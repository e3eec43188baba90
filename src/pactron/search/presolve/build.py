"""From a problem to its instance: merge equal rows into one, drop redundant terms and rank the others."""

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Bools, Ints
from pactron.base.errors import UsageError
from pactron.candidates.matrix import MAX_SCORE, term_matrix
from pactron.core.cards import largest_points
from pactron.core.hypothesis import HypothesisClass
from pactron.kernels.exact.boxes import NO_LIMIT, CardLimits
from pactron.kernels.exact.cells import Rows
from pactron.search.constraints import TermConstraints, point_range
from pactron.search.presolve.bitsets import ALL_ONES, MAX_FOLDED_ROWS, fold_rows, or_ones, side_masses
from pactron.search.presolve.instance import Instance
from pactron.search.presolve.log_loss import in_fixed_order, with_objective
from pactron.search.presolve.neighbourhood import Neighbourhood
from pactron.search.presolve.ranking import rank_binary, rank_numeric
from pactron.search.presolve.redundancy import with_needed_weights, without_duplicates
from pactron.search.presolve.thin_bins import thin_bins
from pactron.search.problem import Problem
from pactron.search.rules import Rules


def build_instance(problem: Problem, rules: Rules) -> Instance:
    problem, hypothesis, near = (
        problem.without_idle_rows(),
        _widest(problem.hypothesis),
        problem.hypothesis.near,
    )
    rules = rules.for_near() if near else rules.for_log_loss() if problem.log_loss else rules
    terms = problem.usable_terms()
    matrix = term_matrix(problem.table, problem.positive, terms, hypothesis)
    exact = matrix.exact
    folded = fold_rows(
        # Rows that differ only in dropped digits must stay apart.
        matrix.numbers if exact is None else np.vstack([matrix.numbers, exact.codes]),
        matrix.planes,
        np.require(problem.positive, np.bool_, ["C", "W"]),
        _for_kernels(problem.row_costs),
        _for_kernels(problem.counts if problem.limited else None),
    )
    is_sorted = problem.log_loss is not None and len(folded[2]) <= MAX_FOLDED_ROWS
    numbers, planes, positive, costs, counts = in_fixed_order(*folded) if is_sorted else folded
    numbers, codes = np.split(numbers, [len(matrix.numbers)])
    every_cost = or_ones(costs, len(positive))
    totals = int(every_cost.sum(where=~positive)), int(every_cost.sum(where=positive))
    masses = side_masses(planes, positive, costs)

    binary = list(range(len(planes)))
    if rules.twins:
        binary = without_duplicates(
            matrix, planes, len(positive), hypothesis, by_sign=problem.log_loss is None
        )
    binary = rank_binary(matrix.binary_terms, binary, masses, totals, hypothesis)
    numeric = rank_numeric(numbers, positive)
    ranked = [*(matrix.numeric_terms[i] for i in numeric), *(matrix.binary_terms[i] for i in binary)]
    numbers = numbers[numeric]
    masses = np.concatenate([np.zeros((len(numeric), 2), np.int64), masses[binary]])

    lows, highs = numbers.min(axis=1, initial=MAX_SCORE), numbers.max(axis=1, initial=-MAX_SCORE)
    centres = (2 * masses.sum(axis=1) > sum(totals)).astype(np.int64)
    centres[: len(numeric)] = [_centre(values, positive, matrix.unit) for values in numbers]
    spans = np.concatenate([highs - lows + 1, np.full(len(binary), 2)])
    plane_of = np.array([0] * len(numeric) + binary, np.int64)

    max_terms = len(ranked) if hypothesis.max_terms is None else int(min(hypothesis.max_terms, len(ranked)))
    if int(problem.term_price) * max_terms >= MAX_SCORE:
        raise UsageError("The price of a term is too large beside the costs of errors.")
    if rules.small_weights and not numeric:
        hypothesis = with_needed_weights(hypothesis, max_terms)
    may_double = rules.doubling and hypothesis.max_intercept is None and not hypothesis.constraints.points
    rows = Rows(
        numbers, planes, plane_of, lows, spans, centres, positive, costs, counts, matrix.unit, matrix.blur
    )
    exact, objective = exact and exact._replace(codes=codes[numeric]), None
    if problem.log_loss is not None:
        rows, objective = with_objective(rows, exact, totals, problem.log_loss, int(problem.term_price))
    ranges = np.array([point_range(term, hypothesis) for term in ranked], np.int64).reshape(-1, 2)
    clashes = thin_bins(ranked, planes, plane_of, masses.sum(axis=1), sum(totals), hypothesis.constraints)
    return Instance(
        terms=ranked,
        candidates=len(terms),
        rows=rows,
        card_limits=CardLimits(
            price=int(problem.term_price),
            max_intercept=_limit(hypothesis.max_intercept, matrix.reach + 1),
            max_misses=_limit(problem.max_false_negatives),
            max_alarms=_limit(problem.max_false_positives),
            half_weight=int(hypothesis.max_weight) // 2 if may_double else 0,
        ),
        ranges=ranges,
        term_constraints=TermConstraints.of(ranked, hypothesis.constraints, clashes),
        max_terms=max_terms,
        masses=masses,
        totals=totals,
        reach=(matrix.reach + 1) * matrix.unit,
        rules=rules,
        exact=exact,
        log_loss=objective,
        near=None if near is None else Neighbourhood.of(near, ranked, ranges),
    )


def _widest(hypothesis: HypothesisClass) -> HypothesisClass:
    """The class with the limits on size and points that its cards really have."""
    if (near := hypothesis.near) is None:
        return hypothesis
    longest = len(near.card.terms) + near.max_changes
    return replace(
        hypothesis,
        max_terms=longest if hypothesis.max_terms is None else min(hypothesis.max_terms, longest),
        max_weight=max(hypothesis.max_weight, largest_points([near.card])),
    )


def _for_kernels(values: Ints | None) -> Ints:
    """Numba compiles again for read-only or strided arrays."""
    return ALL_ONES if values is None else np.require(values, np.int64, ["C", "W"])


def _limit(limit: int | None, enough: int = NO_LIMIT) -> int:
    return NO_LIMIT if limit is None else int(min(limit, enough))


def _centre(values: Ints, positive: Bools, unit: int) -> int:
    """Where a term's two sides cross: as large a share of one lies below as of the other above.

    Bounds are tightest for rows near the centres, and the rows near the boundary are those that matter.
    """
    if positive.all() or not positive.any():
        return 0
    order = np.argsort(values)
    shares = np.where(positive[order], np.count_nonzero(~positive), np.count_nonzero(positive)).cumsum()
    return (2 * int(values[order[np.searchsorted(shares, shares[-1] // 2)]]) + unit) // (2 * unit)
