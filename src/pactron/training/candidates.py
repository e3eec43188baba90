"""The terms that a search is offered. They are worked out here, once for all the searches that share them."""

from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from pactron.core.cards import Term
from pactron.core.changes import term_key
from pactron.encoding.candidates import candidate_terms
from pactron.encoding.cuts import Criterion
from pactron.search.problem import Problem


def with_terms(problem: Problem) -> Problem:
    """`problem` with its candidates, and the terms of any card that it must stay near."""
    return Candidates().fill(problem)


@dataclass(eq=False)
class Candidates:
    """Remembers the candidates of problems that share their rows, labels and costs."""

    _known: dict[bytes, tuple[set[str], list[Term]]] = field(default_factory=dict)

    def fill(self, problem: Problem) -> Problem:
        forbidden, key = set(problem.hypothesis.constraints.forbidden), _encoding_key(problem)
        if key not in self._known or not self._known[key][0] <= forbidden:
            self._known[key] = forbidden, _encode(problem)
        return replace(
            problem, terms=[term for term in self._known[key][1] if forbidden.isdisjoint(term.columns)]
        )


def _encoding_key(problem: Problem) -> bytes:
    """All that decides a column's terms, but not the limits in which a path or an alternative differs."""
    hypothesis, change = problem.hypothesis, msgspec.structs.replace
    constraints = change(
        hypothesis.constraints, forbidden=(), points=dict.fromkeys(hypothesis.constraints.points, (0, 0))
    )
    near = hypothesis.near and change(hypothesis.near, max_changes=0)
    hypothesis = change(hypothesis, max_terms=None, max_weight=1, constraints=constraints, near=near)
    return msgspec.json.encode((hypothesis, problem.limited))


def _encode(problem: Problem) -> list[Term]:
    """Rows weigh what they cost, or what they count where some cost nothing."""
    rows, near = problem.without_idle_rows(), problem.hypothesis.near
    weights = rows.row_costs if rows.row_costs is None or rows.row_costs.all() else rows.counts
    counts = (
        np.ones(rows.table.rows, np.int64) if rows.counts is None and weights is not None else rows.counts
    )
    criterion: Criterion = "errors" if problem.log_loss is None else "entropy"
    terms = candidate_terms(
        rows.table, rows.positive, rows.hypothesis, weights, criterion=criterion, counts=counts
    )
    if near is None:
        return terms
    # The starting card's own spelling of a term comes first, and so is the one that is kept.
    own = {term_key(term): msgspec.structs.replace(term, points=0) for term in near.card.terms}
    return [*own.values(), *(term for term in terms if term_key(term) not in own)]
