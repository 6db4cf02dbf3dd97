"""What follows from θ in any linear model: fitted values, residuals, predictions and the chart."""

from typing import NamedTuple

import numpy as np

from xlverify.algebra.functions import (
    NO_VALUE,
    largest,
    mean,
    row_count,
    smallest,
    sqrt,
    sum_of_squares,
    where,
)
from xlverify.algebra.matrices import Region
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.solution import Solution
from xlverify.text import say
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Chart, Section, Series

CURVE_POINTS = 41


class Fit(NamedTuple):
    fitted: Block
    residuals: Block


def residual_steps(frame: Frame, section: Section, solution: Solution, y: Block) -> Fit:
    fitted = section.step("fitted", solution.basis @ solution.weights, symbol=r"\hat{y}")
    residuals = section.step("residuals", solution.residuals or y - fitted, symbol="e")
    MSE = frame.fit.step("MSE", sum_of_squares(residuals) / row_count(residuals))
    frame.fit.step("RMSE", sqrt(MSE))
    variation = sum_of_squares(y - mean(y) if frame.design.intercept else y)
    explained = where(variation > 0, 1 - sum_of_squares(residuals) / variation, NO_VALUE)
    frame.fit.step("r_squared", explained, key=None if frame.design.intercept else "r_squared_uncentred")
    return Fit(fitted, residuals)


def new_rows(frame: Frame, solution: Solution) -> Block:
    """The rows to predict at, in the solution's basis."""
    labels = {"rows": frame.predictions.rows, "columns": frame.terms}
    return solution.rebase(
        frame.checks, frame.checks.step("X_b_new", frame.design_matrix(frame.X_new), **labels)
    )


def curve_rows(frame: Frame, solution: Solution) -> tuple[Block, Block]:
    """Evenly spaced x across the data and the predictions, and their rows in the solution's basis."""
    x = evenly_spaced(frame.chart_data, "curve_x", frame.X, frame.X_new)
    rows = frame.chart_data.step("X_b_curve", frame.design_matrix(x), columns=frame.terms)
    return x, solution.rebase(frame.chart_data, rows)


def evenly_spaced(section: Section, name: str, *spanned: Region) -> Block:
    share = section.constant(f"{name}_share", np.linspace(0, 1, CURVE_POINTS)[:, None], key="share")
    return section.step(name, smallest(*spanned) * (1 - share) + largest(*spanned) * share)


def predict_and_chart(frame: Frame, solution: Solution, fit: Fit) -> tuple[Block, Block | None]:
    """Returns the rows of the basis for the predictions and, if there is one, for the curve."""
    target, new, rows = frame.design.target.name, new_rows(frame, solution), None
    predictions = frame.show_predictions(new @ solution.weights)
    if frame.design.is_one_curve:
        x, rows = curve_rows(frame, solution)
        series = [
            Series(say("plots.data"), frame.X, frame.y, "points"),
            Series(say("plots.fit"), x, frame.chart_data.step("curve_y", rows @ solution.weights), "line"),
        ]
        if frame.recipe.predictions:
            series.append(Series(say("plots.predictions"), frame.X_new, predictions, "marks"))
        feature = frame.design.features[0].name
        chart = Chart(say("plots.fit_title", y=target, x=feature), feature, target, series)
    else:
        ends = frame.chart_data.column("diagonal", [smallest(fit.fitted), largest(fit.fitted)])
        series = [
            Series(say("plots.data"), fit.fitted, frame.y, "points"),
            Series(say("plots.perfect"), ends, ends, "line"),
        ]
        titles = [say(f"plots.{axis}", y=target) for axis in ("observed_title", "fitted_y", "observed_y")]
        chart = Chart(titles[0], titles[1], titles[2], series)
    frame.summary.charts.append(chart)
    if frame.recipe.settings.guess:
        _guesses(frame)
    return new, rows


def _guesses(frame: Frame) -> None:
    """Lines that the reader types in, each with its error, to try to beat least squares."""
    blocks = frame.derivation.blocks
    lines = [frame.per_term("guess", line) for line in frame.recipe.settings.guess]
    labels = [say("sheets.guess", number=number + 1) for number in range(len(lines))]
    section = frame.summary.section("guesses", labels, before=frame.predictions)
    guesses = section.setting("guesses", lines, columns=frame.terms)
    rows = [guesses[row] for row in range(len(lines))]
    errors = [sum_of_squares(frame.y - blocks["X_b"] @ row.T) / row_count(frame.y) for row in rows]
    section.column("guess_MSE", errors, key="MSE")
    if frame.design.is_one_curve:
        curves = frame.chart_data.step("guess_y", blocks["X_b_curve"] @ guesses.T, columns=labels)
        series = frame.summary.charts[0].series
        series += [
            Series(label, blocks["curve_x"], curves[:, at], "dashed") for at, label in enumerate(labels)
        ]
