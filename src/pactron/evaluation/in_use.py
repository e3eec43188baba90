"""The thresholds that a model acts on, among those that its rates are given for."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from pactron.core.claims import Record, amended
from pactron.core.strategy import OWN
from pactron.core.validation import ThresholdRates
from pactron.core.zones import Zone
from pactron.evaluation.scored_rows import Score, grid_of
from pactron.wording.zones import INTERMEDIATE, NOT_RULED_OUT, RULE_OUT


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
    another: Callable[[Score], ThresholdRates | None],
) -> tuple[ThresholdRates, ...]:
    """The rows of the `fixed` thresholds, with the limits `in_use` marked, each in `another` row if need be.

    `scores` are all that the card can give, if they are known. Limits with none between them are one.
    """
    rows = {row.above: row for row in fixed}
    for limit, names in in_use.items():
        below = max((each for each in rows if each <= limit), default=None)
        row = rows[below] if below is not None and _are_one(scores, below, limit) else another(limit)
        if row is not None:
            rows[row.above] = replace(row, in_use=(*row.in_use, *names))
    return tuple(rows[limit] for limit in sorted(rows))


def _are_one(scores: Sequence[Score], limit: Score, other: Score) -> bool:
    return bisect_right(scores, limit) == bisect_right(scores, other) if scores else limit == other


def between(row: ThresholdRates, fixed: Sequence[ThresholdRates]) -> ThresholdRates:
    """`row` with the bounds that the `fixed` ones imply.

    These very rows may have chosen its limit, so it can have none of its own. But the true sensitivity only
    falls as a threshold rises, and the specificity only rises. The predictive values need do neither.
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


def zoned(model: Record, zones: tuple[Zone, ...]) -> Record:
    """`model` with other zones. The tables of its holdout mark their limits, where they have the rows."""
    if (found := model.validation) is None or not found.strategy:
        return amended(model, zones=zones)
    grid = grid_of(model)
    kept = [replace(row, in_use=()) for row in found.thresholds if row.above in (0, *grid.thresholds)]
    thresholds = with_limits(kept, grid.scores, limits_in_use(zones), lambda _: None)
    marks = {row.above: row.in_use for row in thresholds}
    strategy = tuple(replace(row, in_use=marks[row.above]) for row in found.strategy if row.above in marks)
    return amended(model, zones=zones, validation=replace(found, thresholds=thresholds, strategy=strategy))
