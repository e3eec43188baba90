"""What the papers' formulas, and our other methods, ask for the same goal. They stand beside a plan."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pactron.core.checks import LARGEST_SIZE
from pactron.core.errors import UsageError
from pactron.theory import paper, slides
from pactron.theory.checks import confidence_nats
from pactron.theory.classes import IntegerWeights, ModelClass, RealWeights
from pactron.theory.goals import CertificateGoal, ExcessGoal, Goal, hoeffding_rows
from pactron.theory.standing import SampleSize

_WORST_RISK = 0.5


def excess_comparisons(model_class: ModelClass, goal: ExcessGoal) -> list[SampleSize]:
    ours = _real_weights(model_class, goal) if goal.best_error is not None else []
    if goal.best_error is None and not isinstance(model_class, RealWeights):
        rows = goal.hoeffding_rows(model_class.ln_classifiers)
        ours.append(SampleSize("split by Hoeffding", rows, "sound", "It holds whatever the best error."))
    published = []
    for formula in published_formulas(model_class, goal.best_error, goal.confidence):
        with suppress(UsageError):  # Outside a formula's domain there is nothing to compare.
            published.append(under_gap(formula(goal.excess_error), goal.search_gap))
    return _within_limit(ours + published)


def under_gap(published: SampleSize, search_gap: float) -> SampleSize:
    if not search_gap:
        return published
    return replace(published, standing="comparison only", note="It supposes a finished search.")


def published_formulas(
    model_class: ModelClass, best_error: float | None, confidence: float
) -> list[Callable[[float], SampleSize]]:
    """The papers' sample sizes that apply to the class, each as a function of the excess error."""
    risk = _WORST_RISK if best_error is None else best_error
    formulas: list[Callable[[float], SampleSize]] = []
    if not isinstance(model_class, RealWeights):
        finite = model_class
        formulas += [
            lambda excess: paper.equation_6(finite, excess, risk, confidence=confidence),
            lambda excess: paper.equation_7(finite, excess, risk, confidence=confidence),
            lambda excess: paper.equation_8(finite, excess, confidence=confidence),
        ]
    if isinstance(model_class, IntegerWeights):
        features, widest = model_class.features, max(model_class.max_weight, *map(abs, model_class.intercept))
        formulas.append(lambda excess: paper.b_bit_rows(features, widest, excess, confidence=confidence))
    if isinstance(model_class, IntegerWeights | RealWeights):
        dimension = slides.vc_dimension(model_class.features)
        formulas += [
            lambda excess: paper.equation_10_rows(dimension, excess, risk, confidence=confidence),
            lambda excess: slides.upper_bound(dimension, excess, confidence=confidence),
        ]
    return formulas


def certificate_comparisons(model_class: ModelClass, goal: CertificateGoal) -> list[SampleSize]:
    holdout = replace(goal, search_gap=0.0).sizes(0.0)["binomial"].rows
    found = [
        SampleSize(
            "test set, besides training rows", holdout, "sound", "For one finished model of that error."
        )
    ]
    if not isinstance(model_class, RealWeights):
        nats = math.log(2) + model_class.ln_classifiers + confidence_nats(goal.confidence)
        margin = goal.certified_error - goal.best_error - goal.search_gap
        rows = hoeffding_rows(confidence_nats(goal.power), nats, margin)
        found.append(
            SampleSize("paper (1)", rows, "sound", "With Hoeffding's inequality as the certificate.")
        )
    return _within_limit(_real_weights(model_class, goal) + found)


def _real_weights(model_class: ModelClass, goal: Goal) -> list[SampleSize]:
    if not isinstance(model_class, IntegerWeights):
        return []
    rows = goal.sizes(RealWeights(model_class.features, max_terms=model_class.max_terms))["halfspaces"].rows
    return [
        SampleSize("halfspaces", rows, "sound", "Our bound for real weights, at exactly this number of rows.")
    ]


def _within_limit(sizes: list[SampleSize]) -> list[SampleSize]:
    return [size for size in sizes if size.value <= LARGEST_SIZE]
