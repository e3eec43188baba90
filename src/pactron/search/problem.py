"""What the search is asked, what it may spend, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from pactron.core.arrays import Bools, Ints
from pactron.core.cards import Card, Term
from pactron.core.columns import Table
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import Status
from pactron.encoding.candidates import candidate_terms
from pactron.search.constraints import point_range

if TYPE_CHECKING:
    from pactron.search.presolve.instance import Instance
    from pactron.search.runtime.checkpoint import Checkpoint
    from pactron.search.runtime.executor import Executor


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the cost of the rows in error, plus `term_price` for each term, over `hypothesis`.

    A row stands for `counts` equal rows (1 if None). An error on all of them together costs `costs`
    (`counts` if None): whole numbers, not negative, with a total below 2^52. The two `max_false_*`
    limits are in rows; the search reads them and not the minimum rates of the constraints.
    """

    table: Table
    positive: Bools
    hypothesis: HypothesisClass
    costs: Ints | None = None
    counts: Ints | None = None
    term_price: int = 0
    max_false_negatives: int | None = None
    max_false_positives: int | None = None

    @property
    def limited(self) -> bool:
        return self.max_false_negatives is not None or self.max_false_positives is not None

    @property
    def row_costs(self) -> Ints | None:
        return self.counts if self.costs is None else self.costs

    def without_idle_rows(self) -> Self:
        """Rows that cost nothing play no part, unless a limit counts them."""
        if self.row_costs is None or self.limited or self.row_costs.all():
            return self
        kept = self.row_costs > 0
        return replace(
            self,
            table=self.table.take(kept),
            positive=self.positive[kept],
            costs=self.row_costs[kept],
            counts=None,
        )

    def candidates(self) -> list[Term]:
        """The terms on offer. Rows weigh what they cost, or what they count where some cost nothing."""
        rows = self.without_idle_rows()
        weights = rows.row_costs if rows.row_costs is None or rows.row_costs.all() else rows.counts
        return candidate_terms(rows.table, rows.positive, rows.hypothesis, weights)

    def usable_candidates(self) -> list[Term]:
        """Those that the constraints let have points. A proof counts these."""
        return [term for term in self.candidates() if point_range(term, self.hypothesis) is not None]


@dataclass(frozen=True)
class Progress:
    """A running search. `value` is None until a card meets the constraints."""

    seconds: float
    value: int | None
    lower_bound: int
    proven_terms: int
    covered: float


@dataclass(frozen=True)
class SearchSettings:
    """`time_limit` is in seconds and leaves out compiling. `on_progress` runs in the caller's thread.

    All searches of one fit share one `checkpoint`. `make_executor` gives what works in place of `threads`.
    """

    time_limit: float | None = 30.0
    threads: int = 1
    on_progress: Callable[[Progress], None] | None = None
    checkpoint: "Checkpoint | None" = None
    make_executor: "Callable[[Instance], Executor] | None" = None


@dataclass(frozen=True)
class Result:
    """The best card found and what is proved; the fields are those of `Proof`, in the units of `costs`.

    `card` and `value` are None when no card that meets the constraints was found. Ctrl-C gives the
    status `interrupted` and is not raised again.
    """

    status: Status
    card: Card | None
    value: int | None
    lower_bound: int
    candidates: int
    proven_terms: int
    covered: float
    seconds: float
