"""Compiling the kernels, or loading them from disk, before the clock starts."""

from functools import cache

import numpy as np

from pactron.base.arrays import Floats
from pactron.core.cards import Term
from pactron.core.columns import NumberColumn, Table
from pactron.core.hypothesis import HypothesisClass
from pactron.kernels.exact.splits import split_cells
from pactron.kernels.exact.tiles import Span
from pactron.kernels.risk.sums import add_products, sum_where
from pactron.search.bounds.cell_bound import CellBound
from pactron.search.bounds.entropy_bound import EntropyBound
from pactron.search.bounds.layout import build_layout
from pactron.search.bounds.points import PointSearch
from pactron.search.bounds.row_weights import has_narrow_lanes
from pactron.search.bounds.threshold_bound import ThresholdBound, build_columns, can_bound_thresholds
from pactron.search.bounds.weights import WeightSearch, has_narrow_scores, root_nodes
from pactron.search.presolve.build import build_instance
from pactron.search.presolve.instance import Instance
from pactron.search.problem import LogLoss, Problem
from pactron.search.rules import Rules
from pactron.search.tasks import MixedTask, Stage

_TWO_CONDITIONS = np.eye(2, 3)
_ONE_NUMBER_AND_CONDITIONS = np.array([[2.0, 0, 0], *[[0, 1, 0]] * 8])


@cache
def warm_up_presolve() -> None:
    _tiny_instance(1)


def warm_up_errors(instance: Instance) -> None:
    """Kernels are compiled for each width of lane, so compile just those that `instance` needs."""
    _compile_weight_search(has_narrow_scores(instance))
    if len(instance.terms) > instance.numeric:
        _compile_scan(has_narrow_lanes(instance))
    if can_bound_thresholds(instance, min(instance.max_terms, 3)):
        _compile_threshold_bound(has_narrow_lanes(instance))


def warm_up_log_loss(instance: Instance) -> None:
    _compile_point_search()
    if len(instance.terms) > instance.numeric and instance.rules.cell_bound:
        _compile_entropy_bound()


def _tiny_instance(cost: int, columns: Floats = _TWO_CONDITIONS, log_loss: LogLoss | None = None) -> Instance:
    table = Table.of(NumberColumn(str(place), values) for place, values in enumerate(columns))
    terms, positive = [Term(name, "times") for name in table.names], np.array([True, False, False])
    problem = Problem(table, positive, HypothesisClass(), np.full(3, cost), log_loss=log_loss, terms=terms)
    return build_instance(problem, Rules())


@cache
def _compile_weight_search(narrow: bool) -> None:
    instance = _tiny_instance(1 if narrow else 2**40)
    weight_search = WeightSearch(instance, 2, np.zeros(1, np.int64))
    weight_search.cells((0, 1))
    weight_search.improve(root_nodes(instance, np.array([[0, 1]])), instance.no_card, 1)


@cache
def _compile_threshold_bound(narrow: bool) -> None:
    instance = _tiny_instance(1 if narrow else 2**16, _ONE_NUMBER_AND_CONDITIONS)
    ThresholdBound(instance, build_columns(instance), 3, np.zeros(1, np.int64)).survivors(
        MixedTask((0,), 1, 8, 0), 0
    )


@cache
def _compile_scan(narrow: bool) -> None:
    instance = _tiny_instance(1 if narrow else 2**16)
    layout = build_layout(instance, Stage(2, (0, 1)))
    CellBound(instance, layout, 2, np.zeros(1, np.int64)).scan((), Span(2, 0, 0, 0, 0, 0), 0, 1)
    sums = np.zeros((0, 2, 1, 64), layout.index.weights.dtype)
    nothing = np.zeros((0, 0), np.int64)
    split_cells(nothing, layout.index.weights, nothing, np.zeros((0, 2, 1), np.int64), sums)


@cache
def _compile_point_search() -> None:
    instance = _tiny_instance(1, log_loss=LogLoss(1.0, 1.0))
    PointSearch(instance, 2, np.zeros(1, np.int64)).fit(np.array([[0, 1]]))
    nothing, no_codes = np.zeros((0, 0)), np.zeros(0, np.int32)
    sum_where(instance.rows.planes, instance.rows.plane_of, nothing.astype(np.float32), nothing)
    add_products(no_codes, no_codes, np.zeros(0), np.zeros(0), nothing)


@cache
def _compile_entropy_bound() -> None:
    instance = _tiny_instance(1, log_loss=LogLoss(1.0, 1.0))
    layout = build_layout(instance, Stage(2, (0, 1)))
    EntropyBound(instance, layout, 2, np.zeros(1, np.int64)).scan((), Span(2, 0, 0, 0, 0, 0), 0, 1)
