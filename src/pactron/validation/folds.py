"""Seeded, stratified folds that keep groups whole. They are the same for any order of the rows."""

from dataclasses import dataclass

import numpy as np

from pactron.assessment.fingerprint import row_hashes, scrambled
from pactron.core.arrays import Ints
from pactron.core.errors import DataError
from pactron.core.sample import Sample
from pactron.core.wording import counted


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows are dealt to `folds` folds in turn. Row i's first goes to fold `starts[i]`.

    A row that stands for several is dealt as that many, unless it is in a group, which stays whole.
    """

    sample: Sample
    folds: int
    starts: Ints

    def split(self, fold: int) -> tuple[Sample, Sample]:
        """The rows to fit on, and those left out."""
        sample = self.sample
        sizes = _sizes(sample)
        turn = (fold - self.starts) % self.folds
        left_out = (
            (sizes - turn + self.folds - 1) // self.folds if sample.groups is None else sizes * (turn == 0)
        )
        return self._part(sizes - left_out), self._part(left_out)

    def _part(self, sizes: Ints) -> Sample:
        rows = np.flatnonzero(sizes)
        return self.sample.take(rows, None if self.sample.counts is None else sizes[rows])


def deal(sample: Sample, folds: int, repeats: int, seed: int) -> list[Folds]:
    """One `Folds` for each repeat. The units, rows or groups, are sorted by class and shuffled within it."""
    sizes = _sizes(sample)
    grouped = sample.groups is not None
    unit_of = (
        np.unique(sample.groups, return_inverse=True)[1]
        if sample.groups is not None
        else np.arange(len(sizes))
    )
    unit_rows = np.bincount(unit_of, sizes)
    turns = (unit_rows > 0 if grouped else unit_rows).astype(np.int64)
    if turns.sum() < folds:
        units = counted(int(turns.sum()), "group" if grouped else "row")
        raise DataError(f"There are too few rows for {folds:,} folds: the table has {units}.")
    mean_label = np.bincount(unit_of, sizes * sample.labels.codes) / unit_rows.clip(1)
    contents = np.zeros(len(turns), np.uint64)
    np.add.at(contents, unit_of, scrambled(row_hashes(sample.table, sample.labels)) * sizes.astype(np.uint64))
    by_contents = np.argsort(contents, kind="stable")
    dealt = []
    for repeat in range(repeats):
        order = np.random.RandomState([repeat, *divmod(seed, 2**32)]).permutation(by_contents)
        order = order[np.argsort(mean_label[order], kind="stable")]
        starts = np.empty_like(turns)
        starts[order] = (turns[order].cumsum() - turns[order]) % folds
        dealt.append(Folds(sample, folds, starts[unit_of]))
    return dealt


def _sizes(sample: Sample) -> Ints:
    return np.ones(sample.table.rows, np.int64) if sample.counts is None else sample.counts
