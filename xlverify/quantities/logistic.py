"""Logistic regression by numpy: whether an answer exists, and the answer by BFGS."""

from decimal import localcontext
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.quantities import exact
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.errors import InputError

MOST_STEPS = 60


def probability(scores: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -scores)))


class LogisticReference(Reference):
    def solve(self) -> exact.Decimals:
        if not self.setting("alpha"):
            self.problem.require_independent(say("problem.try_ridge"))
        penalty = self.setting("alpha") * self.penalty_units**2
        with localcontext(exact.PRECISION):
            # In these coordinates the loss starts out round, however alike the terms are.
            self._to_units = exact.inverse_root(
                self.problem.products[:-1, :-1] / 4 + exact.decimals(np.diag(penalty))
            )
        stretched = np.sqrt(penalty)[:, None] * self._to_units.astype(float)
        Z = self.scores_at(self.problem.bases, self._to_units)
        self._loss = _LogLoss(Z, self.problem.y, stretched.T @ stretched)
        self.newton_steps = self._loss.newton_steps_needed()
        self._beta = self._loss.minimum()
        return exact.times(self._to_units, exact.decimals(self._beta))

    @property
    def target(self) -> Array:
        """Scores have no units, so a term is negligible beside a score of 1."""
        return 2 * self.problem.y - 1

    def response(self, scores: Array) -> Array:
        return probability(scores)

    @cached_property
    def inverse_root(self) -> exact.Decimals:
        return exact.times(self._to_units, exact.inverse_root(exact.decimals(self._loss.hessian(self._beta))))

    def needs_more_iterations(self, cells: Values) -> bool:
        return not cells["settled_gap"].item() < 1e-7


class _LogLoss:
    """The summed log-loss of Z·β, plus ½βᵀPβ."""

    def __init__(self, Z: Array, y: Array, P: Array) -> None:
        self.Z, self.y, self.P = Z, y, P

    def hessian(self, beta: Array) -> Array:
        scores = self.Z @ beta
        return np.asarray(self.Z.T * (probability(scores) * probability(-scores)) @ self.Z + self.P)

    def gradient(self, beta: Array) -> Array:
        return np.asarray((probability(self.Z @ beta) - self.y) @ self.Z + self.P @ beta)

    def newton_step(self, beta: Array) -> Array:
        return -np.linalg.lstsq(self.hessian(beta), self.gradient(beta))[0]

    def newton_steps_needed(self) -> int:
        """Also finds separated classes: then some direction improves every row's fit, without end."""
        if not np.ptp(self.y):
            raise InputError(say("problem.one_class"))
        beta, sides = np.zeros(self.Z.shape[1]), 2 * self.y - 1
        for count in range(1, MOST_STEPS):
            step = self.newton_step(beta)
            beta += step
            gains = sides * (self.Z @ step)
            if np.abs(gains).max() < 1e-8:
                return count
            if not self.P.any() and (
                gains.min() >= -1e-9 * gains.max() or (sides * (self.Z @ beta)).min() > 0
            ):
                raise InputError(say("problem.separated"))
        return MOST_STEPS

    def minimum(self) -> Array:
        beta, guess = np.zeros(self.Z.shape[1]), np.eye(self.Z.shape[1])
        gradient = self.gradient(beta)
        for _ in range(1000):
            direction = -guess @ gradient
            if not np.linalg.norm(direction) > 1e-15 * (np.linalg.norm(beta) + 1):
                break
            step = direction * self._best_length(beta, direction)
            beta, change = beta + step, (after := self.gradient(beta + step)) - gradient
            gradient = after
            if not step @ change > 0:
                break
            turn = np.eye(len(beta)) - np.outer(step, change) / (step @ change)
            guess = turn @ guess @ turn.T + np.outer(step, step) / (step @ change)
        # The optimality condition, as the distance to where the gradient would be zero.
        if not np.linalg.norm(self.newton_step(beta)) < 1e-10 * (np.linalg.norm(beta) + 1):
            raise InputError(say("problem.no_reference"))
        return beta

    def _best_length(self, beta: Array, direction: Array) -> float:
        """A length at which the slope along the direction has fallen to a tenth, by doubling and halving."""
        start, low, high, length = abs(self.gradient(beta) @ direction), 0.0, np.inf, 1.0
        for _ in range(25):
            slope = self.gradient(beta + length * direction) @ direction
            if abs(slope) <= 0.1 * start:
                break
            low, high = (length, high) if slope < 0 else (low, length)
            length = min(2 * length, (low + high) / 2)
        return length
