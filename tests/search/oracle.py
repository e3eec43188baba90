"""Plain enumeration of a hypothesis class, and random problems small enough for it."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import lcm
from operator import gt, le

import numpy as np

from pactron.candidates.offered import candidate_terms
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.hypothesis import Constraints, HypothesisClass, TermLimit
from pactron.search.problem import Problem

exactly = cache(Fraction)


def cell_value(term, column, row):
    """A term's value by the definition, in fractions."""
    if isinstance(column, TextColumn):
        cell = None if column.codes[row] < 0 else column.levels[column.codes[row]]
    else:
        cell = None if np.isnan(column.values[row]) else exactly(repr(float(column.values[row])))
    if term.op == "missing" or cell is None:
        return Fraction(term.op == "missing" and cell is None)
    if term.op == "=":
        return Fraction(cell == term.value)
    if term.op == "times":
        return cell
    number = exactly(term.value)
    if term.op == "per":
        return Fraction(cell // number)
    return Fraction({">": gt, "<=": le}[term.op](cell, number))


def allowed_points(term, hypothesis):
    low, high = hypothesis.constraints.points.get(term.column, (-(10**9), 10**9))
    sign = -1 if term.op == "<=" or (term.op == "=" and term.value == "no") else 1
    every = range(-hypothesis.max_weight, hypothesis.max_weight + 1)
    return [points for points in every if points and (term.op == "missing" or low <= sign * points <= high)]


def may_stand_together(terms, constraints):
    used = Counter(term.column for term in terms)
    return (
        all(used[column] for column in constraints.required)
        and not any(used[column] for column in constraints.forbidden)
        and len(used) <= (constraints.max_columns or len(used))
        and max(used.values(), default=0) <= (constraints.max_terms_per_column or len(terms))
        and all(
            sum(used[name] for name in limit.columns) <= limit.max_terms for limit in constraints.term_limits
        )
    )


def _counts_and_costs(problem):
    counts = np.ones(problem.table.rows, int) if problem.counts is None else problem.counts
    return counts, counts if problem.costs is None else problem.costs


def _values(problem, predicted, length):
    """The objective of each line of predictions; −1 where it breaks a limit."""
    counts, costs = _counts_and_costs(problem)
    wrong = predicted != problem.positive
    values = wrong @ costs + problem.term_price * length
    for limit, side in ((problem.max_false_negatives, True), (problem.max_false_positives, False)):
        if limit is not None:
            values = np.where(wrong @ (counts * (problem.positive == side)) <= limit, values, -1)
    return values


def card_value(problem, card):
    """The objective of a card, after checking that it lies in the class."""
    hypothesis, table = problem.hypothesis, problem.table
    assert len(card.terms) <= (hypothesis.max_terms if hypothesis.max_terms is not None else len(card.terms))
    assert len({(term.column, term.op, term.value) for term in card.terms}) == len(card.terms)
    assert all(term.points in allowed_points(term, hypothesis) for term in card.terms)
    assert hypothesis.max_intercept is None or abs(card.intercept) <= hypothesis.max_intercept
    assert may_stand_together(card.terms, hypothesis.constraints)
    scores = [
        card.intercept + sum(term.points * cell_value(term, table[term.column], row) for term in card.terms)
        for row in range(table.rows)
    ]
    return int(_values(problem, np.array(scores) > 0, len(card.terms)))


def enumerate_optimum(problem):
    """(value, number of terms) of the best card; None if no card meets the constraints."""
    hypothesis, table = problem.hypothesis, problem.table
    counts, costs = _counts_and_costs(problem)
    limited = (problem.max_false_negatives, problem.max_false_positives) != (None, None)
    terms = candidate_terms(
        table, problem.positive, hypothesis, counts if limited and not costs.all() else costs
    )
    exact = [[cell_value(term, table[term.column], row) for row in range(table.rows)] for term in terms]
    unit = lcm(*(value.denominator for line in exact for value in line))
    matrix = np.array([[int(value * unit) for value in line] for line in exact], np.int64).reshape(
        -1, table.rows
    )
    results = []
    for length in range(min(len(terms), 99 if hypothesis.max_terms is None else hypothesis.max_terms) + 1):
        for chosen in combinations(range(len(terms)), length):
            choices = list(product(*(allowed_points(terms[index], hypothesis) for index in chosen)))
            if not choices or not may_stand_together(
                [terms[index] for index in chosen], hypothesis.constraints
            ):
                continue
            scores = np.array(choices, np.int64).reshape(len(choices), length) @ matrix[list(chosen)]
            reach = hypothesis.max_intercept
            reach = int(np.abs(scores).max()) // unit + 2 if reach is None else reach
            predicted = scores[:, None, :] > -unit * np.arange(-reach, reach + 1)[:, None]
            values = _values(problem, predicted.reshape(-1, table.rows), length)
            if (values >= 0).any():
                results.append((int(values[values >= 0].min()), length))
    return min(results, default=None)


def random_column(rng, name, rows, earlier):
    kind = rng.choice(["binary", "binary", "whole", "decimal", "text", "yesno", "constant", "twin"])
    gaps = rng.random(rows) < rng.choice([0, 0, 0, 0.2])
    if kind in ("text", "yesno"):
        levels = ("a", "b", "c") if kind == "text" else ("no", "yes")
        codes = np.where(gaps, -1, rng.integers(0, len(levels), rows)).astype(np.int32)
        return TextColumn(name, codes, levels, str(kind))
    numbers = [column for column in earlier if isinstance(column, NumberColumn)]
    if kind == "twin" and numbers:
        source = numbers[rng.integers(len(numbers))].values
        return NumberColumn(name, source if rng.random() < 0.5 else np.round(1 - source, 6))
    values = {
        "whole": rng.integers(-2, 3, rows) + rng.choice([0, 0, 7]),
        "decimal": rng.choice([-1.5, 0.1, 0.25, 2.3], rows),
        "constant": np.full(rows, rng.choice([0, 1, 0.5, 3])),
    }.get(kind, rng.random(rows) < rng.uniform(0.15, 0.85))
    return NumberColumn(name, np.where(gaps, np.nan, values))


def random_constraints(rng, names):
    def some():
        return tuple(
            str(name) for name in rng.choice(names, rng.integers(1, min(len(names), 2) + 1), replace=False)
        )

    options = {
        "points": {name: tuple(sorted(rng.integers(-3, 4, 2).tolist())) for name in some()},
        "required": some(),
        "forbidden": some()[:1],
        "max_terms_per_column": int(rng.integers(1, 3)),
        "term_limits": (TermLimit(some(), int(rng.integers(0, 3))),),
    }
    return Constraints(**{name: value for name, value in options.items() if rng.random() < 0.3})


def random_problem(seed, constrained=False):
    rng = np.random.default_rng([seed, constrained])
    rows, columns = int(rng.integers(2, 40)), []
    for index in range(rng.integers(1, 5)):
        columns.append(random_column(rng, f"x{index}", rows, columns))
    signal = sum(rng.normal() * np.nan_to_num(getattr(c, "values", getattr(c, "codes", 0))) for c in columns)
    signal = signal + rng.choice([0, 0.5, 5]) * rng.normal(size=rows)
    positive = signal > np.quantile(signal, rng.uniform(0.2, 0.8))
    hypothesis = HypothesisClass(
        int(rng.integers(0, 4)) if rng.random() < 0.3 else 3,
        int(rng.integers(1, 4)),
        None if rng.random() < 0.6 else int(rng.integers(0, 4)),
        str(rng.choice(["cuts", "steps", "raw"])),
        random_constraints(rng, [column.name for column in columns]) if constrained else Constraints(),
    )
    extras = {
        "costs": rng.integers(0, 6, rows) * rng.choice([1, 1, 5000, 10**11]) + (rng.random() < 0.5),
        "counts": rng.integers(1, 4, rows),
        "term_price": int(rng.integers(1, 4)),
        "max_false_negatives": int(rng.integers(0, 4)),
        "max_false_positives": int(rng.integers(0, 8)),
    }
    extras = {name: value for name, value in extras.items() if constrained and rng.random() < 0.35}
    if "costs" in extras:
        extras["costs"][0] += 1
    return Problem(Table.of(columns), positive, hypothesis, **extras)


@cache
def threshold_functions(inputs, max_weight):
    """Every function of so many yes/no inputs that such weights reach, as [function, cell]."""
    corners = np.arange(1 << inputs)[:, None] >> np.arange(inputs) & 1
    scores = np.array(list(product(range(-max_weight, max_weight + 1), repeat=inputs))) @ corners.T
    reach = inputs * max_weight + 1
    codes = np.unique([(scores > cut) @ (1 << np.arange(1 << inputs)) for cut in range(-reach, reach)])
    return (codes[:, None] >> np.arange(1 << inputs) & 1).astype(np.float64)


def optimum_of_conditions(truth, positive, costs, size, max_weight):
    """The least cost over all sets of `size` lines of `truth`: enumeration that reaches wider tables."""
    functions, signed = threshold_functions(size, max_weight), np.where(positive, costs, -costs)
    cells = [
        np.bincount((1 << np.arange(size)) @ truth[list(chosen)], signed, 1 << size)
        for chosen in combinations(range(len(truth)), size)
    ]
    positive_gain = max(
        (np.array(cells[start : start + 500]) @ functions.T).max() for start in range(0, len(cells), 500)
    )
    return int(costs[positive].sum() - positive_gain)
