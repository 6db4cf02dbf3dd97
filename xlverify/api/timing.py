"""Measure how the cost of least squares grows on this machine, and write a page about it."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.api.destination import claim
from xlverify.api.reporting import start_drawing
from xlverify.checks.exhibits import Exhibit, Layer, Listing, Plot
from xlverify.report.pages import render
from xlverify.text import say, speaking
from xlverify.text.figures import figure

# The shapes of X that are timed as each of its sides grows.
SHAPES = {
    "features": [(2048, features) for features in (32, 64, 128, 256, 512)],
    "rows": [(rows, 32) for rows in (2048, 4096, 8192, 16_384, 32_768, 65_536)],
}
# The textbook's exponents, in features and in rows.
TEXTBOOK = {"product": (2, 1), "inverse": (3, 0), "svd": (2, 1), "prediction": (1, 1)}
_SECONDS_EACH, _FEWEST_RUNS = 0.04, 3


@dataclass(frozen=True)
class Growth:
    operation: str
    growing: str
    sizes: Sequence[int]
    seconds: Sequence[float]
    textbook: int

    @property
    def exponent(self) -> float:
        """The slope of the least-squares line through log time against log size."""
        return float(np.polyfit(np.log(self.sizes), np.log(self.seconds), 1)[0])


@dataclass(frozen=True)
class Complexity:
    growths: Sequence[Growth]
    html: Path

    @property
    def table(self) -> Listing:
        return _table(self.growths)

    def as_json(self) -> dict[str, Any]:
        return {
            "html": str(self.html),
            "growths": [vars(each) | {"exponent": each.exponent} for each in self.growths],
        }


def complexity(*, out: str | os.PathLike[str] = "output", lang: str = "en") -> Complexity:
    """Time numpy's inverse, SVD and prediction at several sizes, which takes a few seconds."""
    with (
        speaking(lang),
        claim(Path(out), "complexity", f"complexity {lang}") as destination,
    ):
        growths = []
        for axis, (growing, shapes) in enumerate(SHAPES.items()):
            timings = [_timings(*shape) for shape in shapes]
            sizes = [shape[1 - axis] for shape in shapes]
            for name, exponents in TEXTBOOK.items():
                growths.append(
                    Growth(name, growing, sizes, [each[name] for each in timings], exponents[axis])
                )
        paragraphs = [
            say("complexity.method", rows=SHAPES["features"][0][0], features=SHAPES["rows"][0][1]),
            say("complexity.caution"),
        ]
        plots = [_plot(growing, [each for each in growths if each.growing == growing]) for growing in SHAPES]
        exhibits = [Exhibit(say("complexity.measured"), paragraphs, [_table(growths)], plots)]
        context = {"title": say("complexity.title"), "exhibits": exhibits, "pictures": start_drawing(plots)()}
        destination.write(destination.html, render("exhibits.html.j2", **context))
        return Complexity(growths, destination.html)


def _timings(rows: int, features: int) -> dict[str, float]:
    X: Array = np.random.default_rng(0).normal(size=(rows, features))
    product, theta = X.T @ X, np.ones(features)
    return {
        "product": _fastest(lambda: X.T @ X),
        "inverse": _fastest(lambda: np.linalg.inv(product)),
        "svd": _fastest(lambda: np.linalg.svd(X, full_matrices=False)),
        "prediction": _fastest(lambda: X @ theta),
    }


def _fastest(work: Callable[[], object]) -> float:
    runs: list[float] = []
    while len(runs) < _FEWEST_RUNS or (sum(runs) < _SECONDS_EACH and len(runs) < 200):
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return min(runs)


def _table(growths: Sequence[Growth]) -> Listing:
    rows = [
        [
            say(f"complexity.{each.operation}"),
            say(f"complexity.{each.growing}"),
            f"{each.exponent:.2f}",
            figure(each.textbook),
        ]
        for each in growths
    ]
    return Listing(
        [say(f"complexity.{key}") for key in ("operation", "growing", "exponent", "textbook")], rows, 2
    )


def _plot(growing: str, growths: Sequence[Growth]) -> Plot:
    layers = [
        Layer(
            "path",
            np.array(each.sizes, float),
            np.array(each.seconds),
            f"{say(f'complexity.{each.operation}')}: {each.exponent:.2f}",
        )
        for each in growths
    ]
    return Plot(
        growing,
        say(f"complexity.by_{growing}"),
        say(f"complexity.{growing}"),
        say("complexity.seconds"),
        layers,
        True,
        True,
    )
