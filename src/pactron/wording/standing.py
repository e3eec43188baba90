"""A model's claims, with what must be said first of a risk score and of a typed card."""

from dataclasses import replace

from pactron.base.messages import counted
from pactron.core.claims import in_force
from pactron.core.record import ModelRecord, Training
from pactron.wording.claims import Claim
from pactron.wording.claims import claims as fitted_claims
from pactron.wording.guarantee import seen_rates
from pactron.wording.numbers import amount, percent
from pactron.wording.provenance import change_sentences, distance_sentences

_TYPED = "The card was typed, not fitted, so it claims nothing."


def claims(model: ModelRecord) -> tuple[Claim, ...]:
    """What training established, if the model says, and then what is certified."""
    model = in_force(model)
    first, *others = fitted_claims(model)
    training = model.training
    if model.proofs and model.proofs[0].objective.kind == "log_loss":
        rows = f" on {counted(training.rows, 'training row')}" if training else ""
        first = replace(first, statement=f"a log loss of {amount(model.proofs[0].objective.value)}{rows}")
    if model.hypothesis or model.perceptron or model.origin or len(model.cards) > 1:
        return (first, *others)
    if training is not None:
        return (_typed(model, training), first)
    return (first if first.holds else replace(first, details=(_TYPED, *first.details)),)


def _typed(model: ModelRecord, training: Training) -> Claim:
    rate, optimum = percent(training.errors / training.rows), model.optimum
    statement = f"{counted(training.errors, 'error')} on {counted(training.rows, 'training row')} ({rate})"
    details = (
        "It was typed or edited by hand, so it is not proven optimal.",
        *(() if optimum is None else (*distance_sentences(optimum), *change_sentences(model, optimum.card))),
        f"On these rows it has {seen_rates(training.confusion)}.",
    )
    return Claim("training", False, "Typed card", statement, details)
