"""The classes of classifiers that a study can be planned for. Each must be fixed before the rows are seen."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, reduce
from typing import Literal

from pactron.base.checks import LARGEST_SIZE, check_positive, whole
from pactron.base.errors import UsageError
from pactron.base.messages import counted, mention
from pactron.theory.binomial import ln_add, ln_choose
from pactron.theory.counting import (
    SEARCH_WORK,
    THRESHOLD_FUNCTIONS,
    Box,
    Range,
    count_rules,
    exact_work,
    ln_rules,
    ln_weight_vectors,
    symmetric_box,
)

MOST_CARD_TERMS = 10_000
MOST_RANGES = 100


@dataclass(frozen=True)
class IntegerWeights:
    """The rules [w·x + b > 0] with integer weights up to `max_weight` in size: by default the paper's class.

    At most `max_terms` weights are not zero. `signed` of the weights have a sign that is fixed in advance.
    `ranges` gives some others a (low, high) of their own, and `intercept_range` gives the intercept one.

    >>> IntegerWeights(features=2, max_weight=4).classifiers
    578
    """

    features: int
    max_weight: int
    _: KW_ONLY
    max_terms: int | None = None
    max_intercept: int | Literal["max_weight"] = "max_weight"
    signed: int = 0
    ranges: Sequence[Range] = ()
    intercept_range: Range | None = None

    def __post_init__(self) -> None:
        whole("features", self.features, 1)
        whole("signed", self.signed, 0)
        if self.max_intercept is None:
            raise UsageError("With any intercept the class is infinite; limit it, or plan for RealWeights.")
        if self.intercept_range is not None and self.max_intercept != "max_weight":
            raise UsageError(f"Give {mention('max_intercept')} or {mention('intercept_range')}, not both.")
        if self.signed + len(self.ranges) > self.features:
            raise UsageError(f"There are more signs and ranges than the {self.features:,} features.")
        if any(max(-low, high) > self.max_weight for (low, high), _ in self._stated_box.groups):
            raise UsageError(f"A range goes beyond {mention('max_weight')}, which is {self.max_weight:,}.")
        if len(self._stated_box.groups) > MOST_RANGES:
            raise UsageError(f"At most {MOST_RANGES} different ranges can be counted.")

    @property
    def terms(self) -> int:
        """The most weights that are not zero."""
        return self._stated_box.max_terms

    @property
    def intercept(self) -> Range:
        return self._stated_box.intercept

    @property
    def is_countable(self) -> bool:
        """Whether the exact counts are available: every range holds 0, and the class is not too large."""
        return self._box == self._stated_box and exact_work(self._box) < math.inf

    @cached_property
    def classifiers(self) -> int:
        """M: the rules that differ somewhere on real inputs, with the constant ones."""
        if self._box != self._stated_box:
            raise UsageError(
                "An exact count needs every range to hold 0; ln_classifiers gives an upper bound."
            )
        return count_rules(self._box)

    @property
    def hyperplanes(self) -> int:
        """N: the distinct boundaries w·x + b = 0. Most serve two rules, one for each side."""
        box = self._box
        groups = tuple((_mirrored(ends), size) for ends, size in box.groups)
        two_sided = Box(groups, box.max_terms, _mirrored(box.intercept))
        pairs = (self.classifiers if two_sided == box else count_rules(two_sided)) - two_sided.constants
        return self.classifiers - box.constants - pairs // 2

    @cached_property
    def ln_classifiers(self) -> float:
        """ln M for a class of any size, never too low."""
        return min(ln_rules(self._box), self.ln_vectors)

    @property
    def ln_vectors(self) -> float:
        """ln of the number of vectors (w, b), multiples included. It is never below ln M."""
        box = self._stated_box
        choices = [(high - low + 1 - (low <= 0 <= high), size) for (low, high), size in box.groups]
        intercepts = box.intercept[1] - box.intercept[0] + 1
        return (ln_weight_vectors(choices, box.max_terms) + math.log(intercepts)) * (1 + 1e-13)

    @cached_property
    def _box(self) -> Box:
        """The class with every range widened to hold 0."""
        box = self._stated_box
        return Box(
            tuple((_widened(ends), size) for ends, size in box.groups), box.max_terms, _widened(box.intercept)
        )

    @cached_property
    def _stated_box(self) -> Box:
        limit = self.max_weight if self.max_intercept == "max_weight" else self.max_intercept
        box = symmetric_box(self.features, self.max_weight, self.max_terms, limit)
        sizes = Counter(map(_checked, self.ranges))
        sizes[0, int(self.max_weight)] += int(self.signed)
        sizes[box.groups[0][0]] += box.features - sizes.total()
        intercept = box.intercept if self.intercept_range is None else _checked(self.intercept_range)
        return replace(box, groups=tuple((+sizes).items()), intercept=intercept)

    def __str__(self) -> str:
        weight = int(self.max_weight)
        parts = [f"integer weights in {[-weight, weight]} on {counted(self.features, 'feature')}"]
        parts.append("all terms" if self.terms == self.features else f"at most {counted(self.terms, 'term')}")
        if self.signed:
            parts.append(f"{self.signed:,} of fixed sign")
        parts += [f"{size:,} in {list(ends)}" for ends, size in Counter(map(_checked, self.ranges)).items()]
        return ", ".join([*parts, f"intercept in {list(self.intercept)}"])


@dataclass(frozen=True)
class ScoreCards:
    """Cards of at most `max_terms` conditions from a declared list of `conditions`, with any intercept.

    Where cells can be missing, `x > t`, `x <= t` and `x is missing` are three conditions.
    """

    conditions: int
    _: KW_ONLY
    max_terms: int | None = 5
    max_weight: int = 5

    def __post_init__(self) -> None:
        whole("conditions", self.conditions, 1)
        whole("max_weight", self.max_weight, 1)
        if self.max_terms is not None:
            whole("max_terms", self.max_terms, 0)
        if self.terms > MOST_CARD_TERMS:
            raise UsageError(
                f"Cards can be counted up to {MOST_CARD_TERMS:,} terms; lower {mention('max_terms')}."
            )

    @property
    def terms(self) -> int:
        """The most conditions on a card."""
        return int(self.conditions if self.max_terms is None else min(self.max_terms, self.conditions))

    @cached_property
    def ln_classifiers(self) -> float:
        """ln Σ C(G, i) × T(i), which is never below ln M."""
        sizes = (ln_choose(int(self.conditions), i) + self._ln_functions(i) for i in range(self.terms + 1))
        return reduce(ln_add, sizes) * (1 + 1e-12)

    def _ln_functions(self, terms: int) -> float:
        # The sums of these points span at most terms × max_weight, so only so many intercepts differ.
        weight = int(self.max_weight)
        by_points = terms * math.log(2 * weight) + math.log(terms * weight + 2)
        known = terms < len(THRESHOLD_FUNCTIONS)
        return min(by_points, math.log(THRESHOLD_FUNCTIONS[terms])) if known else by_points

    def __str__(self) -> str:
        return (
            f"cards of at most {self.terms:,} out of {counted(self.conditions, 'declared condition')}, "
            f"points in [-{self.max_weight}, {self.max_weight}], any intercept"
        )


@dataclass(frozen=True)
class StatedCost:
    """Any class of at most exp(`nats`) classifiers, such as the cards whose certificates cost that much."""

    nats: float

    def __post_init__(self) -> None:
        check_positive("The cost in nats", self.nats, zero=True)
        if self.nats > LARGEST_SIZE:
            raise UsageError(f"The cost in nats must be at most {LARGEST_SIZE:,}.")

    @property
    def ln_classifiers(self) -> float:
        return float(self.nats)

    def __str__(self) -> str:
        return f"models whose description takes at most {self.nats:g} nats"


@dataclass(frozen=True, kw_only=True)
class TypicalCards(StatedCost):
    """The cards of a fit that takes its cuts from the rows, at the cost that `typical_card_cost` gives."""

    columns: int
    max_terms: int
    max_weight: int
    digits: int

    def __str__(self) -> str:
        return (
            f"cards of {counted(self.max_terms, 'term')} with cuts of {counted(self.digits, 'digit')}, "
            f"from a table of {counted(self.columns, 'column')}"
        )


@dataclass(frozen=True)
class RealWeights:
    """All rules [w·x + b > 0] with at most `max_terms` real weights that are not zero."""

    features: int
    _: KW_ONLY
    max_terms: int | None = None

    def __post_init__(self) -> None:
        whole("features", self.features, 1)
        if self.max_terms is not None:
            whole("max_terms", self.max_terms, 0)

    @property
    def terms(self) -> int:
        """The most weights that are not zero."""
        return int(self.features if self.max_terms is None else min(self.max_terms, self.features))

    def __str__(self) -> str:
        terms = "all terms" if self.terms == self.features else f"at most {counted(self.terms, 'term')}"
        return f"real weights on {counted(self.features, 'feature')}, {terms}, any intercept"


def quick_ln_classifiers(model_class: IntegerWeights) -> float:
    """`ln_classifiers` for a search that counts many classes. It is never too low either."""
    return min(ln_rules(model_class._box, SEARCH_WORK), model_class.ln_vectors)


FiniteClass = IntegerWeights | ScoreCards | StatedCost
ModelClass = FiniteClass | RealWeights


def _checked(ends: Range) -> Range:
    if not isinstance(ends, Sequence) or len(ends) != 2:
        raise UsageError(f"A range is a pair (low, high), not {ends!r}.")
    low, high = (whole("The end of a range", end, -LARGEST_SIZE) for end in ends)
    if low > high:
        raise UsageError(f"The range from {low} to {high} is empty.")
    return low, high


def _widened(ends: Range) -> Range:
    return min(ends[0], 0), max(ends[1], 0)


def _mirrored(ends: Range) -> Range:
    """The part of a range that holds the negative of each of its values."""
    size = min(-ends[0], ends[1])
    return -size, size
