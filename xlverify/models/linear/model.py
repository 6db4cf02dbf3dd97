"""Least squares: minimise ‖y − Xθ‖², by the normal equation, QR or the pseudo-inverse."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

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
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit, Plot
from xlverify.checks.results import Accuracy
from xlverify.design.observations import Observations
from xlverify.design.settings import Settings
from xlverify.models.linear import report, svd
from xlverify.models.linear.qr import solve_by_qr
from xlverify.models.linear.statistics import Statistics
from xlverify.models.shared.equivalents import Equivalent, least_squares
from xlverify.models.shared.fit import Fit, predict_and_chart, residual_steps
from xlverify.models.shared.frame import GAP, Frame
from xlverify.models.shared.model import GOOD_DIGITS, Model
from xlverify.models.shared.normal import (
    NormalEquation,
    check_inverse,
    foreseen_digits,
    normal_equation,
    refine,
    work_out_one_entry,
)
from xlverify.models.shared.presentation import plot_of
from xlverify.models.shared.solution import Solution, Uncertainty
from xlverify.quantities.least_squares import LeastSquaresReference
from xlverify.quantities.problem import Problem
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook.blocks import Block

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
        problem = Problem.of(data.design, {"X_data": data.X, "y_data": data.y})
        if settings.method == "auto":
            # Foreseeing the need saves the engine a whole calculation. Its own θ has the last word.
            is_short = len(data.y) >= _ROWS_FOR_REFINING and foreseen_digits(problem) < GOOD_DIGITS
            return {"route": "refined" if is_short else "normal"}
        if settings.method != "svd":
            return {"route": settings.method}
        if len(data.design.terms) > svd.MOST_TERMS:
            raise InputError(
                say("problem.too_many_terms", terms=len(data.design.terms), limit=svd.MOST_TERMS)
            )
        return {"route": "svd", "rank": len(problem.independent)}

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
        normal = None
        if self.route not in ("qr", "svd"):
            normal = normal_equation(
                frame, frame.steps, X_b, y, "theta" if self.route == "normal" else "theta_normal"
            )
        solution, spread = self._solve(frame, X_b, y, normal)
        fit = residual_steps(frame, frame.derivation.section_of(solution.theta), solution, y)
        if normal:
            work_out_one_entry(frame, normal)
        frame.show_answer(solution.theta, X_b, y)
        self._live_checks(frame, X_b, y, solution.theta, fit, normal)
        has_statistics = X_b.shape[0] > self.rank > self.design.intercept
        return solution, Statistics(frame, solution, spread, fit, y) if has_statistics else None, fit

    def _solve(
        self, frame: Frame, X_b: Block, y: Block, normal: NormalEquation | None
    ) -> tuple[Solution, Uncertainty]:
        if normal is None:
            return (
                svd.solve_by_svd(frame, X_b, y)
                if self.route == "svd"
                else solve_by_qr(frame, frame.steps, X_b, y)
            )
        if self.route == "both":
            frame.steps.sheet.notes.append("normal_unreliable")
            return solve_by_qr(frame, frame.derivation.sheet("qr", "steps", 30).section(), X_b, y)
        theta = refine(frame, X_b, y, normal) if self.route == "refined" else normal.theta
        check_inverse(frame, normal)
        return Solution(theta, X_b, theta), normal.uncertainty()

    def _live_checks(
        self, frame: Frame, X_b: Block, y: Block, theta: Block, fit: Fit, normal: NormalEquation | None
    ) -> None:
        step, terms, intercept = frame.checks.step, frame.terms, self.design.intercept
        squares = diagonal(normal.system) if normal else (ones_beside(X_b).T @ X_b**2).T
        lengths = step("term_lengths", sqrt(squares), rows=terms)
        leftover = step("Xte", (fit.residuals.T @ X_b).T, rows=terms, role="check")
        is_best = frame.check(
            "orthogonal", largest(if_error(absolute(leftover) / lengths, 0 * leftover)) / length(y)
        )
        reach = length(y) + largest(absolute(theta) * lengths)
        if self.rank == len(terms):
            backwards = terms[::-1] if intercept else [*terms[::-1], say("common.intercept")]
            row = step("linest_row", linest(y, X_b[:, int(intercept) :], intercept), columns=backwards)
            entries = [if_error(row[0, column], NO_VALUE) for column in reversed(range(len(terms)))]
            by_linest = frame.coefficients.column(
                "theta_linest", entries, role="check", number_format="precise"
            )
            gap = if_error(largest(absolute(theta - by_linest) * lengths) / reach, 1)
            # Where no θ could fit better, it is LINEST that has fallen short.
            frame.check("linest", gap, excuse=is_best)
        if normal and self.route == "both":
            shown = if_error(normal.theta, NO_VALUE)
            frame.coefficients.step("theta_normal_shown", shown, key="theta_normal", number_format="precise")
            gaps = absolute(theta - normal.theta) / (absolute(theta) + 1e-8 * reach / lengths)
            frame.require(
                "normal", step("normal_gap", if_error(largest(gaps), 1), **GAP) < 10.0**-GOOD_DIGITS
            )

    def foresee(self, reference: Reference) -> Mapping[str, Any]:
        assert isinstance(reference, LeastSquaresReference)
        return (
            {"route": "both"}
            if self.settings.method == "auto" and reference.problem.condition > _WORST_CONDITION
            else {}
        )

    def take_more_care(self, reference: Reference, draft: Values, accuracy: Accuracy) -> Mapping[str, Any]:
        if self.settings.method not in ("auto", "qr"):
            return {}
        if self.is_theta_short(accuracy) and self.route in ("normal", "refined"):
            may_refine = self.route == "normal" and self.recipe.rows >= _ROWS_FOR_REFINING
            return {"route": "refined" if may_refine else "both"}
        if self.are_others_short(accuracy):
            return {"route": "qr" if self.route == "qr" else "both", "split": True}
        return {}

    def remarks(self, values: Values, reference: Reference) -> list[Finding]:
        if self.route not in ("both", "refined"):
            return []
        digits = reference.fewest_digits(values["theta_normal"])
        if self.route == "refined":
            return [Finding("refined", say("checks.refined", digits=digits))]
        return [
            Finding(
                "used-qr",
                say("checks.used_qr" if digits < GOOD_DIGITS else "checks.qr_for_statistics", digits=digits),
            )
        ]

    def equivalent(self, reference: Reference) -> Equivalent:
        return least_squares(self.design.intercept)

    def _band_plot(self, values: Values) -> Plot | None:
        if "prediction_band" not in values:
            return None
        return plot_of("bands", self.derivation.sheet("statistics", "panel", 50).charts[0], values)

    @property
    def _bands_lead(self) -> bool:
        return self.recipe.rows - self.rank >= _DF_FOR_BANDS and not self.settings.guess

    def main_plot(self, values: Values) -> Plot:
        bands = self._band_plot(values)
        return replace(bands, name="fit") if bands and self._bands_lead else super().main_plot(values)

    def explanations(self, values: Values, reference: Reference) -> list[Exhibit]:
        assert isinstance(reference, LeastSquaresReference)
        return [report.accuracy(self.route, values, reference)]

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        exhibits = [report.singular_values(values, reference)] if self.route == "svd" else []
        if "std_errors" in values:
            exhibits.append(
                report.statistics(self.frame, values, None if self._bands_lead else self._band_plot(values))
            )
        return exhibits
