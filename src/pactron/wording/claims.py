"""The two claims, kept apart: optimal is about the training rows, certified is about new ones."""

from dataclasses import replace

from pactron.base.messages import counted
from pactron.core.claims import in_force, why_no_claims
from pactron.core.record import ModelRecord, PerceptronRun, Training
from pactron.documents.blocks import Claim
from pactron.wording.guarantee import bound_details, bound_fine_print, bound_statement, seen_rates
from pactron.wording.numbers import amount, percent
from pactron.wording.optimality import proof_details
from pactron.wording.provenance import change_sentences, distance_sentences

_PROVEN = {"optimal": "Optimal", "optimal_per_card": "Optimal card by card"}
_TRAINING_ALONE = (
    "This claim is about the training rows and this kind of card alone. A card with other terms or a model "
    "of another sort may do better, and so may another card of this kind on new rows."
)
_TYPED = "The card was typed, not fitted, so it claims nothing."


def claims(model: ModelRecord) -> tuple[Claim, ...]:
    """What training established, if the model says, and then what is certified."""
    model = in_force(model)
    guarantee = _guarantee(model)
    if model.perceptron:
        return _convergence(model, model.perceptron), guarantee
    if model.proofs:
        return _optimality(model), guarantee
    if model.training is not None and _is_typed(model):
        return _typed(model, model.training), guarantee
    if not guarantee.holds and _is_typed(model):
        return (replace(guarantee, details=(_TYPED, *guarantee.details)),)
    return (guarantee,)


def _is_typed(model: ModelRecord) -> bool:
    return not (model.hypothesis or model.origin or len(model.cards) > 1)


def _training_errors(model: ModelRecord) -> str:
    training = model.training
    if training is None or not training.rows:
        return ""
    rate = percent(training.errors / training.rows)
    return f"{counted(training.errors, 'error')} on {counted(training.rows, 'training row')} ({rate})"


def _typed(model: ModelRecord, training: Training) -> Claim:
    optimum = model.optimum
    details = (
        "It was typed or edited by hand, so it is not proven optimal.",
        *(() if optimum is None else (*distance_sentences(optimum), *change_sentences(model, optimum.card))),
        f"On these rows it has {seen_rates(training.confusion)}.",
    )
    return Claim(False, "Typed card", _training_errors(model), details)


def _convergence(model: ModelRecord, run: PerceptronRun) -> Claim:
    work = f"{counted(run.updates, 'update')} in {counted(run.passes, 'pass', 'passes')}"
    details = [f"Rosenblatt's algorithm made {work}{', on shuffled rows' if run.shuffled else ''}."]
    if run.variant == "pocket":
        details.append("These are the best weights that it met on the way.")
    elif run.variant == "averaged":
        details.append("These are the mean of the weights that it went through.")
    if not run.converged:
        details.append("It was stopped while still making mistakes; other weights may make fewer errors.")
    if run.mistake_bound is not None:
        details.append(
            f"By the mistake bound, no order of these rows needs more than {run.mistake_bound:,} updates."
        )
    verdict = "Converged" if run.converged else "Not converged"
    return Claim(run.converged, verdict, _training_errors(model), tuple(details))


def _optimality(model: ModelRecord) -> Claim:
    verdict = _PROVEN.get(str(model.status), "Not proven optimal")
    details = tuple(proof_details(model))
    if model.training is not None and len(model.target.classes) == 2:
        details += (f"On these rows it has {seen_rates(model.training.confusion)}.",)
    return Claim(model.status in _PROVEN, verdict, _achieved(model), details, (_TRAINING_ALONE,))


def _achieved(model: ModelRecord) -> str:
    objective, errors = model.proofs[0].objective, _training_errors(model)
    if objective.kind == "log_loss":
        rows = f" on {counted(model.training.rows, 'training row')}" if model.training else ""
        return f"a log loss of {amount(objective.value)}{rows}"
    if objective.kind == "cost":
        cost = f"a cost of {amount(sum(proof.objective.value for proof in model.proofs))}"
        return f"{cost}, with {errors}" if errors else cost
    return errors


def _guarantee(model: ModelRecord) -> Claim:
    certificate = model.certificate
    cautions = tuple(f"Caution: {caution.message}" for caution in model.cautions)
    if certificate is None:
        advice = "To get a bound, evaluate it on rows that it never saw."
        why = () if model.origin is None else (why_no_claims(model.origin),)
        return Claim(False, "Not certified", "no bound on its true error", (*why, *cautions, advice))
    return Claim(
        not cautions,
        "Certified",
        bound_statement(certificate),
        (*cautions, *bound_details(model, certificate)),
        tuple(bound_fine_print(model, certificate)),
    )
