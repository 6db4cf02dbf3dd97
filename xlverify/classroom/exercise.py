"""An exercise: the steps that a student fills in, as a worked key and as an empty handout."""

from collections.abc import Callable, Mapping

import numpy as np

from xlverify.algebra.blocks import Block
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import (
    absolute,
    count,
    count_filled,
    identity,
    if_error,
    largest,
    row_count,
    sentence,
    sum_of_squares,
)
from xlverify.checks.exhibits import Exhibit
from xlverify.models.descent.steps import one_epoch
from xlverify.models.penalised.ridge import Ridge, add_penalty
from xlverify.models.shared import nudges, penalties
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.normal import normal_equation
from xlverify.models.shared.solution import Solution
from xlverify.quantities.least_squares import least_squares_equivalent, least_squares_reference
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.workbook.derivation import Values

_TOLERANCE = 1e-7


class Exercise(Model):
    """The key. Its plan says which kind it is: "normal", "ridge" or "descent"."""

    key = "exercise"

    @property
    def kind(self) -> str:
        return str(self.recipe.plan["exercise"])

    @property
    def title(self) -> str:
        return say(f"classroom.title.{self.kind}")

    def derive(self, frame: Frame) -> None:
        solution = self.set_tasks(frame)
        fit = residual_steps(
            frame, frame.checks if self.kind == "descent" else frame.steps, solution, frame.y
        )
        self.tasks = [block for block in frame.steps.blocks if block.parts]
        frame.show_answer(solution.theta, solution.basis, frame.y)
        predict_and_chart(frame, solution, fit)

    def set_tasks(self, frame: Frame) -> Solution:
        frame.steps.long = ""
        frame.derivation.blocks["source_row"].columns = [say("classroom.row")]
        self.student = frame.headline.constant("student_id", 0, role="snapshot")
        X_b, plan = frame.design_step(), self.recipe.plan
        if self.kind == "descent":
            details = {"is_essential": True, "number_format": "general"}
            rate = frame.settings.setting(
                "learning_rate", plan["learning_rate"], nudges.scaled(0.9), symbol=r"\eta", **details
            )
            starts = frame.summary.section("start", frame.terms, before=frame.fit)
            first = np.c_[[frame.per_term("start", plan["start"])]].T
            theta = one_epoch(
                frame,
                X_b,
                starts.setting("theta_start", first, nudges.jitter(), symbol=r"\theta_0", **details),
                rate,
                "theta",
            )
        elif self.kind == "ridge":
            penalize = add_penalty(frame, penalties.alpha_setting(frame), penalties.Basis(X_b).penalty(frame))
            theta = normal_equation(frame, frame.steps, X_b, frame.y, penalize=penalize)
            theta.key = "theta_ridge"
        else:
            theta = normal_equation(frame, frame.steps, X_b, frame.y)
        return Solution(theta, X_b, theta)

    def reference(self, inputs: Values) -> Reference:
        problem = self.problem(inputs)
        if self.kind == "ridge":
            return Ridge.solve(problem, penalties.setting_value(inputs, "alpha"), standardize=False)
        if self.kind == "normal":
            return least_squares_reference(problem)
        theta = inputs["theta_start"].ravel()
        gradient = sum(
            2 * (row @ theta - y) * row for row, y in zip(problem.X, problem.y, strict=True)
        ) / len(problem.y)
        theta = theta - inputs["learning_rate"].item() * gradient
        return Reference(theta, problem.error_scale(theta))

    def equivalent(self, inputs: Values) -> Equivalent:
        return least_squares_equivalent(self.design.intercept)

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        return []


class Handout(Exercise):
    """The same steps with their cells empty, and beside each a live test of a property that it must have."""

    record = None

    def derive(self, frame: Frame) -> None:
        solution = self.set_tasks(frame)
        if self.kind != "descent":
            fitted = frame.steps.step("fitted", solution.basis @ solution.theta)
            frame.steps.step("residuals", frame.y - fitted)
        self.tasks = [block for block in frame.steps.blocks if block.parts]
        blocks = frame.derivation.blocks
        for task in self.tasks:
            key = (
                "ridge_" + task.name
                if self.kind == "ridge" and task.name in ("X_pinv", "theta")
                else task.key
                if task.key == "theta_next"
                else task.name
            )
            gap = _PROPERTIES[key](blocks)
            words = say(f"classroom.property.{key}")
            task.feedback = frame.derivation.add(
                Block(f"{task.name}_feedback", (1, 1), "message", key="feedback")
            )
            task.feedback[:] = sentence(
                (count_filled(task) < 1, say("classroom.to_do")),
                (count(task) < task.shape[0] * task.shape[1], say("classroom.unfinished")),
                (if_error(gap < _TOLERANCE, 0), f"✓ {words}"),
                otherwise=say("classroom.not_yet", property=words),
            )
        for task in self.tasks:
            task.role, task.parts, task.constants = "task", [], None
        frame.steps.sheet.key = "tasks"
        frame.headline.notes += [say("classroom.instructions")]
        for unused in (frame.X_new, frame.tolerance):
            frame.derivation.remove(unused)


