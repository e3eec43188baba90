"""The terms that a card may use. "Optimal" covers every card that can be made of them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pactron.core.arrays import Bools, Ints
from pactron.core.cards import Op, Term
from pactron.core.columns import Column, NumberColumn, Table, TextColumn, fold
from pactron.core.dates import ordered_text
from pactron.core.decimals import as_fraction, plain
from pactron.core.errors import DataError, UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.core.scoring import holds
from pactron.encoding.cuts import Distribution, choose_cuts, choose_step

MAX_CANDIDATES = 30_000
# `x <= t` differs from "not x > t" only on missing cells, so it is offered from one in this many.
ROWS_PER_MISSING_CELL = 20


def candidate_terms(
    table: Table, positive: Bools, hypothesis: HypothesisClass, weights: Ints | None = None
) -> list[Term]:
    """The candidates, column by column. A row of weight w counts as w rows."""
    terms = [
        term
        for name in table.names
        if name not in hypothesis.constraints.forbidden
        for term in _supported_terms(table[name], positive, hypothesis, weights)
    ]
    if len(terms) > MAX_CANDIDATES:
        widest, count = Counter(term.column for term in terms).most_common(1)[0]
        raise DataError(
            f"The table gives {len(terms):,} candidate terms, and the limit is {MAX_CANDIDATES:,}. "
            f"Column {widest!r} gives the most ({count:,}); leave some columns out."
        )
    return terms


def _weight(rows: Bools, weights: Ints | None) -> int:
    return int(np.count_nonzero(rows) if weights is None else weights[rows].sum())


def _supported_terms(
    column: Column, positive: Bools, hypothesis: HypothesisClass, weights: Ints | None
) -> Iterator[Term]:
    """The column's terms, less the conditions with too little weight on one side."""
    share = as_fraction(hypothesis.constraints.min_weight_fraction_leaf)
    for term in _column_terms(column, positive, hypothesis, weights):
        if share and term.is_condition:
            true = holds(term, column)
            sides = _weight(true, weights), _weight(~true, weights)
            if min(sides) < share * sum(sides):
                continue
        yield term


def _column_terms(
    column: Column, positive: Bools, hypothesis: HypothesisClass, weights: Ints | None
) -> Iterator[Term]:
    gaps = _weight(column.missing, weights)
    # The opposite of a condition is otherwise a change of sign and of intercept.
    opposites = hypothesis.max_intercept is not None or (
        gaps > 0 and gaps * ROWS_PER_MISSING_CELL >= (len(column) if weights is None else int(weights.sum()))
    )
    if isinstance(column, TextColumn):
        yield from (
            Term(column.name, "=", level) for level in _levels(column, hypothesis, weights, opposites)
        )
    else:
        yield from _ordered_terms(column, positive, hypothesis, weights, (">", "<=") if opposites else (">",))
    if gaps:
        yield Term(column.name, "missing")


def _levels(
    column: TextColumn, hypothesis: HypothesisClass, weights: Ints | None, opposites: bool
) -> list[str]:
    if column.name in hypothesis.constraints.cuts:
        raise UsageError(f"Column {column.name!r} holds text, so it takes levels and not cuts.")
    if column.name in hypothesis.constraints.levels:
        key = column.spelling.key
        spelled = {key(level): level for level in column.levels}
        declared = hypothesis.constraints.levels[column.name]
        return list(dict.fromkeys(spelled.get(key(level), level) for level in declared))
    if column.kind == "yesno":
        return ["yes", "no"] if opposites else ["yes"]
    mass = column.rows_by_level(weights)
    return sorted(
        (column.levels[code] for code in np.flatnonzero(mass)), key=lambda level: (fold(level), level)
    )


def _ordered_terms(
    column: NumberColumn,
    positive: Bools,
    hypothesis: HypothesisClass,
    weights: Ints | None,
    ops: tuple[Op, ...],
) -> list[Term]:
    if column.name in hypothesis.constraints.levels:
        raise UsageError(f"Column {column.name!r} is ordered, so it takes cuts and not levels.")
    if column.name in hypothesis.constraints.cuts:
        declared = {Term(column.name, ">", cut).number for cut in hypothesis.constraints.cuts[column.name]}
        return [Term(column.name, ">", ordered_text(cut, column.kind)) for cut in sorted(declared)]
    if column.name in hypothesis.constraints.steps:
        return [Term(column.name, "per", hypothesis.constraints.steps[column.name])]
    if hypothesis.numeric == "raw" and column.kind == "number":
        return [Term(column.name, "times")]
    distribution = Distribution.of(column, positive, weights)
    if hypothesis.numeric == "steps" and column.kind == "number" and len(distribution.values) > 2:
        return [Term(column.name, "per", plain(choose_step(distribution)))]
    cuts = [ordered_text(cut, column.kind) for cut in choose_cuts(distribution)]
    return [Term(column.name, op, cut) for op in ops for cut in cuts]
