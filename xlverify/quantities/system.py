"""The normal equation on the columns that a workbook solves it for: the terms, or scaled copies of them."""

from decimal import localcontext
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.matrices import Values
from xlverify.quantities import exact
from xlverify.quantities.reference import Reference


class System:
    def __init__(self, reference: Reference, cells: Values) -> None:
        problem, self._weights = reference.problem, reference.problem.weights
        self.X, self._bases, self._powers = problem.X, problem.bases, reference.design.powers
        self.products, stretch = problem.products, np.diag(reference.penalty_units)
        # QR scales the columns too, but shows the normal equation on the terms themselves.
        self._is_scaled = "Z_scaled" in cells and "Q_factor" not in cells
        if self._is_scaled:
            self.X = self._bases = np.nan_to_num(cells["Z_scaled"])
            self._powers = [1] * self.X.shape[1]
            self.products = exact.gram(np.c_[self.X, problem.y], [*self._powers, 1])
            stretch = stretch @ np.nan_to_num(cells["to_units"])
        self.penalty = reference.setting("alpha") * stretch.T @ stretch

    @cached_property
    def _matrix(self) -> exact.Decimals:
        with localcontext(exact.PRECISION):
            return np.asarray(self.products[:-1, :-1] + exact.decimals(self.penalty))

    @cached_property
    def inverse(self) -> exact.Decimals:
        try:
            root = exact.inverse_root(self._matrix)
        except ArithmeticError:  # the scaled columns have been spoilt
            return exact.decimals(0 * self.penalty)
        return exact.times(root, root.T)

    @property
    def pseudo_inverse(self) -> Array:
        return exact.product(self._bases, self._powers, self.inverse).T * self._weights

    def bounded(self, solved: Array) -> Bounded:
        """Scaled columns are known only to the 15 digits that an engine may report."""
        if not self._is_scaled:
            return Bounded(solved)
        return Bounded(
            solved, np.array(1e-14 * np.linalg.cond(self._matrix.astype(float)) * np.abs(solved).max())
        )
