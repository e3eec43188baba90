"""The fixed order of the terms.

Cards of equal value and length are ordered by their terms' *ranks*. Ranks come from sums over the rows
alone, so a finished search gives the same card for any order of rows, any threads and any timing.
"""

import numpy as np

from pactron.base.arrays import Bools, Ints
from pactron.candidates.matrix import chain_keys
from pactron.core.cards import Term
from pactron.core.hypothesis import HypothesisClass


def rank_binary(
    terms: list[Term], kept: list[int], masses: Ints, totals: tuple[int, int], hypothesis: HypothesisClass
) -> list[int]:
    """Required columns first, then the strongest. Nested cuts stay together, the rarest first."""
    total = max(sum(totals), 1)
    share, rest = masses.sum(axis=1) / total, (total - masses.sum(axis=1)) / total
    purity = (masses[:, 1] / total - share * (totals[1] / total)) ** 2 / np.maximum(share * rest, 1e-300)
    runs: dict[object, list[int]] = {}
    chains = chain_keys(terms)
    for index in kept:
        runs.setdefault(index if chains[index] is None else (chains[index], share[index] > 0.5), []).append(
            index
        )
    required = hypothesis.constraints.required
    ordered = sorted(
        runs.values(), key=lambda run: (terms[run[0]].column not in required, -purity[run].max())
    )
    rarity = np.minimum(share, rest)
    return [index for run in ordered for index in sorted(run, key=lambda index: rarity[index])]


def rank_numeric(numbers: Ints, positive: Bools) -> list[int]:
    """Those that rank the distinct rows best come first."""
    strengths = []
    for values in numbers:
        negatives, positives = np.sort(values[~positive]), np.sort(values[positive])
        wins = sum(int(np.searchsorted(negatives, positives, side).sum()) for side in ("left", "right"))
        strengths.append(abs(wins - len(negatives) * len(positives)))
    return sorted(range(len(numbers)), key=lambda index: -strengths[index])
