"""The Möbius function, and the sums over it that count vectors with no common factor."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from pactron.core.arrays import Array, Ints
from pactron.core.checks import whole
from pactron.core.errors import UsageError

LARGEST_SUM = 10**11  # The work grows as the power 2/3 of the bound; this one takes seconds.
_LARGEST_DIRECT = 10**6  # Up to here a sum can take its terms one by one, whatever the other bounds.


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
    runs = ((end, mertens[end] - mertens[before]) for before, end in pairwise(order))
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
