"""Internal-external cross-validation: a whole fit repeated without each centre, and tried on that centre."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Bools
from pactron.core.centres import Centres
from pactron.core.columns import TextColumn
from pactron.core.performance import Performance
from pactron.core.record import Sampling
from pactron.core.sample import Sample
from pactron.evaluation.centres import centres_in, over_centres
from pactron.evaluation.measures import risks_by_score
from pactron.evaluation.performance import performance
from pactron.evaluation.refits import Learner, run_fits
from pactron.evaluation.scored_rows import rows_by_score

MOST_REFITS = 20


def leave_out_centres(
    learn: Learner,
    sample: Sample,
    column: TextColumn,
    sampling: Sampling,
    confidence: float,
    threads: int = 1,
) -> Centres:
    """Of two centres or more. Many are dealt by size to `MOST_REFITS` fits. Rows without one only train."""
    counted = {
        name: Performance(rows=rows, events=sample.rows_among(inside & (sample.labels.codes == 1)))
        for name, inside in centres_in(column)
        if (rows := sample.rows_among(inside))
    }
    names = sorted((name for name in counted if name is not None), key=lambda name: -counted[name].rows)
    folds = [names[start::MOST_REFITS] for start in range(min(len(names), MOST_REFITS))]

    def refit(fold: list[str]) -> dict[str | None, Performance]:
        model = learn(_without(sample, column.among(fold)))
        rows = rows_by_score(model, sample, sampling).at_prevalence()
        risks = risks_by_score(model, rows)
        parts = ((name, rows.take(column.among([name]))) for name in fold)
        return {name: performance(part, risks, confidence) for name, part in parts}

    results = run_fits([partial(refit, fold) for fold in folds], threads, "Leaving out centres")
    refits = [each for each in results if each is not None]
    found = counted | {name: each for measured in refits for name, each in measured.items()}
    return replace(
        over_centres(column.name, list(found.items()), confidence),
        refits=len(folds),
        failed=len(folds) - len(refits),
    )


def _without(sample: Sample, left_out: Bools) -> Sample:
    """A group with rows in two centres must not be seen in one and tested in the other."""
    if sample.groups is not None:
        left_out = np.isin(sample.groups, sample.groups[left_out])
    rows = np.flatnonzero(~left_out)
    return sample.take(rows, None if sample.counts is None else sample.counts[rows])
