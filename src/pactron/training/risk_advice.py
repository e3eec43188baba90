"""What the user should know about a card's risks, its threshold and its credit scale."""

import math
import warnings
from itertools import accumulate

from pactron.core.errors import PactronWarning
from pactron.core.record import ModelRecord, RiskBand
from pactron.core.wording import counted
from pactron.explain import percent, shown_score
from pactron.explain.numbers import amount
from pactron.training.losses import LogLossRows
from pactron.training.options import Options

_FEW_FOUND = 0.5  # A sensitivity below this is poor.
_RARE = 0.15  # Of the rows.
_OTHER_SENSITIVITIES = (0.5, 0.8, 0.95)
_NOTICEABLE = 0.1  # Of pdo.


def warn_of_separation(model: ModelRecord, rows: LogLossRows) -> None:
    totals = rows.totals(model.cards[0])
    if rows.sampling.ridge == 0 and totals.separable:
        message = (
            "No negative training row scores above a positive one, so the plain log loss has no least value "
            "and the risks are as near to 0 and 1 as rounding allows. Use ridge=1 for risks that mean more."
        )
    elif totals.separable and not (totals.negatives * totals.positives).any() and not model.cautions:
        message = (
            "The score separates the training rows perfectly, so the size of the risks rests on the ridge "
            "and not on the rows. Check that no column gives the outcome away."
        )
    else:
        return
    warnings.warn(message, PactronWarning, stacklevel=4)


def warn_of_coarse_scale(model: ModelRecord, rows: LogLossRows) -> None:
    scale, card = model.credit_scale, model.cards[0]
    if scale is None or not (slope := rows.best_curve(card).slope):
        return
    doubling = scale.multiplier * math.log(2) / slope
    if abs(doubling / scale.pdo - 1) > _NOTICEABLE:
        # From five points to a step, rounding changes a step by a tenth at most.
        enough = math.ceil(5 * math.log(2) / slope)
        warnings.warn(
            f"The scale is too coarse for this card: with whole points, the training rows' odds double every "
            f"{amount(doubling, digits=3)} points and not every {amount(scale.pdo)}, so the risks fit them "
            f"less well. Use pdo={enough} or more, or lower max_weight.",
            PactronWarning,
            stacklevel=4,
        )


def notes_on_positives(model: ModelRecord, options: Options) -> list[str]:
    assert model.training is not None
    if len(model.target.classes) > 2:
        return []
    (cleared, alarms), (missed, found) = model.training.confusion
    positives, negatives = missed + found, cleared + alarms
    few = found < _FEW_FOUND * positives
    finds = f"finds {found:,} of the {counted(positives, 'positive training row')}"
    if options.objective == "log_loss":
        others = _other_thresholds(model, positives, negatives)
        if not few or options.sets_threshold or not others:
            return []
        return [
            f"At a risk of one half, the card {finds}. Other thresholds find more: {others}. "
            "Choose one with min_sensitivity or false_negative_cost."
        ]
    rarer = min(positives, negatives) / (positives + negatives)
    if few and model.cards[0].terms:
        cause = f"The card {finds}"
    elif rarer < _RARE:
        cause = f"One class has only {percent(rarer)} of the rows"
    else:
        return []
    return [f"{cause}. A risk score suits such rows better: use objective=log-loss, or RiskScore in Python."]


def _other_thresholds(model: ModelRecord, positives: int, negatives: int) -> str:
    """The highest thresholds that reach some usual sensitivities. The one that flags every row is no use."""
    bands = model.risk[:0:-1]
    found = list(accumulate(band.positives for band in bands))
    alarms = list(accumulate(band.rows - band.positives for band in bands))
    reaching = (
        next((place for place, rows in enumerate(found) if rows >= share * positives), len(bands) - 1)
        for share in _OTHER_SENSITIVITIES
    )
    offers = [
        f"{_at_least(model, bands[place])} finds {percent(found[place] / positives)} and flags "
        f"{percent(alarms[place] / negatives)} of the negatives"
        for place in dict.fromkeys(reaching)
        if place >= 0 and bands[place].low <= 0
    ]
    return "; ".join(offers)


def _at_least(model: ModelRecord, band: RiskBand) -> str:
    score = shown_score(model, band.low)
    text = str(int(score)) if score == int(score) else f"about {float(score):.4g}"
    return f"a score of {text} or {'more' if model.credit_scale is None else 'less'}"
