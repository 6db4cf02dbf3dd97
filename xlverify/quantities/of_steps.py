"""The steps that a course teaches: those of the normal equation, and the first round of each iteration."""

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.quantities.descent import OneEpochReference
from xlverify.quantities.logistic import probability
from xlverify.quantities.quantity import Formula, Quantity, Truth
from xlverify.quantities.reference import NoReference


def _by_diagonal(name: str) -> Formula:
    return lambda truth: np.sqrt(np.outer(np.diag(truth[name]), np.diag(truth[name])))


def _typical(name: str, axis: int | None = None) -> Formula:
    return lambda truth: np.sqrt(np.mean(truth[name] ** 2, axis=axis, keepdims=True))


def descent(truth: Truth) -> OneEpochReference:
    if not isinstance(truth.reference, OneEpochReference):
        raise NoReference
    return truth.reference


def _gradient_size(truth: Truth) -> Array:
    return np.asarray(1e-3 * np.abs(descent(truth).landscape.X).T @ np.abs(truth.y) / truth.n)


def _factor_missing(name: str) -> list[tuple[str, Formula]]:
    return [
        ("missing-factor", lambda truth: truth[name] * truth.n / 2),
        ("missing-factor", lambda truth: truth[name] * truth.n),
        ("missing-factor", lambda truth: truth[name] / 2),
    ]


def _uninverted(truth: Truth) -> Array:
    return truth["XtX_ridge" if "alpha" in truth.cells else "XtX"]


def _worked_entry(truth: Truth) -> Array:
    """The inverse's first row, the first column of what it multiplies, and their products."""
    left, right = truth["XtX_inv"][0], truth["X_t" if "X_pinv" in truth.cells else "Xty"][:, 0]
    return np.asarray(np.c_[left, right, left * right])


def _worked_size(truth: Truth) -> Array:
    left, right = truth.size("XtX_inv")[0], truth.size("X_t" if "X_pinv" in truth.cells else "Xty")[:, 0]
    return np.asarray(np.c_[left, right, left * right])


def _first_hessian(truth: Truth) -> Array:
    return truth.system.X.T @ (truth.system.X * truth["first_weights"]) + truth.system.penalty


def _inverse(matrix: Array) -> Array:
    sizes = np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    return np.asarray(np.linalg.pinv(np.nan_to_num(matrix / sizes), rcond=0) / sizes)


def _first_gradient(truth: Truth) -> Array:
    errors = truth["first_probabilities"] - truth.y
    return truth.system.X.T @ errors + truth.system.penalty @ truth.cells["newton_start"]


def _first_sweep(truth: Truth) -> Array:
    """From zero, on the scaled terms. The rows are the pulls, the pulls shrunk, and the coefficients."""
    reference, first = truth.reference, int(truth.design.intercept)
    Z, to_units = (matrix[:, first:] for matrix in truth.problem.standardized)
    units = (reference.penalty_units @ to_units).tolist()
    alpha, ratio = reference.setting("alpha"), reference.setting("l1_ratio")
    left, columns = truth.problem.y - first * truth.problem.y.mean(), []
    for z, unit in zip(Z.T, units, strict=True):
        pull = z @ left / truth.n
        shrunk = np.sign(pull) * max(abs(pull) - alpha * ratio * unit, 0)
        coefficient = shrunk / (z @ z / truth.n + alpha * (1 - ratio) * unit**2) if shrunk else 0.0
        left = left - coefficient * z
        columns.append([pull, shrunk, coefficient])
    return np.array(columns).T


def _step(reference: Formula, size: Formula = lambda truth: 0.0) -> Quantity:
    return Quantity(reference, size, is_step=True)


def _sweep_row(row: int) -> Quantity:
    return _step(lambda truth: _first_sweep(truth)[row : row + 1], lambda truth: truth.y_spread)


