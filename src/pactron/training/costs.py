"""Error costs, row weights and the price of a term, as the whole numbers that the search adds up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, Self

import numpy as np

from pactron.base.arrays import Array, Bools, Codes, Floats, Ints
from pactron.base.errors import DataError, UsageError
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction, from_float, places
from pactron.core.columns import NumberColumn
from pactron.core.labels import Labels
from pactron.core.record import Sampling
from pactron.core.sample import MOST_COUNTED, Sample

# Rounded costs are shrunk by more than all the floating-point error on the way, so that none is ever
# above the true cost and a lower bound for them is a lower bound for the true costs.
_SHRINK = 1 - 2.0**-48
_FEW_WEIGHTS = 1024
_LARGEST_TOTAL = 10**300


@dataclass(frozen=True, eq=False)
class Costs:
    """An error on row i costs `rows[i]` units and a term costs `term_price` units.

    `rows` is None where a row costs what it counts for. Where the costs were rounded down, `unrounded`
    and `unrounded_price` hold what they were, also in units.
    """

    kind: Literal["errors", "cost"] = "errors"
    rows: Ints | None = None
    term_price: int = 0
    unit: Fraction = Fraction(1)
    unrounded: Floats | None = None
    unrounded_price: Fraction = Fraction(0)

    def take(self, rows: Bools) -> Self:
        return replace(
            self,
            rows=None if self.rows is None else self.rows[rows],
            unrounded=None if self.unrounded is None else self.unrounded[rows],
        )

    def waived(self, rows: int) -> Self:
        """The same price for a term, and none for an error."""
        unrounded = None if self.unrounded is None else np.zeros(rows)
        return replace(self, rows=np.zeros(rows, np.int64), unrounded=unrounded)

    def as_searched(self, wrong: Bools, terms: int, counts: Ints | None) -> Fraction:
        """The objective that the search sees for a card with `terms` terms that errs on `wrong`."""
        whole = counts if self.rows is None else self.rows
        total = np.count_nonzero(wrong) if whole is None else whole[wrong].sum()
        return self.unit * (int(total) + terms * self.term_price)

    def of(self, wrong: Bools, terms: int, counts: Ints | None) -> Fraction:
        """The true objective of such a card. Both are in the user's units."""
        if self.unrounded is None:
            return self.as_searched(wrong, terms, counts)
        return self.unit * (Fraction(math.fsum(self.unrounded[wrong])) + terms * self.unrounded_price)

    def tolerance(self, wrong: Bools, terms: int) -> float:
        """The most by which the true objective can be above the one that the search sees."""
        if self.unrounded is None:
            return 0.0
        return float(self.of(wrong, terms, None) / Fraction(_SHRINK) - self.as_searched(wrong, terms, None))


def reported(value: Fraction) -> int | float:
    """`value` as the number that goes in a file. The order of two values is never reversed."""
    return int(value) if value.denominator == 1 and value < 2**53 else float(value)


def whole_costs(sample: Sample, sampling: Sampling) -> Costs:
    """The smallest whole numbers in proportion to the true costs, or rounded ones if those are too large."""
    labels, weights, counts = sample.labels, sample.weights, sample.counts
    if weights is None and not (sampling.class_costs or sampling.balanced or sampling.term_price):
        return Costs()
    costs = _exact_costs(labels, sampling, weights, counts) or _rounded_costs(
        labels, sampling, weights, counts
    )
    total = len(labels.codes) if costs.rows is None else int(costs.rows.sum())
    if total == 0 and costs.unrounded is not None and costs.unrounded.any():
        raise UsageError(
            f"{mention('term_price')} is so far above the cost of all errors together that no term can pay."
        )
    if total == 0:
        raise DataError("Every row has a weight or cost of zero, so there is nothing to learn from.")
    if (total + costs.term_price) * costs.unit > _LARGEST_TOTAL:
        raise DataError("The weights and costs are too large to add up; divide them by a common factor.")
    return costs


