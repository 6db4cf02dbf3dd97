"""Each student's own data, from the seed and their ID alone."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.observations import Observations
from xlverify.text import say
from xlverify.text.errors import InputError

# Of the design with columns of unit length. The normal equation then keeps about ten digits.
WORST_CONDITION = 1000
_TRIES = 300
# With fewer rows than this to spare, too many students would draw the same sample.
_SPARE_ROWS = 15


class Variants:
    """Real rows from a large table. Otherwise a new y near its fit, and a lone feature moved a little."""

    def __init__(self, data: Observations, rows: int, seed: int) -> None:
        self._data, self._rows, self._seed = data, rows, seed
        self.is_sample = rows >= 8 and len(data.y) >= max(2 * rows, rows + _SPARE_ROWS)
        X = data.design.matrix(data.X)
        lengths = np.linalg.norm(X, axis=0) + 1e-300
        self._theta = np.linalg.lstsq(X / lengths, data.y)[0] / lengths
        self._noise = max(float(np.std(data.y - X @ self._theta)), 0.1 * float(data.y.std()))

    def of(self, student: str, given: Mapping[str, Any] | None) -> Observations:
        """`given` is the student's entry in the manifest, if they have a handout already."""
        if given:
            return self._with(np.array(given["X"]), np.array(given["y"]))
        key = hashlib.sha256(f"{self._seed}\0{student}".encode()).digest()
        # Unlike default_rng, RandomState promises the same numbers in every version of numpy.
        random = np.random.RandomState(np.frombuffer(key, "<u4"))
        for _ in range(_TRIES):
            variant = self._draw(random)
            X = variant.design.matrix(variant.X)
            lengths = np.linalg.norm(X, axis=0)
            if (
                np.ptp(variant.y) > 0
                and lengths.min() > 1e-5
                and np.linalg.cond(X / lengths) <= WORST_CONDITION
            ):
                return variant
        raise InputError(say("classroom.ill_conditioned", rows=self._rows))

    def _draw(self, random: np.random.RandomState) -> Observations:
        data = self._data
        chosen = np.sort(np.resize(random.permutation(len(data.y)), self._rows))
        X, y = data.X[chosen], data.y[chosen]
        if not self.is_sample:
            # Several features keep their real rows, since one may be another's square, or share of a total.
            if data.design.is_one_curve and len(np.unique(data.X)) > min(2, len(data.X) - 1):
                X = _tidy(X + random.normal(0, 0.15 * data.X.std(), X.shape), data.X)
            y = _tidy(data.design.matrix(X) @ self._theta + random.normal(0, self._noise, len(X)), data.y)
        return self._with(X, y)

    def _with(self, X: Array, y: Array) -> Observations:
        return replace(self._data, X=X, y=y, row_numbers=np.arange(1, len(y) + 1), left_out=())


def _tidy(values: Array, original: Array) -> Array:
    """Folded back into the column's range, and rounded to about three digits of its spread."""
    low, high, spread = original.min(), original.max(), original.std() or 1
    values = np.clip(high - np.abs(high - low - np.abs(values - low)), low, high)
    # In a small table, whole numbers would give several students the same data.
    stays_whole = len(original) >= 8 and spread >= 5 and (original == original.round()).all()
    places = 2 - int(np.floor(np.log10(spread)))
    return np.asarray(values.round(min(places, 0) if stays_whole else places))
