"""The normal equation: θ = (XᵀX)⁻¹Xᵀy."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from xlverify.algebra.blocks import Block, beside
from xlverify.algebra.functions import absolute, diagonal, identity, inv, largest, row_count, row_sums, total
from xlverify.models.shared.frame import WIDEST_TRANSPOSE, Frame
from xlverify.models.shared.solution import Uncertainty
from xlverify.quantities.reference import Problem
from xlverify.text import say
from xlverify.workbook.derivation import Section

Penalize = Callable[[Block], Block]


def normal_equation(
    frame: Frame,
    section: Section,
    X_b: Block,
    y: Block,
    name: str = "theta",
    penalize: Penalize | None = None,
    *,
    short: bool = False,
) -> Block:
    """The short way gives the same θ with no block as wide as the data is long."""
    step, terms = section.step, frame.terms
    square = {"symbol": "", "rows": terms, "columns": terms}
    answer = {"symbol": r"\theta", "rows": terms, "role": "answer" if name == "theta" else "step"}
    if not short and X_b.shape[0] > WIDEST_TRANSPOSE:
        section.sheet.notes.append("too_wide")
        short = True

    X_t = X_b.T if short else step("X_t", X_b.T, symbol="", rows=terms)
    XtX = step("XtX", X_t @ X_b, **square)
    XtX_inv = step(
        "XtX_inv",
        inv(penalize(XtX) if penalize else XtX),
        key="ridge_inverse" if penalize else None,
        **square,
    )
    if short:
        return step(name, XtX_inv @ step("Xty", X_t @ y, symbol="", rows=terms), key="theta_wide", **answer)
    X_pinv = step("X_pinv", XtX_inv @ X_t, symbol="", rows=terms, key="ridge_weights" if penalize else None)
    return step(name, X_pinv @ y, key="theta", **answer)


def refine(frame: Frame, X_b: Block, y: Block, first: Block) -> Block:
    """The residuals' own least-squares fit is what rounding left out of θ."""
    step, inverse = frame.steps.step, frame.derivation.blocks["XtX_inv"]
    first.symbol = r"\theta_0"
    left = step("Xte_first", ((y - X_b @ first).T @ X_b).T, symbol="g", rows=frame.terms)
    return step(
        "theta",
        first + inverse @ left,
        key="theta_refined",
        symbol=r"\theta",
        rows=frame.terms,
        role="answer",
    )


def foreseen_digits(problem: Problem) -> float:
    """About what a spreadsheet will keep. Unlike @, einsum adds up row by row, as a spreadsheet does."""
    X, y = np.ascontiguousarray(problem.X), problem.y
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        products = np.einsum("ij,ik->jk", X, np.c_[X, y])
        inverse = np.linalg.inv(products[:, :-1])
        theta = inverse @ products[:, -1]
        return float(-np.log10(np.abs(inverse @ (X.T @ (y - X @ theta)) / problem.error_scale(theta)).max()))
    return 0


def work_out_one_entry(frame: Frame) -> None:
    """The first entry of the inverse's product with the next block, as a reader would do it by hand."""
    blocks = frame.derivation.blocks
    left = blocks["XtX_inv"]
    right = blocks.get("X_t") or blocks["Xty"]
    product = blocks.get("X_pinv") or blocks.get("theta_normal") or blocks["theta"]
    columns = [say("sheets.worked_row", name=left.name), say("sheets.worked_column", name=right.name)]
    worked = frame.steps.table(
        "worked_entry", (left.shape[0], 3), rows=frame.terms, examples=(2,), is_by_hand=True
    )
    worked.columns = [*columns, say("sheets.worked_product")]
    for k in range(left.shape[0]):
        worked[k] = beside(left[0, k], right[k, 0], worked[k, 0] * worked[k, 1])
    columns = [say("sheets.worked_sum"), say("sheets.worked_entry", name=product.name)]
    frame.steps.step(
        "worked_sum",
        beside(total(worked[:, 2]), product[0, 0]),
        columns=columns,
        role="check",
        is_by_hand=True,
    )


def check_inverse(frame: Frame, matrix_name: str, inverse_name: str) -> None:
    """The inverse times the matrix is I, measured so that the columns' units do not matter."""
    matrix, inverse = (frame.derivation.blocks[name] for name in (matrix_name, inverse_name))
    unit = frame.checks.step(
        "should_be_identity", inverse @ matrix, role="check", rows=matrix.rows, columns=matrix.columns
    )
    frame.check(
        "inverse",
        largest(absolute(unit - identity(unit.shape[0])) / (1 + absolute(inverse) @ absolute(matrix))),
    )


def normal_uncertainty(frame: Frame) -> Uncertainty:
    inverse = frame.derivation.blocks["XtX_inv"]
    return Uncertainty(diagonal(inverse), lambda rows: row_sums(rows @ inverse * rows), row_count(inverse))
