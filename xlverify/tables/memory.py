"""Data that is already in Python: DataFrames, mappings, arrays and lists of rows."""

import sys
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import numpy as np

from xlverify.tables.cells import Cell, quoted
from xlverify.tables.headings import ColumnName, default_headings, headings_from
from xlverify.tables.limits import check_shape
from xlverify.text import say
from xlverify.text.errors import InputError


def read_memory(data: Any, source: str, header: bool | None) -> tuple[list[ColumnName], list[list[Cell]]]:
    # Whoever has a DataFrame has imported pandas, and nobody else should wait for it.
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return _from_frame(pandas.DataFrame(data), source)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return _from_mapping(data, source)
    return _from_rows(data, source, header)


def _from_frame(frame: Any, source: str) -> tuple[list[ColumnName], list[list[Cell]]]:
    check_shape(source, *frame.shape)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [level for level in levels if level.name is not None or hasattr(level, "year")]
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    headings = headings_from(["index" if level.name is None else str(level.name) for level in levels] + names)
    headings[: len(levels)] = [ColumnName(heading.name, is_index=True) for heading in headings[: len(levels)]]
    return headings, [_cells(values) for values in (*levels, *(column for _, column in frame.items()))]


def _from_mapping(data: Mapping[Any, Any], source: str) -> tuple[list[ColumnName], list[list[Cell]]]:
    columns: list[list[Cell]] = []
    for name, values in data.items():
        if not _is_sequence(values):
            raise InputError(say("data.not_a_column", name=quoted(str(name))))
        check_shape(source, len(values), len(data))
        if columns and len(values) != len(columns[0]):
            raise InputError(
                say(
                    "data.uneven_columns", name=quoted(str(name)), count=len(values), expected=len(columns[0])
                )
            )
        columns.append(_cells(values))
    return headings_from([str(name) for name in data]), columns


def _from_rows(data: Any, source: str, header: bool | None) -> tuple[list[ColumnName], list[list[Cell]]]:
    if isinstance(data, np.ndarray) and data.ndim == 2:
        check_shape(source, *data.shape)
        columns = [_cells(np.ravel(column)) for column in data.T]
    else:
        if not _is_sequence(data) or not all(map(_is_sequence, data)):
            raise InputError(say("data.not_rows", kind=type(data).__name__))
        width = len(next(iter(data), ()))
        check_shape(source, len(data), width)
        for number, row in enumerate(data, 1):
            if len(row) != width:
                raise InputError(say("data.uneven_rows", row=number, count=len(row), expected=width))
        columns = [_cells(column) for column in zip(*data, strict=True)]
    if header and len(data):
        return headings_from([column[0] for column in columns]), [column[1:] for column in columns]
    return default_headings(len(columns)), columns


def _is_sequence(values: Any) -> bool:
    is_flat = getattr(values, "ndim", 1) == 1
    return is_flat and hasattr(values, "__len__") and not isinstance(values, str | bytes | Mapping | set)


def _cells(values: Any) -> list[Cell]:
    is_numbers = isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "fiu"
    if is_numbers and not np.ma.isMaskedArray(values):
        return list(values.tolist())
    return [_cell(value) for value in values]


def _cell(value: Any) -> Cell:
    if value is None or value is np.ma.masked:
        return ""
    if isinstance(value, np.datetime64):
        return _cell(value.astype("datetime64[us]").item())
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    value = getattr(value, "start_time", value)  # a pandas Period
    if isinstance(value, datetime):
        return "" if value != value else datetime.combine(value.date(), value.timetz())  # NaT is a datetime
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    return str(value)
