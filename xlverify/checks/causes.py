"""Put a failed check into words: the cell, both values and the likely cause."""

import math
from collections.abc import Iterator

import numpy as np

from xlverify.algebra.bounds import first_true
from xlverify.checks.reading import Reading
from xlverify.checks.structure import finding_at, right_formula
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding
from xlverify.workbook.area import ERRORS, Grid


def cell_content(grid: Grid, cell: tuple[int, int]) -> str:
    if cell in grid.texts:
        return grid.texts[cell] if grid.texts[cell] in ERRORS else f'"{grid.texts[cell][:60]}"'
    return say("common.nothing") if np.isnan(grid.numbers[cell]) else figure(grid.numbers[cell], 15)


def wrong_steps(reading: Reading, *, is_live: bool) -> list[Finding]:
    names = [name for name, outcome in reading.outcomes.items() if outcome.status == "differs"]
    return [_wrong_step(reading, name, is_live) for name in names]


def _wrong_step(reading: Reading, name: str, is_live: bool) -> Finding:
    block, outcome, grid = reading.blocks[name], reading.outcomes[name], reading.grids[name]
    place = reading.areas[name].part(*outcome.cell)
    if is_live:
        cause = "not_live"
    elif math.isnan(grid.numbers[outcome.cell]):
        cause = "error_value" if grid.texts.get(outcome.cell) in ERRORS else "not_a_number"
    else:
        cause = "slightly_off" if outcome.error < 1e-4 * abs(outcome.expected) else "other_formula"
    message = say(
        "checks.after_edit" if is_live else "checks.differs",
        step=name,
        place=place,
        program=reading.program,
        found=cell_content(grid, outcome.cell),
        expected=figure(outcome.expected, 15),
        cause=say(f"checks.cause.{cause}"),
    )
    parts = [part for part in block.parts if part.cells.overlaps(block[outcome.cell])]
    message += right_formula(reading.record, parts[0], reading.areas) if parts else ""
    return finding_at(place, "not-live" if is_live else "wrong-value", message, name)


def unusable_inputs(reading: Reading) -> Iterator[Finding]:
    for name, block in reading.blocks.items():
        if block.entry.is_essential and (cell := first_true(np.isnan(reading.values[name]))):
            row, column = cell
            place = reading.areas[name].part(row, column)
            key = "checks.unknown_level" if column in block.levels else "checks.text_or_blank"
            message = say(key, place=place, found=cell_content(reading.grids[name], (row, column)))
            yield finding_at(place, "text-or-blank", message, name)


def broken_messages(reading: Reading) -> Iterator[Finding]:
    for name, text in reading.messages.items():
        if text in ERRORS:
            message = say("checks.broken_message", step=name, place=reading.areas[name], found=text)
            yield finding_at(reading.areas[name], "wrong-value", message, name)


def unusable_settings(reading: Reading) -> Iterator[Finding]:
    """Inputs that leave θ alone, but spoil what is calculated from it."""
    for name, block in reading.blocks.items():
        if block.role != "input" or block.entry.is_essential:
            continue
        values, grid, area = reading.values[name], reading.grids[name], reading.areas[name]
        least, most = block.entry.limits or (-math.inf, math.inf)
        if cell := first_true(~((least <= values) & (values <= most))):
            place, found = area.part(*cell), cell_content(grid, cell)
            if name == "X_new":
                message = say("checks.no_prediction", place=place, found=found)
                yield finding_at(place, "text-or-blank", message, name, "verified")
            else:
                key = "checks.out_of_range" if block.entry.limits else "checks.text_or_blank"
                message = say(key, place=place, found=found, least=least, most=most)
                yield finding_at(place, "out-of-range", message, name, "unreliable")
