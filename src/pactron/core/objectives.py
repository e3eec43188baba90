"""The objectives that a fit can have, each with all that is said of it in more than one layer.

A layer with code for each objective looks it up once, as `training/losses.py` and `search/losses.py` do.
`record.Objective` is something else: the figure that one card reached.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # `--help` lists the objectives, and a record needs NumPy.
    from pactron.core.record import ObjectiveKind, Sampling

ObjectiveName = Literal["errors", "log_loss"]
# What the best single cut is best at. On a rare outcome no cut lowers the errors.
Criterion = Literal["errors", "entropy"]


@dataclass(frozen=True)
class ObjectiveSpec:
    name: ObjectiveName
    estimator: str  # The name of the public class that fits it.
    # It judges a risk curve over the scores. So it has a ridge and two classes, and its intercept is only
    # a threshold that is chosen after the search.
    fits_risks: bool
    criterion: Criterion
    level_sets: bool  # Whether sets of levels are candidates by default.
    implied_orders: bool  # Whether levels that have a plain order are cut along it by default.
    noun: str  # What its figure is called, unless that is a plain count of errors.
    size_merit: str  # What the automatic choice of a size looks for.


FEWEST_ERRORS = ObjectiveSpec(
    name="errors",
    estimator="DiscretePerceptron",
    fits_risks=False,
    criterion="errors",
    # These two gave no gain on held-out rows, and stored checkpoints resume only with the same candidates.
    level_sets=False,
    implied_orders=False,
    noun="cost",
    size_merit="lowest certified bound",
)
LEAST_LOG_LOSS = ObjectiveSpec(
    name="log_loss",
    estimator="RiskScore",
    fits_risks=True,
    criterion="entropy",
    level_sets=True,
    implied_orders=True,
    noun="log loss",
    size_merit="best fit for its length",
)
OBJECTIVES: dict[str, ObjectiveSpec] = {each.name: each for each in (FEWEST_ERRORS, LEAST_LOG_LOSS)}


def objective_of(stored: "Sampling | ObjectiveKind") -> ObjectiveSpec:
    """The objective of a stored model, from its sampling or from the kind of a figure that it reached.

    A sampling names no objective, but it has a ridge, if only of 0, exactly for the log loss.
    """
    by_log_loss = stored == "log_loss" if isinstance(stored, str) else stored.ridge is not None
    return LEAST_LOG_LOSS if by_log_loss else FEWEST_ERRORS
