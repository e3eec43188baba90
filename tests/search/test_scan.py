"""The scan keeps exactly the sets that a plain count of their cells keeps."""

import tracemalloc
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.special import xlogy

from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.hypothesis import HypothesisClass
from pactron.core.objectives import FEWEST_ERRORS
from pactron.search import layout, worker
from pactron.search.frontier import TaskGenerator
from pactron.search.losses import LOSSES
from pactron.search.problem import LogLoss, Problem
from pactron.search.rules import Rules
from pactron.search.tasks import Stage
from tests.search.problems import table_of
from tests.search.running import build_instance

# How many terms are scanned for each size: enough for several blocks, where the sets can still be listed.
TERMS = {2: 75, 3: 50, 4: 36, 5: 24, 6: 16, 7: 14, 9: 13}


def instance_for(seed, log_loss, rules):
    """Nested cuts, levels that exclude each other, unrelated flags, and rare terms with long gaps."""
    rng = np.random.default_rng(seed)
    rows = 700 if seed % 2 else 130
    latent = rng.normal(size=(24, rows)) + rng.normal(size=rows)
    columns = []
    for place, values in enumerate(latent):
        codes = np.digitize(values, np.sort(rng.normal(size=[1, 9, 4, 1, 1, 14][place % 6]) * 2))
        levels = tuple(f"level {code}" for code in range(codes.max() + 1))
        is_text = place % 4 == 2
        columns.append(
            TextColumn(f"x{place}", codes.astype(np.int32), levels)
            if is_text
            else NumberColumn(f"x{place}", codes.astype(float))
        )
    positive = rng.normal(size=24) ** 3 @ latent + 3 * rng.normal(size=rows) > 0
    costs = rng.integers(1, 4, rows) * (997 if seed % 3 == 2 else 1)
    problem = Problem(Table.of(columns), positive, HypothesisClass(), costs, log_loss=log_loss)
    return build_instance(problem, rules)


def cell_losses(instance, sets):
    rows = instance.rows
    truth = np.unpackbits(rows.planes[rows.plane_of].view(np.uint8), axis=1, bitorder="little")
    size, truth = sets.shape[1], truth[:, : len(rows.positive)].astype(np.uint16)
    starts = np.arange(len(sets), dtype=np.int32)[:, None] << size

    def cell_sums(side):
        own = np.ascontiguousarray(truth[:, side])
        cells = starts + sum((own << place)[sets[:, place]] for place in range(size))
        return np.bincount(
            cells.ravel(), np.tile(instance.row_costs[side] * 1.0, len(sets)), len(sets) << size
        )

    positives, negatives = cell_sums(rows.positive), cell_sums(~rows.positive)
    mixed = np.flatnonzero(positives * negatives)  # A pure cell has no loss.
    positives, negatives = positives[mixed], negatives[mixed]
    losses, both = np.minimum(positives, negatives), positives + negatives
    if instance.objective != FEWEST_ERRORS:
        losses = xlogy(both, both) - xlogy(positives, positives) - xlogy(negatives, negatives)
    return np.bincount(mixed >> size, losses, len(sets))


def scanned_sets(instance, stage, allowed, budget):
    loss = LOSSES[instance.objective]
    scanner, found, counted = loss.worker(instance), [], 0
    generator = TaskGenerator(scanner, stage, loss.bounds(instance))
    for position, task in generator.tasks(()):
        assert generator.sets_from(position) == generator.sets - counted
        assert next(generator.tasks(position))[1].span == task.span
        counted, stack = counted + generator.sets_in(task), [task]
        while stack:
            task = stack.pop()
            if halves := task.halves():
                assert sum(map(generator.sets_in, halves)) == generator.sets_in(task)
                stack += halves
                continue
            span, earliest = task.span, scanner.layout(stage).earliest_set(task.outer, task.span)
            while span.c_high >= span.c_low:
                sets, _, span = scanner.span_scan(stage).scan(task.outer, span, allowed, budget)
                found += map(tuple, sets.tolist())
                assert all(earliest <= each for each in found[len(found) - len(sets) :])
    assert counted == comb(len(stage.terms), stage.size)
    return found


@pytest.mark.parametrize("log_loss", [None, LogLoss(0, 1)], ids=["errors", "log loss"])
@pytest.mark.parametrize("size", TERMS)
@pytest.mark.parametrize("seed", range(4))
def test_the_scan_keeps_the_sets_whose_cells_are_pure_enough(seed, size, log_loss, request, monkeypatch):
    if seed >= 2:
        monkeypatch.setattr(layout, "ROWS_FOR_LARGE_GROUPS", 0)
    if seed in (0, 3):
        request.getfixturevalue("cramped")
    instance = instance_for(seed, log_loss, Rules(order_bound=False))
    start = 7 * seed * (size > 2)
    stage = Stage(size, tuple(range(len(instance.terms)))[start : start + TERMS[size]], scanned=True)
    check_scan(instance, stage, log_loss, -1 if seed in (0, 3) else 1 << 20)


