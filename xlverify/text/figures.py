"""Numbers and lists as a reader wants them. A figure that is not zero is never shown as 0."""

import math
from collections.abc import Sequence
from typing import SupportsFloat
from unicodedata import combining, east_asian_width

from xlverify.text import say


def figure(value: SupportsFloat | None, digits: int = 6) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    value = float(value)
    if 10**digits <= abs(value) < 1e6 and not value.is_integer():
        value = float(f"{value:.{digits}g}")  # 500, not 5e2
    if value.is_integer() and abs(value) < (1e12 if digits > 1 else 1e6):
        return str(int(value)).replace("-", "−")
    return f"{value:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")


def some_of(items: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else say("common.and_more", shown=shown, more=len(items) - most)


def display_width(text: str) -> int:
    """In characters of a Latin font: Hangul and other wide characters take two."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(letter) else 2 if east_asian_width(letter) in "WF" else 1 for letter in text)
