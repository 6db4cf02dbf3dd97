"""What follows from a logistic fit: odds ratios, predictions, the confusion matrix and the plots."""

import numpy as np

from xlverify.algebra.distributions import z_test
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import (
    NO_VALUE,
    absolute,
    diagonal,
    exp,
    log,
    mean,
    row_count,
    sqrt,
    total,
    where,
)
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit, Layer, LayerStyle, Plot
from xlverify.design.terms import Design
from xlverify.models.linear.statistics import shown_probability
from xlverify.models.shared.fit import curve_rows, evenly_spaced, new_rows
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.solution import Solution
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.workbook.blocks import Block, Entry
from xlverify.workbook.derivation import Chart, Series

_GRID = 160
_CLASS_STYLES: tuple[LayerStyle, ...] = ("points", "crosses")


def sigmoid(scores: Expr) -> Expr:
    # EXP would overflow for a score under −709.
    return 1 / (1 + exp(where(scores < -700, 700, -scores)))


def show(frame: Frame, solution: Solution, covariance: Expr, y: Block, scores: Block, p: Block) -> None:
    theta, terms, (target, labels) = solution.theta, frame.terms, frame.design.target
    table = frame.summary.section("odds", terms, before=frame.settings)
    table.step("odds_ratios", where(absolute(theta) < 700, exp(theta), NO_VALUE))
    z = table.step("z_statistics", theta / table.step("std_errors", sqrt(diagonal(covariance))))
    tests = frame.checks.column(
        "p_values", [z_test(-absolute(z[row])) for row in range(len(terms))], key="z_tests", rows=terms
    )
    table.column(
        "p_values_shown",
        [shown_probability(tests[row]) for row in range(len(terms))],
        number_format="probability",
    )
    if frame.recipe.settings.alpha:
        table.notes.append(say("sheets.penalized_errors"))

    # −ln p for a 1 and −ln(1 − p) for a 0, in a form that cannot overflow.
    frame.fit.step(
        "log_loss", mean(log(1 + exp(-absolute(scores))) + (absolute(scores) + scores) / 2 - y * scores)
    )
    threshold = frame.settings.setting("threshold", 0.5, Entry(limits=(0, 1)))
    confusion = frame.summary.section(
        "confusion", [say("sheets.actual", label=each) for each in labels], before=frame.predictions
    )
    counts = confusion.table(
        "confusion", (2, 2), columns=[say("sheets.predicted_as", label=each) for each in labels]
    )
    for row, is_actual in enumerate((1 - y, y)):
        counts[row, 1] = total(is_actual * (p > threshold))
        counts[row, 0] = total(is_actual) - counts[row, 1]
    frame.fit.step("accuracy", (counts[0, 0] + counts[1, 1]) / row_count(y))

    chance = say("sheets.chance", target=target, one=labels[1])
    predictions = frame.show_predictions(sigmoid(new_rows(frame, solution) @ solution.weights), chance)
    if frame.design.is_one_curve:
        x, rows = curve_rows(frame, solution)
        axis, points, curve = frame.design.features[0].name, frame.X, sigmoid(rows @ solution.weights)
    else:
        x = evenly_spaced(frame.chart_data, "curve_x", scores)
        axis, points, curve = say("plots.score"), scores, sigmoid(x)
    series = [
        Series(say("plots.data"), points, y, "points"),
        Series(say("plots.fit"), x, frame.chart_data.step("curve_y", curve), "line"),
    ]
    if frame.design.is_one_curve and frame.recipe.predictions:
        series.append(Series(say("plots.predictions"), frame.X_new, predictions, "marks"))
    frame.summary.charts.append(Chart(say("plots.fit_title", y=chance, x=axis), axis, chance, series, (0, 1)))


def boundary_plot(design: Design, values: Values) -> Plot | None:
    """For two numeric features: the classes, and where the probability crosses the threshold."""
    X, y, threshold = values["X_data"], values["y_coded"].ravel(), values["threshold"].item()
    if len(design.features) != 2 or design.levels or not (np.isfinite(X).all() and 0 < threshold < 1):
        return None
    grid = np.stack(np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), _GRID).T), axis=-1)
    heights = (design.matrix(grid.reshape(-1, 2)) @ values["theta"]).reshape(_GRID, _GRID) - np.log(
        threshold / (1 - threshold)
    )
    layers = [
        Layer(style, X[y == code, 0], X[y == code, 1], design.target.levels[code])
        for code, style in enumerate(_CLASS_STYLES)
    ]
    layers.append(Layer("zero", grid, heights, say("plots.boundary")))
    return Plot("fit", say("plots.boundary_title"), design.features[0].name, design.features[1].name, layers)


def roc_exhibit(values: Values) -> Exhibit:
    order = np.argsort(-values["scores"].ravel())
    scores, y = values["scores"].ravel()[order], values["y_coded"].ravel()[order]
    is_last_of_ties = np.r_[np.diff(scores) != 0, True]
    hits, alarms = (np.r_[0, np.cumsum(each)[is_last_of_ties] / each.sum()] for each in (y, 1 - y))
    layers = [Layer("guide", np.arange(2.0), np.arange(2.0)), Layer("line", alarms, hits)]
    plot = Plot("roc", say("report.roc"), say("plots.false_rate"), say("plots.true_rate"), layers)
    return Exhibit(
        say("report.roc"), [say("report.roc_note", area=figure(np.trapezoid(hits, alarms), 4))], plots=[plot]
    )
