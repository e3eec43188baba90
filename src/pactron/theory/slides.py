"""The formulas of Aten's slides, "Perceptrons and the Fundamental Theorem of Statistical Learning"."""

import math
from typing import Literal

from pactron.base.checks import check_positive, whole
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.theory.checks import check_margin, confidence_nats, miss_chance
from pactron.theory.standing import SampleSize

__all__ = [
    "anthony_bartlett_lower_bound",
    "example_upper_bound",
    "fundamental_theorem",
    "lower_bound",
    "upper_bound",
    "vc_dimension",
]

Form = Literal["uniform convergence", "agnostic", "realizable"]
_WORST_CASE = "It is about the worst distribution, not about yours."


def vc_dimension(features: int) -> int:
    """The most points that halfspaces on `features` inputs can label in every way."""
    return whole("features", features, 1) + 1


def fundamental_theorem(
    form: Form, vc_dimension: int, excess_error: float, *, confidence: float = 0.95, c1: float, c2: float
) -> tuple[SampleSize, SampleSize]:
    """The lower and the upper side of one of the theorem's three forms, with the caller's constants.

    The theorem says only that constants exist, so no choice of them makes a guarantee. The realizable
    form supposes that some classifier is never wrong.
    """
    dimension, nats = _checked(vc_dimension, excess_error), confidence_nats(confidence)
    check_positive("c1", c1)
    check_positive("c2", c2)
    if form == "realizable":
        lower = (dimension + nats) / excess_error
        upper = (nats - dimension * math.log(excess_error)) / excess_error
    elif form in ("uniform convergence", "agnostic"):
        lower = upper = (dimension + nats) / excess_error**2
    else:
        raise UsageError(
            f"{mention('form')} must be 'uniform convergence', 'agnostic' or 'realizable', not {form!r}."
        )
    note = "The theorem names no constants."
    return (
        SampleSize(f"slides, {form}, lower", c1 * lower, "comparison only", note),
        SampleSize(f"slides, {form}, upper", c2 * upper, "comparison only", note),
    )


def upper_bound(vc_dimension: int, excess_error: float, *, confidence: float = 0.95) -> SampleSize:
    """Rows that are enough for any class of this VC dimension, whatever the best error.

    >>> upper_bound(3, excess_error=0.1, confidence=0.875).rows
    382379
    """
    dimension = _checked(vc_dimension, excess_error)
    # The printed terms, gathered so that none is negative.
    capacity = 64 * dimension * (1 + math.log(4096 * dimension / excess_error**4))
    rows = (capacity + 16 * (math.log(4) + confidence_nats(confidence))) / excess_error**2
    return SampleSize("slides, upper bound", rows, "sound", "For real weights and any best error.")


def example_upper_bound(features: int) -> SampleSize:
    """The slides' example of the upper bound, at ε = 0.1 and δ = 1/8."""
    rows = upper_bound(vc_dimension(features), 0.1, confidence=0.875).value
    printed = rows - 16 / 0.1**2 * (math.log(32) - math.log(2))
    return SampleSize("slides, example", rows, "corrected", "Printed with 2 log(2) for 2 log(32).", printed)


def lower_bound(vc_dimension: int, excess_error: float, *, confidence: float = 0.95) -> SampleSize:
    """v / (512ε²): with fewer rows every learner fails on some distribution. The printed 8v/ε² is false."""
    scale = _checked(vc_dimension, excess_error) / excess_error**2
    if excess_error < 1 / (8 * math.sqrt(2)) and miss_chance(confidence) <= 1 / 8:
        return SampleSize("slides, lower bound", scale / 512, "corrected", _WORST_CASE, 8 * scale)
    note = "Proved only for an excess error below 0.088 and a confidence of at least 7/8."
    return SampleSize("slides, lower bound", scale / 512, "comparison only", note, 8 * scale)


def anthony_bartlett_lower_bound(vc_dimension: int, excess_error: float) -> SampleSize:
    """v / (320ε²), the lower bound that is credited to Anthony and Bartlett for ε and δ below 1/64."""
    rows = _checked(vc_dimension, excess_error) / (320 * excess_error**2)
    return SampleSize("Anthony and Bartlett, lower bound", rows, "comparison only", _WORST_CASE)


def _checked(vc_dimension: int, excess_error: float) -> int:
    check_margin("excess_error", excess_error)
    return whole("vc_dimension", vc_dimension, 1)
