"""One way to write each card, so that version 2 of the code never takes two parts for distinct in error."""

import math
from collections.abc import Hashable, Mapping

from msgspec.structs import replace

from pactron.core.cards import Card, Term
from pactron.core.changes import term_key, with_whole_points
from pactron.theory.codes.setting import ColumnType


def normal_form(card: Card, types: Mapping[str, ColumnType]) -> Card:
    """A card that decides every row alike: whole points, and no term, part or level twice."""
    card = with_whole_points(card)
    merged: dict[Hashable, Term] = {}
    for term in (_normal_term(term, types) for term in card.terms):
        earlier = merged.get(term_key(term), replace(term, points=0))
        merged[term_key(term)] = replace(earlier, points=int(earlier.points) + int(term.points))
    terms = tuple(term for term in merged.values() if term.points)
    # A whole score is above −b exactly when it is above −ceil(b).
    whole_scores = all(term.has_whole_values for term in terms)
    return Card(terms, math.ceil(card.intercept) if whole_scores else card.intercept, card.label)


def _normal_term(term: Term, types: Mapping[str, ColumnType]) -> Term:
    if term.parts:
        parts = (_normal_term(part, types) for part in term.parts)
        first, *others = {term_key(part): part for part in parts}.values()
        return replace(term, parts=(first, *others)) if others else replace(first, points=term.points)
    if term.column not in types:  # Only a term that was dropped from the starting card reads it.
        return term
    key = types[term.column].spelling.key
    if term.op == "=":
        return replace(term, value=key(str(term.value)))
    return replace(term, levels=tuple(dict.fromkeys(map(key, term.levels))))
