"""The right answer, found without the workbook's steps, and how digits are counted against it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.collinearity import describe_dependence, independent_terms, triangular_factor
from xlverify.design.terms import Design, raised
from xlverify.quantities import exact
from xlverify.text.errors import InputError

MOST_DIGITS = 15.0
# A term that contributes less than this share of y is judged by its effect on the fitted values.
NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Problem:
    """A design matrix, as the columns of which its terms are powers, with its target and new rows."""

    bases: Array
    powers: list[int]
    names: list[str]
    y: Array
    new_bases: Array

    @classmethod
    def of(cls, design: Design, X: Array, y: Array, X_new: Array) -> "Problem":
        return cls(design.bases(X), design.powers, design.names, y.ravel(), design.bases(X_new))

    def require_independent(self, advice: str = "") -> None:
        if len(self.independent) < len(self.powers):
            raise InputError(describe_dependence(self.bases, self.powers, self.names) + advice)

    @cached_property
    def independent(self) -> list[int]:
        return independent_terms(triangular_factor(self.bases, self.powers))

    @cached_property
    def X(self) -> Array:
        return raised(self.bases, self.powers)

    @property
    def intercept(self) -> bool:
        return self.powers[0] == 0

    def exact_products(self) -> exact.Decimals:
        """XᵀX, with Xᵀy as a last column and row."""
        return exact.gram(np.c_[self.bases, self.y], [*self.powers, 1])

    def error_scale(self, theta: Array, target: Array | None = None) -> Array:
        """A slope is negligible only beside y's variation: an offset, as in timestamps, excuses nothing."""
        y, lengths = self.y if target is None else target, np.linalg.norm(self.X, axis=0)
        size = np.linalg.norm(y) or 1.0
        variation = (np.linalg.norm(y - y.mean()) or size) if self.intercept else size
        reach = np.where(np.array(self.powers) > 0, variation, size)
        is_negligible = np.abs(theta) * lengths < NEGLIGIBLE * reach
        return np.where(is_negligible, reach / np.where(lengths > 0, lengths, 1.0), np.abs(theta))


@dataclass(frozen=True)
class Reference:
    theta: Array
    # What each coefficient's error is measured against.
    scale: Array
    # Further routes to θ, by label, to show beside the reference.
    others: Mapping[str, Array] = field(default_factory=dict)
    condition: float = math.nan
    # Where the method stops short of the answer on purpose: the θ at which it should stop.
    iterate: Array | None = None
    singular_values: Array | None = None
    # scikit-learn's θ and predictions, if they were asked for.
    sklearn: tuple[Array, Array] | None = None

    def digits(self, theta: Array) -> Array:
        """Each coefficient's correct digits, rounded down to a tenth."""
        with np.errstate(all="ignore"):
            error = np.abs(theta.ravel() - self.theta) / self.scale
            digits = np.nan_to_num(-np.log10(error), nan=0.0, posinf=MOST_DIGITS, neginf=0.0)
        return np.asarray(np.floor(10 * np.clip(digits, 0, MOST_DIGITS)) / 10)

    def fewest_digits(self, theta: Array) -> float:
        return float(self.digits(theta).min())
