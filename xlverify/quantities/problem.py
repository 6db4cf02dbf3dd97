"""A regression as numpy sees it: the terms, the target and a weight for each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.design.collinearity import describe_dependence, independent_terms, triangular_factor
from xlverify.design.terms import Design, raised
from xlverify.quantities import exact
from xlverify.text.errors import InputError

# A term that contributes less than this share of y is judged by its effect on the fitted values.
NEGLIGIBLE = 1e-8
# A spread this small beside the mean is a constant column's rounding, and is not divided by.
CONSTANT = 1e-14


@dataclass(frozen=True)
class Problem:
    design: Design
    # For each term, the column of which it is a power.
    bases: Array
    y: Array
    # A row of weight 0 takes no part in the fit.
    weights: Array

    @classmethod
    def of(cls, design: Design, inputs: Values) -> "Problem":
        bases, y = design.regression(inputs["X_data"], inputs["y_data"].ravel())
        return cls(design, bases, y, inputs.get("row_weights", np.ones(len(y))).ravel()[-len(y) :])

    @cached_property
    def X(self) -> Array:
        return raised(self.bases, self.design.powers)

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(self.weights))

    @cached_property
    def independent(self) -> list[int]:
        return independent_terms(triangular_factor(self.bases[self.weights > 0], self.design.powers))

    def require_independent(self, advice: str = "") -> None:
        if len(self.independent) < len(self.design.terms):
            reason = describe_dependence(self.bases[self.weights > 0], self.design.powers, self.design.names)
            raise InputError(f"{reason} {advice}".strip())

    @cached_property
    def products(self) -> exact.Decimals:
        """XᵀX exactly, with Xᵀy as a last column and row."""
        weights = None if (self.weights == 1).all() else self.weights
        return exact.gram(np.c_[self.bases, self.y], [*self.design.powers, 1], weights)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(np.linalg.norm(self.X, axis=0))

    @cached_property
    def condition(self) -> float:
        """Of the design matrix with columns of unit length."""
        return self.condition_of(list(range(self.X.shape[1])))

    def condition_of(self, terms: list[int]) -> float:
        factor, lengths = np.linalg.qr(self.X[:, terms], mode="r"), self.lengths[terms]
        return float(np.linalg.cond(factor / np.where(lengths > 0, lengths, 1))) if terms else 1.0

    @cached_property
    def standardized(self) -> tuple[Array, Array]:
        """The terms as StandardScaler gives them, and the matrix that turns their coefficients into θ."""
        means, spreads = self.X.mean(axis=0), self.X.std(axis=0)
        spreads = np.where(spreads > CONSTANT * np.abs(means), spreads, 1.0)
        to_units = np.diag(1 / spreads)
        if not self.design.intercept:
            return self.X / spreads, to_units
        means[0] = 0
        to_units[0] -= means / spreads
        return (self.X - means) / spreads, to_units

    def error_scale(self, theta: Array, target: Array) -> Array:
        """A slope is negligible only beside y's variation: an offset, as in timestamps, excuses nothing."""
        size = np.linalg.norm(target) or 1.0
        variation = (np.linalg.norm(target - target.mean()) or size) if self.design.intercept else size
        reach = np.where(np.array(self.design.powers) > 0, variation, size)
        is_negligible = np.abs(theta) * self.lengths < NEGLIGIBLE * reach
        return np.where(is_negligible, reach / np.where(self.lengths > 0, self.lengths, 1.0), np.abs(theta))
