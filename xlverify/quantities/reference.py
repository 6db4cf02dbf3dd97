"""The right θ, found from the input cells without the workbook's steps. Each family of models has its own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import ROUNDOFF, Array
from xlverify.algebra.matrices import Values
from xlverify.design.observations import check_magnitudes
from xlverify.design.recipe import Recipe
from xlverify.design.settings import checked_setting
from xlverify.quantities import exact
from xlverify.quantities.problem import Problem
from xlverify.text import say
from xlverify.text.findings import Finding

MOST_DIGITS = 15.0


class NoReference(Exception):
    """The model has no such quantity."""


def correct_digits(relative_error: Array) -> Array:
    """Rounded down to a tenth."""
    with np.errstate(all="ignore"):
        digits = np.nan_to_num(-np.log10(relative_error), nan=0.0, posinf=MOST_DIGITS, neginf=0.0)
    return np.asarray(np.floor(10 * np.clip(digits, 0, MOST_DIGITS)) / 10)


class Reference(ABC):
    def __init__(self, recipe: Recipe, inputs: Values) -> None:
        """An InputError says why these inputs have no answer."""
        check_magnitudes(recipe.design, inputs["X_data"], inputs["y_data"])
        self.recipe, self.design, self.settings, self.inputs = recipe, recipe.design, recipe.settings, inputs
        self.problem = Problem.of(recipe.design, inputs)
        with np.errstate(all="ignore"):
            self.coefficients = self.solve().reshape(-1, 1)
            self.theta: Array = self.coefficients.astype(float).ravel() + 0.0
            # What each coefficient's error is measured against.
            self.scale = self.problem.error_scale(self.theta, self.target)

    @abstractmethod
    def solve(self) -> exact.Decimals:
        """The θ that the workbook should give."""

    @property
    def goal(self) -> "Reference":
        """The answer itself, where the method may stop short of it."""
        return self

    @property
    def target(self) -> Array:
        """What Xθ is of the size of."""
        return self.problem.y

    def response(self, scores: Array) -> Array:
        """From Xθ to a prediction."""
        return scores

    @property
    def inverse_root(self) -> exact.Decimals:
        """W, where W·Wᵀ is the inverse of XᵀX, or of what the model has in its place."""
        raise NoReference

    @property
    def other_routes(self) -> Mapping[str, Array]:
        """θ in further ways, by label, for the report."""
        return {}

    @property
    def advice(self) -> str:
        """What to try when a result has lost its digits."""
        return say("checks.at_the_limit")

    @cached_property
    def sensitivity(self) -> float:
        """The relative error that rounding the terms to doubles can cause, whatever the route."""
        return 10 * ROUNDOFF * self.problem.condition_of(self.problem.independent)

    def caveat(self) -> Finding | None:
        """Why even a right workbook does not give the answer."""
        return None

    def needs_more_iterations(self, cells: Values) -> bool:
        """Whether the workbook's own iteration has stopped too soon."""
        return False

    def setting(self, name: str) -> float:
        """A setting as it stands in the workbook now, held to the same range as the option."""
        return float(checked_setting(name, self.inputs[name].item())) if name in self.inputs else 0.0

    @cached_property
    def penalty_units(self) -> Array:
        """A penalty is on each coefficient times this: 0 for the intercept, else 1 or the term's spread."""
        spreads = 1 / np.diag(self.problem.standardized[1]) if self.settings.standardize else 1.0
        return np.asarray(np.sign(self.design.powers) * spreads, dtype=float)

    def scores_at(self, bases: Array, coefficients: exact.Decimals | None = None) -> Array:
        """The terms of some rows times θ, or times other coefficients."""
        used = self.coefficients if coefficients is None else coefficients
        return exact.product(np.nan_to_num(bases), self.design.powers, used)

    @cached_property
    def scores(self) -> Array:
        return self.scores_at(self.problem.bases)

    @cached_property
    def residuals(self) -> Array:
        """Not y less the rounded fitted values, which would lose the digits of a close fit."""
        columns, mixture = (
            np.c_[self.problem.bases, self.problem.y],
            np.r_[self.coefficients, [[Decimal(-1)]]],
        )
        return -exact.product(columns, [*self.design.powers, 1], mixture)

    @cached_property
    def leverage(self) -> Array:
        return self.leverage_at(self.problem.bases) * self.problem.weights[:, None]

    def leverage_at(self, bases: Array) -> Array:
        return np.asarray(np.square(self.scores_at(bases, self.inverse_root)).sum(axis=1, keepdims=True))

    def digits(self, theta: Array) -> Array:
        """Each coefficient's correct digits."""
        return correct_digits(np.abs(theta.ravel() - self.theta) / self.scale)

    def fewest_digits(self, theta: Array) -> float:
        return float(self.digits(theta).min())
