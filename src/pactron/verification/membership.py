"""Whether a card lies in a hypothesis class, checked without any code of the search."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from pactron.core.cards import Card, Term
from pactron.core.columns import Table
from pactron.core.dates import parse_ordered
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.wording import counted


def breaches(card: Card, hypothesis: HypothesisClass, table: Table, candidates: list[Term]) -> Iterator[str]:
    """Each way in which `card` leaves the class, as a clause. Minimum rates are not checked."""
    if hypothesis.max_terms is not None and len(card.terms) > hypothesis.max_terms:
        yield f"has {counted(len(card.terms), 'term')}, but max_terms is {hypothesis.max_terms}"
    if hypothesis.max_intercept is not None and abs(int(card.intercept)) > hypothesis.max_intercept:
        yield f"starts at {card.intercept}, but max_intercept is {hypothesis.max_intercept}"
    for text, times in Counter(term.text for term in card.terms).items():
        if times > 1:
            yield f"has the term {text!r} more than once"
    for term in card.terms:
        if not 0 < abs(int(term.points)) <= hypothesis.max_weight:
            yield f"gives {term.text!r} {term.points} points, but max_weight is {hypothesis.max_weight}"
        if replace(term, points=0) not in candidates:
            yield f"has the term {term.text!r}, which is not a candidate with numeric={hypothesis.numeric!r}"
        yield from _term_breaches(term, hypothesis.constraints, table)
    yield from _column_breaches(card, hypothesis.constraints)


def _term_breaches(term: Term, limits: Constraints, table: Table) -> Iterator[str]:
    if term.op == "missing":
        return
    if term.column in limits.cuts and not (
        term.op in (">", "<=") and term.number in map(parse_ordered, limits.cuts[term.column])
    ):
        yield f"has the term {term.text!r}, which is at none of the column's stated cuts"
    if term.column in limits.levels and term.value not in limits.levels[term.column]:
        yield f"has the term {term.text!r}, which tests none of the column's stated levels"
    if term.column in limits.points:
        low, high = limits.points[term.column]
        mirrored = term.op == "<=" or (term.value == "no" and table[term.column].kind == "yesno")
        if not low <= (-term.points if mirrored else term.points) <= high:
            yield f"gives {term.text!r} {term.points} points, against its range of {low} to {high}"


def _column_breaches(card: Card, limits: Constraints) -> Iterator[str]:
    used = Counter(term.column for term in card.terms)
    yield from (f"lacks the required column {name!r}" for name in limits.required if not used[name])
    yield from (f"reads the forbidden column {name!r}" for name in limits.forbidden if used[name])
    if limits.max_terms_per_column is not None:
        for name, terms in used.items():
            if terms > limits.max_terms_per_column:
                yield f"has {terms} terms on {name!r}, above the limit of {limits.max_terms_per_column}"
    for group in limits.term_limits:
        if (terms := sum(used[name] for name in set(group.columns))) > group.max_terms:
            yield f"has {counted(terms, 'term')} from a group of columns whose limit is {group.max_terms}"
