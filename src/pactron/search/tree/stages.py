"""The plan of the exact search: its stages, size by size."""

from itertools import chain, combinations
from math import comb

import numpy as np

from pactron.kernels.exact.boxes import NO_LIMIT
from pactron.search.bounds.spans import can_scan
from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.tasks import Multipliers, Stage

_MOST_STAGES = 5000
SETS_WORTH_A_STAGE = 100_000  # Setting a stage up takes about as long as scanning so many.


def stage_sizes(instance: Instance) -> list[int]:
    """Every size, but for those that are cheaper to search within the largest.

    With few terms, most sets are nearly as large as the largest, and one search with zeros allowed
    shares its work among them all.
    """
    terms, most = len(instance.terms), instance.max_terms
    may_drop_terms = not instance.term_constraints.bind and bool(
        (instance.ranges[:, 0] < 0).all() & (instance.ranges[:, 1] > 0).all()
    )
    # The rounding error of a long number would weaken the bounds of cards that give it no points.
    may_pad = instance.rules.padding and may_drop_terms and not instance.rows.blur
    if not may_pad or (not instance.numeric and most <= 7):
        return list(range(1, most + 1))
    return [size for size in range(1, most + 1) if size in (1, 2, most) or 2 * size <= terms - 2]


def plan_stages(
    instance: Instance,
    size: int,
    padded: bool,
    smaller: RankedCard,
    incumbent: RankedCard,
    multipliers: Multipliers,
) -> list[Stage]:
    """The stages for one size. `smaller` is the proven best card of fewer terms."""
    everything = tuple(range(len(instance.terms)))
    binary = everything[instance.numeric :]
    if drops_rare_terms(instance) and not padded:
        binary = _without_rare_terms(instance, smaller, incumbent)
    if by_columns := _stages_by_columns(instance, size, everything[: instance.numeric] + binary, multipliers):
        return by_columns
    if padded or not (instance.rules.cell_bound and can_scan(len(binary), size)):
        return [Stage(size, everything if padded or instance.numeric else binary, padded=padded)]
    mixed = [Stage(size, everything, mixed=True)] if instance.numeric else []
    return [*mixed, Stage(size, binary, scanned=True, multipliers=multipliers)]


def _stages_by_columns(
    instance: Instance, size: int, terms: tuple[int, ...], multipliers: Multipliers
) -> list[Stage]:
    """A stage for each choice of `max_columns` columns, or none where one stage for all would be quicker."""
    constraints, by_column = instance.term_constraints, dict[int, list[int]]()
    most = constraints.max_columns
    for rank in terms if most and most < size and instance.near is None else ():
        by_column.setdefault(int(constraints.column_of[rank]), []).append(rank)
    if not most or not 1 < comb(len(by_column), most) <= _MOST_STAGES:
        return []
    stages = []
    for columns in combinations(by_column.values(), most):
        ranks = tuple(sorted(chain(*columns)))
        if len(ranks) >= size and constraints.required[:, ranks].any(axis=1).all():
            scanned = (
                instance.rules.cell_bound and ranks[0] >= instance.numeric and can_scan(len(ranks), size)
            )
            stages.append(Stage(size, ranks, scanned=scanned, multipliers=multipliers))
    if sum(comb(len(stage.terms), size) + SETS_WORTH_A_STAGE for stage in stages) > comb(len(terms), size):
        return []
    return stages or [Stage(size, ())]


def drops_rare_terms(instance: Instance) -> bool:
    """Whether the rule for rare terms applies.

    It needs every card to stay in the class when it loses a term, and it needs the exact best card of each
    size.
    """
    return instance.rules.rare_terms and not (
        instance.numeric
        or instance.limited
        or len(instance.term_constraints.required)
        or instance.card_limits.max_intercept < NO_LIMIT
    )


def _without_rare_terms(instance: Instance, smaller: RankedCard, incumbent: RankedCard) -> tuple[int, ...]:
    """Leave out each term that cannot close the gap between the best smaller card and the incumbent.

    Take a card with positive points on a term. Without the term it turns some rows where the term holds
    to negative, so it loses at most the positive rows there. With the points always given, it loses at
    most the negative rows where the term does not hold. Both are smaller cards, no better than `smaller`.
    Negative points mirror this.
    """
    on, off = instance.masses, np.array(instance.totals) - instance.masses
    gain = np.maximum(np.minimum(on[:, 1], off[:, 0]), np.minimum(on[:, 0], off[:, 1]))
    return tuple(
        np.flatnonzero(smaller.value + instance.card_limits.price - gain <= incumbent.value).tolist()
    )
