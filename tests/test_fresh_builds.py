"""On realistic columns, a fresh build is never a mismatch, whatever the model."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import SWEEP

import xlverify

FREQUENCIES = ["h", "D", "B", "W", "MS", "ME", "QS", "QE", "YS", "YE", "2QE", "15min"]
COLUMNS = {
    "unix seconds": lambda random, n: (
        1_700_000_000 + np.sort(random.choice(10 ** random.integers(3, 8), n, False))
    ),
    "unix milliseconds": lambda random, n: 1.7e12 + np.cumsum(random.integers(1, 10**5, n)),
    "day numbers": lambda random, n: 45_000 + np.arange(n),
    "dates as digits": lambda random, n: (
        pd.date_range("2024-11-20", periods=n).strftime("%Y%m%d").astype(int)
    ),
    "years": lambda random, n: random.integers(1990, 2026, n),
    "ids": lambda random, n: 202_700_000 + random.permutation(n),
    "latitude": lambda random, n: random.normal(37.5, 10.0 ** -random.integers(1, 4), n).round(6),
    "longitude": lambda random, n: random.normal(-122.3, 0.02, n).round(5),
    "won": lambda random, n: (random.lognormal(19, 1, n)).round(-4),
    "dollars": lambda random, n: random.lognormal(4, 1, n).round(2),
    "rates": lambda random, n: random.uniform(0, 1e-4, n).round(8),
    "counts": lambda random, n: random.poisson(2, n),
    "groups": lambda random, n: random.choice(["1-2", "3-4", "5+"], n),
}
MODELS = [
    {},
    {"degree": 2},
    {"intercept": False},
    *({"method": method} for method in ("normal", "qr", "svd", "gd")),
    {"method": "gd", "learning_rate": 1e-3, "epochs": 500},
    *(
        {"model": model, "standardize": scaled}
        for model in ("ridge", "lasso", "elastic-net", "logistic")
        for scaled in (False, True)
    ),
    {"model": "time-series"},
    {"model": "time-series", "trend": True, "season": 4, "lags": 1},
]


def problem(seed):
    random, options = np.random.default_rng(seed), dict(MODELS[seed % len(MODELS)])
    rows = int(random.integers(14, 70))
    table = {
        name: np.asarray(COLUMNS[name](random, rows))
        for name in random.choice(list(COLUMNS), random.integers(1, 4), False).tolist()
    }
    numeric = [(each - each.mean()) / (each.std() or 1) for each in table.values() if each.dtype.kind in "if"]
    signal = sum(random.normal() * each for each in numeric) + random.normal(
        0, random.choice([1, 1, 0.01]), rows
    )
    if options.get("model") == "logistic":
        return table | {"y": signal + 2 * random.normal(size=rows) > 0}, options | {"x": list(table)}
    table["y"] = (random.choice([0, 50, 2e6]) + random.choice([1, 1e4]) * signal).round(random.integers(1, 4))
    if options.get("model") != "time-series":
        return table, options | {"x": list(table)[:-1]}
    frequency = FREQUENCIES[seed // len(MODELS) % len(FREQUENCIES)]
    return {"date": pd.date_range("1990-03-31", periods=rows, freq=frequency), "y": table["y"]}, options


@pytest.mark.parametrize("first", SWEEP)
def test_a_fresh_build_is_never_a_mismatch(quick, first):
    verdicts = []
    for seed in range(first, first + 40):
        table, options = problem(seed)
        try:
            result = quick.build(table, "y", **options)
        except xlverify.InputError as error:
            assert re.search("separated|collinear|constant", str(error)), (seed, error)
            continue
        assert result.verdict in ("verified", "unreliable"), (seed, result.findings)
        assert result.verdict == "verified" or options.get("method", "qr") != "qr" or "model" in options, (
            seed,
            result.findings,
        )
        verdicts.append(result.verdict)
    assert verdicts.count("verified") >= 28


@pytest.mark.parametrize("frequency", FREQUENCIES)
def test_dates_of_every_frequency(quick, frequency):
    table = {
        "date": pd.date_range("2001-05-31", periods=14, freq=frequency),
        "y": np.sin(np.arange(14.0) ** 2),
    }
    assert quick.build(table, model="time-series").verdict == "verified"


def test_very_small_numbers_that_linest_takes_for_zeros(quick):
    metres = np.array([405, 436, 492, 546, 578, 630]) * 1e-9
    result = quick.build({"wavelength": metres, "volts": [1.2, 1.0, 0.71, 0.45, 0.33, 0.15]})
    assert result.verdict == "verified", result.findings


def test_a_singular_value_too_small_to_keep(quick):
    random = np.random.default_rng(1)
    table = {"id": 2023100000.0 + random.permutation(60)[:13], "y": random.integers(1, 9, 13)}
    result = quick.build(table, method="svd", degree=3)
    assert result.verdict == "unreliable", result.findings


def test_residuals_beside_a_large_offset(quick):
    random = np.random.default_rng(2)
    x = random.normal(size=30).round(2)
    table = {"x": x, "y": (1e7 + x + 1e-5 * random.normal(size=30)).round(6)}
    assert quick.build(table, model="elastic-net", alpha=1e-7, standardize=True).verdict != "mismatch"
