"""The pruning rules, each of which can be switched off to test that the optimum stays put."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Rules:
    """Each field names the module that has the rule's argument.

    A checkpoint's key hashes the names of the rules that are off. So no field may be renamed, and a new one
    must stay on in `for_log_loss` and `for_near`.
    """

    opening: bool = True  # Heuristics find a good card to beat (`heuristics.schedule`).
    twins: bool = True  # Constant, equal and opposite terms are dropped (`presolve.redundancy`).
    small_weights: bool = True  # Yes/no terms get no larger points than needed (`presolve.redundancy`).
    links: bool = True  # Nested terms share their counts (`kernels.exact.histograms`).
    cell_bound: bool = True  # Sets of yes/no terms are scanned (`kernels.exact.cell_bound`).
    groups: bool = True  # Terms share their passes over the rows (`bounds.groups`).
    group_bound: bool = True  # One bound serves all triples of three groups (`kernels.exact.scan`).
    order_bound: bool = True  # A stronger test follows the cell bound (`kernels.exact.order_bound`).
    threshold_bound: bool = True  # Mixed sets are bounded together (`kernels.exact.threshold_bound`).
    rare_terms: bool = True  # Terms too rare to matter are dropped (`tree.stages`).
    floors: bool = True  # All remaining terms are bounded together (`bounds.suffix_bound`, `superset_bound`).
    multipliers: bool = True  # The scan weighs errors more under a minimum rate (`bounds.row_weights`).
    rate_bound: bool = True  # A set that cannot keep a minimum rate cheaply is out (`kernels.exact.nodes`).
    doubling: bool = True  # Cards whose double is in the class are skipped (`kernels.exact.nodes`).
    padding: bool = True  # Small sets are searched within larger ones (`tree.stages`).
    # These are for log loss alone.
    gain_bound: bool = True  # The scan bounds what a set's last term can gain (`kernels.risk.entropy_bound`).
    ridge_bound: bool = True  # A bound from the dual problem follows it (`kernels.risk.ridge_bound`).
    fit_bound: bool = True  # A regression with real coefficients bounds a box (`kernels.risk.points`).
    ratios: bool = True  # Points are tried outwards from the fitted ratio (`kernels.risk.points`).
    column_tree: bool = True  # A long search raises its bound column by column (`bounds.column_tree`).

    def for_log_loss(self) -> Self:
        """These rules, less those that hold only where nothing but a score's sign matters."""
        return replace(
            self, small_weights=False, threshold_bound=False, rare_terms=False, doubling=False, padding=False
        )

    def for_near(self) -> Self:
        """The rules for a search within a few changes of a starting card. It does not use the scan.

        A rule that swaps a card for an equally good one is off, as that one may be too many changes away.
        """
        return replace(self.for_log_loss(), twins=False, cell_bound=False)
