"""The form in which a search for points takes its work and hands back its card.

A *node* is a set of terms with a *box*: a range for each term's weight (its points) and one for the
threshold.
"""

from typing import NamedTuple

# A node is a matrix with a column for each term, in rising order, and one more: the last column holds
# the threshold's range under LOW and HIGH, and a lower bound on the cost under TERM.
TERM, LOW, HIGH, NONZERO = range(4)
# A card is a matrix with its terms under TERM and their points under POINTS, then a last column.
POINTS = 1
VALUE, INTERCEPT, LENGTH = range(3)
NO_LIMIT = 2**61


class CardLimits(NamedTuple):
    """The limits on a card and the price of its terms. A checkpoint's key hashes these fields."""

    price: int  # Of one term.
    max_intercept: int  # Or NO_LIMIT.
    max_misses: int  # Of positive rows, by count. Or NO_LIMIT.
    max_alarms: int  # On negative rows.
    half_weight: int  # A card whose weights are all this small has a double in the class. Else 0.
