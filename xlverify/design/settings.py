"""The options that choose and tune a model. Kept free of numpy, so that --help is instant."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from xlverify.text import say
from xlverify.text.errors import InputError

ENGINES = ("ironcalc", "libreoffice", "gnumeric", "saved")
MODELS = ("linear", "ridge", "lasso", "elastic-net", "logistic", "time-series")
METHODS = ("auto", "normal", "qr", "svd", "gd")

MOST_EPOCHS = 10**10

_WHOLE = {
    "degree": (1, 20),
    "digits": (1, 15),
    "epochs": (0, MOST_EPOCHS),
    "lags": (0, 51),
    "season": (2, 52),
    "horizon": (1, 500),
}
_RANGES = {"learning_rate": (1e-100, 1e30), "alpha": (0, 1e30), "l1_ratio": (0, 1)}


@dataclass(frozen=True)
class Settings:
    model: str = "linear"
    method: str = "auto"
    intercept: bool = True
    degree: int = 1
    digits: int = 6
    sklearn: bool = False
    standardize: bool = False
    learning_rate: float | None = None
    epochs: int | None = None
    start: tuple[float, ...] = ()
    alpha: float | None = None
    l1_ratio: float | None = None
    positive: str | None = None
    time: str | None = None
    lags: int | None = None
    trend: bool = False
    season: int | None = None
    horizon: int | None = None
    guess: tuple[tuple[float, ...], ...] = ()
    true_theta: tuple[float, ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        """Settings from a caller or a workbook, each checked. None means the default."""
        known = [field.name for field in fields(cls)]
        for name in given:
            if name not in known:
                raise InputError(say("options.unknown", name=name, known=", ".join(known)))
        return cls(
            **{name: checked_setting(name, value) for name, value in given.items() if value is not None}
        )

    @property
    def file_tags(self) -> list[str]:
        return [self.model, self.method] if self.model == "linear" else [self.model]

    def changed(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]


def flag(name: str) -> str:
    return "--no-intercept" if name == "intercept" else "--" + name.replace("_", "-")


def checked_setting(name: str, value: Any) -> Any:
    if name in ("model", "method"):
        return one_of(name, value, MODELS if name == "model" else METHODS)
    if name in _WHOLE:
        return whole_number(name, value, *_WHOLE[name])
    if name in _RANGES:
        least, most = _RANGES[name]
        if not least <= number(name, value) <= most:
            raise InputError(say("options.range", option=flag(name), value=value, least=least, most=most))
        return number(name, value)
    if name in ("start", "true_theta"):
        return _numbers(name, value)
    if name in ("positive", "time"):
        return str(value)
    if name == "guess":
        return tuple(_numbers(name, line) for line in listed(value))
    return bool(value)


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if str(value).lower() not in choices:
        raise InputError(say("options.choice", option=flag(name), value=value, choices=", ".join(choices)))
    return str(value).lower()


def engine_names(given: object) -> list[str]:
    return [one_of("engine", name, ENGINES) for name in listed(given)] or ["ironcalc"]


def listed(value: Any) -> list[Any]:
    """A single value as a list of one."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def number(name: str, value: object) -> float:
    try:
        result = float(value if isinstance(value, Real) else str(value).replace("−", "-"))
    except (ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise InputError(say("options.number", option=flag(name), value=value))
    return result


def whole_number(name: str, value: object, least: int, most: int) -> int:
    result = number(name, value)
    if not (result.is_integer() and least <= result <= most):
        raise InputError(say("options.whole", option=flag(name), value=value, least=least, most=most))
    return int(result)


def _numbers(name: str, values: object) -> tuple[float, ...]:
    return tuple(
        number(name, each) for each in (values.split(",") if isinstance(values, str) else listed(values))
    )
