"""A time series: least squares on a trend, seasonal dummies and lags, then forecasts one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, floor, largest, where
from xlverify.algebra.matrices import Region, Values, beside
from xlverify.checks.exhibits import Exhibit, Layer, Plot
from xlverify.design.observations import Observations, Selection
from xlverify.design.series import SeriesObservations, observe_series
from xlverify.design.series_terms import SeriesDesign
from xlverify.design.settings import Settings
from xlverify.models.linear.model import LeastSquares
from xlverify.models.shared.equivalents import Equivalent
from xlverify.models.shared.frame import GAP, Frame
from xlverify.models.shared.model import Model
from xlverify.quantities.reference import Reference
from xlverify.tables.table import Table
from xlverify.text import say
from xlverify.workbook.blocks import Block, Labels
from xlverify.workbook.derivation import Chart, Series

_MOST_AUTOCORRELATIONS = 24


class TimeSeries(LeastSquares):
    key = "time-series"
    accepts = Model.accepts | {"time", "lags", "trend", "season", "horizon"}
    design: SeriesDesign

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
        frame.X.entry.counts = frame.X_new.entry.counts = [0]
        if plan["time"]:
            frame.data.blocks.insert(
                1,
                frame.derivation.add(
                    Block("period", frame.y.shape, role="snapshot", labels=Labels(columns=[plan["time"]]))
                ),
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
        X_b.labels.examples = range(4)
        if len(X_b.parts) > 4:
            X_b.definition = None
        solution, _, fit = self.fit_and_check(frame, X_b, y)

        order = frame.checks.step("order_gap", largest(absolute(frame.X[1:, 0] - frame.X[:-1, 0] - 1)), **GAP)
        frame.require("order", order < 0.5)
        section = frame.derivation.section_of(solution.theta).sheet.section(long="future")
        horizon = frame.X_new.shape[0]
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
        if not self.recipe.predictions:
            frame.predictions.notes.append(say("problem.no_future"))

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

    def inputs(self, data: Observations) -> dict[str, Array]:
        inputs = super().inputs(data)
        inputs["X_new"][0, 0] = len(data.y) + 1
        return inputs

    def labels(self, data: Observations) -> dict[str, Sequence[str]]:
        assert isinstance(data, SeriesObservations)
        return {"period": data.periods[: len(data.y)]} if data.time_name else {}

    def equivalent(self, reference: Reference) -> Equivalent:
        design, plain = self.design, super().equivalent(reference)
        if design.degree > 1 or design.levels:
            return plain
        trend = ("c" if design.intercept else "") + ("t" if design.trend else "")
        arguments = [f"series, lags={design.lags}", f'trend="{trend or "n"}"']
        if design.season:
            arguments.append(f"seasonal=True, period={design.season}")
        if len(design.features) > 1:
            arguments.append("exog=features")
        return replace(plain, statsmodels=f"theta = sm.tsa.AutoReg({', '.join(arguments)}).fit().params")

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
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
            *super().exhibits(values, reference),
        ]
