"""Choose a table's columns and rows, and turn them into numbers for a design."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array
from xlverify.design.settings import Settings
from xlverify.design.terms import MOST_TERMS, Design, Variable
from xlverify.tables.table import Column, Table, fold
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.figures import figure, some_of
from xlverify.text.findings import Finding
from xlverify.text.names import cell_text
from xlverify.text.options import as_list, number

MOST_LEVELS = 30
MOST_PREDICTIONS = 1000
# Sums of squares, and products of two of them, must stay inside the range of a double.
LARGEST_EXPONENT = 70


@dataclass(frozen=True)
class Selection:
    y: str | None = None
    x: Sequence[str] = ()
    categorical: Sequence[str] = ()
    predict: Sequence[Any] = ()


@dataclass(frozen=True)
class Observations:
    source: str
    design: Design
    X: Array
    y: Array
    row_numbers: NDArray[np.int64]
    X_new: Array
    # Rows left out, as (row, reason), and remarks on how the table was read.
    left_out: Sequence[tuple[int, str]] = ()
    remarks: Sequence[Finding] = ()


def observe(
    table: Table, selection: Selection, settings: Settings, two_classes: bool = False
) -> Observations:
    target = target_column(table, selection.y)
    if not (two_classes or target.is_numeric) and len(set(target.labels()) - {None}) == 2:
        raise InputError(say("problem.try_logistic", column=target.name))
    categorical = [table.find(name) for name in selection.categorical]
    features = feature_columns(table, selection.x, target, categorical)
    used = [*features, target]
    table.refuse_doubts(used)
    is_category = [column in categorical or not column.is_numeric for column in features] + [two_classes]
    missing = [missing_cells(column, text) for column, text in zip(used, is_category, strict=True)]
    kept = ~np.any(missing, axis=0)
    if not kept.any():
        raise InputError(say("problem.no_rows", source=table.source, columns=_names(used)))
    rows = np.flatnonzero(kept)
    last = _classes(target, rows, settings.positive) if two_classes else encoded(target, False, rows)
    variables, columns = zip(*map(encoded, features, is_category, [rows] * len(features)), last, strict=True)
    design = Design(variables[-1], variables[:-1], settings.intercept, settings.degree)
    X, y = np.array(columns[:-1]).T, columns[-1]
    check_design(design, X, y)

    left_out = [*table.skipped]
    for row in np.flatnonzero(~kept).tolist():
        empty = [column for column, gaps in zip(used, missing, strict=True) if gaps[row]]
        left_out.append((int(table.row_numbers[row]), say("problem.missing_in", columns=_names(empty))))
    remarks = table.remarks
    if selection.y is None or not selection.x:
        remarks.append(Finding("columns-chosen", say("problem.chosen", y=target.name, x=_names(features))))
    X_new = new_rows(design.features, selection.predict)
    return Observations(table.source, design, X, y, table.row_numbers[kept], X_new, sorted(left_out), remarks)


def _names(columns: Sequence[Column]) -> str:
    return some_of([f'"{column.name}"' for column in columns], 25)


def target_column(table: Table, name: str | None) -> Column:
    if name is not None:
        return table.find(name)
    if any(fold(column.name) == "y" for column in table.columns):
        return table.find("y")
    numeric = [column for column in table.columns if column.is_numeric and not column.is_index]
    if len(numeric) != 2:
        raise InputError(say("problem.which_target", source=table.source, columns=_names(table.columns)))
    return numeric[1]


def feature_columns(
    table: Table, names: Sequence[str], target: Column, categorical: list[Column]
) -> list[Column]:
    features = [table.find(name) for name in names] or [
        column
        for column in table.columns
        if column is not target and (column in categorical or (not column.is_index and column.is_numeric))
    ]
    features += [column for column in dict.fromkeys(categorical) if column not in (*features, target)]
    if not features:
        raise InputError(say("problem.no_features", source=table.source, columns=_names(table.columns)))
    for index, column in enumerate(features):
        if column is target or column in features[:index]:
            raise InputError(say("problem.used_twice", column=column.name))
    return features


def missing_cells(column: Column, is_category: bool) -> NDArray[np.bool_]:
    if is_category:
        return np.array([label is None for label in column.labels()])
    return np.isnan(column.numbers())


def _labels(column: Column, rows: NDArray[np.intp]) -> list[str]:
    """1 and 1.0 are the same label."""
    labels = column.labels()
    return [re.sub(r"^(-?\d+)\.0*$", r"\1", cell_text(labels[row] or "")) for row in rows.tolist()]


def _classes(column: Column, rows: NDArray[np.intp], positive: str | None) -> tuple[Variable, Array]:
    """The target's two labels. The later in sorted order is 1, unless `positive` names the other."""
    found = sorted({label.casefold(): label for label in _labels(column, rows)}.values())
    if len(found) != 2:
        raise InputError(
            say("problem.not_two_classes", column=column.name, count=len(found), labels=some_of(found, 6))
        )
    variable, codes = encoded(column, True, rows)
    if positive is not None and _new_value(variable, positive, "positive") == 0:
        return variable._replace(levels=variable.levels[::-1]), 1 - codes
    return variable, codes


