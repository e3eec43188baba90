"""Where the training rows show a step in the risk that a sign or a shape keeps off the card."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, ndtr

from pactron.base.arrays import Floats
from pactron.base.events import warn
from pactron.base.messages import mention, quoted, shell_command
from pactron.core.cards import Card, Term
from pactron.core.changes import term_key
from pactron.core.columns import Table
from pactron.core.hypothesis import Constraints, Shape
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.core.scoring import card_scores
from pactron.core.shapes import keeps_shape, shape_of, step_of
from pactron.evaluation.risk import ScoreTotals
from pactron.training.card_rows import CardRows, training_limits
from pactron.training.checked_options import CheckedOptions
from pactron.training.person_time import person_periods
from pactron.wording.cards import outcome

_MOST_CELLS = 1 << 22
_MOST_TERMS = 60
_CHANCE = (
    0.0005  # Of a false report on one column. The rows chose some cuts, so the true chance is a little more.
)
_DEPENDENT = 1e-9  # Of a term's curvature.
_ALLOWS: dict[Shape, str] = {
    "rising": "may only rise with it",
    "falling": "may only fall with it",
    "monotone": "may not turn along it",
    "one-turn": "may turn only once along it",
}


@dataclass(frozen=True, eq=False)
class _Residuals:
    """What a card leaves unexplained. `design` has a line for each of its terms, and last one of ones."""

    table: Table
    card: Card
    design: Floats
    slope: float
    residuals: Floats  # Each times its row's weight.
    curvatures: Floats
    variances: Floats  # Of `residuals`.

    @classmethod
    def of(cls, card: Card, sample: Sample) -> "_Residuals":
        sample = person_periods(sample)
        rows = np.arange(0, sample.table.rows, 1 + sample.table.rows * (len(card.terms) + 4) // _MOST_CELLS)
        table, positive = sample.table.take(rows), sample.labels.codes[rows] == card.label
        each = np.ones(len(rows)) if sample.weights is None else sample.weights[rows] / sample.weights.mean()
        weights = each if sample.counts is None else each * sample.counts[rows]
        scores = card_scores(card, table)
        curve = ScoreTotals.of(scores, positive, weights).fit(float(sum(t.points**2 for t in card.terms)))[0]
        risks = expit(curve.slope * scores.floats() + curve.offset)
        design = np.array([*(_values(term, table) for term in card.terms), np.ones(len(rows))])
        curvatures = weights * risks * (1 - risks)
        return cls(
            table, card, design, curve.slope, weights * (positive - risks), curvatures, curvatures * each
        )

    def z_scores(self, terms: list[Term]) -> Iterator[float]:
        """Each term's coefficient over its standard error, after one Newton step beside the card's terms."""
        places = {term_key(term): place for place, term in enumerate(self.card.terms)}
        weighted = self.design * self.curvatures
        hessian = weighted @ self.design.T
        for term in terms:
            values, own = _values(term, self.table), places.get(term_key(term))
            others = np.arange(len(hessian)) != own
            shares = np.zeros(len(hessian))
            shares[others] = np.linalg.lstsq(hessian[np.ix_(others, others)], (weighted @ values)[others])[0]
            rest = values - shares @ self.design
            curvature = float(rest**2 @ self.curvatures)
            held = 0.0 if own is None else self.slope * float(self.card.terms[own].points)
            is_new = curvature > _DEPENDENT * (values**2 @ self.curvatures)
            yield (
                (float(rest @ self.residuals) + held * curvature) / math.sqrt(rest**2 @ self.variances)
                if is_new
                else 0
            )


def _values(term: Term, table: Table) -> Floats:
    return card_scores(Card((replace(term, points=1),), 0), table).floats()


def report_contradictions(
    model: ModelRecord, training: Sample, rows: CardRows, options: CheckedOptions
) -> list[str]:
    """Warns where the user asked for the sign or shape. Returns notes on the usual shape."""
    assert model.hypothesis is not None
    card, limits = model.cards[0], model.hypothesis.constraints
    if len(model.cards) > 1 or len(card.terms) > _MOST_TERMS or not limits.binds_signs:
        return []
    # A sign that was given in points is a shape too, for a column of yes and no as for any other.
    signs = {name: way for name, ends in limits.points.items() if (way := _way_of(*ends))}
    limits = replace(limits, shapes=limits.shapes | signs)
    offered = rows.problem(card.label, model.hypothesis, training_limits(limits, training)).terms or ()
    residuals, notes = None, []
    for name, group in groupby(sorted(offered, key=lambda term: term.column), lambda term: term.column):
        steps = [term for term in group if step_of(term, limits)]
        if not any(_breaks(card, term, sign, limits) for term in steps for sign in (1, -1)):
            continue
        residuals = residuals or _Residuals.of(card, training)
        scored = zip(residuals.z_scores(steps), steps, strict=True)
        against = [(z, term) for z, term in scored if z and _breaks(card, term, 1 if z > 0 else -1, limits)]
        z, term = max(against, key=lambda pair: abs(pair[0]), default=(0.0, steps[0]))
        if len(steps) * ndtr(-abs(z)) < _CHANCE:
            rises = keeps_shape([replace(term, points=1 if z > 0 else -1)], "rising", limits)
            message = _message(model, term, rises, shape_of(name, limits), by_points=name in signs)
            if name in signs or options.shape is not None:
                warn(message)
            else:
                notes.append(message)
    return notes


def _way_of(low: int, high: int) -> Shape | None:
    return "rising" if low >= 0 < high else "falling" if low < 0 >= high else None


def _breaks(card: Card, term: Term, sign: int, limits: Constraints) -> bool:
    kept = (each for each in card.terms if each.column == term.column and term_key(each) != term_key(term))
    return not keeps_shape([*kept, replace(term, points=sign)], shape_of(term.column, limits), limits)


def _message(model: ModelRecord, term: Term, rises: bool, shape: Shape, *, by_points: bool) -> str:
    name, card = term.column, model.cards[0]
    where = " from no to yes" if term.op == "=" else f" at {term.value}" * term.is_condition
    absent = "" if any(name in each.columns for each in card.terms) else " The card leaves the column out."
    scale = " On a credit scale, more risk is fewer points." * (model.credit_scale is not None)
    remedy = (
        f"Check the sign in the option {mention('points')}."
        if by_points
        else f"To let it follow the rows, use {mention('shape', shell_command([f'{name}=free']))}."
    )
    return (
        f"The rows contradict the {'sign' if by_points else 'shape'} of {quoted(name)}: the risk of "
        f"{outcome(model, card.label)} {_ALLOWS[shape]}, but it {'rises' if rises else 'falls'}{where}, "
        f"given the rest of the card.{absent}{scale * (shape in ('rising', 'falling'))} {remedy}"
    )
