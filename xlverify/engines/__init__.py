"""Spreadsheet engines, each a module with a `calculate` that follows `protocol.Engine`."""

from importlib import import_module
from typing import cast

from xlverify.engines.protocol import Engine


def load(name: str) -> Engine:
    return cast(Engine, import_module(f"{__name__}.{name}").calculate)