def encoded(column: Column, is_category: bool, rows: NDArray[np.intp]) -> tuple[Variable, Array]:
    name = cell_text(column.name)
    if not is_category:
        return Variable(name), column.numbers()[rows]
    if column.is_dates:
        raise InputError(say("problem.dates_as_feature", column=name))
    labels = _labels(column, rows)
    # A spreadsheet's = ignores letter case, so "yes" and "Yes" are one level, spelt as it first was.
    spellings = {label.casefold(): label for label in reversed(labels)}
    if len(spellings) > MOST_LEVELS:
        raise InputError(
            say("problem.too_many_levels", column=name, levels=len(spellings), limit=MOST_LEVELS)
        )
    if len(spellings) == 1:
        raise InputError(say("problem.constant", column=name, value=labels[0]))
    order = {key: code for code, key in enumerate(sorted(spellings, key=_level_order))}
    codes = np.array([order[label.casefold()] for label in labels], dtype=float)
    return Variable(name, tuple(spellings[key] for key in order)), codes


def _level_order(level: str) -> tuple[float, str]:
    return float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf, level


def check_design(design: Design, X: Array, y: Array) -> None:
    if len(design.terms) > MOST_TERMS:
        raise InputError(say("problem.too_many_terms", terms=len(design.terms), limit=MOST_TERMS))
    check_magnitudes(design, X, y)


def check_magnitudes(design: Design, X: Array, y: Array) -> None:
    sizes = np.abs(np.c_[design.bases(X), y]).max(axis=0)
    for name, size, power in zip(
        [*design.names, design.target.name], sizes, [*design.powers, 1], strict=True
    ):
        if size and abs(np.log10(size)) * power > LARGEST_EXPONENT:
            raise InputError(
                say("problem.magnitude", column=name, value=figure(size), limit=LARGEST_EXPONENT)
            )


def new_rows(features: Sequence[Variable], requests: Sequence[Any]) -> Array:
    """The rows to predict at. Each is a sequence, or one text with commas between its values."""
    if len(requests) > MOST_PREDICTIONS:
        raise InputError(say("problem.too_many_predictions", limit=MOST_PREDICTIONS))
    rows = []
    for request in requests:
        values = as_list(request)
        if isinstance(request, str) and not (len(features) == 1 and features[0].levels):
            values = next(csv.reader([cell_text(request, len(request))], skipinitialspace=True), [])
        if len(values) != len(features):
            names = ", ".join(feature.name for feature in features)
            raise InputError(
                say("problem.predict_count", given=len(values), needed=len(features), columns=names)
            )
        rows.append(list(map(_new_value, features, values)))
    return np.array(rows, dtype=float).reshape(len(rows), len(features))


def _new_value(feature: Variable, value: object, option: str = "predict") -> float:
    if not feature.levels:
        return number("predict", value)
    text = figure(value).replace("−", "-") if isinstance(value, float) else str(value).strip()
    for same in (str.casefold, fold):
        for code, level in enumerate(feature.levels):
            if same(level) == same(text):
                return code
    raise InputError(
        say(
            "problem.unknown_level",
            option=f"--{option}",
            value=value,
            column=feature.name,
            levels=some_of(feature.levels),
        )
    )
