"""Logistic regression by numpy: whether an answer exists, and the answer by BFGS."""

from math import comb

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.terms import raised
from xlverify.quantities.reference import Problem
from xlverify.text import say
from xlverify.text.errors import InputError

MOST_STEPS = 60


def probability(scores: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -scores)))


def _centred(problem: Problem) -> tuple[Array, Array]:
    """The terms as powers of centred features, and the matrix that turns their coefficients into θ."""
    centres = problem.bases.mean(axis=0) * problem.intercept
    to_units = np.eye(len(problem.powers))
    for term, power in enumerate(problem.powers):
        for lower in range(power * problem.intercept):
            to_units[term - power + lower if lower else 0, term] = comb(power, lower) * (-centres[term]) ** (
                power - lower
            )
    return raised(problem.bases - centres, problem.powers), to_units


class LogLoss:
    """The summed log-loss plus ½‖penalty·θ‖², in coordinates in which it starts out round."""

    def __init__(self, problem: Problem, penalty: Array) -> None:
        Z, to_units = _centred(problem)
        rounding = np.linalg.inv(np.linalg.qr(np.r_[Z / 2, penalty[:, None] * to_units], mode="r"))
        self.Z, self.y, self.to_units = Z @ rounding, problem.y, to_units @ rounding
        self.P = (penalty[:, None] * self.to_units).T @ (penalty[:, None] * self.to_units)

    def gradient(self, beta: Array) -> Array:
        return np.asarray((probability(self.Z @ beta) - self.y) @ self.Z + self.P @ beta)

    def newton_step(self, beta: Array) -> Array:
        p = probability(self.Z @ beta)
        return -np.linalg.lstsq(self.Z.T * (p * (1 - p)) @ self.Z + self.P, self.gradient(beta))[0]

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
        return np.asarray(self.to_units @ beta)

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
