"""How a card does on one part of the rows, such as a centre or a period. All of it is estimated."""

from pactron.base.frozen import Frozen

Interval = tuple[float, float]


class Performance(Frozen, frozen=True, kw_only=True):
    """`rows` and `events` are counts. The other figures follow the weights, and are None where there is none.

    `observed` is the outcome's rate and `predicted` the mean risk. `slope` and `intercept` are the
    calibration's.
    """

    rows: int
    events: int | None = None
    observed: float | None = None
    predicted: float | None = None
    auc: float | None = None
    auc_interval: Interval | None = None
    slope: float | None = None
    slope_interval: Interval | None = None
    intercept: float | None = None
    intercept_interval: Interval | None = None
    observed_expected: float | None = None
    observed_expected_interval: Interval | None = None
