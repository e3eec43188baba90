"""What repeating a fit on other rows shows of its optimism, and of the worth of each further term."""

from pactron.base.frozen import Frozen
from pactron.core.population import Population


class Corrected(Frozen, frozen=True):
    """`apparent` is the card's figure on its training rows, and `corrected` is that less the `optimism`."""

    apparent: float
    optimism: float
    corrected: float


class Bootstrap(Frozen, frozen=True):
    """Harrell's estimates from so many `resamples`, of which the `failed` gave no card and are left out.

    `stability` gives the share of the others whose card reads each column.
    """

    resamples: int
    auc: Corrected | None
    calibration_slope: Corrected | None
    brier: Corrected | None
    stability: dict[str, float]
    failed: int = 0
    population: Population | None = None


class SizeAuc(Frozen, frozen=True):
    """The AUC of a card of at most so many `terms`, which reads so many `columns`.

    `left_out` is the mean over the folds of a cross-validation, each with its own card of that size.
    `standard_error` is that of a mean over one round of folds.
    """

    terms: int
    columns: int
    training: float
    left_out: float | None = None
    standard_error: float | None = None
