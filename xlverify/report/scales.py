"""One axis of a plot: where values go, and its labelled ticks."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from xlverify.algebra.bounds import Array
from xlverify.text.figures import figure

_MARGIN = 0.05
_LOCATOR, _DECADES = MaxNLocator(6, steps=[1, 2, 5, 10]), MaxNLocator(6, integer=True)


class Scale:
    """Maps the range of some values onto the span from `start` to `end`."""

    def __init__(self, values: Sequence[Array], is_log: bool, start: float, end: float) -> None:
        self.is_log, self.start, self.end = is_log, start, end
        known = self._straightened(np.concatenate([np.zeros(0), *(np.ravel(each) for each in values)]))
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        margin = _MARGIN * (high - low if high - low > 1e-13 * abs(high) else abs(high) or 1)
        self._low, self._high = low - margin, high + margin
        # Timestamps differ only in their last digits, so they are shown from a round number.
        unit = 10.0 ** math.ceil(math.log10(self._high - self._low))
        self._offset = round(low / unit) * unit if not is_log and abs(low) > 1e4 * unit else 0.0

    def _straightened(self, values: Array) -> Array:
        return np.log10(np.where(values > 0, values, np.nan)) if self.is_log else values

    def _placed(self, straight: Array) -> Array:
        return self.start + (straight - self._low) / (self._high - self._low) * (self.end - self.start)

    def __call__(self, values: Array) -> Array:
        return self._placed(self._straightened(values))

    @property
    def offset_note(self) -> str:
        return f" {'−' if self._offset > 0 else '+'} {figure(abs(self._offset), 15)}" if self._offset else ""

    def ticks(self) -> dict[float, str]:
        low, high = self._low - self._offset, self._high - self._offset
        if not self.is_log:
            values = np.array(_LOCATOR.tick_values(low, high))
            values[np.abs(values) < 1e-9 * (high - low)] = 0
        elif high - low > 2.5:
            values = 10.0 ** np.array(_DECADES.tick_values(low, high))
        else:
            values = np.outer(10.0 ** np.arange(math.floor(low), high), [1, 2, 5]).ravel()
        places = self(values + self._offset).tolist()
        return {
            place: _label(value)
            for place, value in zip(places, values.tolist(), strict=True)
            if self.start <= place <= self.end
        }


def _label(value: float) -> str:
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        return figure(value, 7)
    digits, exponent = f"{value:.6e}".split("e")
    return f"{figure(float(digits), 7)}e{figure(int(exponent))}"
