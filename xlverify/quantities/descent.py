"""Where gradient descent goes, by numpy: a plain loop, or in closed form from the loss's curvatures."""

import math

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.settings import MOST_EPOCHS
from xlverify.models.shared.standardizing import standardized
from xlverify.quantities.reference import Problem, Reference

# Beyond this much work, in numbers touched, the loop would take longer than the rest of a build.
_LOOP_BUDGET, _LOOP_OVERHEAD = 20_000_000, 4000


class Landscape:
    """The mean squared error as a bowl, in the units that descent runs in."""

    def __init__(self, problem: Problem, standardize: bool) -> None:
        as_they_are: tuple[Array, Array] = problem.X, np.eye(len(problem.powers))
        self.X, self.to_units = standardized(problem.X, problem.intercept) if standardize else as_they_are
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
