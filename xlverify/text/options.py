"""Options as a user gives them, turned into values or into a message."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

from xlverify.text import say
from xlverify.text.errors import InputError


def flag(name: str) -> str:
    return "--no-intercept" if name == "intercept" else "--" + name.replace("_", "-")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if str(value).lower() not in choices:
        raise InputError(say("options.choice", option=flag(name), value=value, choices=", ".join(choices)))
    return str(value).lower()


def as_list(value: Any) -> list[Any]:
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
