"""The numbers behind the plots."""

from itertools import accumulate, pairwise

from pactron.core.record import ModelRecord
from pactron.evaluation.projection import projected_error_upper

Point = tuple[float, float]
_DOUBLINGS = 6


def roc_points(model: ModelRecord) -> list[Point]:
    """(1 − specificity, sensitivity) in training as the threshold falls. Empty without both classes."""
    falling = model.score_counts[::-1]
    negatives = list(accumulate((count.negatives for count in falling), initial=0))
    positives = list(accumulate((count.positives for count in falling), initial=0))
    if not negatives[-1] or not positives[-1]:
        return []
    return [
        (false / negatives[-1], true / positives[-1])
        for false, true in zip(negatives, positives, strict=True)
    ]


def area_under(points: list[Point]) -> float:
    return sum((right[0] - left[0]) * (left[1] + right[1]) / 2 for left, right in pairwise(points))


def projection(model: ModelRecord, per_doubling: int = 1) -> list[tuple[int, float]]:
    """(rows, bound), starting from the certificate itself. Empty where it does not project."""
    certificate = model.certificate
    if certificate is None:
        return []
    points = [(certificate.rows, certificate.error_upper)]
    for step in range(1, _DOUBLINGS * per_doubling + 1):
        rows = round(certificate.rows * 2 ** (step / per_doubling))
        bound = projected_error_upper(certificate, rows)
        if bound is None:
            return []
        points.append((rows, bound))
    return points
