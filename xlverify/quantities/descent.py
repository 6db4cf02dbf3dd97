"""Where gradient descent goes, by numpy: a plain loop, or in closed form from the loss's curvatures."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.settings import MOST_EPOCHS, checked_setting
from xlverify.quantities import exact
from xlverify.quantities.least_squares import LeastSquaresReference
from xlverify.quantities.problem import Problem
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding

# Beyond this much work, in numbers touched, the loop would take longer than the rest of a build.
_LOOP_BUDGET, _LOOP_OVERHEAD = 20_000_000, 4000


def rounded(value: float, digits: int, direction: Callable[[float], int]) -> float:
    exponent = math.floor(math.log10(value)) - digits + 1
    return float(f"{direction(value / 10.0**exponent)}e{exponent}")


class OneEpochReference(Reference):
    """An exercise's θ, which is not meant to have arrived."""

    @property
    def epochs(self) -> int:
        return 1

    def solve(self) -> exact.Decimals:
        self.landscape = Landscape(self.problem, self.recipe.plan.get("standardize", False))
        self.start, self.rate = self.inputs["theta_start"].ravel(), self.inputs["learning_rate"].item()
        reached = np.nan_to_num(self.landscape.after(self.epochs, self.start, self.rate)).clip(-1e100, 1e100)
        return exact.times(exact.decimals(self.landscape.to_units), exact.decimals(reached))


class DescentReference(OneEpochReference):
    @property
    def epochs(self) -> int:
        return int(checked_setting("epochs", self.inputs["epochs"].item()))

    def solve(self) -> exact.Decimals:
        self._goal = LeastSquaresReference(self.recipe, self.inputs)
        return super().solve()

    @property
    def goal(self) -> Reference:
        return self._goal

    @cached_property
    def other_routes(self) -> Mapping[str, Array]:
        iterate = np.where(np.abs(self.theta) < 1e90, self.theta, np.nan)
        return {say("report.numpy_descent"): iterate, **self.goal.other_routes}

    def caveat(self) -> Finding | None:
        found, wanted = self.goal.fewest_digits(self.theta), self.settings.digits
        if found >= wanted:
            return None
        limit = figure(self.landscape.stable_rate, 4)
        if not 0 < self.rate < self.landscape.stable_rate:
            message = say("checks.diverged", rate=figure(self.rate), limit=limit)
            return Finding("diverged", message, "unreliable", step="theta")
        more = self.landscape.epochs_for(wanted, self.goal, self.start, self.rate) - self.epochs
        if not 0 < more < math.inf:
            message = say("checks.lost_digits", digits=found, wanted=wanted) + " " + self.advice
            return Finding("lost-digits", message, "unreliable", step="theta")
        more = int(rounded(more, 2, math.ceil))
        message = say(
            "checks.not_converged", epochs=self.epochs, digits=found, wanted=wanted, more=more, limit=limit
        )
        if not self.recipe.plan["standardize"]:
            message += " " + say("checks.try_standardizing")
        return Finding("not-converged", message, "unreliable", step="theta")


class Landscape:
    """The mean squared error as a bowl, in the units that descent runs in."""

    def __init__(self, problem: Problem, standardize: bool) -> None:
        as_they_are: tuple[Array, Array] = problem.X, np.eye(problem.X.shape[1])
        self.X, self.to_units = problem.standardized if standardize else as_they_are
        self.y = problem.y
        # The eigenvalues of (2/n)XᵀX, found without squaring X's condition number.
        _, sizes, self._axes = np.linalg.svd(np.linalg.qr(self.X, mode="r"))
        self.curvatures = 2 * sizes**2 / len(self.y)

    @property
    def stable_rate(self) -> float:
        return float(2 / self.curvatures[0])

    def epochs_to_shrink(self, rate: float, factor: float) -> float:
        """Epochs until the error in the slowest direction is this many times smaller."""
        slowest = self._log_shrinking(rate).max()
        return max(math.ceil(math.log(factor) / -slowest), 1) if slowest < 0 else math.inf

    def _log_shrinking(self, rate: float) -> Array:
        steps = rate * self.curvatures
        with np.errstate(all="ignore"):
            return np.asarray(np.where(steps < 1, np.log1p(-steps), np.log(np.abs(steps - 1) + 1e-300)))

    def gradient(self, theta: Array) -> Array:
        return np.asarray(2 / len(self.y) * (self.X.T @ (self.X @ theta - self.y)))

    def after(self, epochs: int, start: Array, rate: float) -> Array:
        if epochs * (self.X.size + _LOOP_OVERHEAD) > _LOOP_BUDGET:
            return np.asarray(self.path(np.array([epochs]), start, rate)[0])
        theta = start
        with np.errstate(all="ignore"):
            for _ in range(epochs):
                theta = theta - rate * self.gradient(theta)
        return theta

    def path(self, epochs: Array, start: Array, rate: float) -> Array:
        """A row of θ for each epoch. Along each axis, the distance to go shrinks by 1 − rate·curvature."""
        with np.errstate(all="ignore"):
            logs = epochs[:, None] * self._log_shrinking(rate)
            is_flipped = (rate * self.curvatures > 1) & (epochs[:, None] % 2 == 1)
            covered = np.where(is_flipped, 1 + np.exp(logs), -np.expm1(logs))
            return np.asarray(
                start - covered * (self._axes @ self.gradient(start) / self.curvatures) @ self._axes
            )

    def epochs_for(self, digits: int, reference: Reference, start: Array, rate: float) -> float:
        """The epoch from which θ has this many correct digits, to about one percent."""
        epochs = np.unique(np.geomspace(1, 1e5 * MOST_EPOCHS, 3500).round())
        error = np.abs(self.path(epochs, start, rate) @ self.to_units.T - reference.theta) / reference.scale
        short = np.flatnonzero(~(error.max(axis=1) <= 10.0**-digits))
        return float(np.r_[epochs, math.inf][short[-1] + 1 if len(short) else 0])

    def loss_above_best(self, thetas: Array, best: Array) -> Array:
        return np.asarray(((thetas - best) @ self._axes.T) ** 2 @ self.curvatures / 2)

    def contour(self, best: Array, height: float) -> Array:
        """For two parameters: the ellipse on which the loss is `height` above its least."""
        turn = np.linspace(0, 2 * np.pi, 49)
        return np.asarray(
            best + np.c_[np.cos(turn), np.sin(turn)] * np.sqrt(2 * height / self.curvatures) @ self._axes
        )
