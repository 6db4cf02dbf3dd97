"""Edits that leave every formula right, and the workbook saying something false."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import first_true
from xlverify.checks.reading import Reading
from xlverify.checks.structure import finding_at
from xlverify.tables.cells import fold, text_of
from xlverify.text import say
from xlverify.text.findings import Finding, Verdict
from xlverify.workbook.area import Area
from xlverify.workbook.formulas import Areas
from xlverify.workbook.package import Package
from xlverify.workbook.record import Record

# Sorting the rows, or editing a few, moves a fingerprint by less than this share of the way to another's.
_NEARER = 0.25
_OVER_ROWS = re.compile(r"\d:\$?[A-Z]+\$?\d|\b[Xy]_data\b")


def stray_rows(package: Package, areas: Areas) -> Iterator[Finding]:
    """Numbers in the data's columns, above or below the rows that the formulas use."""
    X, y = areas["X_data"], areas["y_data"]
    header, last = areas["y_data_area"].row, package.used_area(y.sheet).height
    summaries = {each.area.row for each in package.formulas(y.sheet) if _OVER_ROWS.search(each.text)}
    for top, bottom in ((header + 1, y.row - 1), (y.last_row + 1, last)):
        if top > bottom:
            continue
        outside = Area(y.sheet, top, 1, bottom - top + 1, max(X.last_column, y.column))
        is_value, is_words = _values_and_words(package, outside)
        is_value[:, : X.column - 1] = False
        for down in np.flatnonzero(is_value.any(axis=1)).tolist():
            place = outside.part(down, int(is_value[down].argmax()))
            is_complete = (is_value | is_words)[down, X.column - 1 :].all()
            if place.row in summaries or (is_words[down].any() and not is_complete):
                yield finding_at(place, "note", say("checks.note", place=place), "X_data", "verified")
                continue
            message = say("checks.rows_outside", place=place, first=y.row, last=y.last_row)
            yield finding_at(place, "rows-outside", message, "X_data")
            return


def _values_and_words(package: Package, area: Area) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    grid = package.stored(area)
    is_value, is_text = (
        np.isfinite(grid.numbers) | package.has_formula(area),
        np.zeros(area.shape, dtype=bool),
    )
    for cell, text in grid.texts.items():
        is_text[cell] = True
        is_value[cell] |= bool(re.fullmatch(r"\s*[-+]?[\d.,]+\s*", text))
    return is_value, is_text & ~is_value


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
    moved = np.flatnonzero(np.abs(now - then) > room).tolist()

    def has_moved_to(one: int, other: int) -> bool:
        return bool(abs(now[other] - then[one]) <= _NEARER * abs(then[other] - then[one]))

    if any(has_moved_to(*pair) and has_moved_to(*pair[::-1]) for pair in combinations(moved, 2)):
        place = reading.areas["X_data"]
        yield finding_at(
            place, "columns-swapped", say("checks.columns_swapped", place=place), "X_data", "unreliable"
        )


def periods_out_of_order(reading: Reading) -> Iterator[Finding]:
    """A lag is the row above, so each row must be the period after it."""
    if reading.record.recipe.settings.model != "time-series":
        return
    steps = np.diff(reading.values["X_data"][:, :1], axis=0)
    if cell := first_true(np.abs(steps - 1) > 0):
        place = reading.areas["X_data"].part(cell[0] + 1, 0)
        yield finding_at(place, "out-of-order", say("checks.out_of_order", place=place), "X_data")


def failed_live_checks(reading: Reading, known: Sequence[Finding]) -> Iterator[Finding]:
    """Whatever the workbook says of itself. It is only a remark where a finding explains it."""
    has_cause = any(finding.verdict in ("mismatch", "unreliable") for finding in known)
    has_note = any(finding.code == "note" for finding in known)
    # The Data sheet repeats a check of the summary's.
    names = {text: name for name, text in reversed(reading.messages.items()) if text.startswith("✗")}
    for text, name in names.items():
        is_about_rows = name in ("data_status", "data_warning")
        verdict: Verdict = "mismatch" if is_about_rows else "unreliable"
        # Without a cause, θ has agreed with its reference, so it is LINEST that fell short.
        if has_cause or (is_about_rows and has_note) or name == "linest_status":
            verdict = "verified"
        message = say("checks.live_check", place=reading.areas[name], text=text[:300])
        yield finding_at(reading.areas[name], "live-check", message, name, verdict)
