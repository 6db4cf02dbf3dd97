"""Least squares: minimise ‖y − Xθ‖², by the normal equation, QR or the pseudo-inverse."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.algebra.functions import (
    NO_VALUE,
    absolute,
    diagonal,
    if_error,
    largest,
    length,
    linest,
    ones_beside,
    sqrt,
)
from xlverify.checks.exhibits import Exhibit, Plot
from xlverify.design.observations import Observations
from xlverify.design.settings import Settings
from xlverify.models.linear import report, svd
from xlverify.models.linear.qr import solve_by_qr
from xlverify.models.linear.statistics import Statistics
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.fit import Fit, predict_and_chart, residual_steps
from xlverify.models.shared.frame import GAP, Frame
from xlverify.models.shared.model import GOOD_DIGITS, Model
from xlverify.models.shared.normal import (
    check_inverse,
    foreseen_digits,
    normal_equation,
    normal_uncertainty,
    refine,
    work_out_one_entry,
)
from xlverify.models.shared.presentation import plot_of
from xlverify.models.shared.solution import Solution, Uncertainty
from xlverify.quantities.least_squares import least_squares_equivalent, least_squares_reference
from xlverify.quantities.reference import Problem, Reference
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook.derivation import Values

# Past this, the inverse of XᵀX would not give the standard errors seven digits, even if θ were lucky.
_WORST_CONDITION = 3e4
# With fewer degrees of freedom the bands would dwarf the data, so they get a plot of their own.
_DF_FOR_BANDS = 8
# From here on it is the long sums that cost digits. A correction wins them back far faster than QR.
_ROWS_FOR_REFINING = 500


class LeastSquares(Model):
    key = "linear"
    accepts = Model.accepts | {"method", "guess"}

    @classmethod
    def plan(cls, data: Observations, settings: Settings) -> Mapping[str, Any]:
        """The route is "normal", "qr" or "svd", or the normal equation "refined", or "both" it and QR."""
        if settings.method == "auto":
            # Foreseeing the need saves the engine a whole calculation. Its own θ has the last word.
            problem = Problem.of(data.design, data.X, data.y, data.X_new)
            is_short = len(data.y) >= _ROWS_FOR_REFINING and foreseen_digits(problem) < GOOD_DIGITS
            return {"route": "refined" if is_short else "normal"}
        if settings.method != "svd":
            return {"route": settings.method}
        if len(data.design.terms) > svd.MOST_TERMS:
            raise InputError(
                say("problem.too_many_terms", terms=len(data.design.terms), limit=svd.MOST_TERMS)
            )
        return {"route": "svd", "rank": len(Problem.of(data.design, data.X, data.y, data.X_new).independent)}

    @property
    def route(self) -> str:
        return str(self.recipe.plan["route"])

    @property
    def rank(self) -> int:
        return int(self.recipe.plan.get("rank", len(self.frame.terms)))

    def derive(self, frame: Frame) -> None:
        solution, statistics, fit = self.fit_and_check(frame, frame.design_step(), frame.y)
        rows = predict_and_chart(frame, solution, fit)
        if statistics:
            statistics.add_intervals(*rows)

    def fit_and_check(self, frame: Frame, X_b: Block, y: Block) -> tuple[Solution, Statistics | None, Fit]:
        solution, spread = self._solve(frame, X_b, y)
        section = frame.derivation.section_of(solution.theta)
        fit = residual_steps(frame, section, solution, y)
        if "XtX" in frame.derivation.blocks:
            work_out_one_entry(frame)
        frame.show_answer(solution.theta, X_b, y)
        self._live_checks(frame, X_b, y, solution.theta, fit)
        has_statistics = X_b.shape[0] > self.rank > self.design.intercept
        return solution, Statistics(frame, solution, spread, fit, y) if has_statistics else None, fit

    def _solve(self, frame: Frame, X_b: Block, y: Block) -> tuple[Solution, Uncertainty]:
        if self.route == "svd":
            return svd.solve_by_svd(frame, X_b, y)
        if self.route == "qr":
            return solve_by_qr(frame, frame.steps, X_b, y)
        if self.route == "both":
            normal_equation(frame, frame.steps, X_b, y, "theta_normal")
            frame.steps.sheet.notes.append("normal_unreliable")
            return solve_by_qr(frame, frame.derivation.sheet("qr", "steps", 30).section(), X_b, y)
        if self.route == "refined":
            theta = refine(frame, X_b, y, normal_equation(frame, frame.steps, X_b, y, "theta_normal"))
        else:
            theta = normal_equation(frame, frame.steps, X_b, y)
        check_inverse(frame, "XtX", "XtX_inv")
        return Solution(theta, X_b, theta), normal_uncertainty(frame)

    def _live_checks(self, frame: Frame, X_b: Block, y: Block, theta: Block, fit: Fit) -> None:
        step, terms, intercept = frame.checks.step, frame.terms, self.design.intercept
        gram = frame.derivation.blocks.get("XtX")
        squares = diagonal(gram) if gram else (ones_beside(X_b).T @ X_b**2).T
        lengths = step("term_lengths", sqrt(squares), rows=terms)
        leftover = step("Xte", (fit.residuals.T @ X_b).T, rows=terms, role="check")
        frame.check("orthogonal", largest(if_error(absolute(leftover) / lengths, 0 * leftover)) / length(y))
        reach = length(y) + largest(absolute(theta) * lengths)
        if self.rank == len(terms):
            backwards = terms[::-1] + [say("common.intercept")] * (not intercept)
            row = step("linest_row", linest(y, X_b[:, int(intercept) :], intercept), columns=backwards)
            entries = [if_error(row[0, column], NO_VALUE) for column in reversed(range(len(terms)))]
            by_linest = frame.coefficients.column(
                "theta_linest", entries, role="check", number_format="precise"
            )
            gap = if_error(largest(absolute(theta - by_linest) * lengths) / reach, 1)
            frame.check("linest", gap, "failed" if self.route in ("normal", "refined") else "excused")
        if self.route == "both":
            normal = frame.derivation.blocks["theta_normal"]
            frame.coefficients.step(
                "theta_normal_shown", if_error(normal, NO_VALUE), key="theta_normal", number_format="precise"
            )
            gap = step(
                "normal_gap",
                if_error(largest(absolute(theta - normal) / (absolute(theta) + 1e-8 * reach / lengths)), 1),
                **GAP,
            )
            frame.require("normal", gap < 10.0**-GOOD_DIGITS)

    def reference(self, inputs: Values) -> Reference:
        return least_squares_reference(
            self.problem(inputs), shortest=self.route == "svd", advice=self.svd_advice
        )

    @property
    def svd_advice(self) -> str:
        return " " + say("problem.try_svd")

    def more_careful(self, theta: Array | None, reference: Reference) -> Self | None:
        if self.settings.method != "auto" or self.route == "both":
            return None
        if reference.condition > _WORST_CONDITION:
            return self.replanned(route="both")
        if theta is None or reference.fewest_digits(theta) >= self.wanted_digits:
            return None
        may_refine = self.route == "normal" and self.recipe.rows >= _ROWS_FOR_REFINING
        return self.replanned(route="refined" if may_refine else "both")

    @property
    def advice(self) -> str:
        return " " + say("checks.try_qr") if self.route in ("normal", "refined", "svd") else super().advice

    def judge(self, values: Values, reference: Reference) -> list[Finding]:
        if self.route == "svd" and reference.singular_values is not None:
            error = np.abs(values["singular_values"].ravel() - reference.singular_values).max()
            if not error <= 1e-11 * reference.singular_values[0]:
                return [Finding("not-converged", say("checks.singular_values"), "unreliable", step="sigma")]
        findings = super().judge(values, reference)
        if self.route == "refined" and not findings and reference.condition > 3 * _WORST_CONDITION:
            # After an edit: the correction still mends θ, but not the inverse behind the statistics.
            return [
                Finding(
                    "lost-digits", say("checks.spoilt_statistics") + self.advice, "unreliable", step="XtX_inv"
                )
            ]
        if self.route in ("both", "refined") and not findings:
            digits = reference.fewest_digits(values["theta_normal"])
            code, key = ("used-qr", "used_qr") if self.route == "both" else ("refined", "refined")
            return [Finding(code, say(f"checks.{key}", digits=digits))]
        return findings

    def equivalent(self, inputs: Values) -> Equivalent:
        return least_squares_equivalent(self.design.intercept)

    def _band_plot(self, values: Values) -> Plot | None:
        if "prediction_band" not in values:
            return None
        return plot_of("bands", self.derivation.sheet("statistics", "panel", 50).charts[0], values)

    @property
    def _bands_lead(self) -> bool:
        return self.recipe.rows - self.rank >= _DF_FOR_BANDS and not self.settings.guess

    def main_plot(self, values: Values, reference: Reference | None) -> Plot:
        bands = self._band_plot(values)
        return (
            replace(bands, name="fit") if bands and self._bands_lead else super().main_plot(values, reference)
        )

    def own_exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        exhibits = [report.accuracy(self.route, values, reference)]
        if self.route == "svd":
            exhibits.append(report.singular_values(values, reference))
        if "std_errors" in values:
            bands = None if self._bands_lead else self._band_plot(values)
            exhibits.append(report.statistics(self.frame, values, bands))
        return exhibits
