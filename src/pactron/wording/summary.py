"""The claims of a model in a line or two each, for the first screen. `claims.py` has them in full.

Whatever narrows a claim, or rests on the user's word, stays with it here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import ROUND_CEILING

from pactron.base.messages import Message, counted, listed, mention
from pactron.core.certificate import Certificate, Rates
from pactron.core.objectives import objective_of
from pactron.core.record import ModelRecord, Sampling
from pactron.documents.blocks import Claim
from pactron.wording.cards import class_name
from pactron.wording.claims import (
    bound_statement,
    caution_text,
    claims,
    following_from_rates,
    leads_with_rates,
    rate_bounds,
    weakness,
)
from pactron.wording.horizon import weak_by_censoring
from pactron.wording.kinds import minimums
from pactron.wording.numbers import amount, percent_exact, percent_up
from pactron.wording.optimality import change_sentences, proven_sizes
from pactron.wording.population import OF_GROUPS, own_scope
from pactron.wording.related import assumed
from pactron.wording.validation import against_constants

_BROKEN_OFF = ("interrupted", "aborted")
_NEGLIGIBLE = 1e-6  # Of the objective.


def short_claims(model: ModelRecord) -> Iterator[Claim]:
    """Leaks are left out, as they head the screen."""
    leaks = {caution_text(caution) for caution in model.cautions if caution.kind == "leak"}
    *of_training, guarantee = claims(model)
    for claim in of_training:
        if model.proofs:
            yield _optimality(model, claim)
        else:
            yield _short(claim, claim.details) if model.was_trained else claim
    if model.certificate is None:
        yield _short(guarantee, (each for each in guarantee.details if each not in leaks))
    else:
        yield _certified(model, model.certificate, guarantee)


def one_paragraph(sentences: Iterable[str]) -> tuple[str, ...]:
    text = " ".join(Message(sentence).source for sentence in sentences)
    return (Message(text),) if text else ()


def _short(claim: Claim, sentences: Iterable[str], statement: str | None = None) -> Claim:
    return Claim(claim.holds, claim.verdict, statement or claim.statement, one_paragraph(sentences))


def _sampling(model: ModelRecord) -> Sampling:
    return model.training.sampling if model.training else Sampling()


def _optimality(model: ModelRecord, full: Claim) -> Claim:
    proof = model.proofs[0]
    by_loss = objective_of(proof.objective.kind).fits_risks
    rows = "the " + (counted(model.training.rows, "training row") if model.training else "training rows")
    if full.holds:
        statement = f"no card of its kind does better on {rows}" if by_loss else None
        sentences = [*_proven(model, by_loss)]
    else:
        statement = f"the best card found for {rows}" if by_loss else None
        sentences = [*_unproven(model, by_loss)]
    if (slack := max(each.tolerance for each in model.proofs)) > _NEGLIGIBLE * max(proof.objective.value, 10):
        sentences.append(f"That holds to within {amount(slack, ROUND_CEILING, 2)}.")
    short = _short(full, sentences, statement)
    near = model.hypothesis and model.hypothesis.near
    return replace(short, details=(*short.details, *change_sentences(model, near.card))) if near else short


def _proven(model: ModelRecord, by_loss: bool) -> Iterator[str]:
    if len(model.proofs) > 1:
        yield (
            "No list of cards can do better."
            if model.status == "optimal"
            else "Each card is the best of its kind, given those before it. Another list may do better."
        )
        return
    if not by_loss:
        yield "No card of its kind does better."
    if limits := [*_main_limits(model, by_loss)]:
        priced = ", and longer cards are penalised" * bool(_sampling(model).term_price)
        yield f"Its limits include {listed(limits)}{priced}."


def _main_limits(model: ModelRecord, by_loss: bool) -> Iterator[str]:
    if (hypothesis := model.hypothesis) is None:
        return
    if hypothesis.near is not None:
        yield f"{counted(hypothesis.near.max_changes, 'change')} to the starting card"
    elif hypothesis.max_terms is not None:
        yield counted(hypothesis.max_terms, "term")
    if hypothesis.constraints.max_columns is not None:
        yield counted(hypothesis.constraints.max_columns, "column")
    elif hypothesis.near is None and model.credit_scale is None:
        yield f"points to {hypothesis.max_weight:,}"
    if not by_loss:
        yield from minimums(model, hypothesis.constraints)


def _unproven(model: ModelRecord, by_loss: bool) -> Iterator[str]:
    if model.status in _BROKEN_OFF:
        yield f"The search was {model.status}."
    floor = _floor(model, by_loss)
    if len(model.proofs) > 1:
        done = sum(proof.status == "optimal" for proof in model.proofs)
        yield f"Proven best, given the cards before it: {done} of the {len(model.proofs)} cards."
    elif facts := proven_sizes(model.proofs[0], "risk" if by_loss else "prediction"):
        yield f"Proven: {facts[0]}{f', and none {floor}' if floor else ''}."
    else:
        yield f"Proven: no card of its kind {floor}." if floor else "Nothing is proven."
    if model.status == "work_limit":
        yield f"To go on, give {mention('time_limit', 60)} or more."
    elif model.status not in _BROKEN_OFF:
        yield f"To go on, give a longer {mention('time_limit')}."


def _floor(model: ModelRecord, by_loss: bool) -> str:
    """What the lower bound rules out, as a predicate."""
    proof, sampling = model.proofs[0], _sampling(model)
    if proof.lower_bound <= 0 or proof.objective.value <= 0:
        return ""
    if proof.objective.kind == "errors":
        return f"makes fewer than {counted(int(proof.lower_bound), 'error')}"
    gap = percent_up(max(0.0, 1 - proof.lower_bound / proof.objective.value))
    loss = "penalised loss" if sampling.ridge or sampling.term_price else "log loss"
    return f"lowers the {loss if by_loss else 'cost'} by over {gap}"


def _certified(model: ModelRecord, certificate: Certificate, full: Claim) -> Claim:
    rates, premise = certificate.rates, _premise(model, certificate)
    if rates is not None and leads_with_rates(model):
        statement = listed(rate_bounds(rates)[:2])
        confidence = percent_exact(rates.confidence)
        sentences = [
            f"With {confidence} confidence{own_scope(model)}, {premise}",
            *_from_rates(model, certificate, rates),
        ]
    else:
        statement = bound_statement(certificate, model)
        sentences = [f"That holds {premise}", *weakness(model, certificate), *_unbeaten(model)]
    sampling = _sampling(model)
    sentences += assumed(sampling)
    near = model.hypothesis and model.hypothesis.near
    if sampling.prespecified:
        sentences.append("The kind of card is taken to have been fixed before anyone saw the rows.")
    elif near and near.fixed_beforehand and not sampling.new_rows:
        sentences.append("The starting card is taken to have been fixed before anyone saw the rows.")
    sentences += (caution_text(caution) for caution in model.cautions if caution.kind != "leak")
    return _short(full, sentences, statement)


def _premise(model: ModelRecord, certificate: Certificate) -> str:
    if OF_GROUPS in certificate.assumptions:
        column = _sampling(model).group_column
        groups = f"groups of {column}" if column else "groups"
        return f"for a random row of a new group, if the {groups} are independent and like those to come."
    if (population := certificate.population) and population.reweighted and not population.censored:
        return "if the rows are independent draws."
    return "if the rows are independent and like those to come."


def _from_rates(model: ModelRecord, certificate: Certificate, rates: Rates) -> Iterator[str]:
    """What follows from the bounds on the rates, and whether they are too weak to be of use."""
    balanced = _sampling(model).balanced
    yield from following_from_rates(rates, balanced)
    if rates.expected_cost_upper is not None and not balanced:
        yield from weakness(model, certificate)
    elif weak := [*weak_by_censoring(certificate)]:
        yield from weak
    elif rates.balanced_error_upper >= 0.5:
        tighter = f"; {mention('holdout', 0.3)} often certifies more" * (certificate.method != "holdout")
        yield f"That is too weak to rule out chance{tighter}."


def _unbeaten(model: ModelRecord) -> Iterator[str]:
    found = model.validation
    if found is not None and any(
        test.p_value is not None and not test.better for test in found.against_constants
    ):
        yield from against_constants(found, [class_name(model, label) for label in (0, 1)])
