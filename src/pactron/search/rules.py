"""The pruning rules, each of which can be switched off to test that the optimum stays put."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Rules:
    opening: bool = True  # Heuristics that find a good card to beat.
    twins: bool = True  # Constant, equal and opposite terms go (`redundancy`).
    small_weights: bool = True  # Yes/no terms get no larger points than they can need (`redundancy`).
    links: bool = True  # Nested terms share their counts (`kernels.exact.histograms`).
    cell_bound: bool = True  # Yes/no sets are scanned (`kernels.exact.cell_bound`).
    groups: bool = True  # Terms share their passes over the rows (`bounds.groups`).
    group_bound: bool = True  # One bound serves all triples of three groups (`kernels.exact.scan`).
    order_bound: bool = True  # Its survivors are sifted (`kernels.exact.order_bound`).
    threshold_bound: bool = True  # Sets with both kinds of term are sifted (`kernels.exact.threshold_bound`).
    rare_terms: bool = True  # Terms too rare to matter go (`stages`).
    floors: bool = True  # The bound of all the remaining terms together (`floors`).
    rate_bound: bool = True  # A set that cannot keep a minimum rate cheaply goes (`kernels.exact.nodes`).
    doubling: bool = True  # Cards whose double is in the class are skipped (`kernels.exact.nodes`).
    padding: bool = True  # Small sets are searched within larger ones (`stages`).
    # These are for log loss alone, in `kernels.risk`.
    gain_bound: bool = True  # The scan first bounds what a set's last term can gain (`entropy_bound`).
    ridge_bound: bool = True  # Its survivors get a bound from the dual problem (`ridge_bound`).
    fit_bound: bool = True  # A regression with real coefficients bounds a box of points (`points`).
    ratios: bool = True  # Points are tried outwards from the fitted ratio until one fails (`points`).

    def for_log_loss(self) -> Self:
        """Without the rules that rest on only the sign of a score mattering."""
        return replace(
            self, small_weights=False, threshold_bound=False, rare_terms=False, doubling=False, padding=False
        )

    def for_near(self) -> Self:
        """Without the rules that put one card in the place of another, which may be more changes away."""
        return replace(self.for_log_loss(), twins=False, cell_bound=False)
