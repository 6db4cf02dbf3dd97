"""The built-in lessons: data and options. Their words are under "lessons" in the text catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xlverify.text import knows, say
from xlverify.text.errors import InputError
from xlverify.text.findings import Verdict

# New York State Department of Conservation and US National Weather Service, 1973, from R's datasets.
AIR_QUALITY = Path(__file__).with_name("airquality.csv")


class Run(NamedTuple):
    options: Mapping[str, Any]
    verdict: Verdict = "verified"
    suffix: str = ""


@dataclass(frozen=True)
class Lesson:
    data: Any
    runs: tuple[Run, ...]

    def translated(self) -> "Lesson":
        """With made-up columns and labels in the reader's language."""
        if not isinstance(self.data, Mapping):
            return self
        data = {_word(name): list(map(_word, values)) for name, values in self.data.items()}
        runs = [
            run._replace(options={name: _word(value) for name, value in run.options.items()})
            for run in self.runs
        ]
        return Lesson(data, tuple(runs))


def _word(value: Any) -> Any:
    key = f"lessons.words.{value}"
    return say(key) if isinstance(value, str) and knows(key) else value


def unknown_lesson(name: str) -> InputError:
    nearest = get_close_matches(name.lower(), LESSONS, 1, 0)[0]
    return InputError(say("lessons.unknown", name=name, nearest=nearest, names=", ".join(LESSONS)))


def lesson(data: Any, verdict: Verdict = "verified", **options: Any) -> Lesson:
    return Lesson(data, (Run(options, verdict),))


def _noisy_line() -> dict[str, Any]:
    random = np.random.RandomState(42)
    x = 2 * random.rand(100)
    return {"x": x, "y": 4 + 3 * x + random.randn(100)}


def _bent() -> dict[str, Any]:
    random = np.random.RandomState(3)
    x = random.uniform(-3, 3, 40).round(2)
    return {"x": x, "y": (2 + x + 0.5 * x**2 + random.normal(0, 0.8, 40)).round(2)}


def _years() -> dict[str, Any]:
    random = np.random.RandomState(4)
    year = np.arange(2000, 2025)
    index = 100 + 0.02 * (year - 2012) ** 3 - 0.1 * (year - 2012) ** 2 + random.normal(0, 2, 25)
    return {"year": year, "price index": index.round(1)}


def _alike(seed: int, slopes: list[float], likeness: float) -> dict[str, Any]:
    """Thirty rows whose features share a common part, and y = 5 + X·slopes + noise."""
    random = np.random.RandomState(seed)
    X = (likeness * random.randn(30, 1) + (1 - likeness) * random.randn(30, len(slopes))).round(2)
    columns = {f"x{number}": column for number, column in enumerate(X.T, 1)}
    return columns | {"y": (5 + X @ slopes + random.randn(30)).round(2)}


def _quarterly() -> dict[str, Any]:
    random, t = np.random.RandomState(8), np.arange(32)
    sales = 80 + 1.2 * t + np.array([-25, 5, -5, 35])[t % 4] + random.normal(0, 4, 32)
    sales[0] += 0.6 * 230
    for quarter in t[1:]:
        sales[quarter] += 0.6 * sales[quarter - 1]
    return {"quarter": [f"{2017 + at // 4}Q{at % 4 + 1}" for at in t], "sales": sales.round()}


_OZONE_DESCENT = {"y": "Ozone", "x": "Temp", "predict": [75], "method": "gd", "start": [0.5, 0.5]}

LESSONS = {
    "three-points": lesson(
        {"x": [1.09521816, 1.40637785, 1.06414927], "y": [6.00397116, 8.4618674, 9.23386642]}
    ),
    "noisy-line": lesson(_noisy_line(), predict=[0, 2], true_theta=[4, 3]),
    "study-hours": lesson(
        {
            "hours": [1, 2, 3, 4, 5, 7, 8, 10, 12, 13, 14, 15, 18, 20, 25, 28, 30],
            "score": [5, 7, 20, 31, 40, 44, 46, 49, 60, 62, 70, 80, 85, 91, 92, 97, 98],
        },
        guess=[(-7, 5), (-10, 4), (3, 2), (8, 1)],
    ),
    "ozone": lesson(AIR_QUALITY, y="Ozone", x="Temp", predict=[75]),
    "multiple": lesson(AIR_QUALITY, y="Ozone", x=["Solar.R", "Wind", "Temp"], predict=[(200, 10, 75)]),
    "polynomial": lesson(_bent(), degree=2, predict=[1.5], true_theta=[2, 1, 0.5]),
    "ill-conditioned": lesson(_years(), degree=3, predict=[2025]),
    "collinear": lesson(
        {
            "reading": [2, 4, 3, 6, 5, 8, 7, 9],
            "exercises": [1, 1, 4, 2, 6, 3, 7, 5],
            "total": [3, 5, 7, 8, 11, 11, 14, 14],
            "score": [48, 55, 63, 62, 78, 73, 88, 85],
        },
        y="score",
        method="svd",
        predict=[(5, 5, 10)],
    ),
    "descent-line": lesson(
        {"x": [1, 2, 3, 4, 5], "y": [3, 5, 7, 9, 11]},
        "unreliable",
        method="gd",
        learning_rate=1e-4,
        epochs=300_000,
        start=[0.74022404, 0.15304435],
        predict=[7],
    ),
    "descent-ozone": Lesson(
        AIR_QUALITY,
        (
            Run(_OZONE_DESCENT | {"learning_rate": 1e-4, "epochs": 300_000}, "unreliable"),
            Run(
                _OZONE_DESCENT | {"learning_rate": 0.1, "epochs": 100, "standardize": True},
                suffix="-standardized",
            ),
        ),
    ),
    "ridge": lesson(_alike(7, [1, 1, 1], 0.95), model="ridge", true_theta=[5, 1, 1, 1]),
    "lasso": lesson(
        _alike(2, [3, 0, -2, 0, 0], 0.1), model="lasso", alpha=0.3, true_theta=[5, 3, 0, -2, 0, 0]
    ),
    "elastic-net": lesson(
        _alike(7, [1, 1, 1], 0.95), model="elastic-net", alpha=0.1, true_theta=[5, 1, 1, 1]
    ),
    "logistic": lesson(
        {
            "hours": [1, 2, 2, 3, 4, 4, 5, 5, 6, 7, 7, 8, 9, 10, 11, 12],
            "result": ["pass" if passed == "1" else "fail" for passed in "0000100101101111"],
        },
        y="result",
        model="logistic",
        predict=[6],
    ),
    "time-series": lesson(
        _quarterly(), y="sales", model="time-series", time="quarter", trend=True, season=4, lags=1, horizon=8
    ),
}
