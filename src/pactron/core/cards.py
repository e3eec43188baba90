"""Terms and cards: the rule that a person applies by hand."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from pactron.core.dates import parse_ordered
from pactron.core.frozen import Frozen

Op = Literal[">", "<=", "=", "missing", "times", "per"]


class Term(Frozen, frozen=True):
    """One line of a card, worth `points` times the term's value.

    | op | value | the term's value | on a missing cell |
    |---|---|---|---|
    | `>`, `<=` | a plain decimal, ISO date or ISO date and time | 1 or 0 | 0 |
    | `=` | a level; `yes` or `no` for a yes/no column | 1 or 0 | 0 |
    | `missing` | None | 0 | 1 |
    | `times` | None | the cell | 0 |
    | `per` | a positive plain decimal, the step | floor(cell / step) | 0 |

    Points are integers, but for Rosenblatt's perceptron, whose weights are exact decimals.
    """

    column: str
    op: Op
    value: str | None = None
    points: int | Decimal = 0

    @property
    def is_condition(self) -> bool:
        return self.op not in ("times", "per")

    @property
    def number(self) -> Decimal:
        """The cut or the step, in the units of `NumberColumn`."""
        assert self.value is not None
        return parse_ordered(self.value)

    @property
    def text(self) -> str:
        """The term in words, without its points. It holds the user's text: escape it for the medium."""
        match self.op:
            case "missing":
                return f"{self.column} is missing"
            case "times":
                return f"{self.column}, per unit"
            case "per":
                return f"{self.column}, per full {self.value}"
            case _:
                return f"{self.column} {self.op} {self.value}"


class Card(Frozen, frozen=True):
    """score = intercept + Σ points × term. The card speaks for the class numbered `label`."""

    terms: tuple[Term, ...]
    intercept: int | Decimal
    label: int = 1


def size_of(cards: Iterable[Card]) -> int:
    return max(len(card.terms) for card in cards)


def columns_of(cards: Iterable[Card]) -> list[str]:
    return sorted({term.column for card in cards for term in card.terms})


def largest_points(cards: Iterable[Card]) -> int:
    return max((abs(int(term.points)) for card in cards for term in card.terms), default=0)


def signed_bits(size: int) -> int:
    """The bits that hold every integer from −`size` to `size`."""
    return size.bit_length() + 1
