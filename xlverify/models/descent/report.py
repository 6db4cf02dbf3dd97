"""The report's section on why descent is where it is."""

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit, Layer, Listing, Plot
from xlverify.models.descent.steps import TRACED_EPOCHS
from xlverify.models.shared.frame import Frame
from xlverify.quantities.descent import DescentReference, Landscape
from xlverify.text import say
from xlverify.text.figures import figure

_CONTOURS = 7
_DIVERGING_EPOCHS_SHOWN = 8


def exhibit(frame: Frame, run: DescentReference, values: Values) -> Exhibit:
    landscape = run.landscape
    facts = {
        "steepest": landscape.curvatures[0],
        "flattest": landscape.curvatures[-1],
        "stable_rate": landscape.stable_rate,
        "millionfold": landscape.epochs_to_shrink(run.rate, 1e6),
    }
    table = Listing([], [[say(f"report.descent.{key}"), figure(value, 5)] for key, value in facts.items()])
    # The engine's own loss: every traced epoch, then the checkpoints.
    epochs, order = np.unique(np.r_[values["trace_epoch"], values["stops"]].ravel(), return_index=True)
    losses = np.r_[values["trace_loss"], values["stop_loss"]].ravel()[order]
    best = np.linalg.solve(landscape.to_units, run.goal.theta)
    plots = [_loss_plot(run, best, epochs[epochs <= run.epochs], losses[epochs <= run.epochs])]

    # The way between the checkpoints is numpy's.
    last = run.epochs if run.rate < landscape.stable_rate else min(run.epochs, _DIVERGING_EPOCHS_SHOWN)
    between = np.unique(np.r_[0, np.minimum(np.geomspace(1, max(last, 1), 80).round(), last)])
    path = landscape.path(between, run.start, run.rate)
    shown = np.abs(path).max(axis=1) < 1e80
    if frame.design.is_one_curve and shown.any():
        plots.append(_lines_plot(frame, values, between[shown], path[shown] @ landscape.to_units.T))
    if len(best) == 2 and shown.any():
        plots.append(_contour_plot(frame, landscape, best, path[shown]))
    return Exhibit(say("report.descent.title"), [say("report.descent.text")], [table], plots)


def _loss_plot(run: DescentReference, best: Array, epochs: Array, losses: Array) -> Plot:
    landscape = run.landscape
    least = float(np.mean((landscape.X @ best - landscape.y) ** 2))
    between = np.unique(np.geomspace(1, max(run.epochs, 1), 120).round())
    curve = least + landscape.loss_above_best(landscape.path(between, run.start, run.rate), best)
    is_long = run.epochs > TRACED_EPOCHS
    layers = [
        Layer("line", between, np.where(curve < 1e80, curve, np.nan), "numpy"),
        Layer("points", epochs[is_long:], losses[is_long:], say("plots.workbook")),
    ]
    is_log = bool(np.nanmax(losses, initial=0) > 30 * np.nanmin(losses, initial=np.inf) > 0)
    return Plot(
        "loss", say("plots.loss_title"), say("plots.epoch"), say("plots.loss"), layers, is_long, is_log
    )


def _lines_plot(frame: Frame, values: Values, epochs: Array, thetas: Array) -> Plot:
    """Lines that are about evenly spread along the way, however long each stretch took."""
    x, lines = values["curve_x"].ravel(), thetas @ values["X_b_curve"].T
    travelled = np.r_[0, np.linalg.norm(np.diff(lines, axis=0), axis=1).cumsum()]
    stages = {int(np.abs(travelled - share * travelled[-1]).argmin()) for share in (0, 0.25, 0.5, 0.75, 0.9)}
    layers = [Layer("points", values["X_data"].ravel(), values["y_data"].ravel())]
    for at in sorted({*stages, len(epochs) - 1}):
        label = say("plots.at_epoch", epoch=int(epochs[at]))
        layers.append(Layer("dashed", x, lines[at], label))
    return Plot(
        "epochs", say("plots.lines_title"), frame.design.features[0].name, frame.design.target.name, layers
    )


def _contour_plot(frame: Frame, landscape: Landscape, best: Array, thetas: Array) -> Plot:
    heights = landscape.loss_above_best(thetas, best)
    layers = [
        Layer("guide", *landscape.contour(best, heights.max() / 3**ring).T) for ring in range(_CONTOURS)
    ]
    layers.append(Layer("path", thetas[:, 0], thetas[:, 1], say("plots.descent")))
    layers.append(Layer("marks", best[:1], best[1:], say("plots.least_squares")))
    return Plot("contours", say("plots.contours_title"), frame.terms[0], frame.terms[1], layers)
