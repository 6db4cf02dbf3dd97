"""The lasso and elastic net by principal pivoting, which shares nothing with coordinate sweeps.

The optimality conditions: where a coefficient is not zero, its slope c − Hθ equals its threshold
times its sign; where it is zero, the slope is no larger than the threshold.
"""

from collections.abc import Callable
from decimal import localcontext
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.quantities import exact
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.errors import InputError

Numbers = NDArray[Any]

_MOST_PIVOTS, _PATIENCE = 3000, 5


def _pivot(
    H: Numbers, c: Numbers, thresholds: Numbers, signs: Numbers, solve: Callable[..., Numbers]
) -> tuple[Numbers, Numbers, bool]:
    """θ, its signs, and whether the conditions hold. Changes all wrong signs while that helps, then one."""
    is_free, fewest, tries = thresholds == 0, len(c) + 1, 0
    for _ in range(_MOST_PIVOTS):
        active = (signs != 0) | is_free
        theta = 0 * c
        if active.any():
            theta[active] = solve(H[np.ix_(active, active)], (c - thresholds * signs)[active]).ravel()
        slope = c - H @ theta
        wrong = np.flatnonzero(~is_free & np.where(active, theta * signs < 0, np.abs(slope) > thresholds))
        if not len(wrong):
            return theta, signs, True
        fewest, tries = (len(wrong), 0) if len(wrong) < fewest else (fewest, tries + 1)
        wrong = wrong if tries <= _PATIENCE else wrong[-1:]
        signs = signs.copy()
        signs[wrong] = np.where(active, 0, np.where(slope > 0, 1, -1))[wrong]
    return theta, signs, False


class SparseReference(Reference):
    def solve(self) -> exact.Decimals:
        problem, alpha, ratio = self.problem, self.setting("alpha"), self.setting("l1_ratio")
        if not alpha * (1 - ratio):
            problem.require_independent(say("problem.try_ridge"))
        _, signs = self._roughly(alpha, np.zeros(len(self.design.terms), dtype=int))
        with localcontext(exact.PRECISION):
            products = problem.products / len(problem.y)
            H = products[:-1, :-1] + exact.decimals(np.diag(alpha * (1 - ratio) * self.penalty_units**2))
            thresholds = exact.decimals(alpha * ratio * self.penalty_units)
            theta, _, holds = _pivot(H, products[:-1, -1], thresholds, signs.astype(object), exact.solve)
        if not holds:
            raise InputError(say("problem.no_reference"))
        return theta

    @cached_property
    def _scaled(self) -> tuple[Array, Array, Array]:
        """The correlations, the pull of y and the penalty's weights, for the standardised terms."""
        Z, to_units = self.problem.standardized
        return Z.T @ Z / len(Z), Z.T @ self.problem.y / len(Z), self.penalty_units * np.diag(to_units)

    def _roughly(self, alpha: float, signs: Numbers) -> tuple[Array, Numbers]:
        """θ and its signs in double precision, starting from some signs."""
        (G, c, weights), ratio = self._scaled, self.setting("l1_ratio")
        H = G + np.diag(alpha * (1 - ratio) * weights**2)
        beta, signs, _ = _pivot(H, c, alpha * ratio * weights, signs, lambda A, b: np.linalg.lstsq(A, b)[0])
        return self.problem.standardized[1] @ beta, signs

    def path(self, alphas: Array) -> Array:
        """A row of θ for each α."""
        rows, signs = [], np.zeros(len(self.theta), dtype=int)
        for alpha in alphas:
            theta, signs = self._roughly(alpha, signs)
            rows.append(theta)
        return np.array(rows)

    @property
    def alpha_that_drops_all(self) -> float:
        _, c, weights = self._scaled
        strongest = np.abs(c[weights > 0] / weights[weights > 0]).max()
        return float(strongest / max(self.setting("l1_ratio"), 1e-3)) or 1.0

    def needs_more_iterations(self, cells: Values) -> bool:
        return not np.array_equal(np.sign(cells["theta"].ravel()), np.sign(self.theta))
