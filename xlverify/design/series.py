"""Choose the rows of a time series, and put them in order."""

from dataclasses import dataclass, field

import numpy as np

from xlverify.algebra.bounds import Array, first_true
from xlverify.design.observations import (
    Observations,
    Selection,
    check_design,
    encoded,
    feature_columns,
    missing_cells,
    new_rows,
    target_column,
)
from xlverify.design.periods import Clock, in_order, read_clock
from xlverify.design.series_terms import SeriesDesign
from xlverify.design.settings import Settings
from xlverify.design.terms import Variable
from xlverify.tables.table import Column, Table, fold
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding

DEFAULT_HORIZON = 10
_TIME_NAMES = {
    "t",
    "time",
    "date",
    "year",
    "period",
    "quarter",
    "month",
    "week",
    "day",
    "날짜",
    "일자",
    "연도",
    "년도",
    "시점",
}


@dataclass(frozen=True)
class SeriesObservations(Observations):
    time_name: str = ""
    # The periods' names, and then those of the periods to forecast.
    periods: list[str] = field(default_factory=list)
    # Where period 1 lies on a plot's axis, and how far apart the periods are.
    axis: tuple[float, float] = (1.0, 1.0)


def observe_series(table: Table, selection: Selection, settings: Settings) -> SeriesObservations:
    time = table.find(settings.time) if settings.time else _evident_time(table, selection)
    others = [
        column for column in table.columns if column.is_numeric and not column.is_index and column is not time
    ]
    target = others[0] if selection.y is None and len(others) == 1 else target_column(table, selection.y)
    if target is time:
        raise InputError(say("problem.used_twice", column=target.name))
    categorical = [table.find(name) for name in selection.categorical]
    names = selection.x or selection.categorical
    used = [*(feature_columns(table, names, target, categorical) if names else []), target]
    table.refuse_doubts(used)
    is_category = [
        column is not target and (column in categorical or not column.is_numeric) for column in used
    ]
    missing = np.array(list(map(missing_cells, used, is_category)))

    rows = np.flatnonzero(~missing.any(axis=0) | (~missing_cells(time, True) if time else True))
    clock = (
        read_clock(table, time, rows) if time and len(rows) else Clock(rows + 1.0, lambda tick: f"{tick:.0f}")
    )
    order = in_order(table, time, clock, rows) if time else np.arange(len(rows))
    complete = np.flatnonzero(~missing[:, rows[order]].any(axis=0))
    if not len(complete):
        raise InputError(
            say("problem.no_rows", source=table.source, columns=", ".join(each.name for each in used))
        )
    order = order[complete[0] : complete[-1] + 1]
    rows, ticks = rows[order], clock.ticks[order]
    if gap := first_true(missing[:, rows].T):
        row, column = gap
        raise InputError(
            say(
                "problem.gap_in_series",
                source=table.source,
                row=table.row_numbers[rows[row]],
                column=used[column].name,
            )
        )

    # Without times, an empty row may be a missing period.
    spacing = np.diff(table.row_numbers[rows])
    if not time and len(set(spacing)) > 1:
        empty = table.row_numbers[rows[spacing.argmax()]] + 1
        raise InputError(say("problem.gap_in_series", source=table.source, row=empty, column=target.name))

    variables, columns = zip(*map(encoded, used, is_category, [rows] * len(used)), strict=True)
    design = SeriesDesign.of(variables[-1], (Variable("t"), *variables[:-1]), settings)
    X = np.c_[np.arange(1.0, len(rows) + 1), *columns[:-1]]
    check_design(design, X, columns[-1])
    if len(design.terms) == design.intercept:
        raise InputError(say("problem.no_series_terms"))
    if len(rows) - design.lags < len(design.terms):
        raise InputError(
            say("problem.short_series", rows=len(rows), lags=design.lags, terms=len(design.terms))
        )
    future = _future(design, selection, settings, len(rows))
    ticks = np.r_[ticks, ticks[-1] + clock.step * np.arange(1, max(len(future), 1) + 1)]

    left_out = [(int(number), say("problem.outside_series")) for number in np.delete(table.row_numbers, rows)]
    order_note = (
        say("problem.sorted_by", y=target.name, time=time.name)
        if time
        else say("problem.file_order", y=target.name)
    )
    remarks = [*table.remarks, Finding("columns-chosen", order_note)]
    if clock.skips_weekends:
        remarks.append(Finding("working-days", say("problem.working_days")))
    if not len(future):
        remarks.append(Finding("no-forecast", say("problem.no_future")))
    return SeriesObservations(
        source=table.source,
        design=design,
        X=X,
        y=columns[-1],
        row_numbers=table.row_numbers[rows],
        X_new=future,
        left_out=sorted([*table.skipped, *left_out]),
        remarks=remarks,
        time_name=time.name if time else "",
        periods=list(map(clock.name_of, ticks.tolist())),
        axis=(ticks[0] * clock.axis_unit, clock.step * clock.axis_unit) if clock.axis_unit else (1.0, 1.0),
    )


def _evident_time(table: Table, selection: Selection) -> Column | None:
    """A table that is listed newest first must not be fitted backwards for want of --time."""
    for column in table.columns:
        is_named = fold(column.name) in _TIME_NAMES and column.is_numeric
        if selection.y is not None and fold(selection.y) == fold(column.name):
            continue
        if column.is_dates or (is_named and _counts_rows(column.numbers())):
            return column
    return None


def _counts_rows(times: Array) -> bool:
    """Rising times with repeats, like the years of monthly data, leave the rows in the right order."""
    times = times[~np.isnan(times)]
    return len(np.unique(times)) == len(times) or bool((np.diff(times) <= 0).all() and times[0] > times[-1])


def _future(design: SeriesDesign, selection: Selection, settings: Settings, periods: int) -> Array:
    named = design.features[1:]
    if not named and selection.predict:
        raise InputError(say("problem.use_horizon"))
    values = (
        new_rows(named, selection.predict) if named else np.empty((settings.horizon or DEFAULT_HORIZON, 0))
    )
    if settings.horizon not in (None, len(values)):
        raise InputError(say("problem.future_values", horizon=settings.horizon, given=len(values)))
    return np.asarray(np.c_[periods + np.arange(1.0, len(values) + 1), values])
