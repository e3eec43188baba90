"""How many classifiers a class holds: exactly, and in logarithms that are never too low.

The rules [w·x + b > 0] have integer weights and an intercept that lie in a box. Two that are not constant
agree everywhere exactly when their vectors are positive multiples of each other. So the rules are the vectors
with no common factor, which Möbius inversion counts, and the constants.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache, reduce

import numpy as np

from pactron.base.arrays import Array, Floats, Ints
from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.theory.binomial import ln_add, ln_cdf, ln_choose, ln_tail_ratio

LARGEST_SUM = 10**11  # The work grows as the power 2/3 of the bound; this one takes seconds.
_LARGEST_DIRECT = 10**6  # Up to here a sum can take its terms one by one, whatever the other bounds.

MOST_DIGITS = 4000
_MOST_WORK = 1e7  # Operations on small integers: a few seconds.
_QUICK_WORK = 1e6
SEARCH_WORK = 3e4  # For a search that counts many classes.
_MOST_SERIES_TERMS = 2**13
_MOST_CONVOLUTION = 1e7

# T(s), the threshold functions of s yes/no inputs, whatever the weights: sequence A000609 of the OEIS.
THRESHOLD_FUNCTIONS = (2, 4, 14, 104, 1882, 94572, 15028134, 8378070864, 17561539552946, 144130531453121108)
MOST_LISTED_VECTORS = 10**6

Range = tuple[int, int]


def mobius(number: int) -> int:
    """μ(n): 0 if a square divides n, and otherwise −1 to the power of its number of prime factors."""
    rest, sign = whole("number", number, 1, 10**12), 1
    for factor in range(2, math.isqrt(rest) + 1):
        if factor * factor > rest:
            break
        if rest % factor == 0:
            rest, sign = rest // factor, -sign
            if rest % factor == 0:
                return 0
    return -sign if rest > 1 else sign


def mobius_table(last: int) -> Array:
    """μ(0), ..., μ(last), with μ(0) = 0."""
    # Each entry gathers −p for its small primes p. What is still missing is one large prime.
    product = np.ones(last + 1, dtype=np.int32)
    for number in range(2, math.isqrt(last) + 1):
        if product[number] == 1:
            product[number::number] *= -number
            product[:: number * number] = 0
    signs = np.sign(product).astype(np.int8)
    signs *= 1 - 2 * (np.abs(product) < np.arange(last + 1, dtype=np.int32)).view(np.int8)
    signs[0] = 0
    return np.asarray(signs)


def count_runs(last: int, bounds: Iterable[int]) -> float:
    """At least the length of `mobius_runs(last, bounds)`; infinite where that is refused."""
    distinct = {last, *bounds}
    if last > _LARGEST_DIRECT and sum(bound ** (2 / 3) for bound in distinct) > 2 * LARGEST_SUM ** (2 / 3):
        return math.inf
    return min(last, sum(2 * math.isqrt(bound) + 1 for bound in distinct))


def mobius_runs(last: int, bounds: Iterable[int] = ()) -> list[tuple[int, int]]:
    """Pairs (j, weight) with Σ weight × f(j) = Σ μ(j) f(j) over j = 1..last.

    f may depend on j only through last // j and bound // j. Those are constant on long runs of j, and a
    run's weight is a difference of the Mertens function, the running sum of μ.
    """
    distinct = {last, *bounds} - {0}
    if count_runs(last, distinct) == math.inf:
        raise UsageError(f"An exact count takes weights and intercepts up to about {LARGEST_SUM:,}.")
    sieved = last if last <= _LARGEST_DIRECT else min(last, int(max(distinct) ** (2 / 3)) + 1)
    small = np.cumsum(mobius_table(sieved), dtype=np.int32)
    mertens = {0: 0}
    for bound in distinct:
        ends = _run_ends(bound, last)
        known = ends[ends <= sieved]
        mertens.update(zip(known.tolist(), small[known].tolist(), strict=True))
        if len(known) < len(ends):
            mertens.update(_large_mertens(bound, last, small))
    order = sorted(mertens)
    runs = ((end, mertens[end] - mertens[before]) for before, end in itertools.pairwise(order))
    return [(end, weight) for end, weight in runs if weight]


def _run_ends(bound: int, last: int) -> Ints:
    """The values of bound // q that are at most `last`."""
    root = math.isqrt(bound)
    if root >= last:
        return np.arange(1, last + 1)
    ends = np.concatenate([np.arange(1, root + 1), bound // np.arange(bound // (last + 1) + 1, root + 1)])
    return np.asarray(ends, dtype=np.int64)


def _large_mertens(bound: int, last: int, small: Array) -> dict[int, int]:
    """Mer(bound // q) beyond the table `small` and up to `last`, from Σ Mer(x // a) = 1 over a ≥ 1."""
    most = bound // len(small)
    large = np.zeros(most + 1, dtype=np.int64)
    naturals = np.arange(math.isqrt(bound) + 2)
    found = {}
    for q in range(most, bound // (last + 1), -1):
        x = bound // q
        root = math.isqrt(x)
        quotients = x // naturals[1 : root + 2]  # quotients[a − 1] = x // a
        beyond = min(most // q, root)
        total = large[2 * q : beyond * q + 1 : q].sum() + small[quotients[beyond:root]].sum(dtype=np.int64)
        values = x // (root + 1)  # Every a above the root gives a quotient of at most this.
        total += (quotients[:values] - np.maximum(quotients[1 : values + 1], root)) @ small[1 : values + 1]
        large[q] = found[x] = 1 - int(total)
    return found


@dataclass(frozen=True)
class Box:
    """`groups` pairs a range of weights with the number of features that have it. Every range holds 0."""

    groups: tuple[tuple[Range, int], ...]
    max_terms: int
    intercept: Range

    @property
    def features(self) -> int:
        return sum(size for _, size in self.groups)

    @property
    def reach(self) -> int:
        """The largest factor that the weights of a rule can share."""
        return max(max(-low, high) for (low, high), _ in self.groups) if self.max_terms else 0

    @property
    def bounds(self) -> set[int]:
        return {abs(end) for ends, _ in self.groups for end in ends} | {abs(end) for end in self.intercept}

    @property
    def constants(self) -> int:
        return 1 + (self.intercept[1] > 0)

    def multiples(self, factor: int) -> tuple[list[tuple[int, int]], int]:
        """Of the multiples of `factor`: (non-zero weights, features) for each group, and the intercepts."""
        choices = [(high // factor + -low // factor, size) for (low, high), size in self.groups]
        return choices, self.intercept[1] // factor + -self.intercept[0] // factor + 1


def exact_work(box: Box) -> float:
    """About how many small operations `count_rules` takes; infinite if it is out of reach."""
    if not box.reach:
        return 0
    digits = _ln_multiples(box, 1) / math.log(10)
    if digits > MOST_DIGITS:
        return math.inf
    steps = len(box.groups)
    if box.max_terms < box.features:
        steps = sum(min(size, box.max_terms) for _, size in box.groups)
        steps *= box.max_terms if len(box.groups) > 1 else 1
    work = count_runs(box.reach, box.bounds) * (4 + steps * (1 + (digits / 200) ** 1.6))
    return work if work <= _MOST_WORK else math.inf


def count_rules(box: Box) -> int:
    if exact_work(box) == math.inf:
        raise UsageError(
            f"This class is too large to count exactly (the limits are {MOST_DIGITS} digits, weights of "
            "about 10^11 and a few seconds); its logarithm is available."
        )
    total = box.constants
    for factor, weight in mobius_runs(box.reach, box.bounds) if box.reach else ():
        choices, intercepts = box.multiples(factor)
        total += weight * intercepts * _weight_vectors(choices, box.max_terms)
    return total


def _weight_vectors(choices: list[tuple[int, int]], max_terms: int) -> int:
    """The vectors with 1 to `max_terms` non-zero weights."""
    if max_terms >= sum(size for _, size in choices):
        return int(math.prod((1 + values) ** size for values, size in choices)) - 1
    by_terms = [1]
    for values, size in choices:
        merged = [0] * min(len(by_terms) + size, max_terms + 1)
        ways = 1
        for used in range(min(size, max_terms) + 1):
            for before, count in enumerate(by_terms[: len(merged) - used]):
                merged[before + used] += count * ways
            ways = ways * (size - used) * values // (used + 1)
        by_terms = merged
    return sum(by_terms) - 1


def ln_rules(box: Box, most_work: float = _QUICK_WORK) -> float:
    """ln `count_rules(box)` for a box of any size, never too low.

    Past `most_work` it sums the first terms of the Möbius series and adds a bound on all the others.
    """
    if exact_work(box) <= most_work:
        return ln_rounded_up(count_rules(box))
    lead = _ln_multiples(box, 1)
    signs = mobius_table(min(box.reach, _MOST_SERIES_TERMS))
    # Bounds on the terms from 2^i to 2^(i+1), as shares of the first: the terms fall as the factor grows.
    blocks = [2**i * math.exp(_ln_multiples(box, 2**i) - lead) for i in range(box.reach.bit_length())]
    most = _MOST_SERIES_TERMS if len(box.groups) == 1 else 32
    summed = next(i for i in range(1, 64) if sum(blocks[i:]) < 1e-15 or 2**i >= most)
    factors = [factor for factor in range(1, min(2**summed, len(signs))) if signs[factor]]
    share = sum(int(signs[factor]) * math.exp(_ln_multiples(box, factor) - lead) for factor in factors)
    share = min(1.0, share + sum(blocks[summed:]))
    return ln_add(lead + math.log(share), math.log(box.constants)) * (1 + 1e-13)


def ln_rounded_up(count: int) -> float:
    precise = Context(prec=40).ln(count)
    nearest = float(precise)
    return nearest if Decimal(nearest) >= precise else math.nextafter(nearest, math.inf)


def _ln_multiples(box: Box, factor: int) -> float:
    """ln of the vectors in the box that are multiples of `factor`, but for those with no weights."""
    choices, intercepts = box.multiples(factor)
    with_zero = ln_weight_vectors(choices, box.max_terms)
    return with_zero + math.log(-math.expm1(-with_zero)) + math.log(intercepts)


def ln_weight_vectors(choices: list[tuple[int, int]], max_terms: int) -> float:
    """ln of the vectors with at most `max_terms` non-zero weights, from (non-zero values, features)."""
    choices = [(values, size) for values, size in choices if values and size]
    if max_terms >= sum(size for _, size in choices):
        return math.fsum(size * math.log1p(values) for values, size in choices)
    if len(choices) == 1:
        # The sum of C(size, i) × values^i is a binomial tail, scaled.
        values, size = choices[0]
        rate, rest = values / (values + 1), 1 / (values + 1)
        if size - max_terms <= size * rest:
            return size * math.log1p(values) + ln_cdf(max_terms, size, rate)
        last = ln_choose(size, max_terms) + max_terms * math.log(values)
        return last + ln_tail_ratio(max_terms, size, rate, rest)
    if max_terms * sum(min(size, max_terms) for _, size in choices) > _MOST_CONVOLUTION:
        raise UsageError(f"Cannot count {max_terms:,} terms over unequal ranges; give all weights one range.")
    series = (_ln_by_terms(values, size, max_terms) for values, size in choices)
    return float(np.logaddexp.reduce(reduce(lambda left, right: _ln_product(left, right, max_terms), series)))


def _ln_by_terms(values: int, size: int, max_terms: int) -> Floats:
    return np.array([ln_choose(size, i) + i * math.log(values) for i in range(min(size, max_terms) + 1)])


def _ln_product(left: Floats, right: Floats, degree: int) -> Floats:
    """The product of two polynomials up to `degree`, with coefficients in logarithms."""
    product = np.full(min(len(left) + len(right) - 1, degree + 1), -np.inf)
    for power, coefficient in enumerate(right):
        part = product[power : power + len(left)]
        np.logaddexp(part, left[: len(part)] + coefficient, out=part)
    return product


def symmetric_box(features: int, max_weight: int, max_terms: int | None, max_intercept: int) -> Box:
    features, weight = whole("features", features, 0), whole("max_weight", max_weight, 1)
    terms = features if max_terms is None else min(features, whole("max_terms", max_terms, 0))
    intercept = whole("max_intercept", max_intercept, 0)
    return Box((((-weight, weight), features),), terms, (-intercept, intercept))


def ln_classifiers(hypothesis: HypothesisClass, features: int) -> float:
    """ln M: the rules [w·x + b > 0] on `features` real inputs that `hypothesis` allows. Never too low.

    It is infinite when the intercept has no limit. Constraints only narrow the class and are not counted.
    The inputs must be fixed before the rows are seen: cuts or steps taken from the data cost more.
    """
    if hypothesis.max_intercept is None:
        return math.inf
    return _ln_rules(
        symmetric_box(features, hypothesis.max_weight, hypothesis.max_terms, hypothesis.max_intercept)
    )


_ln_rules = lru_cache(maxsize=1024)(ln_rules)


def count_hyperplanes(features: int, max_weight: int) -> int:
    """N_d(k): the distinct hyperplanes w·x + b = 0 with every integer parameter in [−k, k].

    Each has two sides and there are two constant rules, so the class holds 2N + 2 classifiers.

    >>> count_hyperplanes(2, 4)
    288
    """
    return count_rules(symmetric_box(features, max_weight, None, max_weight)) // 2 - 1


def coprime_tuples(length: int, largest: int) -> int:
    """M_n(k): the tuples of `length` integers from 1 to `largest` that have no common factor.

    >>> coprime_tuples(2, 4)
    11
    """
    length, largest = whole("length", length, 1), whole("largest", largest, 1, LARGEST_SUM)
    if length * math.log10(largest) > MOST_DIGITS:
        raise UsageError(f"This count has more than {MOST_DIGITS} digits, which is the limit.")
    return sum(weight * (largest // factor) ** length for factor, weight in mobius_runs(largest))


def list_hyperplanes(features: int, max_weight: int) -> list[tuple[int, ...]]:
    """Every distinct hyperplane as (w_1, ..., w_d, b), in lowest terms, its first weight positive.

    >>> list_hyperplanes(1, 1)
    [(1, -1), (1, 0), (1, 1)]
    """
    features, max_weight = whole("features", features, 1), whole("max_weight", max_weight, 1)
    if (features + 1) * math.log(2 * max_weight + 1) > math.log(MOST_LISTED_VECTORS):
        raise UsageError(
            f"A list goes through at most {MOST_LISTED_VECTORS:,} vectors; choose a smaller class."
        )
    vectors = itertools.product(range(-max_weight, max_weight + 1), repeat=features + 1)
    return [vector for vector in vectors if vector[:-1] > (0,) * features and math.gcd(*vector) == 1]


def threshold_functions(inputs: int) -> int:
    """T(s): the functions of `inputs` yes/no values that some weights and intercept compute.

    >>> threshold_functions(2)
    14
    """
    return THRESHOLD_FUNCTIONS[whole("inputs", inputs, 0, len(THRESHOLD_FUNCTIONS) - 1)]
