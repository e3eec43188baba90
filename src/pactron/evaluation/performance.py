"""The estimates that are given for each centre and each period."""

import math
from statistics import NormalDist

import numpy as np

from pactron.base.arrays import Floats
from pactron.core.performance import Interval, Performance
from pactron.evaluation.measures import auc, auc_interval, slope_and_intercept
from pactron.evaluation.scored_rows import ScoredRows, ratio


def performance(rows: ScoredRows, risks: Floats | None, confidence: float) -> Performance:
    """`risks` are by score. Any prevalence must be in the weights already."""
    tally, mass = rows.weighed, rows.weighed.answered
    observed = ratio(tally.sizes[1], tally.sizes.sum())
    predicted = None if risks is None else ratio(mass.sum(axis=0) @ risks, mass.sum())
    slope, intercept = (None, None) if risks is None else slope_and_intercept(risks, mass)
    z, events = -NormalDist().inv_cdf((1 - confidence) / 2), rows.tally.positives

    def around(value: float | None, information: float) -> Interval | None:
        if value is None or information <= 0:
            return None
        return value - z / math.sqrt(information), value + z / math.sqrt(information)

    of_slope = of_intercept = 0.0
    if risks is not None and intercept is not None:
        inner = risks.clip(1e-12, 1 - 1e-12)
        logits, curvature = np.log(inner / (1 - inner)), rows.tally.answered.sum(axis=0) * inner * (1 - inner)
        of_intercept = float(curvature.sum())
        of_slope = float(curvature @ (logits - curvature @ logits / of_intercept) ** 2)
    times = observed / predicted if predicted and observed is not None else None
    logs = around(math.log(times), events / (1 - observed)) if times and observed and observed < 1 else None
    return Performance(
        rows=rows.tally.rows,
        events=events,
        observed=observed,
        predicted=predicted,
        auc=auc(tally),
        auc_interval=auc_interval(rows, confidence),
        slope=slope,
        slope_interval=around(slope, of_slope),
        intercept=intercept,
        intercept_interval=around(intercept, of_intercept),
        observed_expected=times,
        observed_expected_interval=logs and (math.exp(logs[0]), math.exp(logs[1])),
    )
