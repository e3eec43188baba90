"""The bounds that hold for a run, paying for all that the rows or the user could have chosen.

Four claims are made together, each with a quarter of the chance of failure, so the least bound among those
that apply may be reported whatever the options were:

- the rows that caused updates repeat the run, in exact arithmetic;
- the same in doubles, which is another rule from the same rows;
- the weights are exactly a sum of so many signed rows;
- the rule is a halfspace, or the highest of several scores. This one always applies.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Codes
from pactron.core.certificate import Certificate
from pactron.perceptron.inputs import Form
from pactron.perceptron.learning import Learned, card_labels
from pactron.perceptron.rows import Rows, rounding_error
from pactron.theory.binomial import error_upper
from pactron.theory.checks import confidence_nats
from pactron.theory.halfspaces import GHOST_ROWS, ghost_error_upper, ln_labellings
from pactron.theory.names import format_cost
from pactron.theory.perceptron import (
    CODE_VERSION,
    compression_certificate,
    mistake_bound,
    subset_cost,
    update_certificate,
)

_CLAIMS = 4
_FORMS = 5 * 2 * 2 * 3  # Kinds of column, with gaps or not, letter case folded or not, decimal marks.
# Text has no decimal mark, so one of those forms says that some of its levels have no input.
_UP = 1 + 1e-9
_ASSUMPTIONS = (
    "The rows are independent, in no order that depends on their contents, and drawn as future rows will be.",
    "No earlier step, such as scaling or choosing the features, was fitted on these rows.",
)


@dataclass(frozen=True)
class Layout:
    """How a table of `table_columns` columns became `inputs` inputs: `kept` were used, some in `forms`."""

    table_columns: int
    kept: int
    inputs: int
    forms: tuple[Form, ...] = ()

    @property
    def nats(self) -> float:
        """The cost of naming the columns left out, and each column's form."""
        dropped = subset_cost(self.table_columns, self.table_columns - self.kept)
        unusual = subset_cost(self.kept, len(self.forms)) + len(self.forms) * math.log(_FORMS)
        formats = sum(format_cost(form.date_format) for form in self.forms if form.dated)
        return dropped + unusual + formats


def best_certificate(
    learned: Learned | None, layout: Layout, codes: Codes, classes: int, errors: int, confidence: float
) -> Certificate:
    """`errors` are the deployed model's. Without `learned`, nothing is assumed of how it was found."""
    offers = all_certificates(learned, layout, codes, classes, errors, confidence)
    return replace(min(offers, key=lambda offer: offer.error_upper), assumptions=_ASSUMPTIONS)


def all_certificates(
    learned: Learned | None, layout: Layout, codes: Codes, classes: int, errors: int, confidence: float
) -> Iterator[Certificate]:
    # The last bit says which class is positive, which decides the rows that score 0.
    extra = (math.log(_CLAIMS) + layout.nats + math.log(2)) * _UP
    yield _halfspaces(layout, len(codes), classes, errors, confidence, extra)
    for offer in () if learned is None else _from_update_rows(learned, codes, classes, errors, confidence):
        cost = offer.cost_nats + extra + _rare_nats(layout, len(codes) - offer.trials)
        upper = error_upper(errors, offer.trials, cost + confidence_nats(confidence))
        yield replace(offer, error_upper=upper, cost_nats=cost)


def _rare_nats(layout: Layout, named: int) -> float:
    """The cost of pointing, among the `named` rows, at one row of each level that has no input."""
    sizes = [min(form.rare_levels, named) for form in layout.forms if form.rare_levels]
    return sum(subset_cost(named + size, size) for size in sizes) * _UP


def _from_update_rows(
    learned: Learned, codes: Codes, classes: int, errors: int, confidence: float
) -> Iterator[Certificate]:
    """These name the rows that caused updates, and so every level that has a weight."""
    if not learned.standard or learned.settings.variant == "averaged":
        return
    named = np.logical_or.reduce([run.update_rows for run in learned.runs])
    if classes > 2:
        named[np.unique(codes, return_index=True)[1]] = True  # So that the named rows hold every class.
    used = int(named.sum())
    ended_on_weights = all(np.array_equal(run.weights, run.last) for run in learned.runs)
    if learned.converged and ended_on_weights and not learned.settings.shuffle:
        yield compression_certificate(len(codes), used, errors=errors, confidence=confidence)
    if learned.exact and classes == 2:
        # A pocket's weights come from some of the updates; counting them all only raises the bound.
        yield update_certificate(errors, len(codes), learned.runs[0].updates, used, confidence=confidence)


def _halfspaces(
    layout: Layout, rows: int, classes: int, errors: int, confidence: float, extra: float
) -> Certificate:
    """Counts the patterns of errors that such rules can make on the real and the imagined rows together."""
    pooled = (1 + GHOST_ROWS) * rows
    # Which levels have inputs, and which classes have cards, is a choice among the pooled rows' own.
    choices = [form.levels for form in layout.forms if form.levels] + ([classes] if classes > 2 else [])
    extra += sum(subset_cost(pooled + count, count) for count in choices) * _UP
    # A row is right when its class beats each rival: that many signs, linear in the differences of the cards.
    rivals = classes - 1
    dimension = rivals * (layout.inputs + 1) - 1
    ln_patterns = ln_labellings(rivals * pooled, dimension)
    if rivals > 1:
        extra += ln_patterns * _UP - ln_labellings(pooled, dimension)
    upper = ghost_error_upper(errors, rows, dimension, None, extra + confidence_nats(confidence))
    cost = math.log(2) + ln_labellings(pooled, dimension) + extra
    return Certificate(upper, confidence, "halfspaces", CODE_VERSION, cost, rows, errors, rows)


def most_updates(learned: Learned, rows: Rows, codes: Codes, classes: int) -> int | None:
    """The mistake bound for these rows in any order, from the separators found, added over the cards."""
    if not (learned.converged and learned.standard):
        return None
    radius = math.sqrt(rows.squared_lengths().max())
    total = 0.0
    for label, run in zip(card_labels(classes), learned.runs, strict=True):
        scores = rows.scores(run.last)
        margin = float(np.where(codes == label, scores, -scores).min()) - rounding_error(rows, run.last)
        if margin <= 0:
            return None
        total += mistake_bound(radius, math.hypot(*run.last), margin)
    return math.floor(total * _UP) if total < 2**62 else None
