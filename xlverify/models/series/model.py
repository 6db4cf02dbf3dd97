"""A time series: least squares on a trend, seasonal dummies and lags, then forecasts one by one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xlverify.algebra.blocks import Block, Region, beside
from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import floor, where
from xlverify.checks.exhibits import Exhibit, Layer, Plot
from xlverify.design.observations import Observations, Selection
from xlverify.design.recipe import Recipe
from xlverify.design.series import SeriesDesign, SeriesObservations, observe_series
from xlverify.design.settings import Settings
from xlverify.models.linear.model import LeastSquares
from xlverify.models.shared import nudges
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.model import Model
from xlverify.quantities.reference import Problem, Reference
from xlverify.tables.table import Table
from xlverify.text import say
from xlverify.workbook.derivation import Chart, Series, Values

_MOST_AUTOCORRELATIONS = 24


class TimeSeries(LeastSquares):
    key = "time-series"
    accepts = Model.accepts | {"time", "lags", "trend", "season", "horizon"}
    design: SeriesDesign

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(
            replace(
                recipe, design=SeriesDesign.of(recipe.design.target, recipe.design.features, recipe.settings)
            )
        )

    @classmethod
    def observe(cls, table: Table, selection: Selection, settings: Settings) -> Observations:
        return observe_series(table, selection, settings)

    @classmethod
    def plan(cls, data: Observations, settings: Settings) -> Mapping[str, Any]:
        assert isinstance(data, SeriesObservations)
        return {
            "route": "normal",
            "time": data.time_name,
            "axis": data.axis,
            "future": data.periods[len(data.y) :],
        }

    def derive(self, frame: Frame) -> None:
        design, plan, lags = self.design, self.recipe.plan, self.design.lags
        frame.X.nudge = frame.X_new.nudge = self._nudge
        if plan["time"]:
            frame.data.blocks.insert(
                1, frame.derivation.add(Block("period", frame.y.shape, "snapshot", columns=[plan["time"]]))
            )
        if design.season:
            numbers = np.arange(1 + design.intercept, design.season + 1)
            frame.steps.constant(
                "seasons", numbers, symbol="k", columns=frame.terms[len(design.groups[0]) :][: len(numbers)]
            )
            frame.coefficients.notes.append(say("sheets.first_season"))
        y = frame.steps.step("y_target", frame.y[lags:], symbol="y")
        lagged = [frame.y[lags - lag : -lag] for lag in range(1, lags + 1)]
        X_b = frame.steps.step(
            "X_b",
            self._rows(frame, frame.X[lags:], lagged),
            key="X_b_series",
            symbol="X_b",
            columns=frame.terms,
        )
        X_b.examples, X_b.definition = (
            range(min(len(X_b.parts), 4)),
            X_b.definition if len(X_b.parts) <= 4 else None,
        )
        solution, _, fit = self.fit_and_check(frame, X_b, y)

        section, horizon = (
            frame.derivation.section_of(solution.theta).sheet.section(long="future"),
            frame.X_new.shape[0],
        )
        rows = section.table(
            "X_b_future", (horizon, len(frame.terms)), symbol="X_f", columns=frame.terms, examples=(0, 1)
        )
        forecast = section.table("forecast", (horizon, 1), symbol="f", role="answer")
        for ahead in range(horizon):
            known = [
                forecast[ahead - lag] if lag <= ahead else frame.y[ahead - lag] for lag in range(1, lags + 1)
            ]
            rows[ahead] = self._rows(frame, frame.X_new[ahead], known)
            forecast[ahead] = rows[ahead] @ solution.theta
        frame.predictions.rows, frame.predictions.key = plan["future"], "forecast"
        frame.show_predictions(forecast)
        frame.predictions.notes += [say("problem.no_future")] * (not self.recipe.predictions)

        start, step = plan["axis"]
        past = frame.chart_data.step("past_x", start + step * (frame.X[:, 0] - 1), key="axis")
        future = frame.chart_data.step("future_x", start + step * (frame.X_new[:, 0] - 1), key="axis")
        series = [
            Series(say("plots.data"), past, frame.y, "points"),
            Series(say("plots.fit"), past[lags:], fit.fitted, "line"),
        ]
        series.append(Series(say("plots.forecast"), future, forecast, "line" if horizon > 1 else "marks"))
        axis, name = say("plots.period") if (start, step) == (1, 1) else plan["time"], design.target.name
        frame.summary.charts.append(Chart(say("plots.series_title", y=name), axis, name, series))

    def _rows(self, frame: Frame, features: Region, lagged: list[Region]) -> Expr:
        counting, seasons, _, named = self.design.groups
        pieces = frame.term_pieces(features, counting)
        if seasons:
            t, length = features[:, 0], self.design.season
            pieces.append(
                where((t - length * floor((t - 1) / length)).equals(frame.derivation.blocks["seasons"]), 1, 0)
            )
        return beside(*pieces, *lagged, *frame.term_pieces(features, named))

    def _nudge(self, features: Array, random: np.random.Generator) -> Array:
        moved = nudges.jitter(self.design.levels)(features, random)
        moved[:, 0] = features[:, 0] + 1
        return moved

    def inputs(self, data: Observations) -> dict[str, Array]:
        assert isinstance(data, SeriesObservations)
        inputs = super().inputs(data)
        inputs["X_new"][0, 0] = len(data.y) + 1
        if data.time_name:
            self.derivation.blocks["period"].levels = {0: data.periods}
            inputs["period"] = np.arange(float(len(data.y)))[:, None]
        return inputs

    def problem(self, inputs: Values) -> Problem:
        design, y = self.design, inputs["y_data"].ravel()
        bases = design.bases_after(y, inputs["X_data"][design.lags :])
        return Problem(bases, design.powers, design.names, y[design.lags :], bases[:0])

    def sklearn_predictions(self, inputs: Values, theta: Array, direct: Array) -> Array:
        """scikit-learn does not forecast, so its θ is fed its own forecasts here."""
        design, history = self.design, inputs["y_data"].ravel()
        for features in inputs["X_new"]:
            bases = design.bases_after(history[len(history) - design.lags :], features[None])
            history = np.r_[history, bases ** np.array(design.powers) @ theta]
        return history[-len(inputs["X_new"]) :]

    @property
    def svd_advice(self) -> str:
        return ""

    def figures(self, values: Values) -> dict[str, Array]:
        figures = super().figures(values)
        return figures | {"forecast": figures["predictions"]}

    def equivalent(self, inputs: Values) -> Equivalent:
        design, plain = self.design, super().equivalent(inputs)
        if design.degree > 1 or design.levels:
            return plain
        arguments = [
            f"series, lags={design.lags}",
            f'trend="{"c" * design.intercept + "t" * design.trend or "n"}"',
        ]
        arguments += [f"seasonal=True, period={design.season}"] * bool(design.season) + ["exog=features"] * (
            len(design.features) > 1
        )
        return replace(plain, statsmodels=f"theta = sm.tsa.AutoReg({', '.join(arguments)}).fit().params")

    def own_exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        e = values["residuals"].ravel() - values["residuals"].mean()
        lags = np.arange(1, min(_MOST_AUTOCORRELATIONS, max(len(e) // 2, 1)) + 1)
        correlations = np.array([e[lag:] @ e[:-lag] for lag in lags]) / (e @ e)
        limits = [Layer("rule", np.zeros(1), np.array([side * 1.96 / len(e) ** 0.5])) for side in (-1, 1)]
        title = say("report.autocorrelation")
        plot = Plot(
            "autocorrelation",
            title,
            say("plots.lag"),
            say("plots.correlation"),
            [*limits, Layer("stems", lags.astype(float), correlations)],
        )
        return [
            Exhibit(title, [say("report.autocorrelation_note")], plots=[plot]),
            *super().own_exhibits(values, reference),
        ]
