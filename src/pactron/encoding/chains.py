"""Which terms are nested, as `age > 60` is within `age > 40`."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from pactron.core.cards import Term
from pactron.core.changes import cut_direction
from pactron.core.conditions import Comparison, meaning


def chain_keys(terms: Sequence[Term]) -> list[Hashable | None]:
    """A key for each term. Of two terms with one key, one implies the other on any row whatever.

    The key is None for a term that is neither a cut nor a set of levels.
    """
    chains: defaultdict[str, list[list[frozenset[str]]]] = defaultdict(list)
    keys: list[Hashable | None] = []
    for term in terms:
        test = meaning(term)
        if isinstance(test, Comparison) and test.relation != "==":
            keys.append((cut_direction(term), frozenset(test.excluding)))
        elif term.levels:
            keys.append((term.column, _join(chains[term.column], frozenset(term.levels))))
        else:
            keys.append(None)
    return keys


def _join(chains: list[list[frozenset[str]]], levels: frozenset[str]) -> int:
    """Put `levels` in the first chain that it fits, or in a new one, and give that chain's number."""
    for number, chain in enumerate(chains):
        if all(levels <= other or other <= levels for other in chain):
            chain.append(levels)
            return number
    chains.append([levels])
    return len(chains) - 1
