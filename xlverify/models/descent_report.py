"""The report's section on why descent is where it is."""

from typing import NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.derivation import Values
from xlverify.exhibits import Exhibit, Layer, Listing, Plot
from xlverify.models.descent_path import Landscape
from xlverify.models.descent_steps import TRACED_EPOCHS
from xlverify.models.frame import Frame
from xlverify.models.reference import Reference
from xlverify.text import say
from xlverify.text.figures import figure

_CONTOURS = 7
_DIVERGING_EPOCHS_SHOWN = 8


class Run(NamedTuple):
    landscape: Landscape
    start: Array
    rate: float
    epochs: int


def exhibit(frame: Frame, run: Run, values: Values, reference: Reference) -> Exhibit:
    landscape = run.landscape
    facts = {
        "steepest": landscape.curvatures[0],
        "flattest": landscape.curvatures[-1],
        "stable_rate": landscape.stable_rate,
        "millionfold": landscape.epochs_to_shrink(run.rate, 1e6),
    }
    table = Listing([], [[say(f"report.descent.{key}"), figure(value, 5)] for key, value in facts.items()])
    # The engine's own θ and loss: every traced epoch, then the checkpoints.
    epochs = np.r_[values["trace_epoch"], values["stops"]].ravel()
    thetas, losses = (
        np.r_[values["trace_theta"], values["stop_theta"]],
        np.r_[values["trace_loss"], values["stop_loss"]].ravel(),
    )
    epochs, order = np.unique(epochs, return_index=True)
    last = run.epochs if run.rate < landscape.stable_rate else min(run.epochs, _DIVERGING_EPOCHS_SHOWN)
    shown = (epochs <= last) & np.isfinite(losses[order])

    best = np.linalg.solve(landscape.to_units, reference.theta)
    plots = [_loss_plot(run, best, epochs[epochs <= run.epochs], losses[order][epochs <= run.epochs])]
    if frame.design.is_one_curve and shown.any():
        plots.append(_lines_plot(frame, values, epochs[shown], thetas[order][shown] @ landscape.to_units.T))
    if len(best) == 2 and shown.any():
        plots.append(_contour_plot(frame, landscape, best, thetas[order][shown]))
    return Exhibit(say("report.descent.title"), [say("report.descent.text")], [table], plots)


def _loss_plot(run: Run, best: Array, epochs: Array, losses: Array) -> Plot:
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
    x, wanted = values["curve_x"].ravel(), [0, 1, 10, epochs[-1] / 10, epochs[-1] / 2, epochs[-1]]
    layers = [Layer("points", values["X_data"].ravel(), values["y_data"].ravel())]
    for at in sorted({int(np.abs(epochs - epoch).argmin()) for epoch in wanted}):
        label = say("plots.at_epoch", epoch=int(epochs[at]))
        layers.append(Layer("dashed", x, values["X_b_curve"] @ thetas[at], label))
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
