"""The claims that rest on rows which the card never saw: a holdout's validation, and zones."""

from msgspec.structs import replace

from pactron.assessment.sampling import SplitSample
from pactron.core.record import ModelRecord
from pactron.core.zones import claims_in_force
from pactron.theory.thresholds import allowed_misses
from pactron.training.holdout import holdout_zones
from pactron.validation.measures import validate_holdout
from pactron.verification.differences import SUM_TOLERANCE, Mismatches, differences

_SAME_FIT = 1e-6  # The calibration slope and intercept are found by iteration.


def validation_mismatches(model: ModelRecord, rows: SplitSample) -> Mismatches:
    if (stated := model.validation) is None:
        return
    found = None if rows.held_out is None else validate_holdout(model, rows.held_out, rows.sampling)
    if found is not None:
        pairs = {
            name: (getattr(stated.calibration, name), getattr(found.calibration, name))
            for name in ("slope", "intercept")
        }
        close = {name: a for name, (a, b) in pairs.items() if None not in (a, b) and abs(a - b) < _SAME_FIT}
        found = replace(found, calibration=replace(found.calibration, **close))
    yield from differences("validation", stated, found, SUM_TOLERANCE)


def zone_mismatches(model: ModelRecord, rows: SplitSample) -> Mismatches:
    """Zones from another table cannot be counted again, but their counts must earn their claims."""
    claims = {zone.claim.rate: zone.claim for zone in model.zones if zone.claim}
    if claims_in_force(model.zones, model.cards) != model.zones:
        yield "The zones were certified for another card, or for other limits."
    for rate, claim in claims.items():
        allowed = allowed_misses(claim.class_rows, claim.lower, confidence=claim.confidence)
        if allowed is None or claim.errors > allowed:
            yield f"The counts of a zone do not certify its {rate}."
    if not any(claim.held_out for claim in claims.values()):
        return
    if rows.held_out is None:
        yield "The zones are said to rest on held-out rows, but the fit had none."
        return
    least = {str(rate): claim.lower for rate, claim in claims.items()}
    found = holdout_zones(
        model, rows.held_out, rows.sampling, least.get("sensitivity"), least.get("specificity")
    )
    yield from differences("zones", model.zones, found.zones, SUM_TOLERANCE)