def _gap(found: Expr, wanted: Expr, size: Expr | None = None) -> Expr:
    """The largest difference beside the largest entry or, given `size`, cell by cell."""
    difference = absolute(found - wanted)
    return largest(difference / size) if size else largest(difference) / (largest(absolute(wanted)) + 1e-99)


def _is_identity(left: Block, right: Block) -> Expr:
    return _gap(left @ right, identity(left.shape[0]), 1 + absolute(left) @ absolute(right))


def _design(b: Mapping[str, Block]) -> Expr:
    X_b = b["X_b"]
    gaps = [_gap(cells, expr) for cells, expr in X_b.parts]
    return largest(*gaps, *([absolute(X_b[:, 0] - 1)] if X_b.constants is not None else []))


def _system(b: Mapping[str, Block]) -> Block:
    return b.get("XtX_ridge") or b["XtX"]


def _balance(b: Mapping[str, Block], pull: Expr | None = None) -> Expr:
    X_b, y = b["X_b"], b["y_data"]
    leftover = X_b.T @ (y - X_b @ b["theta"])
    return largest(
        absolute(leftover - pull if pull else leftover)
        / (absolute(X_b).T @ (absolute(y) + largest(absolute(y))))
    )


def _slope(b: Mapping[str, Block]) -> Expr:
    """Along the gradient itself, a central difference of the loss gives the gradient's squared length."""
    errors, move = b["X_b"] @ b["theta_start"] - b["y_data"], b["X_b"] @ b["gradient"]
    rise = (sum_of_squares(errors + move) - sum_of_squares(errors - move)) / 2 / row_count(b["y_data"])
    return absolute(rise / sum_of_squares(b["gradient"]) - 1)


_PROPERTIES: dict[str, Callable[[Mapping[str, Block]], Expr]] = {
    "X_b": _design,
    "X_t": lambda b: _gap(b["X_t"] @ b["y_data"], (b["y_data"].T @ b["X_b"]).T),
    "XtX": lambda b: _gap(
        b["XtX"] @ (b["X_t"] @ b["y_data"]), b["X_t"] @ (b["X_b"] @ (b["X_t"] @ b["y_data"]))
    ),
    "XtX_ridge": lambda b: _gap(
        b["XtX_ridge"] - b["XtX"], b["alpha"] * b["penalty"], 1e-6 * absolute(b["XtX"]) + b["alpha"] + 1e-99
    ),
    "XtX_inv": lambda b: _is_identity(b["XtX_inv"], _system(b)),
    "X_pinv": lambda b: _is_identity(b["X_pinv"], b["X_b"]),
    "ridge_X_pinv": lambda b: _gap(_system(b) @ b["X_pinv"], b["X_t"]),
    "theta": _balance,
    "ridge_theta": lambda b: _balance(b, b["alpha"] * (b["penalty"] @ b["theta"])),
    "fitted": lambda b: _gap(b["X_t"] @ b["fitted"], b["XtX"] @ b["theta"]),
    "residuals": lambda b: _gap(b["fitted"] + b["residuals"], b["y_data"]),
    "epoch_predictions": lambda b: _gap(
        b["X_b"].T @ b["epoch_predictions"], b["X_b"].T @ b["X_b"] @ b["theta_start"]
    ),
    "epoch_errors": lambda b: _gap(b["epoch_predictions"] - b["epoch_errors"], b["y_data"]),
    "epoch_MSE": lambda b: _gap(
        b["epoch_MSE"] * row_count(b["y_data"]), b["epoch_errors"].T @ b["epoch_errors"]
    ),
    "gradient": _slope,
    "theta_next": lambda b: _gap((b["theta_start"] - b["theta"]) / b["learning_rate"], b["gradient"]),
}
