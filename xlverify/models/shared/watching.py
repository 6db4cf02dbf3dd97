"""Formulas that notice an edit: a changed input, a row outside the formulas, or a cell without a number."""

from typing import TYPE_CHECKING

import numpy as np

from xlverify.algebra.blocks import Block, beside
from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, count, if_error, row_count, row_numbers, sqrt, total, where
from xlverify.text import say
from xlverify.workbook.derivation import Derivation, Values

if TYPE_CHECKING:
    from xlverify.models.shared.frame import Frame

WATCHED_ROWS = 2000
# Relative to the data's size: above the rounding of any engine, and of a save with 15 digits.
_UNCHANGED = 1e-12


def watch_inputs(frame: "Frame", X: Block, y: Block) -> Block:
    """1 once an input differs from what numpy saw, going by a weighted sum of each column."""
    checks, settings = (
        frame.checks,
        [block for block in frame.derivation.blocks.values() if block.is_essential],
    )
    rows = [each.T if each.shape[0] > 1 else each for each in settings if each not in (frame.X, frame.y)]
    sums = beside(*(sqrt(row_numbers(block)).T @ block for block in (X, y)), *rows)
    now = checks.step("fingerprint", sums, role="check")
    then = checks.table("fingerprint_then", (2, now.shape[1]), role="snapshot")
    then.rows = [say("sheets.fingerprint_value"), say("sheets.fingerprint_room")]
    moved = total(where(absolute(now - then[0]) > then[1], 1, 0))
    return checks.step("inputs_changed", if_error(where(moved > 0.5, 1, 0), 1), role="check")


def fingerprint_then(derivation: Derivation, inputs: Values) -> Array:
    """The sums as numpy sees them, over the room that rounding needs."""
    sizes = {name: np.abs(value) for name, value in inputs.items()}
    now, size = (
        derivation.preview_values(["fingerprint"], given)["fingerprint"] for given in (inputs, sizes)
    )
    return np.vstack([now, _UNCHANGED * size])


def watch_data(frame: "Frame") -> None:
    X, y, rows = frame.X, frame.y, frame.recipe.rows
    # From the header to far below the data, so that they take in a row inserted at either end.
    X_area, y_area = (
        frame.data.table(
            f"{data.name}_area", (rows + WATCHED_ROWS, data.shape[1]), role="spare", watches=data
        )
        for data in (X, y)
    )
    numbers = count(X) + count(y)
    # Counted once. With categories it cannot be a step, since to numpy a level is a number too.
    if not (X.levels or y.levels):
        numbers = frame.checks.step("data_numbers", numbers, role="check")
    outside = count(X_area) + count(y_area) - numbers + absolute(row_count(y) - rows)
    unusable = frame.checks.step("unusable_cells", _unusable_cells(X, y, numbers), role="check")
    status = frame.headline.message(
        "data_status",
        (outside > 0.5, say("sheets.status.rows_outside")),
        (unusable > 0.5, say("sheets.status.unusable")),
        otherwise=say("sheets.status.all_rows", rows=rows),
    )
    frame.data.message("data_warning", otherwise=status)


def _unusable_cells(X: Block, y: Block, usable: Expr) -> Expr:
    """Data cells that hold neither a number nor, in a category, one of its levels."""
    for column, levels in [(data[:, at], known) for data in (X, y) for at, known in data.choices.items()]:
        usable = usable - count(column) + total(where(column.equals(levels), 1, 0))
    return row_count(y) * (X.shape[1] + 1) - usable