def _exact_costs(
    labels: Labels, sampling: Sampling, weights: Floats | None, counts: Ints | None
) -> Costs | None:
    codes, classes = labels.codes, range(len(labels.target.classes))
    mass, weight_unit = counts, Fraction(1)
    if weights is not None:
        if (scaled := _whole_weights(weights)) is None:
            return None
        mass, weight_unit = scaled
        if np.sum(mass if counts is None else mass * counts.astype(np.float64), dtype=np.float64) >= 2.0**62:
            return None
        mass = mass if counts is None else mass * counts
    totals, divisors = zip(*(_total_and_divisor(mass, codes == code) for code in classes), strict=True)
    prices = _class_costs(sampling, [Fraction(total) for total in totals])
    steps = [price * weight_unit * divisor for price, divisor in zip(prices, divisors, strict=True)]
    term_price = as_fraction(sampling.term_price)
    unit = _common_unit([*steps, term_price])
    whole_total = sum(price * total for price, total in zip(prices, totals, strict=True)) * weight_unit
    if (whole_total + term_price) / unit >= MOST_COUNTED:
        return None
    rows = np.array([int(step / unit) for step in steps], dtype=np.int64)[codes]
    if mass is not None:
        rows *= mass // np.maximum(divisors, 1)[codes]
    plain = (rows == (1 if counts is None else counts)).all()
    return Costs("cost", None if plain else rows, int(term_price / unit), unit)


def _rounded_costs(labels: Labels, sampling: Sampling, weights: Floats | None, counts: Ints | None) -> Costs:
    largest = 1.0 if weights is None else float(weights.max()) or 1.0
    mass = np.ones(len(labels.codes)) if weights is None else weights / largest
    mass = mass if counts is None else mass * counts
    totals = _class_totals(mass, labels.codes, len(labels.target.classes))
    prices = [price * Fraction(largest) for price in _class_costs(sampling, totals)]
    term_price = as_fraction(sampling.term_price)
    total = sum(price * part for price, part in zip(prices, totals, strict=True)) + term_price
    unit = total / (MOST_COUNTED // 4) or Fraction(1)
    # A class whose rows weigh next to nothing could otherwise ask for a factor beyond any float.
    factors = np.array([float(min(price / unit, Fraction(_LARGEST_TOTAL))) for price in prices])
    unrounded = mass * factors[labels.codes]
    rows = np.floor(unrounded * _SHRINK).astype(np.int64)
    return Costs("cost", rows, math.floor(term_price / unit), unit, unrounded, term_price / unit)


def _class_totals(mass: Array, codes: Codes, classes: int) -> list[Fraction]:
    return [Fraction(math.fsum(mass[codes == code])) for code in range(classes)]


def _class_costs(sampling: Sampling, totals: Sequence[Fraction]) -> list[Fraction]:
    if sampling.balanced:
        share = sum(totals) / Fraction(sum(map(bool, totals)) or 1)
        return [share / total if total else Fraction(0) for total in totals]
    return [as_fraction(cost) for cost in sampling.class_costs or [1.0] * len(totals)]


def _total_and_divisor(mass: Ints | None, rows: Bools) -> tuple[int, int]:
    if mass is None:
        return int(np.count_nonzero(rows)), int(rows.any())
    part = mass[rows]
    return int(part.sum()), 1 if np.gcd.reduce(part[:256]) == 1 else int(np.gcd.reduce(part))


def _common_unit(values: Sequence[Fraction]) -> Fraction:
    """The largest number of which every value is a whole multiple."""
    numerator = math.gcd(*(value.numerator for value in values))
    return Fraction(numerator or 1, math.lcm(*(value.denominator for value in values)))


def _whole_weights(values: Floats) -> tuple[Ints, Fraction] | None:
    """Whole numbers and their unit, or None if the weights have too many digits."""
    if (np.rint(values) == values).all() and values.max() < MOST_COUNTED:
        return values.astype(np.int64), Fraction(1)
    distinct = np.unique(values)
    if len(distinct) > _FEW_WEIGHTS:
        # Reading millions of decimals one by one takes too long, and a few show when it is in vain.
        digits = max(places(from_float(value)) for value in distinct[:: len(distinct) // 32])
        if as_fraction(distinct[-1]) * 10**digits >= 10**15:
            return None
        whole, digits = NumberColumn("weight", values).scaled()
        return None if whole.dtype == object else (whole, Fraction(1, 10**digits))
    fractions = [as_fraction(value) for value in distinct]
    unit = _common_unit(fractions)
    if fractions[-1] / unit >= MOST_COUNTED:
        return None
    return np.array([int(value / unit) for value in fractions])[np.searchsorted(distinct, values)], unit
