"""A logistic regression on many terms at once. Its loss bounds that of every card made of those terms.

The conditions of one column part the rows into a few *bins*. A row is in one bin of each column, so sums
over bins cost one step for each column, however many terms it has. The terms' sums follow from the bins'.
"""

from contextlib import suppress
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.special import expit

from pactron.base.arrays import Array, Floats, Ints
from pactron.kernels.risk.sums import add_products
from pactron.search.presolve.bitsets import distinct_rows, transposed
from pactron.search.presolve.instance import Instance
from pactron.search.presolve.log_loss import constant_loss

_MOST_TERMS, _MOST_CELLS = 1500, 1 << 25  # Beyond these, a fit takes too much time and memory.
_MOST_STEPS = 60
_CLOSE, _CONVERGED, _MARGIN = 6e-4, 1e-9, 1e-7  # Shares of the loss.
_DAMPING, _DEPENDENT = 1e-12, 1e-8  # Shares of a term's curvature.


class SupersetFit:
    def __init__(self, instance: Instance) -> None:
        assert instance.log_loss is not None
        self._instance, self._objective = instance, instance.log_loss
        self._columns = instance.term_constraints.column_of
        self._size = len(instance.terms) + 1  # The offset comes last.
        self._whole: tuple[Floats, Floats] | None = None  # The Hessian and the coefficients for all terms.
        rows, columns = len(instance.rows.positive), len(set(self._columns.tolist()))
        self.possible = len(instance.terms) <= _MOST_TERMS and 0 < rows * columns <= _MOST_CELLS
        # A first guess, which each fit replaces.
        self.seconds = 1e-3 + 5e-9 * rows * (20 + min(columns, 20) ** 2) + 1e-9 * len(instance.terms) ** 3

    @cached_property
    def _bins(self) -> tuple[sparse.csc_array, Floats]:
        """[row, bin] and [bin, term], whose product is each term's value less that in its commonest bin.

        The offset is a last bin and a last term. A numeric term is one bin, with the term's values.
        """
        instance, rows = self._instance, self._instance.rows
        count = len(rows.positive)
        blocks = [sparse.csc_array(self._objective.values.T / self._objective.unit)]
        patterns: list[Array] = [np.eye(instance.numeric, self._size)]
        binary = sorted(range(instance.numeric, len(instance.terms)), key=self._columns.__getitem__)
        for _, members in groupby(binary, self._columns.__getitem__):
            ranks = list(members)
            bits = transposed(rows.planes, rows.plane_of[ranks])[:count]
            bin_of, firsts = distinct_rows(bits)
            truths = np.unpackbits(bits[firsts].view(np.uint8), axis=1, count=len(ranks), bitorder="little")
            commonest = int(np.bincount(bin_of).argmax())
            others = np.arange(len(firsts)) != commonest
            blocks.append(sparse.csr_array((np.ones(count), bin_of, np.arange(count + 1))).tocsc()[:, others])
            patterns.append(np.zeros((len(firsts) - 1, self._size)))
            patterns[-1][:, ranks] = truths[others].astype(np.float64) - truths[commonest]
        blocks.append(sparse.csc_array(np.ones((count, 1))))
        patterns.append(np.eye(1, self._size, self._size - 1))
        return sparse.hstack(blocks, format="csc"), np.vstack(patterns)

    def _guess(self, chosen: Ints) -> list[Array]:
        """The coefficients that come closest to the fit on all terms, once that is known."""
        if self._whole is None:
            return []
        hessian, coefficients = self._whole
        with suppress(LinAlgError):
            return [np.linalg.solve(hessian[np.ix_(chosen, chosen)], hessian[chosen] @ coefficients)]
        return []

    def bound(self, ranks: Ints) -> float:
        """No card made of these terms has a lower loss. The argument is in `kernels/risk/logistic.py`."""
        instance, objective = self._instance, self._objective
        chosen = np.append(ranks, self._size - 1)
        used = self._bins[1][:, chosen].any(axis=1)
        bins, terms = self._bins[0][:, used].tocsr(), self._bins[1][np.ix_(used, chosen)]
        entries = bins.indptr.astype(np.int32), bins.indices.astype(np.int32), bins.data
        weights, signs = instance.row_costs.astype(np.float64), np.where(instance.rows.positive, 1.0, -1.0)
        penalties = np.append(np.full(len(ranks), objective.ridge / objective.unit**2), 0)
        numeric = bool(len(ranks)) and ranks.min() < instance.numeric

        def evaluate(coefficients: Floats) -> tuple[float, Floats]:
            """The loss, and for each row the probability of the label that it does not have."""
            margins = signs * (bins @ (terms @ coefficients))
            losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
            return float((weights * losses).sum() + penalties @ coefficients**2 / 2), expit(-margins)

        starts = [np.append(np.zeros(len(ranks)), objective.base_logit), *self._guess(chosen)]
        loss, residuals = evaluate(coefficients := starts[-1])
        if not loss <= constant_loss(instance.totals):
            loss, residuals = evaluate(coefficients := starts[0])
        for _ in range(_MOST_STEPS):
            products = np.zeros((bins.shape[1], bins.shape[1]))
            add_products(*entries, weights * residuals * (1 - residuals), products)
            hessian = terms.T @ (products + np.tril(products, -1).T) @ terms + np.diag(penalties)
            gradient = terms.T @ (bins.T @ (weights * signs * residuals)) - penalties * coefficients
            curvatures = hessian.diagonal() + 1e-200
            try:
                factor = cho_factor(hessian + np.diag(_DAMPING * curvatures), check_finite=False)
            except LinAlgError:
                break
            if numeric and (factor[0].diagonal() ** 2 < _DEPENDENT * curvatures).any():
                break  # Damping could hide a small difference between two columns.
            step = cho_solve(factor, gradient, check_finite=False)
            decrement, scale = float(gradient @ step), max(loss, objective.resolution)
            if decrement < _CLOSE * scale:
                change = signs * (bins @ (terms @ step))
                has_dual_point = np.maximum((1 - residuals) * change, -residuals * change).max() <= 1
                if has_dual_point or (decrement < _CONVERGED * scale and not numeric):
                    if len(chosen) == self._size:
                        self._whole = hessian + np.diag(_DEPENDENT * curvatures), coefficients
                    return max(loss - decrement - _MARGIN * scale, 0.0)
            for share in 0.25 ** np.arange(12):
                if (tried := evaluate(coefficients + share * step))[0] < loss:
                    (loss, residuals), coefficients = tried, coefficients + share * step
                    break
            else:
                break
        return 0.0
