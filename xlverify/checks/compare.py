"""The first check: hold each step against numpy's, calculated from the engine's own values of its inputs."""

from collections.abc import Mapping

import numpy as np

from xlverify.algebra.bounds import SAFETY, Array, Bounded
from xlverify.algebra.expr import Cells, Expr, Reader
from xlverify.algebra.matrices import Values, region
from xlverify.checks.verification import Outcome
from xlverify.engines.protocol import FIFTEEN_DIGITS
from xlverify.workbook.blocks import Block

# Numbers this small lose digits to underflow, or are flushed to zero.
_UNDERFLOW = 1e-290


def check_steps(blocks: Mapping[str, Block], values: Values, precision: float) -> dict[str, Outcome]:
    def read(cells: Cells) -> Bounded:
        source = region(cells)
        value = values[source.matrix.name][source.window]
        if not precision or blocks[source.matrix.name].levels:
            return Bounded(value)
        return Bounded(value, precision * np.abs(value))

    with np.errstate(all="ignore"):
        return {
            name: _check_block(block, values[name], read, precision)
            for name, block in blocks.items()
            if block.holds_results
        }


def _check_block(block: Block, found: Array, read: Reader, precision: float) -> Outcome:
    outcomes = []
    if block.constants is not None:
        wanted = np.where(np.isnan(block.constants), found, block.constants)
        if not np.allclose(found, wanted, rtol=2 * FIFTEEN_DIGITS, atol=0, equal_nan=True):
            outcomes.append(_compare(found, Bounded(wanted), FIFTEEN_DIGITS))
    for cells, expr in block.parts:
        outcome = check_formula(expr, found[cells.window], read, precision)
        outcomes.append(outcome._replace(cell=(cells.row + outcome.cell[0], cells.column + outcome.cell[1])))
    for status in ("differs", "refused", "skipped", "unbounded"):
        for outcome in outcomes:
            if outcome.status == status:
                return outcome
    return max(outcomes, key=lambda each: each.error / (each.allowed or 1), default=Outcome("agrees"))


def check_formula(expr: Expr, found: Array, read: Reader, precision: float) -> Outcome:
    """Where the formula's cells are fewer or more than its result's, on those that both cover."""
    expected = expr.evaluate(read)
    if expr.shape != found.shape:
        common = tuple(slice(min(pair)) for pair in zip(expr.shape, found.shape, strict=True))
        expected, found = (
            Bounded(expected.value[common], expected.spread[common], expected.fragile),
            found[common],
        )
    outcome = _compare(found, expected, precision)
    if outcome.status == "differs" or np.isnan(found).all():
        # Engines differ over text and errors in a range, so such a step proves nothing either way.
        sources = [node for node in expr.nodes() if isinstance(node, Cells)]
        if np.isnan(outcome.expected) and any(np.isnan(read(cells).value).any() for cells in sources):
            return Outcome("skipped")
    return outcome


def _compare(found: Array, expected: Bounded, precision: float) -> Outcome:
    wanted = np.broadcast_to(expected.value, found.shape)
    error = np.abs(found - wanted)
    allowed = SAFETY * expected.error + 2 * precision * np.abs(wanted) + _UNDERFLOW
    within = error <= allowed

    def at(index: np.intp) -> tuple[float, float, tuple[int, int], float]:
        row, column = divmod(int(index), found.shape[1])
        return (
            float(error[row, column]),
            float(allowed[row, column]) - _UNDERFLOW,
            (row, column),
            float(wanted[row, column]),
        )

    if within.all() and np.isfinite(allowed).all():
        return Outcome("agrees", *at((error / allowed).argmax()))
    no_number, none_wanted = np.isnan(found), np.isnan(wanted)
    if expected.fragile and no_number.all():
        return Outcome("refused")
    is_open = np.isinf(expected.spread) | (~none_wanted & ~np.isfinite(allowed))
    wrong = ~(within | is_open | (no_number & none_wanted))
    if wrong.any():
        return Outcome("differs", *at(wrong.argmax()))
    if is_open.any():
        return Outcome("unbounded")
    if no_number.all():
        return Outcome("agrees", expected=np.nan)
    return Outcome("agrees", *at(np.nanargmax(error / allowed)))
