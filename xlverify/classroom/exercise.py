"""An exercise: the steps that a student fills in, as a worked key and as an empty handout."""

from collections.abc import Callable, Mapping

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
from xlverify.models.descent.steps import one_epoch, rate_and_start
from xlverify.models.shared import penalties
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.normal import normal_equation
from xlverify.models.shared.solution import Solution
from xlverify.text import say
from xlverify.workbook.blocks import Block, Labels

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
        frame.derivation.blocks["source_row"].labels.columns = [say("classroom.row")]
        frame.headline.table("student_id", (1, 1), role="snapshot")
        X_b = frame.design_step()
        if self.kind == "descent":
            rate, start = rate_and_start(frame, self.recipe.plan["start"])
            theta = one_epoch(frame, X_b, start, rate, "theta")
        elif self.kind == "ridge":
            penalty = penalties.alpha_setting(frame) * penalties.Basis(X_b).penalty(frame)
            theta = normal_equation(frame, frame.steps, X_b, frame.y, penalty=penalty).theta
        else:
            theta = normal_equation(frame, frame.steps, X_b, frame.y).theta
        return Solution(theta, X_b, theta)


class Handout(Exercise):
    """The same steps with their cells empty, and beside each a live test of a property that it must have."""

    has_record = False

    def derive(self, frame: Frame) -> None:
        solution = self.set_tasks(frame)
        if self.kind != "descent":
            fitted = frame.steps.step("fitted", solution.basis @ solution.theta)
            frame.steps.step("residuals", frame.y - fitted)
        self.tasks = [block for block in frame.steps.blocks if block.parts]
        for task in self.tasks:
            frame.derivation.feedback[task] = frame.derivation.add(self._feedback(task))
        for task in self.tasks:
            task.role, task.parts, task.constants = "task", [], None
        frame.steps.sheet.key = "tasks"
        frame.headline.notes.append(say("classroom.instructions"))
        for unused in (frame.X_new, frame.tolerance):
            frame.derivation.remove(unused)

    def _feedback(self, task: Block) -> Block:
        key = f"{self.kind}_{task.name}" if f"{self.kind}_{task.name}" in _PROPERTIES else task.name
        gap, words = _PROPERTIES[key](self.derivation.blocks), say(f"classroom.property.{key}")
        feedback = Block(f"{task.name}_feedback", (1, 1), role="message", labels=Labels("feedback"))
        feedback[:] = sentence(
            (count_filled(task) < 1, say("classroom.to_do")),
            (count(task) < task.shape[0] * task.shape[1], say("classroom.unfinished")),
            (if_error(gap < _TOLERANCE, 0), f"✓ {words}"),
            otherwise=say("classroom.not_yet", property=words),
        )
        return feedback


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
    return b["XtX_ridge" if "alpha" in b else "XtX"]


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
    "descent_theta": lambda b: _gap((b["theta_start"] - b["theta"]) / b["learning_rate"], b["gradient"]),
}
