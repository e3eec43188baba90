"""Rows with a follow-up as periods at risk, whose log loss is the likelihood of a discrete hazard."""

from dataclasses import replace

import numpy as np

from pactron.base.arrays import Bools, Ints
from pactron.core.labels import FollowUp, Labels
from pactron.core.sample import Sample
from pactron.evaluation.cox import RiskSets

PERIODS = 20  # They have equal shares of the hazard by the horizon, so one intercept serves them all.
_ROUNDING = 1e-9


def person_periods(sample: Sample) -> Sample:
    """Each row as a negative for each period without the event, and as a positive for any with it.

    Rows without a follow-up stay as they are.
    """
    if (follow_up := sample.labels.follow_up) is None:
        return sample
    positive = sample.labels.codes == 1
    periods = _periods_at_risk(follow_up, positive, sample.counts) - positive
    spared, events = np.flatnonzero(periods), np.flatnonzero(positive)
    rows = np.concatenate([spared, events])
    counts = np.concatenate([periods[spared], np.ones(len(events), np.int64)])
    codes = (np.arange(len(rows)) >= len(spared)).astype(np.int32)
    taken = sample.take(rows, counts if sample.counts is None else counts * sample.counts[rows])
    return replace(taken, labels=Labels(sample.labels.target, codes))


def _periods_at_risk(follow_up: FollowUp, positive: Bools, counts: Ints | None) -> Ints:
    """At least one. After a competing event, later hazards count by the chance of still being followed."""
    sets = RiskSets.of(np.zeros(len(positive)), follow_up, positive, counts)
    so_far, discounted = sets.hazards.cumsum(), (sets.hazards * sets.followed).cumsum()
    later = (discounted[-1] - discounted) / sets.followed.clip(1e-300)
    places = sets.table.places
    shares = (so_far[places] + later[places] * follow_up.competing) / (so_far[-1] or 1)
    return np.asarray(np.ceil(PERIODS * shares - _ROUNDING).clip(1, PERIODS), np.int64)
