"""The right answer, found without the workbook's steps, and how digits are counted against it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from xlverify.algebra.bounds import Array

MOST_DIGITS = 15.0
# A term that contributes less than this share of y is judged by its effect on the fitted values.
NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Reference:
    theta: Array
    # What each coefficient's error is measured against.
    scale: Array
    # Further routes to θ, by label, to show beside the reference.
    others: Mapping[str, Array] = field(default_factory=dict)
    condition: float = math.nan

    def digits(self, theta: Array) -> Array:
        """Each coefficient's correct digits, rounded down to a tenth."""
        with np.errstate(all="ignore"):
            error = np.abs(theta.ravel() - self.theta) / self.scale
            digits = np.nan_to_num(-np.log10(error), nan=0.0, posinf=MOST_DIGITS, neginf=0.0)
        return np.asarray(np.floor(10 * np.clip(digits, 0, MOST_DIGITS)) / 10)

    def fewest_digits(self, theta: Array) -> float:
        return float(self.digits(theta).min())


def error_scale(theta: Array, X: Array, y: Array) -> Array:
    lengths, y_length = np.linalg.norm(X, axis=0), np.linalg.norm(y) or 1.0
    is_negligible = np.abs(theta) * lengths < NEGLIGIBLE * y_length
    return np.where(is_negligible, y_length / np.where(lengths > 0, lengths, 1.0), np.abs(theta))
