"""θ, and what follows from it in any model: fitted values, errors, predictions, forecasts and curves."""

from collections.abc import Callable

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.design.series_terms import SeriesDesign
from xlverify.quantities import exact
from xlverify.quantities.of_steps import descent
from xlverify.quantities.quantity import Formula, Quantity, Truth, same_as


def share(truth: Truth) -> float:
    """Nobody reads the digits of an R² or a probability that is nearly 0."""
    return 1e-3


def y_spread(truth: Truth) -> float:
    return truth.y_spread


def _least_squares(X: Array, y: Array) -> Array:
    return np.linalg.lstsq(X, y)[0]


_THETA_SLIPS: list[tuple[str, Formula]] = [
    ("reversed-coefficients", lambda truth: truth["theta"][::-1]),
    ("missing-inverse", lambda truth: truth["Xty"]),
    ("missing-inverse", lambda truth: truth["XtX"] @ truth["Xty"]),
    ("swapped-xy", lambda truth: truth["X_pinv"] @ truth.X[:, -1:]),
    ("swapped-xy", lambda truth: _least_squares(np.c_[truth.X[:, :-1], truth.y], truth.X[:, -1:])),
    ("no-intercept", lambda truth: np.r_[[[0]], _least_squares(truth.X[:, 1:], truth.y)]),
    ("wrong-sign", lambda truth: 2 * truth.cells["theta_start"] - truth["theta"]),
    ("no-learning-rate", lambda truth: truth.cells["theta_start"] - truth["gradient"]),
]


def sum_of_squares_of_y(truth: Truth) -> float:
    """Around its mean, if the model has an intercept."""
    y = truth.y
    if truth.design.intercept:
        for _ in range(2):  # the second pass removes the rounding of the first mean
            y = y - truth.total(y) / truth.total(np.ones(1))
    return truth.total(y**2)


def _r_squared(truth: Truth) -> float:
    variation = sum_of_squares_of_y(truth)
    return 1 - truth.total(truth["residuals"] ** 2) / variation if variation else np.nan


def for_new_rows(truth: Truth, values: Array) -> Bounded:
    """An empty row has no right prediction, and in a series nor has any row after it."""
    is_empty = np.isnan(truth.cells["X_new"]).any(axis=1, keepdims=True)
    if isinstance(truth.design, SeriesDesign):
        is_empty = is_empty.cumsum(axis=0) > 0
    return Bounded(values, np.where(is_empty, np.inf, 0.0))


def _predictions(truth: Truth) -> Bounded:
    design, reference, new = truth.design, truth.reference, truth.cells["X_new"]
    if not isinstance(design, SeriesDesign):
        return for_new_rows(truth, reference.response(reference.scores_at(design.bases(new))))
    return for_new_rows(truth, design.forecast(truth.cells["y_data"], new, reference.scores_at))


def along_curve(truth: Truth, height: Callable[[Array], Array]) -> Bounded:
    """`height` takes the bases of the curve's rows. An engine may report only 15 digits of their x."""
    x = truth.cells["curve_x"]
    here, beside = (height(truth.design.bases(each)) for each in (x, x * (1 + 1e-14)))
    return Bounded(here, np.abs(beside - here))


def _curve(truth: Truth) -> Array | Bounded:
    """With several features, the curve is drawn over the scores themselves."""
    reference = truth.reference
    if not truth.design.is_one_curve:
        return reference.response(truth.cells["curve_x"])
    return along_curve(truth, lambda bases: reference.response(reference.scores_at(bases)))


def _guessed_curves(truth: Truth) -> Bounded:
    guesses = exact.decimals(truth.cells["guesses"].T)
    return along_curve(truth, lambda bases: truth.reference.scores_at(bases, guesses))


def _along_descent(truth: Truth, epochs: str) -> Array:
    run = descent(truth)
    return run.landscape.path(truth.cells[epochs].ravel(), run.start, run.rate)


def _loss_along_descent(truth: Truth, epochs: str) -> Array:
    landscape, goal = descent(truth).landscape, truth.reference.goal
    best = np.linalg.solve(landscape.to_units, goal.theta)
    return np.asarray(
        np.mean(goal.residuals**2) + landscape.loss_above_best(_along_descent(truth, epochs), best)
    )


def _checkpoints(truth: Truth) -> Array:
    return np.floor(descent(truth).epochs * np.arange(1.0, len(truth.cells["checkpoint_epoch"]) + 1) / 10)


def _singular_values(truth: Truth) -> Array:
    sizes = np.linalg.svd(truth.X, compute_uv=False)[: len(truth.problem.independent)]
    return np.pad(sizes, (0, truth.X.shape[1] - len(sizes)))


def _goal_scale(truth: Truth) -> Array:
    return truth.reference.goal.scale


QUANTITIES = {
    "theta_normal": Quantity(lambda truth: truth.reference.goal.theta, _goal_scale, is_step=True),
    "theta": Quantity(lambda truth: truth.reference.theta, lambda truth: truth.reference.scale, _THETA_SLIPS),
    "fitted": Quantity(lambda truth: truth.reference.scores, y_spread),
    "residuals": Quantity(lambda truth: truth.reference.residuals, lambda truth: truth.noise),
    "MSE": Quantity(
        lambda truth: truth.total(truth["residuals"] ** 2) / truth.n, lambda truth: truth.noise**2
    ),
    "RMSE": Quantity(lambda truth: np.sqrt(truth["MSE"]), lambda truth: truth.noise),
    "r_squared": Quantity(_r_squared, share),
    "predictions": Quantity(_predictions, y_spread),
    "curve_y": Quantity(_curve, y_spread),
    "curve_best": Quantity(
        lambda truth: along_curve(truth, truth.reference.goal.scores_at), y_spread, is_step=True
    ),
    "guess_y": Quantity(_guessed_curves, y_spread),
    "guess_MSE": Quantity(
        lambda truth: np.mean((truth.y - truth.X @ truth.cells["guesses"].T) ** 2, axis=0),
        lambda truth: 1e-12 * truth.y_size**2,
    ),
    "terms_kept": Quantity(lambda truth: np.count_nonzero(truth["theta"][truth.design.intercept :])),
    "matrix_rank": Quantity(lambda truth: len(truth.problem.independent)),
    "singular_values": Quantity(_singular_values, lambda truth: 1e-5 * truth["singular_values"][0]),
    "distance": Quantity(
        lambda truth: np.linalg.norm(truth["theta"] - truth["theta_normal"]),
        lambda truth: np.linalg.norm(_goal_scale(truth)),
        is_step=True,
    ),
    "trace_loss": Quantity(
        lambda truth: _loss_along_descent(truth, "trace_epoch"), lambda truth: truth.noise**2
    ),
    "checkpoint_epoch": Quantity(_checkpoints),
    "checkpoint_loss": Quantity(
        lambda truth: _loss_along_descent(truth, "checkpoint_epoch"), lambda truth: truth.noise**2
    ),
    "checkpoint_theta": Quantity(
        lambda truth: _along_descent(truth, "checkpoint_epoch") @ descent(truth).landscape.to_units.T,
        lambda truth: _goal_scale(truth)[None],
    ),
}
QUANTITIES |= same_as(
    QUANTITIES,
    theta_shown="theta",
    estimates="theta",
    theta_linest="theta_normal",
    theta_normal_shown="theta_normal",
    forecast="predictions",
    interval_centres="predictions",
    R_square="r_squared",
)
