"""Least squares and ridge, from the exact XᵀX and Xᵀy."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import localcontext
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.design.recipe import Recipe
from xlverify.design.settings import Settings
from xlverify.design.terms import Design, Variable
from xlverify.quantities import exact
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.errors import InputError


class LeastSquaresReference(Reference):
    """Under --method svd the columns may be collinear, and the answer is the shortest θ."""

    def solve(self) -> exact.Decimals:
        root = self.inverse_root
        return exact.times(root, exact.times(root.T, self.problem.products[:-1, -1]))

    @cached_property
    def inverse_root(self) -> exact.Decimals:
        problem = self.problem
        if not (self.settings.method == "svd" and problem.independent):
            is_plain = self.settings.model == "linear" and not self.settings.is_descent
            problem.require_independent(say("problem.try_svd") if is_plain else "")
        return exact.pseudo_inverse_root(problem.products[:-1, :-1], problem.independent)

    @cached_property
    def other_routes(self) -> Mapping[str, Array]:
        X, y = self.problem.X, self.problem.y
        by_lstsq = {"numpy lstsq": np.linalg.lstsq(X, y)[0]}
        if self.settings.method == "svd":
            return {"numpy pinv(X) @ y": np.linalg.pinv(X, rcond=1e-13) @ y} | by_lstsq
        by_inverse = np.full(X.shape[1], np.nan)
        with suppress(np.linalg.LinAlgError):
            by_inverse = np.linalg.inv(X.T @ X) @ X.T @ y
        return {"numpy (XᵀX)⁻¹Xᵀy": by_inverse} | by_lstsq

    @cached_property
    def sensitivity(self) -> float:
        """The SVD takes a very small singular value for zero, and then answers another question."""
        columns = self.problem.X[:, self.problem.independent]
        is_cut = self.settings.method == "svd" and columns.size and np.linalg.cond(columns) > 1e12
        return np.inf if is_cut else super().sensitivity

    @property
    def advice(self) -> str:
        if self.recipe.plan.get("route") in ("normal", "refined", "svd"):
            return say("checks.try_qr" if self.settings.model == "linear" else "checks.build_again")
        return say("checks.at_the_limit" if self.recipe.plan.get("split") else "checks.build_again")

    def needs_more_iterations(self, cells: Values) -> bool:
        return "rotated_gap" in cells and cells["rotated_gap"].item() > 1e-12


class RidgeReference(Reference):
    def solve(self) -> exact.Decimals:
        if not self.setting("alpha"):
            self.problem.require_independent(say("problem.try_ridge"))
        return exact.times(
            self.inverse_root, exact.times(self.inverse_root.T, self.problem.products[:-1, -1])
        )

    @cached_property
    def inverse_root(self) -> exact.Decimals:
        penalty = exact.decimals(np.diag(self.setting("alpha") * self.penalty_units**2))
        with localcontext(exact.PRECISION):
            return exact.inverse_root(self.problem.products[:-1, :-1] + penalty)

    @cached_property
    def other_routes(self) -> Mapping[str, Array]:
        extra_rows = np.diag(np.sqrt(self.setting("alpha")) * self.penalty_units)
        y = np.r_[self.problem.y, np.zeros(len(extra_rows))]
        return {"numpy lstsq": np.linalg.lstsq(np.r_[self.problem.X, extra_rows], y)[0]}


def least_squares_of(X: Array, y: Array, intercept: bool) -> LeastSquaresReference | None:
    """For plain columns of numbers. None if they have no single answer."""
    features = tuple(Variable(f"x{number + 1}") for number in range(X.shape[1]))
    recipe = Recipe(Design(Variable("y"), features, intercept), Settings(intercept=intercept), len(X), 0, {})
    if len(X) != len(y) or not (np.isfinite(X).all() and np.isfinite(y).all()):
        return None
    try:
        return LeastSquaresReference(recipe, {"X_data": X, "y_data": y})
    except InputError:
        return None
