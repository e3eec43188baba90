"""What holds for Rosenblatt's perceptron: a limit on its updates, and certificates of its true error.

Choose a certificate before seeing the rows. To report the best of several, divide 1 − confidence among them.
"""

import math

from pactron.base.checks import check_positive, whole
from pactron.base.errors import UsageError
from pactron.core.certificate import Certificate
from pactron.theory.binomial import error_upper, ln_choose
from pactron.theory.checks import confidence_nats

CODE_VERSION = 1


def mistake_bound(radius: float, separator_norm: float, margin: float) -> float:
    """The most updates from zero, in any order of rows: (radius² + 1) × separator_norm² / margin².

    Every row has ‖x‖ ≤ radius, and some (w, b) of length `separator_norm` has y(w·x + b) ≥ margin on all.

    >>> round(mistake_bound(radius=2, separator_norm=3, margin=1))
    45
    """
    check_positive("radius", radius, zero=True)
    check_positive("separator_norm", separator_norm)
    check_positive("margin", margin)
    root = math.hypot(radius, 1) * (separator_norm / margin)
    return root * root * (1 + 1e-14)


def compression_certificate(
    rows: int, update_rows: int, *, errors: int = 0, confidence: float = 0.95
) -> Certificate:
    """For a run from zero, in row order, to convergence, in which `update_rows` distinct rows caused updates.

    Those rows alone repeat the run, so the others are a test set. `errors` are the saved model's on all rows.
    It does not cover shuffling, a pocket, early stopping, averaging, or features scaled from the data.

    >>> round(compression_certificate(1000, 10).error_upper, 3)
    0.061
    """
    rows = whole("rows", rows, 0)
    used = whole("update_rows", update_rows, 0, rows)
    return _certificate(
        "compression", errors, rows, used, ln_choose(rows, used) + size_cost(used), confidence
    )


def update_certificate(
    errors: int,
    rows: int,
    updates: int,
    update_rows: int,
    *,
    exact_sums: bool = True,
    confidence: float = 0.95,
) -> Certificate:
    """For weights that are the sum of `updates` signed rows, `update_rows` of them distinct.

    That covers shuffling, a pocket and early stopping from zero, but not averaging or scaled features.
    Sums of floats depend on their order: pass `exact_sums=False` to pay for the order too.
    """
    rows, updates = whole("rows", rows, 1), whole("updates", updates, 0)
    used = whole("update_rows", update_rows, 0, rows)
    if not min(1, updates) <= used <= updates:
        raise UsageError(f"{updates} updates cannot come from {used} distinct rows.")
    ln_sums = ln_choose(rows + updates - 1, updates) if exact_sums else updates * math.log(rows)
    return _certificate("updates", errors, rows, used, ln_sums + size_cost(updates), confidence)


def size_cost(size: int) -> float:
    """1 / ((size + 1)(size + 2)) sums to 1 over all sizes."""
    return math.log((size + 1) * (size + 2))


def subset_cost(total: int, size: int) -> float:
    """Of naming a size, and then so many of `total` things."""
    return size_cost(size) + ln_choose(total, size)


def _certificate(
    method: str, errors: int, rows: int, used: int, cost: float, confidence: float
) -> Certificate:
    errors = whole("errors", errors, 0, rows)
    upper = error_upper(errors, rows - used, cost + confidence_nats(confidence))
    return Certificate(upper, confidence, method, CODE_VERSION, cost, rows - used, errors, rows)
