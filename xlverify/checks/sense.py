"""Edits that leave every formula right, and the workbook saying something false."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from xlverify.checks.reading import Reading
from xlverify.checks.structure import finding_at
from xlverify.tables.cells import fold, text_of
from xlverify.text import say
from xlverify.text.findings import Finding, Verdict
from xlverify.workbook.area import Area
from xlverify.workbook.formulas import Areas
from xlverify.workbook.package import Package
from xlverify.workbook.record import Record

_OVER_ROWS = re.compile(r"\d:\$?[A-Z]+\$?\d|\b[Xy]_data\b")


def stray_rows(package: Package, areas: Areas) -> Iterator[Finding]:
    """Numbers in the data's columns, above or below the rows that the formulas use."""
    X, y = areas["X_data"], areas["y_data"]
    top = areas["y_data_area"].row + 1
    used = Area(y.sheet, top, 1, package.used_area(y.sheet).height - top + 1, max(X.last_column, y.column))
    for outside in (
        used._replace(height=y.row - top),
        used.part(y.last_row + 1 - top, 0, used.last_row - y.last_row, used.width),
    ):
        if outside.height <= 0:
            continue
        grid = package.stored(outside)
        is_value = np.isfinite(grid.numbers) | package.has_formula(outside)
        for cell, text in grid.texts.items():
            is_value[cell] |= bool(re.fullmatch(r"\s*[-+]?[\d.,]+\s*", text))
        is_value[:, : X.column - 1] = False
        summaries = {each.area.row for each in package.formulas(y.sheet) if _OVER_ROWS.search(each.text)}
        for down in np.flatnonzero(is_value.any(axis=1)).tolist():
            place = outside.part(down, int(is_value[down].argmax()))
            words = [across for row, across in grid.texts if row == down and not is_value[row, across]]
            is_complete = len(words) + is_value[down].sum() > X.width + (
                min(words, default=X.column) < X.column - 1
            )
            if place.row in summaries or (words and not is_complete):
                yield finding_at(place, "note", say("checks.note", place=place), "X_data", "verified")
                continue
            message = say("checks.rows_outside", place=place, first=y.row, last=y.last_row)
            yield finding_at(place, "rows-outside", message, "X_data")
            return


def changed_headers(record: Record, package: Package, areas: Areas) -> Iterator[Finding]:
    """The other sheets go on calling each column by its first name."""
    design = record.recipe.design
    names = [variable.name for variable in (*design.features, design.target)]
    columns = [
        *(areas["X_data"].part(0, at) for at in range(len(design.features))),
        areas["y_data"].part(0, 0),
    ]
    for name, top in zip(names, columns, strict=True):
        place = top._replace(row=areas["y_data_area"].row)
        grid = package.stored(place)
        header = grid.texts.get((0, 0)) or text_of(grid.numbers.item())
        if fold(header) != fold(name):
            verdict: Verdict = "mismatch" if fold(header) in map(fold, names) else "verified"
            message = say("checks.header_changed", place=place, header=header[:60], name=name)
            yield finding_at(place, "header-changed", message, "X_data", verdict)


def swapped_numbers(reading: Reading) -> Iterator[Finding]:
    """Two columns have each other's fingerprint."""
    if "fingerprint" not in reading.values:
        return
    now, (then, room) = reading.values["fingerprint"][0], reading.values["fingerprint_then"]
    moved = np.flatnonzero(np.abs(now - then) > room)
    if any(abs(now[one] - then[other]) <= room[other] for one, other in permutations(moved, 2)):
        place = reading.areas["X_data"]
        yield finding_at(
            place, "columns-swapped", say("checks.columns_swapped", place=place), "X_data", "unreliable"
        )


def periods_out_of_order(reading: Reading) -> Iterator[Finding]:
    """A lag is the row above, so each row must be the period after it."""
    if reading.record.recipe.settings.model != "time-series":
        return
    periods = reading.values["X_data"][:, 0]
    for row in np.flatnonzero(np.abs(np.diff(periods) - 1) > 0)[:1].tolist():
        place = reading.areas["X_data"].part(row + 1, 0)
        yield finding_at(place, "out-of-order", say("checks.out_of_order", place=place), "X_data")


def failed_live_checks(reading: Reading, known: Sequence[Finding]) -> Iterator[Finding]:
    """Whatever the workbook says of itself. It is only a remark where a finding explains it."""
    has_cause = any(finding.verdict in ("mismatch", "unreliable") for finding in known)
    has_note = any(finding.code == "note" for finding in known)
    for text, name in {
        text: name for name, text in reversed(reading.messages.items()) if text.startswith("✗")
    }.items():
        is_about_rows = name in ("data_status", "data_warning")
        verdict: Verdict = "mismatch" if is_about_rows else "unreliable"
        if has_cause or (is_about_rows and has_note):
            verdict = "verified"
        message = say("checks.live_check", place=reading.areas[name], text=text[:300])
        yield finding_at(reading.areas[name], "live-check", message, name, verdict)
