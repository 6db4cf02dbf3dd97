"""The options that choose and tune a model. Kept free of numpy, so that --help is instant."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.options import as_list, flag, number, one_of, whole_number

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

    @property
    def is_descent(self) -> bool:
        return (self.model, self.method) == ("linear", "gd")

    def changed(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]


def checked_setting(name: str, value: Any) -> Any:
    if name == "model":
        return str(value).lower()
    if name == "method":
        return one_of(name, value, METHODS)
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
        return tuple(_numbers(name, line) for line in as_list(value))
    return bool(value)


def _numbers(name: str, values: object) -> tuple[float, ...]:
    return tuple(
        number(name, each) for each in (values.split(",") if isinstance(values, str) else as_list(values))
    )
