"""Cohorts whose true outcomes are known, though the table hides some of them by censoring."""

import numpy as np
import pandas as pd

HORIZON = 5
CARD = """Card for status = 1
+1 if stage > 0
+1 if stage > 1
+1 if stage > 2
+2 if smoker > 0
A score of 3 or more predicts 1
"""


def cohort(seed, rows, *, censoring="columns", competing=0.0, digits=2):
    """The table, and whether each row truly had the event by the horizon.

    Censoring is `blind`, or depends on the `columns`, or is `informed` by the event that was about to come.
    """
    rng = np.random.default_rng(seed)
    stage, smoker, intake = rng.integers(0, 4, rows), rng.integers(0, 2, rows), rng.integers(0, 8, rows)
    event = rng.weibull(1.3, rows) * (8 * np.exp(-0.35 * stage - 0.6 * smoker)) * 1.5
    other = rng.exponential(1 / max(competing, 1e-9), rows)
    leaving = {
        "none": np.full(rows, 9.0),
        "blind": rng.uniform(0, 12, rows),
        "columns": np.minimum(rng.exponential(30 * np.exp(-0.7 * stage)), 11 - intake),
        "informed": np.where((stage < 2) & (rng.random(rows) < 0.7), event * 0.9, 9.0),
    }[censoring]
    times = np.ceil(np.array([leaving, event, other]) * 10**digits) / 10**digits
    status = np.array([leaving, event, other]).argmin(axis=0)
    table = {"stage": stage, "smoker": smoker, "intake": intake, "years": times.min(axis=0), "status": status}
    return pd.DataFrame(table), (event <= HORIZON) & (event < other)


def incidence(times, status, by):
    """Aalen and Johansen's risk of status 1, one time after another."""
    risk, free = 0.0, 1.0
    for time in np.unique(times[times <= by]):
        at_risk, here = np.sum(times >= time), status[times == time]
        risk += free * np.sum(here == 1) / at_risk
        free *= 1 - np.sum(here > 0) / at_risk
    return risk
