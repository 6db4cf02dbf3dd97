"""Ridge regression: minimise ‖y − Xθ‖² + α‖w‖², where w is θ without the intercept."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, diagonal, largest, length, sqrt
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit, Layer, Plot
from xlverify.checks.results import Accuracy
from xlverify.models.shared import penalties
from xlverify.models.shared.equivalents import Equivalent, penalized_terms
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.normal import check_inverse, normal_equation
from xlverify.models.shared.rescaling import shortened
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.figures import figure


class Ridge(Model):
    key = "ridge"
    accepts = Model.accepts | {"alpha", "standardize"}

    def derive(self, frame: Frame) -> None:
        step, terms, y = frame.steps.step, frame.terms, frame.y
        alpha, X_b = penalties.alpha_setting(frame), frame.design_step()
        basis = penalties.Basis.of(frame, X_b)
        Z, P = basis.Z, basis.penalty(frame)

        def slope(beta: Expr) -> Expr:
            return ((y - Z @ beta).T @ Z).T - alpha * (P @ beta)

        normal = normal_equation(
            frame, frame.steps, Z, y, "beta" if basis.to_units else "theta", penalty=alpha * P
        )
        beta = theta = normal.theta
        inverse = normal.inverse
        if self.recipe.plan.get("rescale"):
            beta = step("refined", beta + inverse @ slope(beta), key="ridge_refined", rows=terms)
            misfit = step("misfit", y - Z @ beta, key="residuals", symbol="r")
            head = shortened(frame.steps, "misfit_short", misfit, symbol="r_0")
            left = Z.T @ head + Z.T @ (misfit - head) - alpha * (P @ beta)
            beta = step("refined_again", beta + inverse @ left, key="ridge_refined", rows=terms)
        if basis.to_units:
            theta = step(
                "theta",
                basis.in_units(beta),
                key="theta_in_units",
                symbol=r"\theta",
                rows=terms,
                role="answer",
            )

        solution = basis.solution(X_b, beta, theta)
        fit = residual_steps(frame, frame.steps, solution, y)
        frame.show_answer(theta, X_b, y)
        predict_and_chart(frame, solution, fit)
        check_inverse(frame, normal, "excused" if self.recipe.plan.get("rescale") else "failed")
        frame.check("balance", largest(absolute(slope(beta)) / sqrt(diagonal(normal.system))) / length(y))

    def take_more_care(self, reference: Reference, draft: Values, accuracy: Accuracy) -> Mapping[str, Any]:
        return {"rescale": True} if self.is_theta_short(accuracy) or self.are_others_short(accuracy) else {}

    def equivalent(self, reference: Reference) -> Equivalent:
        alpha, design = reference.setting("alpha"), self.design
        objective = r"\min_\theta \; {\| y - X_b \theta \|}^2 + \alpha {\| w \|}^2"
        weights = f"{alpha!r} / len(y) * {penalized_terms(design.intercept)}"
        call = f"theta = sm.OLS(y, X_b).fit_regularized(L1_wt=0, alpha={weights}).params"
        return Equivalent(
            objective, "Ridge", {"alpha": alpha}, design.intercept, self.settings.standardize, call
        )

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        """The path, and the leave-one-out error in closed form: each residual over 1 − its leverage."""
        problem, alpha = reference.problem, reference.setting("alpha")
        first, rows = int(self.design.intercept), len(problem.y)
        units = reference.penalty_units[first:]
        X, y = problem.X[:, first:] / units, problem.y - first * problem.y.mean()
        U, sizes, Vt = np.linalg.svd(X - first * X.mean(axis=0), full_matrices=False)
        ends = [end for end in (*sizes[sizes > 1e-6 * sizes[0]] ** 2, alpha) if end > 0] or [1.0]
        alphas = np.geomspace(min(ends) / 100, max(ends) * 100, penalties.PATH_POINTS)
        kept = sizes**2 / (sizes**2 + alphas[:, None])
        slopes = (sizes / (sizes**2 + alphas[:, None]) * (y @ U)) @ Vt
        errors = np.mean(((y - kept * (y @ U) @ U.T) / (1 - first / rows - kept @ (U**2).T)) ** 2, axis=1)
        shown = errors < 4 * np.nanmin(errors)
        layers = [Layer("line", alphas[shown], errors[shown]), *penalties.marker_at(alpha)]
        plots = [
            penalties.path_plot(self.design, alphas, slopes, alpha),
            Plot("leave-one-out", say("plots.loo_title"), "α", say("plots.loo"), layers, log_x=True),
        ]
        best = figure(alphas[np.nan_to_num(errors, nan=np.inf).argmin()], 2)
        return [Exhibit(say("report.choosing_alpha"), [say("report.ridge_path", best=best)], plots=plots)]
