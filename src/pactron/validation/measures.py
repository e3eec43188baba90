"""Every measure of one card on one set of rows."""

from pactron.assessment.risk import has_risks, model_risks
from pactron.core.arrays import Floats
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.scoring import card_scores
from pactron.core.validation import Calibration, Validation
from pactron.theory.checks import confidence_nats
from pactron.validation import calibration, decisions, discrimination
from pactron.validation.grid import grid_of
from pactron.validation.rows import ScoredRows, scored_rows


def validate_holdout(model: ModelRecord, held_out: Sample, sampling: Sampling) -> Validation | None:
    """For rows that the caller kept from the fit. None for more than two classes."""
    if len(model.cards) > 1:
        return None
    rows = scored_rows(card_scores(model.cards[0], held_out.table), held_out, sampling.seed)
    return measure(model, rows, sampling, confidence_nats(sampling.confidence))


def risks_by_score(model: ModelRecord, rows: ScoredRows) -> Floats | None:
    return model_risks(model, rows.values) if has_risks(model) else None


def measure(model: ModelRecord, rows: ScoredRows, sampling: Sampling, nats: float | None) -> Validation:
    """Each claim fails with a chance of at most exp(−`nats`). Without `nats` there are only estimates."""
    tally, grid, risks = rows.tally, grid_of(model), risks_by_score(model, rows)
    # One class cannot be mixed to a prevalence.
    prevalence = sampling.prevalence if tally.negatives and tally.positives else None
    mass = tally.counts * tally.class_weights(prevalence)[:, None]
    slope, intercept = (None, None) if risks is None else calibration.slope_and_intercept(risks, mass)
    certain = 0 if risks is None else int(tally.counts[:, (risks == 0) | (risks == 1)].sum())
    area = discrimination.auc(tally)
    # Nor do its bounds at the mix in these rows say anything at the prevalence that was asked for.
    mixed_nats = nats if prevalence == sampling.prevalence else None
    return Validation(
        rows=tally.rows,
        positives=tally.positives,
        independent_rows=rows.independent.rows,
        confidence=None if nats is None else sampling.confidence,
        prevalence=prevalence,
        auc=area,
        auc_interval=discrimination.auc_interval(rows, sampling.confidence),
        auc_lower=None if nats is None else discrimination.certified_auc(rows.independent, nats),
        gini=None if area is None else 2 * area - 1,
        ks=discrimination.ks(tally),
        brier=None if risks is None else calibration.brier(risks, mass),
        log_loss=None if risks is None else calibration.log_loss(risks, mass),
        calibration=Calibration(
            slope, intercept, calibration.bands(rows, grid, risks, prevalence, mixed_nats), certain
        ),
        thresholds=decisions.threshold_rates(rows, grid, prevalence, mixed_nats),
        net_benefit=decisions.net_benefit(rows, grid, risks, prevalence, mixed_nats),
        against_constants=decisions.against_constants(rows.independent, nats),
        credit_scale=model.credit_scale,
    )
