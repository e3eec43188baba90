"""The thresholds that a model acts on, among those that its rates are given for."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from pactron.core.validation import ThresholdRates
from pactron.core.zones import Zone
from pactron.evaluation.scored_rows import Score
from pactron.wording.zones import INTERMEDIATE, NOT_RULED_OUT, RULE_OUT

OWN = "this card"


def limits_in_use(zones: Sequence[Zone]) -> dict[Score, tuple[str, ...]]:
    """The card's own and those of its zones. A limit has the name of the zone above it, or of a rule-out."""
    found: dict[Score, tuple[str, ...]] = {0: (OWN,)}
    for below, zone in pairwise(zones):
        assert zone.above is not None
        ends = [RULE_OUT] * (below.name == RULE_OUT)
        starts = [zone.name] * (not ends or zone.name not in (INTERMEDIATE, NOT_RULED_OUT))
        found[zone.above] = (*found.get(zone.above, ()), *ends, *starts)
    return found


def with_limits(
    fixed: Sequence[ThresholdRates],
    scores: Sequence[Score],
    in_use: Mapping[Score, tuple[str, ...]],
    estimated: Callable[[Score], ThresholdRates],
    *,
    certified: bool,
) -> tuple[ThresholdRates, ...]:
    """The rows of the `fixed` thresholds, with the limits `in_use` marked or added.

    `scores` are all that the card can give, if they are known. Limits with none between them are one.
    """
    rows = {row.above: row for row in fixed}
    for limit, names in in_use.items():
        below = max((each for each in rows if each <= limit), default=None)
        if below is not None and (below == limit or _are_one(scores, below, limit)):
            row = rows[below]
        else:
            row = _bounded(estimated(limit), fixed) if certified else estimated(limit)
        rows[row.above] = replace(row, in_use=(*row.in_use, *names))
    return tuple(rows[limit] for limit in sorted(rows))


def _are_one(scores: Sequence[Score], limit: Score, other: Score) -> bool:
    return bool(scores) and bisect_right(scores, limit) == bisect_right(scores, other)


def _bounded(row: ThresholdRates, fixed: Sequence[ThresholdRates]) -> ThresholdRates:
    """These very rows may have chosen the limit, so it can have no bounds of its own.

    But the true sensitivity only falls as a threshold rises, and the specificity only rises. The predictive
    values need do neither, so their bounds are 0.
    """
    higher = (each.sensitivity_lower or 0.0 for each in fixed if each.above > row.above)
    lower = (each.specificity_lower or 0.0 for each in fixed if each.above < row.above)
    return replace(
        row,
        sensitivity_lower=max(higher, default=0.0),
        specificity_lower=max(lower, default=0.0),
        positive_predictive_lower=0.0,
        negative_predictive_lower=0.0,
    )
