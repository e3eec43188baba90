"""The cost of a dense perceptron: its length, in nats, in a code that was fixed before any data was seen.

The weights cost the logarithm of their number, as in Marques de Sá and Felgueiras. Their class has one width
and one scale for each input, and the rows choose those here, so the code names them too. Σ exp(−cost) ≤ 1
over all such perceptrons. docs/internals/dense.md has the parts.
Model files are checked against this code for good.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from pactron.base.errors import UsageError
from pactron.core.cards import Card, Term
from pactron.core.dense import FEWEST_BITS, MOST_BITS, largest_weight
from pactron.theory.codes.setting import Cost
from pactron.theory.names import integer_cost
from pactron.theory.perceptron import size_cost, subset_cost

CODE_VERSION = 1


def dense_cost(
    cards: Sequence[Card], bits: int, inputs: Sequence[Term], table_columns: int, odd_marks: int = 0
) -> Cost:
    """`inputs` are some of the `table_columns`. `odd_marks` of them have the rarer decimal mark."""
    width = math.log(MOST_BITS - FEWEST_BITS + 1)
    columns = subset_cost(table_columns, table_columns - len(inputs))
    marks = math.log(2) + subset_cost(len(inputs), odd_marks)
    weights = len(cards) * len(inputs) * math.log(2 * largest_weight(bits) + 1)
    starts = sum(integer_cost(int(card.intercept)) for card in cards)
    positive = math.log(2) * (len(cards) == 1)
    return Cost(width + columns + marks + _steps(inputs) + weights + starts + positive).rounded_up()


def _steps(inputs: Sequence[Term]) -> float:
    """Which inputs have a step, the range of the steps' exponents, and each one within that range."""
    exponents = [_exponent(term) for term in inputs if term.op == "per"]
    count = len(exponents)
    # Few inputs have a step, or few lack one.
    which = math.log(2) + subset_cost(len(inputs), min(count, len(inputs) - count))
    if not exponents:
        return which
    lowest, span = min(exponents), max(exponents) - min(exponents)
    return which + integer_cost(lowest) + size_cost(span) + count * math.log(span + 1)


def _exponent(term: Term) -> int:
    step = Fraction(term.number)
    exponent = step.numerator.bit_length() - step.denominator.bit_length()
    if step != Fraction(2) ** exponent:
        raise UsageError(f"The step of {term.column!r} in a dense perceptron must be a power of two.")
    return exponent
