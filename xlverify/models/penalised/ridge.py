"""Ridge regression: minimise ‖y − Xθ‖² + α‖w‖², where w is θ without the intercept."""

from decimal import localcontext
from typing import Self

import numpy as np

from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, diagonal, largest, length, sqrt
from xlverify.checks.exhibits import Exhibit, Layer, Plot
from xlverify.models.shared import penalties
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.normal import Penalize, check_inverse, normal_equation
from xlverify.models.shared.rescaling import shortened
from xlverify.quantities import exact
from xlverify.quantities.reference import Problem, Reference
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.workbook.derivation import Values


def add_penalty(frame: Frame, alpha: Block, P: Block) -> Penalize:
    labels = {"rows": frame.terms, "columns": frame.terms}
    return lambda XtX: frame.steps.step("XtX_ridge", XtX + alpha * P, symbol="", **labels)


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

        beta = theta = normal_equation(
            frame, frame.steps, Z, y, "beta" if basis.to_units else "theta", add_penalty(frame, alpha, P)
        )
        beta.key = "theta_ridge"
        blocks = frame.derivation.blocks
        inverse = blocks["XtX_inv"]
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
        check_inverse(frame, "XtX_ridge", "XtX_inv")
        frame.check(
            "balance", largest(absolute(slope(beta)) / sqrt(diagonal(blocks["XtX_ridge"]))) / length(y)
        )

    def reference(self, inputs: Values) -> Reference:
        return self.solve(
            self.problem(inputs), penalties.setting_value(inputs, "alpha"), self.settings.standardize
        )

    @staticmethod
    def solve(problem: Problem, alpha: float, standardize: bool) -> Reference:
        penalties.require_one_answer(problem, alpha > 0)
        weights = alpha * penalties.penalty_units(problem, standardize) ** 2
        with localcontext(exact.PRECISION):
            products = problem.exact_products() + exact.decimals(np.diag(np.r_[weights, 0]))
        theta = exact.least_squares(products, range(len(weights)))
        stacked = np.linalg.lstsq(np.r_[problem.X, np.diag(np.sqrt(weights))], np.r_[problem.y, 0 * weights])[
            0
        ]
        return Reference(theta, problem.error_scale(theta), {"numpy lstsq": stacked})

    def more_careful(self, theta: Array | None, reference: Reference) -> Self | None:
        is_short = theta is not None and reference.fewest_digits(theta) < self.wanted_digits
        return self.replanned(rescale=True) if is_short and not self.recipe.plan else None

    def equivalent(self, inputs: Values) -> Equivalent:
        alpha, design = inputs["alpha"].item(), self.design
        objective = r"\min_\theta \; {\| y - X_b \theta \|}^2 + \alpha {\| w \|}^2"
        weights = f"{alpha!r} / len(y) * {self.penalized_terms_code}"
        call = f"theta = sm.OLS(y, X_b).fit_regularized(L1_wt=0, alpha={weights}).params"
        return Equivalent(
            objective, "Ridge", {"alpha": alpha}, design.intercept, self.settings.standardize, call
        )

    def own_exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        """The path, and the leave-one-out error in closed form: each residual over 1 − its leverage."""
        problem, alpha = self.problem(values), values["alpha"].item()
        first, rows = int(problem.intercept), len(problem.y)
        units = penalties.penalty_units(problem, self.settings.standardize)[first:]
        X, y = problem.X[:, first:] / units, problem.y - first * problem.y.mean()
        U, sizes, Vt = np.linalg.svd(X - first * X.mean(axis=0), full_matrices=False)
        ends = [size**2 for size in sizes if size > 1e-6 * sizes[0]] + [alpha] * (alpha > 0) or [1.0]
        alphas = np.geomspace(min(ends) / 100, max(ends) * 100, penalties.PATH_POINTS)
        kept = sizes**2 / (sizes**2 + alphas[:, None])
        slopes = (sizes / (sizes**2 + alphas[:, None]) * (y @ U)) @ Vt
        errors = np.mean(((y - kept * (y @ U) @ U.T) / (1 - first / rows - kept @ (U**2).T)) ** 2, axis=1)
        shown = errors < 4 * np.nanmin(errors)
        layers = [Layer("line", alphas[shown], errors[shown]), *penalties.marker_at(alpha)]
        plots = [
            penalties.path_plot(problem, alphas, slopes, alpha),
            Plot("leave-one-out", say("plots.loo_title"), "α", say("plots.loo"), layers, log_x=True),
        ]
        best = figure(alphas[np.nan_to_num(errors, nan=np.inf).argmin()], 2)
        return [Exhibit(say("report.choosing_alpha"), [say("report.ridge_path", best=best)], plots=plots)]
