"""The two claims, kept apart: optimal is about the training rows, certified is about new ones."""

from dataclasses import dataclass
from typing import Literal

from pactron.base.messages import counted
from pactron.core.claims import in_force, why_no_claims
from pactron.core.record import ModelRecord, PerceptronRun
from pactron.wording.guarantee import bound_details, bound_fine_print, bound_statement, seen_rates
from pactron.wording.numbers import amount, percent
from pactron.wording.optimality import proof_details

_PROVEN = {"optimal": "Optimal", "optimal_per_card": "Optimal card by card"}
_TRAINING_ALONE = (
    "This claim is about the training rows and this kind of card alone. A card with other terms or a model "
    "of another sort may do better, and so may another card of this kind on new rows."
)


@dataclass(frozen=True)
class Claim:
    """`verdict` and `statement` make a heading: `Optimal`, `14 errors on 683 training rows (2.0%)`.

    `details` are sentences that always go with it. `fine_print` explains it, in a medium with room.
    """

    kind: Literal["training", "certificate"]
    holds: bool
    verdict: str
    statement: str
    details: tuple[str, ...] = ()
    fine_print: tuple[str, ...] = ()

    @property
    def heading(self) -> str:
        return f"{self.verdict}: {self.statement}" if self.statement else self.verdict


def claims(model: ModelRecord) -> tuple[Claim, ...]:
    """What training established, if the model says, and then what is certified."""
    model = in_force(model)
    if model.perceptron:
        return _convergence(model, model.perceptron), _guarantee(model)
    if model.proofs:
        return _optimality(model), _guarantee(model)
    return (_guarantee(model),)


def _training_errors(model: ModelRecord) -> str:
    training = model.training
    if training is None or not training.rows:
        return ""
    rate = percent(training.errors / training.rows)
    return f"{counted(training.errors, 'error')} on {counted(training.rows, 'training row')} ({rate})"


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
    return Claim("training", run.converged, verdict, _training_errors(model), tuple(details))


def _optimality(model: ModelRecord) -> Claim:
    statement = _training_errors(model)
    if model.proofs[0].objective.kind == "cost":
        cost = f"a cost of {amount(sum(proof.objective.value for proof in model.proofs))}"
        statement = f"{cost}, with {statement}" if statement else cost
    verdict = _PROVEN.get(str(model.status), "Not proven optimal")
    details = tuple(proof_details(model))
    if model.training is not None and len(model.target.classes) == 2:
        details += (f"On these rows it has {seen_rates(model.training.confusion)}.",)
    return Claim("training", model.status in _PROVEN, verdict, statement, details, (_TRAINING_ALONE,))


def _guarantee(model: ModelRecord) -> Claim:
    certificate = model.certificate
    cautions = tuple(f"Caution: {caution.message}" for caution in model.cautions)
    if certificate is None:
        advice = "To get a bound, evaluate it on rows that it never saw."
        why = () if model.origin is None else (why_no_claims(model.origin),)
        return Claim(
            "certificate", False, "Not certified", "no bound on its true error", (*why, *cautions, advice)
        )
    return Claim(
        "certificate",
        not cautions,
        "Certified",
        bound_statement(certificate),
        (*cautions, *bound_details(model, certificate)),
        tuple(bound_fine_print(model, certificate)),
    )
