"""The two claims, kept apart: optimal is about the training rows, certified is about new ones."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_CEILING

from pactron.base.messages import counted, listed
from pactron.base.numbers import from_float
from pactron.core.certificate import Certificate, Rates
from pactron.core.claims import in_force, why_no_claims
from pactron.core.objectives import objective_of
from pactron.core.population import AS_SAMPLED
from pactron.core.record import Caution, ModelRecord, PerceptronRun, Training
from pactron.documents.blocks import Claim
from pactron.wording.cards import answer
from pactron.wording.dense import dense_claim
from pactron.wording.horizon import weak_by_censoring
from pactron.wording.kinds import minimums
from pactron.wording.numbers import amount, percent, percent_down, percent_exact, percent_up, share_down
from pactron.wording.optimality import (
    distance_sentences,
    edit_sentences,
    has_optimal_points,
    loss_noun,
    proof_details,
)
from pactron.wording.population import basis, mix, own_scope, scope
from pactron.wording.unanswered import counted_as_errors
from pactron.wording.withheld import NO_BOUND, ON_NEW_ROWS, TYPED, is_typed, remedy

_RARE = 1 / 3  # Of the rows. For a rarer class, the error says little of how a card treats it.
_PROVEN = {"optimal": "Optimal", "optimal_per_card": "Optimal card by card"}
_TRAINING_ALONE = (
    "This claim is about the training rows and this kind of card alone. A card with other terms or a model "
    "of another sort may do better, and so may another card of this kind on new rows."
)


def is_rare(positives: float) -> bool:
    """Whether either of two classes is, at this share of positives."""
    return min(positives, 1 - positives) < _RARE


def leads_with_rates(model: ModelRecord) -> bool:
    """Whether the two kinds of error differ in weight: a class is rare, or the user said that they do."""
    if model.training is None or len(model.target.classes) != 2:
        return False
    sampling = model.training.sampling
    positives = sampling.prevalence or sum(model.training.confusion[1]) / max(model.training.rows, 1)
    aims = model.hypothesis and [*minimums(model, model.hypothesis.constraints)]
    return bool(is_rare(positives) or aims or sampling.balanced or sampling.class_costs)


def rates_statement(rates: Rates, about: str) -> str:
    """`about` says whom the bounds are for."""
    return f"{listed(rate_bounds(rates)[:2])}, with {percent_exact(rates.confidence)} confidence{about}"


def error_as_second_claim(certificate: Certificate) -> str:
    return (
        f"A second claim, with its own {percent_exact(certificate.confidence)} confidence: true error at "
        f"most {percent_up(certificate.error_upper)}."
    )


def bound_statement(certificate: Certificate, of: ModelRecord | None = None) -> str:
    """`of` is the model, if the certificate is its own."""
    bound, confidence = percent_up(certificate.error_upper), percent_exact(certificate.confidence)
    about = scope(certificate.population) if of is None else own_scope(of)
    return f"true error at most {bound}, with {confidence} confidence{about}"


def _bound_details(model: ModelRecord, certificate: Certificate) -> Iterator[str]:
    if certificate.method == "holdout":
        errors, rows = counted(certificate.errors, "error"), counted(certificate.rows, "held-out row")
        rates = None if model.target.horizon else certificate.rates
        seen = "" if rates is None else f", with {seen_rates(rates.confusion)}"
        yield f"This rests on {errors} in {rows}{seen}."
    elif model.training is not None and certificate.rows != model.training.rows:
        errors, rows = counted(certificate.errors, "error"), counted(certificate.rows, "row")
        yield f"This rests on {errors} in the {rows} that count as independent."
    elif certificate.unanswered:
        yield f"This rests on {counted(certificate.errors, 'error')}."
    yield from counted_as_errors(certificate.unanswered)
    yield from basis(certificate.population)
    rates, balanced = certificate.rates, model.training is not None and model.training.sampling.balanced
    if rates is not None and leads_with_rates(model):
        yield from following_from_rates(rates, balanced)
        yield error_as_second_claim(certificate)
        yield from weakness(model, certificate)
    else:
        yield from weakness(model, certificate)
        yield from () if rates is None else rate_sentences(rates, balanced)
    yield "Assumed: " + " ".join(
        certificate.assumptions or ["The rows are independent draws from the population."]
    )


def _bound_fine_print(model: ModelRecord, certificate: Certificate) -> Iterator[str]:
    risk = float(1 - from_float(certificate.confidence))
    counted_none = model.training is not None and model.training.sampling.counts_unanswered
    none = (
        "a wrong prediction or none"
        if counted_none and certificate.method == "holdout"
        else "a wrong prediction"
    )
    yield (
        f"True error is the share of the whole population that gets {none}. "
        f"Of all the samples that could have been drawn, at most {percent_exact(risk)} "
        "would give a bound that is too low. It promises nothing for one case or one subgroup."
    )
    if certificate.method == "holdout":
        yield "The held-out rows serve once: refitting until this bound looks good makes it untrue."
    elif model.dense:
        yield (
            "The bound allows for the weights having been chosen on the same rows. It counts all weights of "
            "this width, and pays for the width, the steps and the starts."
        )
    elif model.proofs:
        yield (
            "The bound allows for the card having been chosen on the same rows. It holds whether or not the "
            "search finished."
        )
    if certificate.rates is not None:
        yield (
            f"Sensitivity is the share of cases of {answer(model, 1)} that the model finds. Specificity is "
            "the share of the other cases that it clears."
        )
        both = max(0.0, float(from_float(certificate.rates.confidence) - from_float(risk)))
        yield (
            "The bounds on these rates hold together. The bound on the error is another claim, so the "
            f"confidence in all of them at once is at least {percent_exact(both)}."
        )
    yield (
        "Rows are not independent if they repeat a person or a device, follow each other in a log, or were "
        "duplicated or picked by their outcome. The bound does not carry over to a population that differs, "
        "such as another site or a later year."
    )


def seen_rates(confusion: tuple[tuple[int, ...], ...]) -> str:
    """Of two classes."""
    return listed(
        f"a {name} of {percent(confusion[label][label] / sum(confusion[label]))}"
        if any(confusion[label])
        else f"no rows to show the {name}"
        for label, name in ((1, "sensitivity"), (0, "specificity"))
    )


def weakness(model: ModelRecord, certificate: Certificate) -> Iterator[str]:
    """Say so where the bound is true but of little use."""
    if certificate.error_upper >= 1:
        yield "That says nothing: there are too few rows to certify this model."
        return
    if certificate.population and certificate.population.censored:
        yield from weak_by_censoring(certificate)
        return
    if model.training is None or not any(card.terms for card in model.cards):
        return
    sampling, rates = model.training.sampling, certificate.rates
    shares = [sum(row) / model.training.rows for row in model.training.confusion]
    population = certificate.population or AS_SAMPLED
    if population.reweighted:
        if rates is None:
            return
        positives = population.positive_share(sum(rates.confusion[1]) / max(certificate.rows, 1))
        shares = [1 - positives, positives]
    if sampling.balanced:
        if rates is not None and rates.balanced_error_upper >= 0.5:
            yield "These rates do not show that it beats a coin, whose balanced error is 50%."
    elif sampling.class_costs:
        if rates is not None and rates.expected_cost_upper is not None:
            shares = shares if rates.prevalence is None else [1 - rates.prevalence, rates.prevalence]
            cost, label = min((sampling.class_costs[1 - said] * shares[1 - said], said) for said in (0, 1))
            if rates.expected_cost_upper >= cost:
                yield (
                    "The bound on the cost does not show that it beats always predicting "
                    f"{answer(model, label)}, which costs {amount(cost, digits=3)} a "
                    f"row{_at_prevalence(rates)}."
                )
    elif certificate.error_upper >= 1 - max(shares) and not _has_paired_test(model):
        yield (
            "That does not show that it errs less than always predicting "
            f"{answer(model, shares.index(max(shares)))}, which is wrong on {percent(1 - max(shares))} "
            f"of the {'rows' + mix(population) if population.reweighted else 'training rows'}."
        )


def _has_paired_test(model: ModelRecord) -> bool:
    """Held-out rows test the card against the constant answers, which is sharper than the bound."""
    return model.validation is not None and any(
        test.p_value is not None for test in model.validation.against_constants
    )


def rate_bounds(rates: Rates, balanced: bool = False) -> list[str]:
    """Those on the sensitivity and specificity, and then any that follow from them."""
    bounds = [
        f"sensitivity at least {share_down(rates.sensitivity_lower)}",
        f"specificity at least {share_down(rates.specificity_lower)}",
    ]
    if balanced:
        bounds.append(f"balanced error at most {percent_up(rates.balanced_error_upper)}")
    if rates.expected_cost_upper is not None:
        cost = amount(rates.expected_cost_upper, ROUND_CEILING, 3)
        bounds.append(f"expected cost at most {cost} a row{_at_prevalence(rates)}")
    return bounds


def rate_sentences(rates: Rates, balanced: bool = False) -> Iterator[str]:
    bounds = listed(rate_bounds(rates, balanced))
    yield f"A second claim, with its own {percent_exact(rates.confidence)} confidence: {bounds}."
    yield from predictive_values(rates)


def following_from_rates(rates: Rates, balanced: bool) -> Iterator[str]:
    """The bounds that costs, balanced classes or a prevalence ask for."""
    if others := rate_bounds(rates, balanced)[2:]:
        yield f"With them, {listed(others)}."
    yield from predictive_values(rates)


def predictive_values(rates: Rates) -> Iterator[str]:
    predictive = [
        f"{name} predictive value at least {percent_down(bound)}"
        for name, bound in (
            ("positive", rates.positive_predictive_lower),
            ("negative", rates.negative_predictive_lower),
        )
        if bound is not None
    ]
    if predictive:
        yield f"From those rates{_at_prevalence(rates)}: {listed(predictive)}."


def _at_prevalence(rates: Rates) -> str:
    return "" if rates.prevalence is None else f" at a prevalence of {percent_exact(rates.prevalence)}"


def claims(model: ModelRecord) -> tuple[Claim, ...]:
    """What training established, if the model says, and then what is certified."""
    model = in_force(model)
    guarantee = _guarantee(model)
    if model.perceptron:
        return _convergence(model, model.perceptron), guarantee
    if model.dense:
        return dense_claim(model.dense, _training_errors(model)), guarantee
    if model.proofs:
        return _optimality(model), guarantee
    if model.training is not None and is_typed(model):
        return _typed(model, model.training), guarantee
    if not guarantee.holds and is_typed(model):
        return (replace(guarantee, details=(TYPED, *guarantee.details)),)
    return (guarantee,)


def _training_errors(model: ModelRecord) -> str:
    training = model.training
    if training is None or not training.rows:
        return ""
    if training.censored:
        events = counted(sum(training.confusion[1]), "event")
        return f"{counted(training.rows, 'training row')}, with {events} and {training.censored:,} censored"
    rate = percent(training.errors / training.rows)
    return f"{counted(training.errors, 'error')} on {counted(training.rows, 'training row')} ({rate})"


def _training_rates(training: Training) -> tuple[str, ...]:
    """Censored rows leave them unknown."""
    return () if training.censored else (f"On these rows it has {seen_rates(training.confusion)}.",)


def _typed(model: ModelRecord, training: Training) -> Claim:
    optimum = model.optimum
    if optimum is not None and has_optimal_points(model, optimum) and model.cards[0] != optimum.card:
        rows = "these rows" if optimum.holdout is None else "the rows that its fit did not hold out"
        kept = (
            f"Its terms and points are those of the card that was proven optimal on {rows}. That proof does "
            "not depend on the threshold."
        )
        return Claim(
            False, "Threshold set by hand", _training_errors(model), (kept, *_training_rates(training))
        )
    details = (
        "It was typed or edited, so it is not proven optimal.",
        *(() if optimum is None else (*distance_sentences(optimum), *edit_sentences(model, optimum.card))),
        *_training_rates(training),
    )
    return Claim(False, "Made by hand", _training_errors(model), details)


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
        details += _training_rates(model.training)
    return Claim(model.status in _PROVEN, verdict, _achieved(model), details, (_TRAINING_ALONE,))


def _achieved(model: ModelRecord) -> str:
    objective, errors = model.proofs[0].objective, _training_errors(model)
    if objective_of(objective.kind).fits_risks:
        rows = f" on {counted(model.training.rows, 'training row')}" if model.training else ""
        return f"a {loss_noun(model)} of {amount(objective.value)}{rows}"
    if objective.kind == "cost":
        cost = f"a cost of {amount(sum(proof.objective.value for proof in model.proofs))}"
        return f"{cost}, with {errors}" if errors else cost
    return errors


def caution_text(caution: Caution) -> str:
    return f"Caution: {caution.message}"


def _guarantee(model: ModelRecord) -> Claim:
    certificate = model.certificate
    cautions = tuple(map(caution_text, model.cautions))
    if certificate is None:
        why = [] if model.origin is None else [why_no_claims(model.origin)]
        if model.withheld is not None:
            why.append(model.withheld.reason)
            cautions = tuple(caution_text(each) for each in model.cautions if each.kind == "leak")
        advice = (model.withheld and remedy(model.withheld)) or (ON_NEW_ROWS,)
        statement = "its bound is withdrawn" if model.withheld and model.withheld.released else NO_BOUND
        return Claim(False, "Not certified", statement, (*why, *cautions, *advice))
    rates = certificate.rates if leads_with_rates(model) else None
    return Claim(
        not cautions,
        "Certified",
        bound_statement(certificate, model) if rates is None else rates_statement(rates, own_scope(model)),
        (*cautions, *_bound_details(model, certificate)),
        tuple(_bound_fine_print(model, certificate)),
    )
