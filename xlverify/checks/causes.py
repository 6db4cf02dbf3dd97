"""Put a failed check into words: the cell, both values and the likely cause."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from xlverify.algebra.blocks import Block
from xlverify.checks.structure import finding_at
from xlverify.checks.verification import Outcome
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding
from xlverify.workbook.area import ERRORS, Grid
from xlverify.workbook.derivation import Derivation, Values
from xlverify.workbook.formulas import Areas, formula


def cell_content(grid: Grid, cell: tuple[int, int]) -> str:
    if cell in grid.texts:
        return grid.texts[cell] if grid.texts[cell] in ERRORS else f'"{grid.texts[cell][:60]}"'
    return say("common.nothing") if np.isnan(grid.numbers[cell]) else figure(grid.numbers[cell], 15)


def wrong_step(
    block: Block, outcome: Outcome, grid: Grid, areas: Areas, program: str, is_live: bool
) -> Finding:
    place, found = areas[block.name].part(*outcome.cell), grid.numbers[outcome.cell]
    if is_live:
        cause = "not_live"
    elif math.isnan(found):
        cause = "error_value" if grid.texts.get(outcome.cell) in ERRORS else "not_a_number"
    else:
        cause = "slightly_off" if outcome.error < 1e-4 * abs(outcome.expected) else "other_formula"
    row, column = outcome.cell
    written = [
        formula(part, areas)[:200]
        for part in block.parts
        if 0 <= row - part.cells.row < part.cells.shape[0]
        and 0 <= column - part.cells.column < part.cells.shape[1]
    ]
    message = say(
        "checks.after_edit" if is_live else "checks.differs",
        step=block.name,
        place=place,
        program=program,
        found=cell_content(grid, outcome.cell),
        expected=figure(outcome.expected, 15),
        cause=say(f"checks.cause.{cause}"),
        formula=written[0] if written else figure(outcome.expected, 15),
    )
    return finding_at(place, "not-live" if is_live else "wrong-value", message, block.name)


def unusable_inputs(
    derivation: Derivation, grids: Mapping[str, Grid], values: Values, areas: Areas
) -> Iterator[Finding]:
    for name, block in derivation.blocks.items():
        if block.is_essential and np.isnan(values[name]).any():
            row, column = np.argwhere(np.isnan(values[name]))[0].tolist()
            place = areas[name].part(row, column)
            key = "checks.unknown_level" if column in block.levels else "checks.text_or_blank"
            message = say(key, place=place, found=cell_content(grids[name], (row, column)))
            yield finding_at(place, "text-or-blank", message, name)


def broken_messages(derivation: Derivation, grids: Mapping[str, Grid], areas: Areas) -> Iterator[Finding]:
    for name, block in derivation.blocks.items():
        if block.role == "message" and (text := grids[name].texts.get((0, 0))) in ERRORS:
            message = say("checks.broken_message", step=name, place=areas[name], found=text)
            yield finding_at(areas[name], "wrong-value", message, name)


def frozen_message(name: str, areas: Areas) -> Finding:
    return finding_at(
        areas[name], "not-live", say("checks.frozen_message", step=name, place=areas[name]), name
    )


def unusable_settings(
    derivation: Derivation, grids: Mapping[str, Grid], values: Values, areas: Areas
) -> Iterator[Finding]:
    """Inputs that leave θ alone, but spoil what is calculated from it."""
    for name, block in derivation.blocks.items():
        if (
            block.limits
            and not block.is_essential
            and not block.limits[0] <= values[name].item() <= block.limits[1]
        ):
            found, (least, most) = cell_content(grids[name], (0, 0)), block.limits
            message = say("checks.out_of_range", place=areas[name], found=found, least=least, most=most)
            yield finding_at(areas[name], "out-of-range", message, name, "unreliable")
    for row, column in np.argwhere(np.isnan(values["X_new"]))[:1].tolist():
        place, found = areas["X_new"].part(row, column), cell_content(grids["X_new"], (row, column))
        yield finding_at(
            place, "text-or-blank", say("checks.no_prediction", place=place, found=found), "X_new", "verified"
        )
