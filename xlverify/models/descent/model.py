"""Gradient descent on the mean squared error: θ ← θ − rate · (2/n)·Xᵀ(Xθ − y)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xlverify.algebra.blocks import Block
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
    trace,
)
from xlverify.models.shared import nudges
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.fit import predict_and_chart, residual_steps
from xlverify.models.shared.frame import GAP, Frame
from xlverify.models.shared.model import Model
from xlverify.models.shared.normal import normal_equation
from xlverify.models.shared.solution import Solution
from xlverify.models.shared.standardizing import standardize
from xlverify.quantities.descent import Landscape
from xlverify.quantities.least_squares import least_squares_equivalent, least_squares_reference
from xlverify.quantities.reference import Problem, Reference
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.figures import figure
from xlverify.text.findings import Finding
from xlverify.workbook.derivation import Chart, Series, Values

_EPOCHS_IF_DIVERGING = 1000


def choose_rate(data: Observations, is_standardized: bool) -> tuple[float, Landscape]:
    """A quarter of the largest stable rate, which leaves room for edits to the data."""
    problem = Problem.of(data.design, data.X, data.y, data.X_new)
    problem.require_independent()
    landscape = Landscape(problem, is_standardized)
    return _rounded(landscape.stable_rate / 4, 1, math.floor), landscape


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
            min(_rounded(needed, 2, math.ceil), MOST_EPOCHS)
            if rate < landscape.stable_rate
            else _EPOCHS_IF_DIVERGING
        )
        epochs = int(enough) if settings.epochs is None else settings.epochs
        return {"standardize": is_standardized, "learning_rate": rate, "epochs": epochs}

    def derive(self, frame: Frame) -> None:
        plan, terms, y = self.recipe.plan, frame.terms, frame.y
        setting = {"is_essential": True, "number_format": "general"}
        rate = frame.settings.setting(
            "learning_rate", plan["learning_rate"], nudges.scaled(0.9), symbol=r"\eta", **setting
        )
        epochs = frame.settings.setting(
            "epochs", plan["epochs"], lambda count, _: count * 7 // 9 + 5, symbol="k", **setting
        )
        first = np.c_[[frame.per_term("start", self.settings.start or [0] * len(terms))]].T
        starts = frame.summary.section(
            "start_scaled" if plan["standardize"] else "start", terms, before=frame.fit
        )
        start = starts.setting("theta_start", first, nudges.jitter(), symbol=r"\theta_0", **setting)

        X_b = frame.design_step()
        scaled = standardize(frame, frame.steps, X_b) if plan["standardize"] else None
        X = scaled.Z if scaled else X_b
        after_one = one_epoch(frame, X, start, rate)
        check_gradient(frame, X)

        exact = frame.derivation.sheet("exact", "steps", 30).section()
        best = normal_equation(frame, exact, X, y, "theta_best", short=True)
        blocks, n = frame.derivation.blocks, row_count(y)
        bowl = Bowl(
            exact.step("curvature", 2 / n * blocks["XtX"], symbol="H", rows=terms, columns=terms),
            exact.step("pull", 2 / n * blocks["Xty"].T, symbol="g", columns=terms),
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
            "stop_theta", jump(frame, leaping, bowl, start, rate, stops), rows=stops.rows, columns=terms
        )
        stop_loss = leaping.column(
            "stop_loss", [bowl.loss(landed[at]) for at in range(CHECKPOINTS + 1)], rows=stops.rows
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

    def _run(self, inputs: Values) -> report.Run:
        epochs = inputs["epochs"].item()
        if not (epochs.is_integer() and 0 <= epochs <= MOST_EPOCHS):
            raise InputError(say("options.whole", option="epochs", value=epochs, least=0, most=MOST_EPOCHS))
        landscape = Landscape(self.problem(inputs), self.recipe.plan["standardize"])
        return report.Run(
            landscape, inputs["theta_start"].ravel(), inputs["learning_rate"].item(), int(epochs)
        )

    def reference(self, inputs: Values) -> Reference:
        reference = least_squares_reference(self.problem(inputs))
        landscape, start, rate, epochs = self._run(inputs)
        with np.errstate(all="ignore"):
            iterate = landscape.to_units @ landscape.after(epochs, start, rate)
        iterate[~np.isfinite(iterate)] = np.nan
        others = {say("report.numpy_descent"): iterate, **reference.others}
        return replace(reference, others=others, iterate=iterate)

    def judge(self, values: Values, reference: Reference) -> list[Finding]:
        theta, digits = values["theta"].ravel(), self.settings.digits
        landscape, start, rate, epochs = self._run(values)
        assert reference.iterate is not None
        limit = figure(landscape.stable_rate, 4)
        as_numpy = replace(
            reference, theta=reference.iterate, scale=np.fmax(reference.scale, np.abs(reference.iterate))
        )
        if not 0 < rate < landscape.stable_rate and reference.fewest_digits(theta) < digits:
            return [
                Finding(
                    "diverged",
                    say("checks.diverged", rate=figure(rate), limit=limit),
                    "unreliable",
                    step="theta",
                )
            ]
        if as_numpy.fewest_digits(theta) < digits:
            return super().judge(values, as_numpy)
        if reference.fewest_digits(theta) >= digits:
            return []
        more = landscape.epochs_for(digits, reference, start, rate) - epochs
        if not 0 < more < math.inf:
            return super().judge(values, reference)
        found = reference.fewest_digits(theta)
        message = say(
            "checks.not_converged",
            epochs=epochs,
            digits=found,
            wanted=digits,
            more=int(_rounded(more, 2, math.ceil)),
            limit=limit,
        )
        if not self.recipe.plan["standardize"]:
            message += " " + say("checks.try_standardizing")
        return [Finding("not-converged", message, "unreliable", step="theta")]

    def equivalent(self, inputs: Values) -> Equivalent:
        objective = r"\min_\theta \; \frac{1}{n} {\| y - X_b \theta \|}^2"
        return replace(least_squares_equivalent(self.design.intercept), objective=objective)

    def own_exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        return [report.exhibit(self.frame, self._run(values), values, reference)]


def _rounded(value: float, digits: int, direction: Any) -> float:
    exponent = math.floor(math.log10(value)) - digits + 1
    return float(f"{direction(value / 10.0**exponent)}e{exponent}")
