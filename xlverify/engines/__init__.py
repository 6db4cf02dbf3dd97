"""Spreadsheet engines, each a module with a `calculate` that follows `protocol.Engine`."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from xlverify.text.options import as_list, one_of

if TYPE_CHECKING:
    from xlverify.engines.protocol import Engine

ENGINES = ("ironcalc", "libreoffice", "gnumeric", "saved")


def engine_names(given: object) -> list[str]:
    return [one_of("engine", name, ENGINES) for name in as_list(given)] or ["ironcalc"]


def load(name: str) -> "Engine":
    return cast("Engine", import_module(f"{__name__}.{name}").calculate)
