"""How the liveness check changes inputs: every cell moves, and the problem stays of the same kind."""

from collections.abc import Mapping, Sequence

import numpy as np

from xlverify.algebra.blocks import Nudge
from xlverify.algebra.bounds import Array


def jitter(levels: Mapping[int, Sequence[str]] | None = None) -> Nudge:
    """Add noise to each number, in proportion to its column's spread, and rotate the categories."""

    def nudge(values: Array, random: np.random.Generator) -> Array:
        spread = values.std(axis=0) + 1e-3 * np.abs(values).max(axis=0)
        moved = values + np.where(spread > 0, spread, 1.0) * random.uniform(0.05, 0.3, values.shape)
        for column, names in (levels or {}).items():
            moved[:, column] = (values[:, column] + 1) % len(names)
        return np.asarray(moved)

    return nudge


def scaled(factor: float, shift: float = 0.0) -> Nudge:
    return lambda values, _: values * factor + shift
