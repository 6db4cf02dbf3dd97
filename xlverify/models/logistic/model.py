"""Logistic regression: minimise the summed log-loss, plus α‖w‖²/2 if asked, by Newton's method."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from xlverify.algebra.blocks import Block, Region
from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, inv, largest, where
from xlverify.checks.exhibits import Exhibit, Plot
from xlverify.design.observations import Observations, Selection, observe
from xlverify.design.settings import Settings
from xlverify.models.logistic import classifying
from xlverify.models.shared import penalties
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.quantities.logistic import LogLoss
from xlverify.quantities.reference import Problem, Reference
from xlverify.tables.table import Table
from xlverify.text import say
from xlverify.text.findings import Finding
from xlverify.workbook.derivation import Values

# Steps beyond those that the data needs, for edits.
_SPARE_STEPS, _FEWEST_STEPS = 4, 13


def _log_loss(problem: Problem, alpha: float, standardize: bool) -> tuple[LogLoss, int]:
    penalties.require_one_answer(problem, alpha > 0)
    loss = LogLoss(problem, np.sqrt(alpha) * penalties.penalty_units(problem, standardize))
    return loss, loss.newton_steps_needed()


class Logistic(Model):
    key = "logistic"
    accepts = Model.accepts | {"alpha", "standardize", "positive"}
    most_rows = 50_000

    @classmethod
    def observe(cls, table: Table, selection: Selection, settings: Settings) -> Observations:
        return observe(table, selection, settings, two_classes=True)

    @classmethod
    def plan(cls, data: Observations, settings: Settings) -> Mapping[str, Any]:
        problem = Problem.of(data.design, data.X, data.y, data.X_new)
        needed = _log_loss(problem, settings.alpha or 0, settings.standardize)[1]
        return {"steps": max(needed + _SPARE_STEPS, _FEWEST_STEPS)}

    def derive(self, frame: Frame) -> None:
        step, terms = frame.steps.step, frame.terms
        square = {"rows": terms, "columns": terms}
        alpha = None if self.settings.alpha is None else penalties.alpha_setting(frame)
        y = step("y_coded", where(frame.y.equals(frame.classes[0, 1]), 1, 0), symbol="y")
        X_b = frame.design_step()
        basis = penalties.Basis.of(frame, X_b)
        Z, pull = basis.Z, alpha * basis.penalty(frame) if alpha else None

        def gradient(p: Expr, beta: Expr) -> Expr:
            return Z.T @ (p - y) + pull @ beta if pull else Z.T @ (p - y)

        def hessian(weights: Expr) -> Expr:
            return Z.T @ (Z * weights) + pull if pull else Z.T @ (Z * weights)

        start = frame.steps.constant(
            "newton_start", np.zeros((len(terms), 1)), symbol=r"\theta_0", rows=terms
        )
        scores = step("first_scores", Z @ start, symbol="z_0")
        p = step("first_probabilities", classifying.sigmoid(scores), symbol="p_0")
        weights = step("first_weights", p * (1 - p), symbol="w_0")
        g = step("first_gradient", gradient(p, start), symbol="g", rows=terms)
        H = step("first_hessian", hessian(weights), symbol="H", **square)
        H_inv = step("first_inverse", inv(H), symbol="", **square)
        after_one = step("first_update", start - H_inv @ g, symbol=r"\theta_1", rows=terms)

        count, later = self.recipe.plan["steps"], frame.steps.sheet.section(long="newton")
        path = later.table(
            "newton_theta", (count, len(terms)), symbol=r"\Theta", columns=terms, examples=(1,)
        )
        chances = frame.steps.sheet.section().table(
            "newton_probabilities", (y.shape[0], count - 1), symbol=r"\Pi"
        )
        path[0] = after_one.T
        for k in range(count - 1):
            chance: Region = chances[:, k]
            chances[:, k] = classifying.sigmoid(Z @ path[k].T)
            path[k + 1] = path[k] - (inv(hessian(chance * (1 - chance))) @ gradient(chance, path[k].T)).T

        section = frame.steps.sheet.section()
        theta = section.step(
            "theta",
            basis.in_units(path[-1].T),
            key="theta_newton",
            symbol=r"\theta",
            rows=terms,
            role="answer",
        )
        scores = section.step("scores", Z @ path[-1].T, symbol="z")
        p = section.step("probabilities", classifying.sigmoid(scores), symbol="p")
        covariance: Expr = section.step("hessian_inverse", inv(hessian(p * (1 - p))), symbol="C", **square)
        if basis.to_units:
            covariance = basis.to_units @ covariance @ basis.to_units.T
        self._summarize(frame, theta, X_b, y)
        classifying.show(frame, basis.solution(X_b, path[-1].T, theta), covariance, y, scores, p)
        frame.check("settled", largest(absolute(Z @ (path[-1] - path[-2]).T)))

    def _summarize(self, frame: Frame, theta: Block, X_b: Block, y: Block) -> None:
        name, (zero, one) = self.design.target
        frame.show_answer(theta, X_b, y, say("sheets.log_odds", target=name, one=one))
        frame.coefficients.notes.append(say("sheets.classes", target=name, zero=zero, one=one))

    def reference(self, inputs: Values) -> Reference:
        problem = self.problem(inputs)
        theta = _log_loss(problem, penalties.setting_value(inputs, "alpha"), self.settings.standardize)[
            0
        ].minimum()
        # Scores have no units, so a term is negligible beside a score of 1.
        return Reference(theta, problem.error_scale(theta, 2 * problem.y - 1))

    def more_careful(self, theta: Array | None, reference: Reference) -> Self | None:
        is_short = theta is not None and reference.fewest_digits(theta) < self.wanted_digits
        can_rescale = not (self.settings.standardize or "rescale" in self.recipe.plan)
        return self.replanned(rescale=True) if is_short and can_rescale else None

    def judge(self, values: Values, reference: Reference) -> list[Finding]:
        findings = super().judge(values, reference)
        if findings and values["settled_gap"].item() > 1e-4:
            return [Finding("not-converged", say("checks.outrun"), "unreliable", step="theta")]
        return findings

    def equivalent(self, inputs: Values) -> Equivalent:
        alpha = penalties.setting_value(inputs, "alpha")
        objective = r"\min_\theta \; -\sum_i \left( y_i \ln p_i + (1 - y_i) \ln (1 - p_i) \right)"
        objective += r" + \frac{\alpha}{2} {\| w \|}^2" * bool(alpha)
        arguments = {"C": 1 / alpha if alpha else "np.inf", "solver": '"newton-cholesky"', "tol": 1e-12}
        penalized = f"fit_regularized(L1_wt=0, alpha={alpha!r} / len(y) * {self.penalized_terms_code})"
        call = f"GLM(y, X_b, sm.families.Binomial()).{penalized}" if alpha else "Logit(y, X_b).fit()"
        call = f"theta = sm.{call}.params"
        return Equivalent(
            objective, "LogisticRegression", arguments, self.design.intercept, self.settings.standardize, call
        )

    def main_plot(self, values: Values, reference: Reference | None) -> Plot:
        return classifying.boundary_plot(self.design, values) or super().main_plot(values, reference)

    def own_exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        return [classifying.roc_exhibit(values)]
