"""The steps that a course teaches: those of the normal equation, and one epoch of descent."""

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.quantities.descent import OneEpochReference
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


QUANTITIES = {
    "y_coded": Quantity(lambda truth: truth.y, is_step=True),
    "y_target": Quantity(lambda truth: truth.y, is_step=True),
    "X_b": Quantity(
        lambda truth: truth.X,
        slips=[
            ("ones-last", lambda truth: np.roll(truth.X, -1, axis=1)),
            ("swapped-xy", lambda truth: np.c_[truth.X[:, :-1], truth.y]),
        ],
        is_step=True,
    ),
    "X_t": Quantity(lambda truth: truth.system.X.T, is_step=True),
    "XtX": Quantity(
        lambda truth: truth.system.products[:-1, :-1].astype(float), _by_diagonal("XtX"), is_step=True
    ),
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
    "Xty": Quantity(
        lambda truth: truth.system.products[:-1, -1].astype(float),
        lambda truth: np.sqrt(np.diag(truth["XtX"])) * truth.y_size,
        is_step=True,
    ),
    "epoch_predictions": Quantity(
        lambda truth: descent(truth).landscape.X @ descent(truth).start,
        _typical("epoch_predictions"),
        is_step=True,
    ),
    "epoch_errors": Quantity(
        lambda truth: truth["epoch_predictions"] - truth.y, _typical("epoch_errors"), is_step=True
    ),
    "epoch_MSE": Quantity(
        lambda truth: np.mean(truth["epoch_errors"] ** 2), slips=_factor_missing("epoch_MSE"), is_step=True
    ),
    "gradient": Quantity(
        lambda truth: descent(truth).landscape.gradient(descent(truth).start),
        _gradient_size,
        _factor_missing("gradient"),
        is_step=True,
    ),
    "theta_next": Quantity(
        lambda truth: truth.cells["theta_start"] - descent(truth).rate * truth["gradient"],
        _typical("theta_next"),
        is_step=True,
    ),
}
