"""Whether a row's numbers are a statistic of other rows, and how easily that could be chance."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array

STATISTICS: dict[str, list[Callable[[Array], Any]]] = {
    "sum": [np.sum],
    "mean": [np.mean],
    "median": [np.median],
    "spread": [
        np.std,
        np.var,
        lambda values: np.std(values, ddof=1),
        lambda values: np.var(values, ddof=1),
        lambda values: np.std(values, ddof=1) / math.sqrt(len(values)),
        np.ptp,
    ],
    "least": [np.min],
    "greatest": [np.max],
    "quartile": [lambda values: np.quantile(values, 0.25), lambda values: np.quantile(values, 0.75)],
    "count": [len],
}
# What a column that does not join in, such as a rate beside counts, takes from the evidence.
_PRICE_OF_EXCEPTIONS = 30
_ALIKE = 0.999
_SAMPLE = 200
# Published figures are rounded one by one, so their total can be off by this share.
_ROUNDED_TOTAL = 0.002


class Coincidence(NamedTuple):
    statistic: str
    # Roughly the probability that a real observation would agree as well.
    chance: float
    is_in_every_column: bool


def best_coincidence(row: Array, others: Array, statistics: Collection[str]) -> Coincidence | None:
    """Each column may be any of the statistics, as where counts are added up and rates averaged."""
    compared, agreeing = 0, []
    for value, column in zip(row.tolist(), others.T, strict=True):
        known = column[np.isfinite(column)]
        if (
            math.isnan(value)
            or not len(known)
            or (np.ptp(known) == 0 and value == known[0] and len(known) > 1)
        ):
            continue
        compared += 1
        chances = [(_chance(value, known, statistic), statistic) for statistic in statistics]
        chance, statistic = min(chances)
        if math.isfinite(chance):
            agreeing.append((chance, statistic, column))
    if not agreeing:
        return None
    agreeing.sort(key=lambda entry: entry[0])
    together, counted = 1.0, list[Array]()
    # Of columns that go together, the likeliest coincidence brings the others with it.
    for chance, statistic, column in reversed(agreeing):
        if not any(_go_together(column, earlier, statistic) for earlier in counted):
            together *= chance
            counted.append(column)
    if len(agreeing) < compared:
        together *= _PRICE_OF_EXCEPTIONS * math.comb(compared, len(agreeing))
    return Coincidence(agreeing[0][1], together, len(agreeing) == compared)


def _chance(value: float, others: Array, statistic: str) -> float:
    """Infinite if the value is not that statistic, even allowing for rounding."""
    if len(others) < 2 and statistic != "sum":
        return math.inf
    miss = min(abs(value - function(others)) for function in STATISTICS[statistic])
    if not miss <= 0.5 + _ROUNDED_TOTAL * abs(value):
        return math.inf
    allowed = _last_place(np.array([value])) / 2
    if statistic == "sum":
        allowed = min(_last_place(others) * math.sqrt(len(others)), _ROUNDED_TOTAL * abs(value))
    if not miss <= allowed + 1e-12 * abs(value) < math.inf:
        return math.inf
    step, spread = _common_step(others), 2.5 * float(others.std()) or abs(value)
    if statistic == "sum":
        times_the_largest = abs(value) / (np.abs(others).max() or 1)
        if times_the_largest <= 1 or _goes_on_doubling(value, others):
            return 1.0
        return float(max(step, 2 * miss) / abs(value) / times_the_largest**3)
    if statistic == "count" or (value in others and statistic != "mean"):
        return 1.0
    is_exact = miss <= 1e-12 * abs(value)
    window = (step / len(others) if is_exact else 2 * allowed) * len(STATISTICS[statistic])
    return min(window / (spread or 1), 1.0)


def _goes_on_doubling(value: float, others: Array) -> bool:
    """In a dilution series, each value is about the sum of all before it."""
    return len(others) > 3 and np.allclose(np.sort(others)[-4:], value / np.array([16, 8, 4, 2]), rtol=0.05)


def _last_place(values: Array) -> float:
    """1 for whole numbers, 0.01 for numbers with two decimals."""
    shifted = values[:_SAMPLE, None] * 10.0 ** np.arange(12)
    is_whole = (np.abs(shifted - shifted.round()) <= 1e-14 * np.abs(shifted)).all(axis=0)
    return float(10.0 ** -is_whole.argmax()) if is_whole.any() else 0.0


def _common_step(values: Array) -> float:
    """Masses of 100, 200 and 300 g could have gone on with only a few other values."""
    unit = _last_place(values)
    return unit * math.gcd(*(round(value / unit) for value in values[:_SAMPLE].tolist())) if unit else 0.0


def _go_together(one: Array, other: Array, statistic: str) -> bool:
    """Proportional columns make one coincidence, not two. For a mean, any straight line does."""
    pair = np.nan_to_num([one, other])
    if statistic != "sum":
        pair -= pair.mean(axis=1, keepdims=True)
    return bool(abs(pair[0] @ pair[1]) >= _ALIKE * np.linalg.norm(pair, axis=1).prod())
