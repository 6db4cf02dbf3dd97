"""The elastic net: minimise ‖y − Xθ‖²/(2n) + α·ρ·‖w‖₁ + α·(1 − ρ)·‖w‖²/2. The lasso has ρ = 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xlverify.algebra.expr import Number
from xlverify.algebra.functions import (
    absolute,
    identity,
    largest,
    length,
    mean,
    row_count,
    sign,
    sqrt,
    total,
    where,
)
from xlverify.algebra.matrices import Values, beside
from xlverify.checks.exhibits import Exhibit
from xlverify.checks.results import Accuracy
from xlverify.models.penalised.lasso_steps import Quadratic, exact_solve, repairs, sweeps
from xlverify.models.shared import penalties
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.solution import Solution
from xlverify.models.shared.standardizing import standardize
from xlverify.quantities.reference import Reference
from xlverify.quantities.sparse import SparseReference
from xlverify.text import say
from xlverify.text.figures import some_of
from xlverify.workbook.blocks import Entry


class Lasso(Model):
    key = "lasso"
    accepts = Model.accepts | {"alpha", "standardize"}
    default_ratio = 1.0

    def derive(self, frame: Frame) -> None:
        step, y, first = frame.steps.step, frame.y, int(self.design.intercept)
        names, n = frame.terms[first:], row_count(y)
        row, square = {"columns": names}, {"columns": names, "rows": names}
        alpha = penalties.alpha_setting(frame)
        ratio = self.default_ratio if self.settings.l1_ratio is None else self.settings.l1_ratio
        l1_ratio = frame.settings.setting(
            "l1_ratio", ratio, Entry(is_essential=True, limits=(0, 1)), symbol="r"
        )
        X_b = frame.design_step()
        scaled = standardize(frame, frame.steps, X_b)
        Z, centred = scaled.Z[:, first:], y - mean(y) if first else y
        weights = Number(1, (1, len(names))) if self.settings.standardize else 1 / scaled.spreads
        v = step("penalty_weights", weights, symbol="v", **row)
        G = step("correlations", Z.T @ Z / n, symbol="G", **square)
        problem = Quadratic(
            step(
                "net_curvature",
                G + identity(len(names)) * alpha * (1 - l1_ratio) * v**2,
                symbol="H",
                **square,
            ),
            step("target_pull", centred.T @ Z / n, symbol="c", **row),
            step("thresholds", alpha * l1_ratio * v, symbol="t", **row),
            names,
        )
        swept = sweeps(frame.steps.sheet.section(long="sweeps"), problem)
        rounds = (2 * len(names) + 11) * self.recipe.plan.get("effort", 1)
        repaired = repairs(frame.steps.sheet.section(long="repairs"), problem, swept, rounds)
        section = frame.steps.sheet.section()
        slopes = exact_solve(section, problem, repaired)
        beta = (
            section.step("beta", beside(mean(y), slopes), key="beta_row", symbol="b", columns=frame.terms)
            if first
            else slopes
        )
        theta = section.step(
            "theta",
            scaled.to_units @ beta.T,
            key="theta_in_units",
            symbol=r"\theta",
            rows=frame.terms,
            role="answer",
        )

        solution = Solution(theta, X_b, theta)
        fit = residual_steps(frame, section, solution, y)
        frame.fit.step("terms_kept", total(absolute(sign(slopes))))
        frame.show_answer(theta, X_b, y)
        predict_and_chart(frame, solution, fit)
        slope = frame.checks.step("net_slope", problem.c - slopes @ problem.H, role="check", **row)
        breach = where(sign(slopes), absolute(slope - problem.t * sign(slopes)), absolute(slope) - problem.t)
        frame.check("optimal", largest(breach, 0) / (length(centred) / sqrt(n)))

    def take_more_care(self, reference: Reference, draft: Values, accuracy: Accuracy) -> Mapping[str, Any]:
        return {"effort": 4} if reference.needs_more_iterations(draft) else {}

    def equivalent(self, reference: Reference) -> Equivalent:
        alpha, ratio = reference.setting("alpha"), reference.setting("l1_ratio")
        objective = r"\min_\theta \; \frac{1}{2n} {\| y - X_b \theta \|}^2 + " + (
            r"\alpha {\| w \|}_1"
            if ratio == 1
            else r"\alpha r {\| w \|}_1 + \frac{\alpha (1 - r)}{2} {\| w \|}^2"
        )
        arguments = {
            "alpha": alpha,
            **({} if ratio == 1 else {"l1_ratio": ratio}),
            "tol": 1e-12,
            "max_iter": 100_000,
        }
        settings = f"alpha={alpha!r}, L1_wt={ratio!r}, maxiter=10000, cnvrg_tol=1e-12"
        call = f"theta = sm.OLS(y, X).fit_regularized({settings}).params"
        if self.design.intercept:
            call = f"slopes = sm.OLS(y - y.mean(), X - X.mean(axis=0)).fit_regularized({settings}).params"
            call += "\ntheta = np.r_[y.mean() - X.mean(axis=0) @ slopes, slopes]"
        estimator = "Lasso" if ratio == 1 else "ElasticNet"
        return Equivalent(
            objective, estimator, arguments, self.design.intercept, self.settings.standardize, call
        )

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        assert isinstance(reference, SparseReference)
        alpha, top, first = (
            reference.setting("alpha"),
            reference.alpha_that_drops_all,
            int(self.design.intercept),
        )
        alphas = np.geomspace(1.5 * max(top, alpha), min(top / 300, alpha / 3 or top), penalties.PATH_POINTS)
        path = (reference.path(alphas) * reference.penalty_units)[:, first:]
        dropped = [
            name
            for name, slope in zip(self.design.names[first:], reference.theta[first:], strict=True)
            if slope == 0
        ]
        paragraphs = [
            say("report.dropped", terms=some_of(dropped, 60)) if dropped else say("report.none_dropped")
        ]
        plot = penalties.path_plot(self.design, alphas, path, alpha)
        return [Exhibit(say("report.choosing_alpha"), [*paragraphs, say("report.lasso_path")], plots=[plot])]


class ElasticNet(Lasso):
    key = "elastic-net"
    accepts = Lasso.accepts | {"l1_ratio"}
    default_ratio = 0.5
