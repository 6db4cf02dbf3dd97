"""Formulas that notice an edit: a changed input, a row outside the formulas, or a cell without a number."""

from typing import TYPE_CHECKING

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.evaluation import calculate
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import (
    absolute,
    count,
    count_filled,
    if_error,
    row_count,
    row_numbers,
    sqrt,
    total,
    where,
)
from xlverify.algebra.matrices import Values, beside
from xlverify.text import say
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Derivation

if TYPE_CHECKING:
    from xlverify.models.shared.frame import Frame

WATCHED_ROWS = 2000
# Relative to the data's size: above the rounding of any engine, and of a save with 15 digits.
_UNCHANGED = 1e-12


def watch_inputs(frame: "Frame", X: Block, y: Block) -> Block:
    """1 once an input differs from what numpy saw, going by a weighted sum of each column."""
    checks = frame.checks
    essential = [block for block in frame.derivation.blocks.values() if block.entry.is_essential]
    rows = [each.T if each.shape[0] > 1 else each for each in essential if each not in (frame.X, frame.y)]
    sums = beside(*(sqrt(row_numbers(block)).T @ block for block in (X, y)), *rows)
    now = checks.step("fingerprint", sums, role="check")
    then = checks.table("fingerprint_then", (2, now.shape[1]), role="snapshot")
    then.labels.rows = [say("sheets.fingerprint_value"), say("sheets.fingerprint_room")]
    moved = total(where(absolute(now - then[0]) > then[1], 1, 0))
    return checks.step("inputs_changed", if_error(where(moved > 0.5, 1, 0), 1), role="check")


def fingerprint_then(derivation: Derivation, inputs: Values) -> Array:
    """The sums as numpy sees them, over the room that rounding needs."""
    sizes = {name: np.abs(value) for name, value in inputs.items()}
    now, size = (
        calculate([derivation.blocks["fingerprint"]], given)["fingerprint"] for given in (inputs, sizes)
    )
    return np.vstack([now, _UNCHANGED * size])


def watch_data(frame: "Frame") -> None:
    y, rows = frame.y, frame.recipe.rows
    # From the header to far below the data, so that it takes in a row inserted at either end.
    area = frame.data.table("y_data_area", (rows + WATCHED_ROWS, 1), role="spare")
    frame.derivation.watched[area] = y
    # A further observation has a y, and a note under the table has none.
    extra = count_filled(area) - 1 - count_filled(y) if y.levels else count(area) - count(y)
    outside = extra + absolute(row_count(y) - rows)
    unusable = frame.checks.step("unusable_cells", _unusable_cells(frame), role="check")
    status = frame.headline.message(
        "data_status",
        (outside > 0.5, say("sheets.status.rows_outside")),
        (unusable > 0.5, say("sheets.status.unusable")),
        otherwise=say("sheets.status.all_rows", rows=rows),
    )
    frame.data.message("data_warning", otherwise=status)


def _unusable_cells(frame: "Frame") -> Expr:
    """Data cells that hold neither a number nor, in a category, one of its levels."""
    X, y = frame.X, frame.y
    usable = count(X) + count(y)
    for data, lists in ((X, frame.levels), (y, frame.classes)):
        for at, levels in lists.items():
            usable = usable - count(data[:, at]) + total(where(data[:, at].equals(levels), 1, 0))
    return row_count(y) * (X.shape[1] + 1) - usable
