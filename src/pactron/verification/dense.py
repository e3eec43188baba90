"""The claims of a dense perceptron, set against its training rows."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from pactron.core.dense import Dense, largest_weight
from pactron.core.masses import row_masses
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.dense.objective import is_optimal, lower_bound_of, objective_of

_SAME_SUM = 1e-9
_SAME_BOUND = 1e-4  # It is found by iteration.


def dense_mismatches(model: ModelRecord, dense: Dense, rows: Sample, sampling: Sampling) -> Iterator[str]:
    if faults := list(_outside_the_class(model, dense)):
        yield from faults
        return
    given = rows.table, rows.labels, row_masses(rows, sampling)
    cards = [replace(card, intercept=card.intercept - dense.even_score) for card in model.cards]
    objective = objective_of(cards, dense.slope, dense.ridge, *given)
    if abs(objective - dense.objective) > _SAME_SUM * max(objective, 1):
        yield f"dense.objective is {dense.objective}, but the table gives {objective}."
    if dense.lower_bound > dense.objective:
        yield "dense.lower_bound is above the objective of the weights themselves."
    elif not dense.optimal:
        bound = lower_bound_of(dense.inputs, dense.ridge, *given)
        if dense.lower_bound > bound + _SAME_BOUND * max(bound, 1):
            yield f"dense.lower_bound is {dense.lower_bound}, but the table proves only {bound}."


def repeat_dense_proof(
    dense: Dense, rows: Sample, sampling: Sampling
) -> tuple[Literal["confirmed", "refuted", "unfinished"], list[str]]:
    mass = row_masses(rows, sampling)
    holds = is_optimal(dense.objective, dense.bits, dense.inputs, dense.ridge, rows.table, rows.labels, mass)
    if holds is False:
        return "refuted", ["The weights are called optimal, but others of this width have a lower objective."]
    return "confirmed" if holds else "unfinished", []


def _outside_the_class(model: ModelRecord, dense: Dense) -> Iterator[str]:
    inputs, most = set(dense.inputs), largest_weight(dense.bits)
    if (model.rule == "highest") != (len(model.target.classes) > 2):
        yield "A dense perceptron has one score for two classes, and else one for each class."
    for card in model.cards:
        if not isinstance(card.intercept, int):
            yield f"A score starts at {card.intercept}, which is no whole number."
        if len({term.column for term in card.terms}) < len(card.terms):
            yield "A score weighs one column twice."
        for term in card.terms:
            if replace(term, points=0) not in inputs:
                yield f"The term {term.text!r} is not among the perceptron's inputs."
            elif not isinstance(term.points, int) or abs(term.points) > most:
                yield f"The weight {term.points} of {term.text!r} does not fit in {dense.bits} bits."
