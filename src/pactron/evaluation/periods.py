"""A card's measures, and the stability of its score, in each period of a labelled table."""

from msgspec.structs import asdict

from pactron.base.arrays import Array, Bools, Floats
from pactron.core.columns import NumberColumn
from pactron.core.drift import finite_scores
from pactron.core.periods import Period, Periods
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.scoring import model_scores
from pactron.evaluation.baseline import Mass
from pactron.evaluation.calendar import calendar_of
from pactron.evaluation.monitoring import score_stability
from pactron.evaluation.performance import performance
from pactron.evaluation.scored_rows import ScoredRows


def by_period(
    model: ModelRecord,
    sample: Sample,
    rows: ScoredRows,
    risks: Floats | None,
    dates: NumberColumn,
    confidence: float,
) -> Periods:
    """`rows` are those of `sample`, and `risks` are by score.

    The index compares the rows as they came, so it follows no weights but the sample's own.
    """
    calendar = calendar_of(dates, sample.counts, min(sample.class_sizes()))
    rows, scores = rows.at_prevalence(), [finite_scores(each) for each in model_scores(model, sample.table)]
    periods = []
    for name, inside in calendar:
        mass = Mass.of(int(inside.sum()), _among(sample.counts, inside), _among(sample.weights, inside))
        stability: tuple[float | None, bool] = (None, False)
        if model.profile is not None and model.profile.rows:
            stability = score_stability(model.profile, [each[inside] for each in scores], mass)
        periods.append(Period(name, *stability, **asdict(performance(rows.take(inside), risks, confidence))))
    return Periods(dates.name, calendar.length, confidence, tuple(periods), sample.rows_among(dates.missing))


def _among(side: Array | None, rows: Bools) -> Array | None:
    return None if side is None else side[rows]
