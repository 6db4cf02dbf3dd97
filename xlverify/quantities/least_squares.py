"""The least-squares answer by other means than the workbook's, for every model that needs it."""

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.models.shared.equivalents import Equivalent
from xlverify.quantities import exact
from xlverify.quantities.reference import Problem, Reference


def least_squares_equivalent(intercept: bool) -> Equivalent:
    objective = r"\min_\theta \; {\| y - X_b \theta \|}^2"
    return Equivalent(
        objective, "LinearRegression", {}, intercept, statsmodels="theta = sm.OLS(y, X_b).fit().params"
    )


def least_squares_reference(problem: Problem, *, shortest: bool = False, advice: str = "") -> Reference:
    """With `shortest`, collinear columns are allowed, and the answer is the θ of least norm."""
    if not (shortest and problem.independent):
        problem.require_independent(advice)
    theta = exact.least_squares(problem.exact_products(), problem.independent)
    X, y = problem.X, problem.y
    factor = np.linalg.qr(X, mode="r")
    lengths = np.linalg.norm(factor, axis=0)
    condition = np.linalg.cond(factor / np.where(lengths > 0, lengths, 1))
    others = {"numpy (XᵀX)⁻¹Xᵀy": _by_inverse(X, y), "numpy lstsq": np.linalg.lstsq(X, y)[0]}
    sizes = None
    if shortest:
        others = {
            "numpy pinv(X) @ y": np.linalg.pinv(X, rcond=1e-13) @ y,
            "numpy lstsq": others["numpy lstsq"],
        }
        sizes = np.pad(np.linalg.svd(X, compute_uv=False), (0, max(X.shape[1] - len(X), 0)))
    return Reference(theta, problem.error_scale(theta), others, float(condition), singular_values=sizes)


def _by_inverse(X: Array, y: Array) -> Array:
    try:
        return np.asarray(np.linalg.inv(X.T @ X) @ X.T @ y)
    except np.linalg.LinAlgError:
        return np.full(X.shape[1], np.nan)
