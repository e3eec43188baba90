"""What is certified of a model, in words."""

from collections.abc import Iterator
from decimal import ROUND_CEILING

from pactron.core.certificate import Certificate, Rates
from pactron.core.decimals import from_float
from pactron.core.phrases.cards import answer
from pactron.core.phrases.numbers import amount, percent, percent_down, percent_exact, percent_up
from pactron.core.record import ModelRecord
from pactron.core.wording import counted, listed


def bound_statement(certificate: Certificate) -> str:
    bound, confidence = percent_up(certificate.error_upper), percent_exact(certificate.confidence)
    return f"true error at most {bound}, with {confidence} confidence"


def bound_details(model: ModelRecord, certificate: Certificate) -> Iterator[str]:
    if certificate.method == "holdout":
        errors, rows = counted(certificate.errors, "error"), counted(certificate.rows, "held-out row")
        yield f"This rests on {errors} in {rows}."
    elif model.training is not None and certificate.rows != model.training.rows:
        errors, rows = counted(certificate.errors, "error"), counted(certificate.rows, "row")
        yield f"This rests on {errors} in the {rows} that count as independent."
    yield from _weakness(model, certificate)
    if certificate.rates is not None:
        balanced = model.training is not None and model.training.sampling.balanced
        yield from rate_sentences(certificate.rates, balanced)
    yield "Assumed: " + " ".join(
        certificate.assumptions or ["The rows are independent draws from the population."]
    )


def bound_fine_print(model: ModelRecord, certificate: Certificate) -> Iterator[str]:
    risk = float(1 - from_float(certificate.confidence))
    yield (
        "True error is the share of wrong predictions in the whole population, missing values and unseen "
        f"levels included. Of all the samples that could have been drawn, at most {percent_exact(risk)} "
        "would give a bound that is too low. It promises nothing for one case or one subgroup."
    )
    if certificate.method == "holdout":
        yield "The held-out rows serve once: refitting until this bound looks good makes it untrue."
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
        if not certificate.rates.joint_with_error:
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


def _weakness(model: ModelRecord, certificate: Certificate) -> Iterator[str]:
    """Say so where the bound is true but of little use."""
    if certificate.error_upper >= 1:
        yield "That says nothing: there are too few rows to certify this model."
    elif model.training is not None and model.training.rows and any(card.terms for card in model.cards):
        if model.training.sampling.class_costs or model.training.sampling.balanced:
            return  # Such a card does not try to beat the commonest class on errors.
        sizes = [sum(row) for row in model.training.confusion]
        commonest = sizes.index(max(sizes))
        constant_error = 1 - sizes[commonest] / model.training.rows
        if certificate.error_upper >= constant_error:
            yield (
                f"That does not show that it errs less than always predicting {answer(model, commonest)}, "
                f"which is wrong on {percent(constant_error)} of the training rows."
            )


def rate_sentences(rates: Rates, balanced: bool = False) -> Iterator[str]:
    bounds = [
        f"sensitivity at least {percent_down(rates.sensitivity_lower)}",
        f"specificity at least {percent_down(rates.specificity_lower)}",
    ]
    if balanced:
        bounds.append(f"balanced error at most {percent_up(rates.balanced_error_upper)}")
    if rates.expected_cost_upper is not None:
        bounds.append(f"expected cost at most {amount(rates.expected_cost_upper, ROUND_CEILING, 3)} a row")
    if rates.joint_with_error:
        yield f"Together with that bound: {listed(bounds)}."
    else:
        yield f"A second claim, with its own {percent_exact(rates.confidence)} confidence: {listed(bounds)}."
    predictive = [
        f"{name} predictive value at least {percent_down(bound)}"
        for name, bound in (
            ("positive", rates.positive_predictive_lower),
            ("negative", rates.negative_predictive_lower),
        )
        if bound is not None
    ]
    if predictive:
        where = "" if rates.prevalence is None else f", at a prevalence of {percent_exact(rates.prevalence)}"
        yield f"From those rates{where}: {listed(predictive)}."
