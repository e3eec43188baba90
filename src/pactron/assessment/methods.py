"""The ways to certify a model, by name. Fitting chooses one, and `verify` looks up the one that is stored.

Rosenblatt's perceptron has bounds of its own on its training rows, in `perceptron/guarantees.py`.
"""

from dataclasses import dataclass
from typing import Protocol

from pactron.assessment.certify import certify, certify_holdout
from pactron.assessment.sampling import SplitSample
from pactron.core.certificate import Certificate
from pactron.core.errors import UsageError
from pactron.core.record import ModelRecord, Sampling
from pactron.theory.code import version_for


class Method(Protocol):
    """`held_out` says that the bound rests on rows that the fit never saw."""

    @property
    def held_out(self) -> bool: ...

    def certify(self, model: ModelRecord, rows: SplitSample, version: int | None = None) -> Certificate:
        """`version` is that of the certificate code. None is the one that new fits use."""


@dataclass(frozen=True)
class _OnTrainingRows:
    held_out: bool = False

    def certify(self, model: ModelRecord, rows: SplitSample, version: int | None = None) -> Certificate:
        if model.hypothesis is None and (model.proofs or model.perceptron):  # A typed card has no class.
            raise UsageError("The model states no class of cards, which its certificate needs.")
        return certify(model.cards, rows.training, rows.sampling, model.hypothesis, **_code(version))


@dataclass(frozen=True)
class _OnHeldOutRows:
    held_out: bool = True

    def certify(self, model: ModelRecord, rows: SplitSample, version: int | None = None) -> Certificate:
        assert rows.held_out is not None
        # The holdout needs no code, but the variants are priced by the version that it states.
        version = version or version_for(model.hypothesis, rows.sampling) if model.hypothesis else version
        return certify_holdout(model, rows.held_out, rows.sampling, **_code(version))


METHODS: dict[str, Method] = {
    "occam": _OnTrainingRows(),
    "prespecified": _OnTrainingRows(),
    "holdout": _OnHeldOutRows(),
}


def method_name(sampling: Sampling) -> str:
    """The method that a fit with these options uses."""
    if sampling.holdout is not None:
        return "holdout"
    return "prespecified" if sampling.prespecified else "occam"


def _code(version: int | None) -> dict[str, int]:
    return {} if version is None else {"code_version": version}
