"""From counts of errors and the cost of a model to its certificate."""

import math
from bisect import bisect_left

from pactron.assessment.confusion import Confusion, rows_and_errors
from pactron.core.certificate import Certificate, Rates
from pactron.core.checks import check_rate
from pactron.core.errors import UsageError
from pactron.core.record import Sampling
from pactron.theory.binomial import error_upper
from pactron.theory.checks import confidence_nats
from pactron.theory.code import CODE_VERSION, Cost

_SLACK = 1e-14  # More than the rounding in the few operations that combine two bounds.


def certificate_from(
    counted: Confusion,
    cost: Cost,
    sampling: Sampling,
    method: str,
    assumptions: tuple[str, ...],
    code_version: int = CODE_VERSION,
) -> Certificate:
    """The bound on the error and, for two classes, the bounds on the rates, each at the full confidence."""
    rows, errors = rows_and_errors(counted)
    trials = max(rows - cost.named_rows, 0)
    return Certificate(
        error_upper=error_upper(errors, trials, cost.nats + confidence_nats(sampling.confidence)),
        confidence=sampling.confidence,
        method=method,
        code_version=code_version,
        cost_nats=cost.nats,
        trials=trials,
        errors=errors,
        rows=rows,
        assumptions=assumptions,
        rates=_rates(counted, cost, sampling) if len(counted) == 2 else None,
    )


def most_errors(rate: float, class_rows: int, cost: Cost, sampling: Sampling) -> int:
    """The most errors on a class's certified rows that leave its rate certified at `rate`; −1 if none do."""
    return (
        bisect_left(
            range(class_rows + 1),
            True,
            key=lambda errors: _complement(_miss_upper(errors, class_rows, cost, sampling)) < rate,
        )
        - 1
    )


def _share_nats(sampling: Sampling) -> float:
    """The rates' δ is split between the two classes, and the prevalence where that must be bounded too."""
    needs_prevalence = sampling.class_costs is not None and sampling.prevalence is None
    return confidence_nats(sampling.confidence) + math.log(3 if needs_prevalence else 2)


def _miss_upper(errors: int, class_rows: int, cost: Cost, sampling: Sampling) -> float:
    # Any of the rows that name a level may be of this class.
    return error_upper(errors, class_rows - cost.named_rows, cost.nats + _share_nats(sampling))


def _complement(upper: float) -> float:
    return max(0.0, math.nextafter(1 - upper, -1))


def _rates(counted: Confusion, cost: Cost, sampling: Sampling) -> Rates:
    negatives, positives = map(sum, counted)
    false_alarm = _miss_upper(counted[0][1], negatives, cost, sampling)
    miss = _miss_upper(counted[1][0], positives, cost, sampling)
    sensitivity, specificity = _complement(miss), _complement(false_alarm)
    prevalence = sampling.prevalence
    positive_predictive = negative_predictive = expected_cost = None
    if prevalence is not None:
        check_rate("prevalence", prevalence, zero=False, one=False)
        positive_predictive = _share_down(prevalence * sensitivity, (1 - prevalence) * false_alarm)
        negative_predictive = _share_down((1 - prevalence) * specificity, prevalence * miss)
    if sampling.class_costs is not None:
        if len(sampling.class_costs) != 2 or not all(0 <= each < math.inf for each in sampling.class_costs):
            raise UsageError(f"Two classes need two costs of at least 0, not {sampling.class_costs}.")
        false_alarm_cost, miss_cost = sampling.class_costs
        expected_cost = (1 + _SLACK) * max(
            miss_cost * share * miss + false_alarm_cost * (1 - share) * false_alarm
            for share in _prevalences(negatives, positives, sampling)
        )
    return Rates(
        confidence=sampling.confidence,
        sensitivity_lower=sensitivity,
        specificity_lower=specificity,
        balanced_error_upper=min(1.0, (miss + false_alarm) / 2 * (1 + _SLACK)),
        confusion=counted,
        expected_cost_upper=expected_cost,
        prevalence=prevalence,
        positive_predictive_lower=positive_predictive,
        negative_predictive_lower=negative_predictive,
    )


def _share_down(part: float, rest: float) -> float:
    return part / (part + rest) * (1 - _SLACK) if part else 0.0


def _prevalences(negatives: int, positives: int, sampling: Sampling) -> tuple[float, ...]:
    """The given prevalence, or the ends of a two-sided Clopper-Pearson interval for it."""
    if sampling.prevalence is not None:
        return (sampling.prevalence,)
    rows, nats = negatives + positives, _share_nats(sampling) + math.log(2)
    return _complement(error_upper(negatives, rows, nats)), error_upper(positives, rows, nats)
