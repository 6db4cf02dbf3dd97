"""The lasso and elastic net by principal pivoting, which shares nothing with coordinate sweeps.

The optimality conditions: where a coefficient is not zero, its slope c − Hθ equals its threshold
times its sign; where it is zero, the slope is no larger than the threshold.
"""

from collections.abc import Callable
from decimal import localcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array
from xlverify.models.shared.standardizing import standardized
from xlverify.quantities import exact
from xlverify.quantities.reference import Problem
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


class SparseProblem:
    def __init__(self, problem: Problem, units: Array, l1_ratio: float) -> None:
        self._problem, self._units, self._ratio = problem, units, l1_ratio
        Z, self._to_units = standardized(problem.X, problem.intercept)
        self._G, self._c = Z.T @ Z / len(Z), Z.T @ problem.y / len(Z)
        self._weights = units * np.diag(self._to_units)
        self._signs = np.zeros(len(units), dtype=int)

    @property
    def alpha_that_drops_all(self) -> float:
        penalized = self._weights > 0
        return (
            float(np.abs(self._c[penalized] / self._weights[penalized]).max() / max(self._ratio, 1e-3)) or 1.0
        )

    def approximately(self, alpha: float) -> Array:
        """In double precision, starting from the last answer's signs."""
        H = self._G + np.diag(alpha * (1 - self._ratio) * self._weights**2)
        thresholds = alpha * self._ratio * self._weights
        beta, self._signs, _ = _pivot(
            H, self._c, thresholds, self._signs, lambda A, b: np.linalg.lstsq(A, b)[0]
        )
        return np.asarray(self._to_units @ beta)

    def exactly(self, alpha: float) -> Array:
        self.approximately(alpha)
        with localcontext(exact.PRECISION):
            products = self._problem.exact_products() / len(self._problem.y)
            H = products[:-1, :-1] + exact.decimals(np.diag(alpha * (1 - self._ratio) * self._units**2))
            thresholds = exact.decimals(alpha * self._ratio * self._units)
            theta, _, holds = _pivot(
                H, products[:-1, -1], thresholds, self._signs.astype(object), exact.solve
            )
        if not holds:
            raise InputError(say("problem.no_reference"))
        return np.asarray(theta.astype(float) + 0.0)
