"""Regression step by step in live Excel formulas, checked by a spreadsheet engine against numpy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xlverify.errors import InputError
from xlverify.version import VERSION as __version__

if TYPE_CHECKING:
    from xlverify.building import build
    from xlverify.checks.verification import Verification
    from xlverify.classroom.assigning import assign
    from xlverify.classroom.grading import grade
    from xlverify.findings import Finding
    from xlverify.lessons.demo import demo
    from xlverify.timing import complexity
    from xlverify.verifying import verify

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
    "Finding": "findings",
    "Verification": "checks.verification",
    "assign": "classroom.assigning",
    "grade": "classroom.grading",
    "build": "building",
    "complexity": "timing",
    "demo": "lessons.demo",
    "verify": "verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
