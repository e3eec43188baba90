"""A card's sum, in exact decimals where the database has them and in whole numbers where it does not."""

from abc import abstractmethod
from collections.abc import Mapping
from decimal import Decimal

from pactron.base.numbers import plain
from pactron.core.cards import Term
from pactron.core.conditions import Scaled, meaning
from pactron.core.record import ModelRecord
from pactron.core.scales import CreditScale
from pactron.export.fixed_point import DOUBLE, Grid, float_grids
from pactron.export.inputs import Input
from pactron.export.sql.dialect import Dialect, TextDialect, lines

# A card's intercept, and each term with what its value is multiplied by and its step.
Parts = tuple[str, list[tuple[Term, str, str]]]


class FloatDialect(TextDialect):
    """A database that has doubles and integers, but no decimal type that holds every double."""

    room: int

    def whole_literal(self, value: int, reach: int) -> str:
        """`value`, of a type that can add up to `reach`."""
        return str(value)

    @abstractmethod
    def score(self, total: str, digits: int) -> str:
        """`total` / 10^digits."""


def fixed_point(dialect: Dialect, column: Input, value: str, grid: Grid) -> str:
    """The cell as a whole number of its grid, or NULL where that would change the score."""
    whole = dialect.rounded(f"{value} * 1e{grid.decimals}")
    doubles = dialect.grid_doubles(whole, grid.decimals)
    if column.is_per_unit:
        result = lines(f"CASE WHEN {value} IN ({', '.join(doubles)})", f"    THEN {whole} END")
    else:
        below = " AND ".join(f"{value} < {double}" for double in doubles)
        result = lines(whole, f"    - CASE WHEN {below} THEN 1 ELSE 0 END")
    end = f"{grid.high} / 1e{grid.decimals}"
    return lines(f"CASE WHEN {value} BETWEEN -{end} AND {end} THEN", f"  {result} END")


class DecimalSums:
    def __init__(self, model: ModelRecord) -> None:
        self.model = model
        self.grids: dict[str, Grid] = {}

    def parts(self, index: int) -> Parts:
        card = self.model.cards[index]
        small = sum(abs(int(number)) for number in (card.intercept, *(t.points for t in card.terms))) < 2**30

        def literal(value: int | Decimal) -> str:
            return plain(value) if small else f"CAST({plain(value)} AS numeric)"

        def step(term: Term) -> str:
            what = meaning(term)
            return plain(what.step or 1) if isinstance(what, Scaled) else "1"

        return literal(card.intercept), [(term, literal(term.points), step(term)) for term in card.terms]

    def steps(self, value: str, step: str) -> str:
        # The operator / rounds its result, so floor() of it can be one too high.
        return f"(div({value}, {step}) - CAST(mod({value}, {step}) < 0 AS integer))"

    def score(self, total: str) -> str:
        return total

    def credit_score(self, total: str, scale: CreditScale) -> str:
        return f"{scale.origin} - {scale.multiplier} * CAST({total} AS numeric)"

    def limit(self, score: int | Decimal) -> str:
        return plain(score)


class WholeSums:
    def __init__(
        self, model: ModelRecord, inputs: list[Input], decimals: Mapping[str, int], dialect: FloatDialect
    ) -> None:
        self.dialect = dialect
        self.grids, self.whole = float_grids(
            model, inputs, decimals, lambda _: DOUBLE, dialect.room, dialect.title
        )

    def parts(self, index: int) -> Parts:
        card = self.whole.cards[index]

        def literal(value: int) -> str:
            return self.dialect.whole_literal(value, self.whole.reach)

        terms = [(addend.term, literal(addend.factor), str(addend.step)) for addend in card.addends]
        return literal(card.intercept), terms

    def steps(self, value: str, step: str) -> str:
        return self.dialect.steps(value, int(step))

    def score(self, total: str) -> str:
        return self.dialect.score(total, self.whole.digits)

    def credit_score(self, total: str, scale: CreditScale) -> str:
        origin, multiplier = (
            self.dialect.whole_literal(value, self.whole.credit_reach)
            for value in (scale.origin * 10**self.whole.digits, scale.multiplier)
        )
        return self.score(f"({origin} - {multiplier} * {total})")

    def limit(self, score: int | Decimal) -> str:
        """What a sum is compared with in place of this score."""
        return str(self.whole.limit(score))