QUANTITIES = {
    "y_coded": _step(lambda truth: truth.y),
    "y_target": _step(lambda truth: truth.y),
    "X_b": Quantity(
        lambda truth: truth.X,
        slips=[
            ("ones-last", lambda truth: np.roll(truth.X, -1, axis=1)),
            ("swapped-xy", lambda truth: np.c_[truth.X[:, :-1], truth.y]),
        ],
        is_step=True,
    ),
    "X_t": _step(lambda truth: truth.system.X.T),
    "XtX": _step(lambda truth: truth.system.products[:-1, :-1].astype(float), _by_diagonal("XtX")),
    "XtX_ridge": Quantity(
        lambda truth: truth["XtX"] + truth.system.penalty,
        _by_diagonal("XtX_ridge"),
        slips=[
            (
                "penalized-intercept",
                lambda truth: truth["XtX"] + truth.cells["alpha"] * np.eye(truth.X.shape[1]),
            ),
            ("penalty-everywhere", lambda truth: truth["XtX"] + truth.cells["alpha"]),
            ("no-penalty", lambda truth: truth["XtX"]),
            ("no-penalty", lambda truth: truth["XtX"] + np.diag(truth.reference.penalty_units)),
        ],
        is_step=True,
    ),
    "XtX_inv": Quantity(
        lambda truth: truth.system.bounded(truth.system.inverse.astype(float)),
        _by_diagonal("XtX_inv"),
        slips=[
            ("missing-inverse", _uninverted),
            ("missing-inverse", lambda truth: 1 / _uninverted(truth)),
            ("no-penalty", lambda truth: np.linalg.inv(truth["XtX"])),
        ],
        is_step=True,
    ),
    "X_pinv": Quantity(
        lambda truth: truth.system.bounded(truth.system.pseudo_inverse),
        _typical("X_pinv", axis=1),
        slips=[("missing-inverse", lambda truth: _uninverted(truth) @ truth.X.T)],
        is_step=True,
    ),
    "Xty": _step(
        lambda truth: truth.system.products[:-1, -1].astype(float),
        lambda truth: np.sqrt(np.diag(truth["XtX"])) * truth.y_size,
    ),
    "worked_entry": _step(_worked_entry, _worked_size),
    "worked_sum": _step(
        lambda truth: np.full((1, 2), truth["worked_entry"][:, 2].sum()),
        lambda truth: _worked_size(truth)[:, 2].sum(),
    ),
    "first_scores": _step(lambda truth: truth.system.X @ truth.cells["newton_start"], lambda truth: 1.0),
    "first_probabilities": _step(lambda truth: probability(truth["first_scores"])),
    "first_weights": _step(lambda truth: truth["first_probabilities"] * (1 - truth["first_probabilities"])),
    "first_gradient": _step(_first_gradient, lambda truth: np.abs(truth.system.X).sum(axis=0)),
    "first_hessian": _step(_first_hessian, _by_diagonal("first_hessian")),
    "first_inverse": _step(lambda truth: _inverse(truth["first_hessian"]), _by_diagonal("first_inverse")),
    "first_update": _step(
        lambda truth: truth.cells["newton_start"] - truth["first_inverse"] @ truth["first_gradient"],
        lambda truth: np.abs(truth["first_inverse"]) @ truth.size("first_gradient"),
    ),
    "first_pulls": _sweep_row(0),
    "first_shrunk": _sweep_row(1),
    "first_sweep": _sweep_row(2),
    "epoch_predictions": _step(
        lambda truth: descent(truth).landscape.X @ descent(truth).start, _typical("epoch_predictions")
    ),
    "epoch_errors": _step(lambda truth: truth["epoch_predictions"] - truth.y, _typical("epoch_errors")),
    "epoch_MSE": Quantity(
        lambda truth: np.mean(truth["epoch_errors"] ** 2), slips=_factor_missing("epoch_MSE"), is_step=True
    ),
    "gradient": Quantity(
        lambda truth: descent(truth).landscape.gradient(descent(truth).start),
        _gradient_size,
        _factor_missing("gradient"),
        is_step=True,
    ),
    "theta_next": _step(
        lambda truth: truth.cells["theta_start"] - descent(truth).rate * truth["gradient"],
        _typical("theta_next"),
    ),
}
