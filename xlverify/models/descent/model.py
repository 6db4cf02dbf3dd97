"""Gradient descent on the mean squared error: θ ← θ − rate · (2/n)·Xᵀ(Xθ − y)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from xlverify.algebra.functions import (
    absolute,
    count,
    floor,
    if_error,
    largest,
    length,
    row_count,
    sum_of_squares,
)
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit
from xlverify.design.observations import Observations
from xlverify.design.settings import MOST_EPOCHS, Settings
from xlverify.models.descent import report
from xlverify.models.descent.steps import (
    CHECKPOINTS,
    Bowl,
    check_gradient,
    jump,
    one_epoch,
    rate_and_start,
    trace,
)
from xlverify.models.shared.equivalents import Equivalent, least_squares
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import GAP, Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.normal import normal_equation
from xlverify.models.shared.solution import Solution
from xlverify.models.shared.standardizing import standardize
from xlverify.quantities.descent import DescentReference, Landscape, rounded
from xlverify.quantities.problem import Problem
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.workbook.blocks import Block, Entry
from xlverify.workbook.derivation import Chart, Series

_EPOCHS_IF_DIVERGING = 1000


def choose_rate(data: Observations, is_standardized: bool) -> tuple[float, Landscape]:
    """A quarter of the largest stable rate, which leaves room for edits to the data."""
    problem = Problem.of(data.design, {"X_data": data.X, "y_data": data.y})
    problem.require_independent()
    landscape = Landscape(problem, is_standardized)
    return rounded(landscape.stable_rate / 4, 1, math.floor), landscape


class GradientDescent(Model):
    key = "descent"
    accepts = Model.accepts | {"method", "guess", "learning_rate", "epochs", "start", "standardize"}

    @classmethod
    def plan(cls, data: Observations, settings: Settings) -> Mapping[str, Any]:
        is_standardized = settings.standardize or settings.learning_rate is None
        chosen, landscape = choose_rate(data, is_standardized)
        rate = settings.learning_rate or chosen
        needed = landscape.epochs_to_shrink(rate, 1e16)
        enough = (
            min(rounded(needed, 2, math.ceil), MOST_EPOCHS)
            if rate < landscape.stable_rate
            else _EPOCHS_IF_DIVERGING
        )
        epochs = int(enough) if settings.epochs is None else settings.epochs
        return {"standardize": is_standardized, "learning_rate": rate, "epochs": epochs}

    def derive(self, frame: Frame) -> None:
        plan, terms, y = self.recipe.plan, frame.terms, frame.y
        rate, start = rate_and_start(frame, self.settings.start or [0] * len(terms))
        epochs = frame.settings.setting(
            "epochs",
            plan["epochs"],
            Entry(is_essential=True, counts=[0]),
            symbol="k",
            number_format="general",
        )
        X_b = frame.design_step()
        scaled = standardize(frame, frame.steps, X_b) if plan["standardize"] else None
        X = scaled.Z if scaled else X_b
        after_one = one_epoch(frame, X, start, rate)
        check_gradient(frame, X)

        exact = frame.derivation.sheet("exact", "steps", 30).section()
        equation = normal_equation(frame, exact, X, y, "theta_best", short=True)
        best, n = equation.theta, row_count(y)
        bowl = Bowl(
            exact.step("curvature", 2 / n * equation.system, symbol="H", rows=terms, columns=terms),
            exact.step("pull", 2 / n * equation.right.T, symbol="g", columns=terms),
            best,
            exact.step("least_MSE", sum_of_squares(y - X @ best) / n, symbol=r"L_{\min}"),
        )
        onwards = frame.derivation.sheet("onwards", "steps", 40)
        epoch, traced, loss = trace(frame, onwards.section(long="epochs"), bowl, start, rate)

        leaping = onwards.section(long="leaps")
        labels = [f"{100 * (at + 1) // CHECKPOINTS}%" for at in range(CHECKPOINTS)]
        shares = [floor(epochs * (at + 1) / CHECKPOINTS) for at in range(CHECKPOINTS)]
        stops = leaping.column(
            "stops", [epoch[-1], *shares], symbol="m", rows=[say("sheets.last_row"), *labels], examples=(1,)
        )
        landed = leaping.step(
            "stop_theta",
            jump(frame, leaping, bowl, start, rate, stops),
            rows=stops.labels.rows,
            columns=terms,
        )
        stop_loss = leaping.column(
            "stop_loss", [bowl.loss(landed[at]) for at in range(CHECKPOINTS + 1)], rows=stops.labels.rows
        )
        landed.guard = count(landed)
        last = landed[-1].T
        theta = leaping.step(
            "theta",
            scaled.to_units @ last if scaled else last,
            key="theta_descent",
            symbol=r"\theta",
            rows=terms,
            role="answer",
        )

        solution = Solution(theta, X_b, theta)
        fit = residual_steps(frame, leaping.sheet.section(), solution, y)
        frame.show_answer(theta, X_b, y)
        normal = frame.coefficients.step(
            "theta_normal", scaled.to_units @ best if scaled else best, number_format="precise"
        )
        frame.fit.step("distance", length(theta - normal), number_format="precise")
        predict_and_chart(frame, solution, fit)
        overlap = largest(absolute(traced[-1] - landed[0]), absolute(traced[1] - after_one.T))
        frame.check(
            "jump", overlap / largest(absolute(traced[1]), absolute(traced[-1]), absolute(best)), "unknown"
        )
        self._announce(frame, theta, normal, epochs)

        checkpoints = frame.summary.section("checkpoints", labels)
        checkpoints.step("checkpoint_epoch", stops[1:], key="trace_epoch")
        checkpoints.step("checkpoint_loss", stop_loss[1:], key="trace_loss", number_format="precise")
        checkpoints.step(
            "checkpoint_theta",
            landed[1:] @ scaled.to_units.T if scaled else landed[1:],
            columns=terms,
            number_format="precise",
        )
        self._charts(frame, normal, {"first_epochs": (epoch, loss), "all_epochs": (stops[1:], stop_loss[1:])})

    def _announce(self, frame: Frame, theta: Block, normal: Block, epochs: Block) -> None:
        blocks = frame.derivation.blocks
        sizes = absolute(normal) + 1e-8 * largest(absolute(normal))
        gap = frame.checks.step("descent_gap", largest(absolute(theta - normal) / sizes), **GAP)
        is_invalid = (epochs < 0) + (epochs > MOST_EPOCHS) + (epochs > floor(epochs))
        frame.headline.message(
            "descent_status",
            (is_invalid, say("sheets.status.bad_epochs", limit=MOST_EPOCHS)),
            (count(blocks["leaps"][-1]) < 1, say("sheets.status.diverged")),
            (if_error(gap < 10.0**-self.settings.digits, 0), say("sheets.status.converged")),
            otherwise=say("sheets.status.not_converged"),
        )

    def _charts(self, frame: Frame, normal: Block, losses: Mapping[str, Any]) -> None:
        blocks, charts = frame.derivation.blocks, frame.summary.charts
        if self.design.is_one_curve:
            best = frame.chart_data.step("curve_best", blocks["X_b_curve"] @ normal)
            charts[0].series[1] = charts[0].series[1]._replace(label=say("plots.descent"))
            charts[0].series.append(Series(say("plots.least_squares"), blocks["curve_x"], best, "dashed"))
        for key, (x, y) in losses.items():
            series = [Series(say("plots.loss"), x, y, "line")]
            charts.append(Chart(say(f"plots.{key}"), say("plots.epoch"), say("plots.loss"), series))

    def equivalent(self, reference: Reference) -> Equivalent:
        objective = r"\min_\theta \; \frac{1}{n} {\| y - X_b \theta \|}^2"
        return replace(least_squares(self.design.intercept), objective=objective)

    def explanations(self, values: Values, reference: Reference) -> list[Exhibit]:
        assert isinstance(reference, DescentReference)
        return [report.exhibit(self.frame, reference, values)]
