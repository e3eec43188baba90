"""What a fit's held-out rows add to its model: the validation, and certified zones."""

import warnings

from msgspec.structs import replace

from pactron.core.claims import amended
from pactron.core.errors import PactronWarning
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.zones import Zone
from pactron.training.options import Options
from pactron.validation.measures import validate_holdout
from pactron.validation.zones import Thresholds, thresholds_on_holdout, warn_of_small_holdout


def warn_before_split(sample: Sample, sampling: Sampling, options: Options) -> None:
    if sampling.holdout is not None:
        warn_of_small_holdout(sample, sampling, *options.rates_to_certify)


def validated(
    model: ModelRecord, held_out: Sample | None, sampling: Sampling, options: Options
) -> tuple[ModelRecord, Thresholds | None]:
    """A zone that the rows cannot certify is left out with a warning, as the card is still worth keeping."""
    if held_out is None:
        return model, None
    model = amended(model, validation=validate_holdout(model, held_out, sampling))
    if not options.wants_zones:
        return model, None
    found = holdout_zones(model, held_out, sampling, *options.rates_to_certify)
    for refusal in found.refusals:
        message = f"The held-out rows certify no {refusal.zone} score. {refusal.reason}"
        warnings.warn(message, PactronWarning, stacklevel=4)
    return amended(model, zones=found.zones), found


def holdout_zones(
    model: ModelRecord,
    held_out: Sample,
    sampling: Sampling,
    sensitivity: float | None,
    specificity: float | None,
) -> Thresholds:
    """Their claims are marked as resting on the holdout, so that `verify` can work them out again."""
    found = thresholds_on_holdout(model, held_out, sampling, sensitivity, specificity)
    return replace(found, zones=tuple(map(_marked, found.zones)))


def _marked(zone: Zone) -> Zone:
    return replace(zone, claim=zone.claim and replace(zone.claim, held_out=True))
