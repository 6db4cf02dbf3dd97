"""Put the rows of a series in order of time, and make sure that no period is missing or repeated."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array
from xlverify.tables.table import Column, Table
from xlverify.text import say
from xlverify.text.errors import InputError

_MONDAY = datetime(2001, 1, 1)
# Decimal years such as 1949.083 are evenly spaced only to about this share of a step.
_UNEVEN = 0.15


@dataclass(frozen=True)
class Clock:
    """Each row's time as a number on which the periods are evenly spaced."""

    ticks: Array
    name_of: Callable[[float], str]
    # A tick on the axis of a plot, or 0 if the axis should just count periods.
    axis_unit: float = 0.0
    skips_weekends: bool = False

    @property
    def step(self) -> float:
        gaps = np.diff(np.unique(self.ticks))
        return float(gaps[gaps < gaps.min() * (1 + _UNEVEN)].mean()) if len(gaps) else 1.0

    @property
    def is_regular(self) -> bool:
        return bool((np.abs(np.diff(np.sort(self.ticks)) / self.step - 1) < _UNEVEN).all())


def read_clock(table: Table, column: Column, rows: NDArray[np.intp]) -> Clock:
    """The clock of some rows. Numbers such as 202512 and 202601 may turn out to be dates."""
    labels = column.labels()
    for row in rows.tolist():
        if labels[row] is None:
            raise InputError(
                say("problem.no_time", source=table.source, row=table.row_numbers[row], column=column.name)
            )
    numeric = None
    if column.is_numeric and not column.is_dates:
        numeric = Clock(column.numbers()[rows], lambda tick: f"{tick:.12g}", 1.0)
        if numeric.is_regular and not _looks_like_dates(numeric.ticks):
            return numeric
    try:
        dates = column.dates()
    except InputError:
        if numeric:
            return numeric
        raise
    clock = _calendar([date for row in rows.tolist() if (date := dates[row])])
    return numeric if numeric and not clock.is_regular and not _looks_like_dates(numeric.ticks) else clock


def _looks_like_dates(ticks: Array) -> bool:
    return bool(
        ((ticks > 1900_00) & (ticks < 2100_00)).all() or ((ticks > 1900_00_00) & (ticks < 2100_00_00)).all()
    )


def _calendar(dates: list[datetime]) -> Clock:
    seconds = np.array([(date.replace(tzinfo=None) - _MONDAY).total_seconds() for date in dates])
    days, gaps = seconds / 86_400, np.diff(np.unique(seconds)) / 86_400
    months = np.array([12.0 * date.year + date.month - 1 for date in dates])
    if len(gaps) and gaps.min() >= 26 and not (np.ptp(gaps) == 0 and gaps[0] % 7 == 0 and len(gaps) > 1):
        is_quarterly = np.gcd.reduce(np.diff(months).astype(int)) == 3
        return Clock(months, _quarter if is_quarterly else _month, (np.ptp(months) >= 36) / 12)
    if np.ptp(seconds % 86_400):
        return Clock(
            seconds, lambda tick: str(_MONDAY + timedelta(seconds=round(tick))).removeprefix("1900-01-01 ")
        )
    days = np.floor(days)
    if len(gaps) and gaps.min() == 1 and (gaps == 3).any() and (days % 7 < 5).all():
        return Clock(
            days // 7 * 5 + days % 7,
            lambda tick: _day(round(tick) // 5 * 7 + round(tick) % 5),
            skips_weekends=True,
        )
    return Clock(days, _day)


def _quarter(months: float) -> str:
    return f"{round(months) // 12}Q{round(months) % 12 // 3 + 1}"


def _month(months: float) -> str:
    return f"{round(months) // 12}-{round(months) % 12 + 1:02}"


def _day(days: float) -> str:
    return (_MONDAY + timedelta(days=round(days))).date().isoformat()


def in_order(table: Table, column: Column, clock: Clock, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """The positions that sort the rows by time. Closing up a gap would shift every lag, so it is an error."""
    order = np.argsort(clock.ticks, kind="stable")
    ticks, numbers = clock.ticks[order], table.row_numbers[rows[order]]
    gaps = np.diff(ticks) / clock.step
    is_odd = np.abs(gaps - 1) >= _UNEVEN
    if not is_odd.any():
        return order
    at, key = int(is_odd.argmax()), "uneven_periods"
    if abs(gaps[at] - round(gaps[at])) < _UNEVEN:
        key = "missing_period" if gaps[at] else "repeated_period"
    before, after, missing = map(clock.name_of, (ticks[at], ticks[at + 1], ticks[at] + clock.step))
    places = {"source": table.source, "column": column.name, "first": numbers[at], "second": numbers[at + 1]}
    raise InputError(say(f"problem.{key}", before=before, after=after, missing=missing, **places))
