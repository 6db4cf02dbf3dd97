"""What the penalised models share: α, the columns to work on, and the squared penalty as a matrix."""

from dataclasses import dataclass

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr
from xlverify.checks.exhibits import Layer, Plot
from xlverify.design.terms import Design
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.rescaling import Rescaling
from xlverify.models.shared.solution import Solution
from xlverify.models.shared.standardizing import standardize
from xlverify.text import say
from xlverify.workbook.blocks import Block, Entry

PATH_POINTS = 40
_MOST_LABELLED = 12


def alpha_setting(frame: Frame) -> Block:
    alpha = frame.recipe.settings.alpha
    entry = Entry(is_essential=True, limits=(0, 1e30))
    return frame.settings.setting(
        "alpha", 1.0 if alpha is None else alpha, entry, symbol=r"\alpha", number_format="general"
    )


@dataclass(frozen=True)
class Basis:
    """The columns that a model works on, and the way back to θ."""

    Z: Block
    to_units: Block | None = None
    # Whether the penalty is on these columns' coefficients, or still on θ.
    is_standardized: bool = False
    rescaling: Rescaling | None = None

    @classmethod
    def of(cls, frame: Frame, X_b: Block) -> "Basis":
        if frame.recipe.settings.standardize:
            scaled = standardize(frame, frame.steps, X_b)
            return cls(scaled.Z, scaled.to_units, is_standardized=True)
        if frame.recipe.plan.get("rescale") or frame.design.degree > 1:
            rescaling = Rescaling(frame, frame.steps, X_b)
            return cls(rescaling.Z, rescaling.to_units, rescaling=rescaling)
        return cls(X_b)

    def in_units(self, coefficients: Expr) -> Expr:
        return self.to_units @ coefficients if self.to_units else coefficients

    def solution(self, X_b: Block, beta: Expr, theta: Block) -> Solution:
        """Raw powers times θ can cancel to nothing, so predictions use any rescaled terms."""
        return (
            Solution(theta, self.Z, beta, self.rescaling.apply)
            if self.rescaling
            else Solution(theta, X_b, theta)
        )

    def penalty(self, frame: Frame) -> Block:
        labels = {"rows": frame.terms, "columns": frame.terms}
        matrix = frame.steps.constant("penalty", np.diag(np.sign(frame.powers)), symbol="P", **labels)
        if self.is_standardized or not self.to_units:
            return matrix
        return frame.steps.step(
            "penalty_scaled", self.to_units.T @ matrix @ self.to_units, symbol="S", **labels
        )


def path_plot(design: Design, alphas: Array, slopes: Array, alpha: float) -> Plot:
    """A line for each slope against α. `slopes` has a row per α."""
    names = design.names[design.intercept :]
    layers = [
        Layer("line", alphas, column, name if len(names) <= _MOST_LABELLED else "")
        for name, column in zip(names, slopes.T, strict=True)
    ]
    return Plot(
        "path",
        say("plots.path_title"),
        "α",
        say("plots.coefficient"),
        [*layers, *marker_at(alpha)],
        log_x=True,
    )


def marker_at(alpha: float) -> list[Layer]:
    return [Layer("upright", np.array([alpha]), np.zeros(1))] if alpha > 0 else []
