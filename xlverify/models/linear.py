"""Least squares: minimise ‖y − Xθ‖²."""

import numpy as np

from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.algebra.derivation import Values
from xlverify.algebra.functions import NO_VALUE, absolute, diagonal, if_error, largest, length, linest, sqrt
from xlverify.models import exact
from xlverify.models.equivalents import Equivalent
from xlverify.models.fit import predict_and_chart, residual_steps
from xlverify.models.frame import Frame
from xlverify.models.model import Model
from xlverify.models.normal import inverse_gap, normal_equation, work_out_one_entry
from xlverify.models.reference import Problem, Reference
from xlverify.models.solution import Solution
from xlverify.text import say


class LeastSquares(Model):
    key = "linear"
    accepts = Model.accepts | {"method", "guess"}

    def derive(self, frame: Frame) -> None:
        X_b, y = frame.design_step(), frame.y
        theta = normal_equation(frame, frame.steps, X_b, y)
        solution = Solution(theta, X_b, theta)
        fit = residual_steps(frame, frame.steps, solution, y)
        work_out_one_entry(frame)
        frame.show_answer(theta, X_b, y)
        predict_and_chart(frame, solution, fit)

        blocks = frame.derivation.blocks
        frame.check("inverse", inverse_gap(frame, blocks["XtX"], blocks["XtX_inv"]))
        lengths = frame.checks.step("term_lengths", sqrt(diagonal(blocks["XtX"])), rows=frame.terms)
        leftover = frame.checks.step("Xte", (fit.residuals.T @ X_b).T, rows=frame.terms, role="check")
        frame.check("orthogonal", largest(absolute(leftover) / lengths) / length(y))
        by_linest = self._linest(frame, X_b, y)
        reach = length(y) + largest(absolute(theta) * lengths)
        frame.check("linest", largest(absolute(theta - by_linest) * lengths) / reach)

    def _linest(self, frame: Frame, X_b: Block, y: Block) -> Block:
        intercept = self.design.intercept
        backwards = frame.terms[::-1] + [say("common.intercept")] * (not intercept)
        row = frame.checks.step(
            "linest_row", linest(y, X_b[:, int(intercept) :], intercept), columns=backwards
        )
        entries = [if_error(row[0, column], NO_VALUE) for column in reversed(range(X_b.shape[1]))]
        return frame.coefficients.column("theta_linest", entries, role="check", number_format="general")

    def reference(self, inputs: Values) -> Reference:
        return least_squares_reference(self.problem(inputs))

    def equivalent(self, inputs: Values) -> Equivalent:
        return least_squares_equivalent(self.design.intercept)


def least_squares_equivalent(intercept: bool) -> Equivalent:
    return Equivalent(
        r"\min_\theta \; {\| y - X_b \theta \|}^2",
        "LinearRegression",
        {},
        intercept,
        statsmodels="OLS(y, X_b).fit()",
    )


def least_squares_reference(problem: Problem) -> Reference:
    problem.require_independent()
    theta = exact.least_squares(problem.exact_products(), range(len(problem.powers)))
    X, y = problem.X, problem.y
    others = {
        "numpy inv(X.T @ X) @ X.T @ y": _by_inverse(X, y),
        "numpy lstsq": np.linalg.lstsq(X, y)[0].astype(float),
    }
    return Reference(theta, problem.error_scale(theta), others)


def _by_inverse(X: Array, y: Array) -> Array:
    try:
        return np.asarray(np.linalg.inv(X.T @ X) @ X.T @ y)
    except np.linalg.LinAlgError:
        return np.full(X.shape[1], np.nan)