@pytest.mark.parametrize("log_loss", [None, LogLoss(0, 1)], ids=["errors", "log loss"])
@pytest.mark.parametrize("size", range(2, 10))
@pytest.mark.parametrize("kind", ["flags", "cuts", "constants", "few", "cancelled", "full lanes"])
def test_the_scan_stays_within_its_buffers(kind, size, log_loss, monkeypatch, guard_pages):
    """Flags give a group the most bins that it can have, and cuts the most slots."""
    monkeypatch.setattr(layout, "ROWS_FOR_LARGE_GROUPS", 0)
    if size % 3 == 0:
        monkeypatch.setattr(layout, "MOST_LISTED_ROWS", 0)
    rng = np.random.default_rng(size)
    matrix = rng.random((128, size if kind == "few" else 13)) < 0.4
    positive, costs = matrix[:, :2].sum(axis=1) + rng.normal(size=128) > 1, np.ones(128, np.int64)
    if kind == "cuts":
        matrix = np.append(np.zeros(102), np.arange(26) // 2 + 1)[:, None]
    if kind == "constants":
        matrix[:, ::4], matrix[:, 1] = False, True
    if kind == "cancelled":
        matrix[64:], positive[64:] = matrix[:64], ~positive[:64]
    if kind == "full lanes":
        total = 2**23 - 1 if log_loss else [2**15 - 2, 2**30][size % 2]
        costs[np.argmax(positive == (size % 4 < 2))] += total - 128
    hypothesis = HypothesisClass(numeric="cuts" if kind == "cuts" else "raw")
    problem = Problem(table_of(matrix), positive, hypothesis, costs, log_loss=log_loss)
    instance = build_instance(problem, Rules(order_bound=False, twins=False))
    stage = Stage(size, tuple(range(instance.numeric, len(instance.terms))), scanned=True)
    arranged = LOSSES[instance.objective].worker(instance).layout(stage)
    is_large = size + bool(log_loss) <= 7
    if kind == "flags":
        assert arranged.most_bins == (16 if is_large else 8)
    if kind == "cuts":
        assert arranged.most_slots == (14 if is_large else 8)
    check_scan(instance, stage, log_loss, 1 << 20)


@pytest.mark.parametrize("log_loss", [None, LogLoss(0, 1)], ids=["errors", "log loss"])
@pytest.mark.parametrize("room", [0, 2500, 3500])
def test_blocks_beyond_the_cap_give_the_same_sets(room, log_loss, monkeypatch, guard_pages):
    monkeypatch.setattr(worker, "KEPT_BYTES", room * (2 if log_loss else 1))
    rng = np.random.default_rng(room)
    matrix = rng.random((100, 70)) < 0.4
    positive = matrix[:, ::23].sum(axis=1) + rng.normal(size=100) > 1.5
    problem = Problem(table_of(matrix), positive, HypothesisClass(), np.full(100, 997), log_loss=log_loss)
    instance = build_instance(problem, Rules(order_bound=False))
    check_scan(instance, Stage(3, tuple(range(70)), scanned=True), log_loss, 1 << 20)


@pytest.mark.parametrize("log_loss", [None, LogLoss(0, 1)], ids=["errors", "log loss"])
@pytest.mark.parametrize("size", [5, 7])
def test_a_scan_of_many_terms_takes_at_most_128_mib(size, log_loss, monkeypatch):
    monkeypatch.setattr(layout, "ROWS_FOR_LARGE_GROUPS", 0)
    rng = np.random.default_rng(0)
    matrix = np.column_stack(
        [rng.random((128, 2500)) < 0.4, np.append(np.zeros(102), np.arange(26) // 2 + 1)]
    )
    problem = Problem(
        table_of(matrix), rng.random(128) < 0.5, HypothesisClass(), np.full(128, 997), log_loss=log_loss
    )
    instance = build_instance(problem, Rules())
    scanner = LOSSES[instance.objective].worker(instance)
    stage = Stage(size, tuple(range(len(instance.terms))), scanned=True)
    scanner.layout(stage)
    tracemalloc.start()
    try:
        scanner.span_scan(stage)
        assert tracemalloc.get_traced_memory()[0] < 128 << 20
    finally:
        tracemalloc.stop()


def check_scan(instance, stage, log_loss, budget):
    size = stage.size
    sets = np.array(list(combinations(stage.terms, size)))
    losses = np.concatenate(
        [cell_losses(instance, part) for part in np.array_split(sets, 1 + len(sets) // 400)]
    )
    unit, margin = (1, 0) if log_loss is None else (log_loss.value_unit, 1e-4 * sum(instance.totals))
    for limit in (losses.min(), np.quantile(losses, 0.03), losses.max() if size < 4 else 0):
        found = scanned_sets(instance, stage, int(limit / unit), budget)
        must, may = (set(map(tuple, sets[losses <= most].tolist())) for most in (limit, limit + margin))
        assert len(found) == len(set(found))
        assert must <= set(found) <= may
