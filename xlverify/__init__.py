"""Regression step by step in live Excel formulas, checked by a spreadsheet engine against numpy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xlverify.text.errors import InputError
from xlverify.version import VERSION as __version__

if TYPE_CHECKING:
    from xlverify.api.assigning import assign
    from xlverify.api.building import build
    from xlverify.api.demo import demo
    from xlverify.api.grading import grade
    from xlverify.api.timing import complexity
    from xlverify.api.verifying import verify
    from xlverify.checks.verification import Verification
    from xlverify.text.findings import Finding

__all__ = [
    "Finding",
    "InputError",
    "Verification",
    "__version__",
    "assign",
    "build",
    "complexity",
    "demo",
    "grade",
    "verify",
]

# Imported on first use, so that --help does not wait for numpy.
_HOMES = {
    "Finding": "text.findings",
    "Verification": "checks.verification",
    "assign": "api.assigning",
    "build": "api.building",
    "complexity": "api.timing",
    "demo": "api.demo",
    "grade": "api.grading",
    "verify": "api.verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
