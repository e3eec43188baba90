"""The commands that would help most after a fit."""

from collections.abc import Iterator
from itertools import islice

from pactron.base.messages import shell_command
from pactron.training.train import Fit


def next_steps(fit: Fit, output: str | None) -> list[str]:
    """Two at most. A note already gives the user something to do, and a caution must be settled first."""
    if fit.model.cautions or not any(card.terms for card in fit.model.cards):
        return []
    return list(islice(_steps(fit, output), 1 if fit.notes else 2))


def _steps(fit: Fit, output: str | None) -> Iterator[str]:
    model = fit.model

    def command(name: str, *arguments: str) -> str:
        return shell_command(["pactron", name, output or "card.json", *arguments])

    tested = model.cross_validation or (model.certificate and model.certificate.method == "holdout")
    if not tested and model.perceptron is None and not fit.notes:
        yield "to estimate how it does on new rows, fit again with --cross-validate"
    if model.credit_scale is not None:
        yield f"to score rows and give reasons, run {command('predict', 'NEW.csv', '--reasons', '3')}"
    elif model.logistic is not None and not model.zones and fit.thresholds is None:
        yield f"to certify a rule-out score on other rows, run {command('threshold', 'NEW.csv')}"
    yield f"for a page with a calculator, run {command('report', '-o', 'report.html')}"
    yield f"to score other rows, run {command('predict', 'NEW.csv')}"
