"""What a certificate would become on more rows, or on rows held out. These are estimates, not bounds."""

import math

from pactron.core.certificate import Certificate
from pactron.theory.binomial import error_upper
from pactron.theory.checks import confidence_nats

_USUAL_HOLDOUT = 0.3
_FEWEST_HELD_OUT = 10
_WORTH_TELLING = 0.03


def projected_error_upper(certificate: Certificate, rows: int) -> float | None:
    """The bound for the same model at the same error rate on `rows` certified rows.

    It is None for the perceptron's methods, whose cost depends on how the run goes, and where the bound is
    for other weights than the rows have.
    """
    if certificate.method not in ("occam", "prespecified", "holdout") or min(rows, certificate.rows) < 1:
        return None
    if _is_reweighted(certificate):
        return None
    named = certificate.rows - certificate.trials
    nats = certificate.cost_nats + named * math.log(rows / certificate.rows)
    errors = -(-certificate.errors * rows // certificate.rows)
    return error_upper(errors, rows - named, max(nats, 0) + confidence_nats(certificate.confidence))


def _is_reweighted(certificate: Certificate) -> bool:
    return certificate.population is not None and certificate.population.reweighted


def holdout_would_be_tighter(certificate: Certificate) -> bool:
    """Whether holding out 30% of the rows is likely to lower the bound by three points or more."""
    held = round(_USUAL_HOLDOUT * certificate.rows)
    if certificate.method == "holdout" or held < _FEWEST_HELD_OUT or _is_reweighted(certificate):
        return False
    # The training error flatters the card, so suppose that the truth is a quarter of the way to the bound.
    supposed = (3 * certificate.errors / certificate.rows + certificate.error_upper) / 4
    bound = error_upper(math.ceil(supposed * held), held, confidence_nats(certificate.confidence))
    return bound <= certificate.error_upper - _WORTH_TELLING
