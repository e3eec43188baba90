"""How the perceptron is run."""

from dataclasses import dataclass
from typing import get_args

from pactron.base.checks import check_switch, whole
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.options.fit import PerceptronVariant


@dataclass(frozen=True)
class Settings:
    """At most `max_iter` passes, in row order or shuffled afresh for each from `seed`.

    The `plain` variant returns the last weights, `pocket` the best that it checked, and `averaged` the mean
    of the weights after every row. `trace` keeps a list of the updates.
    """

    variant: PerceptronVariant = "plain"
    max_iter: int = 1000
    shuffle: bool = False
    seed: int = 0
    trace: bool = False

    def __post_init__(self) -> None:
        if self.variant not in get_args(PerceptronVariant):
            raise UsageError(f"{mention('variant')} must be plain, pocket or averaged, not {self.variant!r}.")
        whole("max_iter", self.max_iter, 1)
        whole("seed", self.seed, 0)
        check_switch("shuffle", self.shuffle)
        check_switch("trace", self.trace)


def advice_when_unconverged(settings: Settings) -> str:
    pocket = "" if settings.variant == "pocket" else "the pocket variant or "
    return (
        f"The perceptron was still making mistakes after its last pass. Raise {mention('max_iter')} or, as "
        f"no weights may separate the classes, use {pocket}the exact search."
    )
