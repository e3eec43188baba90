"""How many classifiers a class holds: exactly, and in logarithms that are never too low."""

import math
from functools import lru_cache
from itertools import product

from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.core.hypothesis import HypothesisClass
from pactron.theory.lattice import LARGEST_SUM, MOST_DIGITS, Box, count_rules, ln_rules, mobius_runs

# T(s), the threshold functions of s yes/no inputs, whatever the weights: sequence A000609 of the OEIS.
THRESHOLD_FUNCTIONS = (2, 4, 14, 104, 1882, 94572, 15028134, 8378070864, 17561539552946, 144130531453121108)
MOST_LISTED_VECTORS = 10**6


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
    vectors = product(range(-max_weight, max_weight + 1), repeat=features + 1)
    return [vector for vector in vectors if vector[:-1] > (0,) * features and math.gcd(*vector) == 1]


def threshold_functions(inputs: int) -> int:
    """T(s): the functions of `inputs` yes/no values that some weights and intercept compute.

    >>> threshold_functions(2)
    14
    """
    return THRESHOLD_FUNCTIONS[whole("inputs", inputs, 0, len(THRESHOLD_FUNCTIONS) - 1)]
