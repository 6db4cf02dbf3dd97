"""Logistic regression: minimise the summed log-loss, plus α‖w‖²/2 if asked, by Newton's method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, inv, largest, where
from xlverify.algebra.matrices import Region, Values
from xlverify.checks.exhibits import Exhibit, Plot
from xlverify.checks.results import Accuracy
from xlverify.design.observations import Observations, Selection, observe
from xlverify.design.settings import Settings
from xlverify.models.logistic import classifying
from xlverify.models.shared import penalties
from xlverify.models.shared.equivalents import Equivalent, penalized_terms
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.quantities.logistic import LogisticReference
from xlverify.quantities.reference import Reference
from xlverify.tables.table import Table
from xlverify.text import say
from xlverify.workbook.blocks import Block

# Steps beyond those that the data needs, for edits.
_SPARE_STEPS, _FEWEST_STEPS = 4, 13


class Logistic(Model):
    key = "logistic"
    accepts = Model.accepts | {"alpha", "standardize", "positive"}
    most_rows = 50_000

    @classmethod
    def observe(cls, table: Table, selection: Selection, settings: Settings) -> Observations:
        return observe(table, selection, settings, two_classes=True)

    def foresee(self, reference: Reference) -> Mapping[str, Any]:
        assert isinstance(reference, LogisticReference)
        return {"steps": needed} if (needed := reference.newton_steps + _SPARE_STEPS) > _FEWEST_STEPS else {}

    def derive(self, frame: Frame) -> None:
        step, terms = frame.steps.step, frame.terms
        square = {"rows": terms, "columns": terms}
        alpha = None if self.settings.alpha is None else penalties.alpha_setting(frame)
        y = step("y_coded", where(frame.y.equals(frame.classes[0][0, 1]), 1, 0), symbol="y")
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

        count, later = self.recipe.plan.get("steps", _FEWEST_STEPS), frame.steps.sheet.section(long="newton")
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

    def take_more_care(self, reference: Reference, draft: Values, accuracy: Accuracy) -> Mapping[str, Any]:
        is_short = self.is_theta_short(accuracy) or self.are_others_short(accuracy)
        return {"rescale": True} if is_short and not self.settings.standardize else {}

    def equivalent(self, reference: Reference) -> Equivalent:
        alpha = reference.setting("alpha")
        objective = r"\min_\theta \; -\sum_i \left( y_i \ln p_i + (1 - y_i) \ln (1 - p_i) \right)"
        if alpha:
            objective += r" + \frac{\alpha}{2} {\| w \|}^2"
        arguments = {"C": 1 / alpha if alpha else "np.inf", "solver": '"newton-cholesky"', "tol": 1e-12}
        penalized = (
            f"fit_regularized(L1_wt=0, alpha={alpha!r} / len(y) * {penalized_terms(self.design.intercept)})"
        )
        call = f"GLM(y, X_b, sm.families.Binomial()).{penalized}" if alpha else "Logit(y, X_b).fit()"
        call = f"theta = sm.{call}.params"
        return Equivalent(
            objective, "LogisticRegression", arguments, self.design.intercept, self.settings.standardize, call
        )

    def main_plot(self, values: Values) -> Plot:
        return classifying.boundary_plot(self.design, values) or super().main_plot(values)

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        return [classifying.roc_exhibit(values)]
