"""The choice among equally good points for the winning terms, which makes a finished search give one card."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from pactron.base.arrays import Floats, Ints
from pactron.kernels.exact.nodes import HIGH, INTERCEPT, LOW, POINTS, VALUE
from pactron.search.bounds.recount import ceilings, term_values
from pactron.search.bounds.weights import WeightSearch, boxed_nodes, root_nodes
from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.runtime.worker import LogLossWorker, Worker

# Large weights can tie by the billion, so the list is cut short. It starts from the smallest weights and
# counts work, not time, so that the cut always falls at the same place.
_MOST_TIES = 4096
_MOST_TIES_IN_A_HURRY = 256
_MOST_SCORES = 1 << 18
_WORK_STEP = 1 << 18
_WORK_AFTER_FIRST_TIE = 1 << 20


def break_log_loss_ties(
    worker: LogLossWorker, found: RankedCard, out_of_time: Callable[[], bool]
) -> RankedCard:
    """Of the equally good points for the winning terms, the first that a search from the smallest meets."""
    instance, search = worker.instance, worker.point_search(found.length)
    nodes = root_nodes(instance, np.array([found.terms]))
    improve = partial(search.improve, budget=_WORK_STEP, smallest_first=True)
    found = _first_equal(improve, [nodes], found, out_of_time)
    reduced = np.array(found.points) // math.gcd(*found.points)
    allowed = (nodes[0, LOW, :-1] <= reduced).all() and (reduced <= nodes[0, HIGH, :-1]).all()
    return found._replace(points=tuple(reduced.tolist())) if allowed else found


def break_near_ties(worker: Worker, found: RankedCard, out_of_time: Callable[[], bool]) -> RankedCard:
    """Of the equally good cards with the winning terms, the first of those with the fewest changes."""
    instance, near = worker.instance, worker.instance.near
    assert near is not None
    boxes = (
        box
        for changes in range(near.max_changes + 1)
        for box in replace(near, max_changes=changes).boxes(found.length, found.terms)
        if tuple(rank for rank, _, _ in box) == found.terms
    )
    nodes = (boxed_nodes(instance, [box], found.length) for box in boxes)
    found = _first_equal(worker.improve, nodes, found, out_of_time)
    if instance.log_loss is not None:
        return found
    rounded = ceilings(instance, found.terms, found.points)
    return found._replace(intercept=_middle_intercept(instance, rounded, found.intercept))


def _first_equal(
    improve: Callable[[Ints, RankedCard], tuple[RankedCard, Ints, Ints]],
    nodes: Iterable[Ints],
    found: RankedCard,
    out_of_time: Callable[[], bool],
) -> RankedCard:
    """The first card in `nodes` that is as good as `found`. One thread searches, so timing plays no part."""
    worse = found._replace(value=found.value + 1)
    for node in nodes:
        stack = [node]
        while stack:
            best, waiting, parts = improve(stack.pop(), worse)
            if best != worse:
                return best
            if out_of_time():
                return found
            stack += [each for each in (waiting, *parts[:, None]) if len(each)]
    return found


def break_ties(worker: Worker, found: RankedCard, out_of_time: Callable[[], bool]) -> RankedCard:
    """Choose among points with equally few errors: those that rank the rows best, then the smallest."""
    instance, weight_search = worker.instance, worker.weight_search(found.length)
    members, sums = weight_search.cells(found.terms)
    if not len(sums):
        return found
    values = term_values(instance, found.terms, members)
    order = np.lexsort(values)
    values, sums = values[:, order], sums[order]
    most = min(_MOST_TIES_IN_A_HURRY if out_of_time() else _MOST_TIES, 8 + _MOST_SCORES // len(sums))
    ties = _list_ties(instance, weight_search, found, most, out_of_time)
    if not len(ties):
        return found
    ties = ties[ties[:, VALUE, -1] == ties[:, VALUE, -1].min()]
    points = ties[:, POINTS, :-1]
    scores = points @ values
    keys = (
        *points.T[::-1],
        np.abs(points).max(axis=1),
        np.abs(points).sum(axis=1),
        -_pairs_in_order(scores, sums),
    )
    best = int(np.lexsort(keys)[0])
    chosen = tuple(points[best].tolist())
    sharp = not instance.rows.blur
    rounded = -(-scores[best] // instance.rows.unit) if sharp else ceilings(instance, found.terms, chosen)
    intercept = _middle_intercept(instance, rounded, int(ties[best, INTERCEPT, -1]))
    return found._replace(value=int(ties[best, VALUE, -1]), points=chosen, intercept=intercept)


def _list_ties(
    instance: Instance,
    weight_search: WeightSearch,
    found: RankedCard,
    most: int,
    out_of_time: Callable[[], bool],
) -> Ints:
    stack = list(root_nodes(instance, np.array([found.terms])))
    ties = np.zeros((0, 3, found.length + 1), np.int64)
    work = 0
    while stack and len(ties) < most and work < _WORK_AFTER_FIRST_TIE:
        listed, parts, spent = weight_search.list_ties(stack.pop(), found, _WORK_STEP, most - len(ties))
        stack += list(parts)
        ties = np.concatenate([ties, listed])
        work += spent if len(ties) else 0
        if out_of_time():
            break
    return ties


def _pairs_in_order(scores: Ints, sums: Ints) -> Floats:
    """For each line of scores, the area under the ROC curve times a constant."""
    order = np.argsort(scores, axis=1, kind="stable")
    ordered, negatives = np.take_along_axis(scores, order, axis=1), sums[order, 0].astype(np.float64)
    through = negatives.cumsum(axis=1)
    rises = np.diff(ordered, axis=1) > 0
    edge = np.ones((len(scores), 1), np.bool_)
    below = np.maximum.accumulate(np.where(np.hstack([edge, rises]), through - negatives, 0), axis=1)
    up_to = np.minimum.accumulate(np.where(np.hstack([rises, edge]), through, np.inf)[:, ::-1], axis=1)[
        :, ::-1
    ]
    return np.asarray((sums[order, 1] * (below + up_to)).sum(axis=1))


def _middle_intercept(instance: Instance, rounded: Ints, intercept: int) -> int:
    """The intercept that treats the training rows as `intercept` does, and is furthest from them."""
    below, above = rounded[rounded + intercept <= 0], rounded[rounded + intercept > 0]
    ends = [-int(below.max())] if len(below) else []
    ends += [1 - int(above.min())] if len(above) else []
    most = instance.card_limits.max_intercept
    return min(max(sum(ends) // len(ends), -most), most)
