"""The normal equation: θ = (XᵀX)⁻¹Xᵀy."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, diagonal, identity, inv, largest, row_count, row_sums, total
from xlverify.algebra.matrices import beside
from xlverify.models.shared.frame import WIDEST_TRANSPOSE, Frame
from xlverify.models.shared.solution import Uncertainty
from xlverify.quantities.problem import Problem
from xlverify.text import say
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section


class NormalEquation(NamedTuple):
    # XᵀX, with any penalty, and its inverse.
    system: Block
    inverse: Block
    # The inverse times `right` is `product`.
    right: Block
    product: Block
    theta: Block

    def uncertainty(self) -> Uncertainty:
        inverse = self.inverse
        return Uncertainty(
            diagonal(inverse), lambda rows: row_sums(rows @ inverse * rows), row_count(inverse), self.system
        )


def normal_equation(
    frame: Frame,
    section: Section,
    X_b: Block,
    y: Block,
    name: str = "theta",
    *,
    penalty: Expr | None = None,
    row_weights: Block | None = None,
    short: bool = False,
) -> NormalEquation:
    """The short way gives the same θ with no block as wide as the data is long."""
    step, terms = section.step, frame.terms
    square = {"symbol": "", "rows": terms, "columns": terms}
    answer = {"symbol": r"\theta", "rows": terms, "role": "answer" if name == "theta" else "step"}
    if not short and X_b.shape[0] > WIDEST_TRANSPOSE:
        section.sheet.notes.append("too_wide")
        short = True
    X_t = X_b.T if short else step("X_t", X_b.T, symbol="", rows=terms)
    weighted = X_t * row_weights.T if row_weights else X_t
    system = step("XtX", weighted @ X_b, **square)
    if penalty:
        system = step("XtX_ridge", system + penalty, **square)
    inverse = step("XtX_inv", inv(system), key="ridge_inverse" if penalty else None, **square)
    if not isinstance(X_t, Block):
        Xty = step("Xty", weighted @ y, symbol="", rows=terms)
        theta = step(name, inverse @ Xty, key="theta_ridge" if penalty else "theta_wide", **answer)
        return NormalEquation(system, inverse, Xty, theta, theta)
    X_pinv = step(
        "X_pinv", inverse @ weighted, symbol="", rows=terms, key="ridge_weights" if penalty else None
    )
    theta = step(name, X_pinv @ y, key="theta_ridge" if penalty else "theta", **answer)
    return NormalEquation(system, inverse, X_t, X_pinv, theta)


def refine(frame: Frame, X_b: Block, y: Block, normal: NormalEquation) -> Block:
    """The residuals' own least-squares fit is what rounding left out of θ."""
    step, first = frame.steps.step, normal.theta
    first.symbol = r"\theta_0"
    left = step("Xte_first", ((y - X_b @ first).T @ X_b).T, symbol="g", rows=frame.terms)
    return step(
        "theta",
        first + normal.inverse @ left,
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
        return float(
            -np.log10(np.abs(inverse @ (X.T @ (y - X @ theta)) / problem.error_scale(theta, y)).max())
        )
    return 0


def work_out_one_entry(frame: Frame, normal: NormalEquation) -> None:
    """The first entry of the inverse's product with the next block, as a reader would do it by hand."""
    left, right, product = normal.inverse, normal.right, normal.product
    columns = [say("sheets.worked_row", name=left.name), say("sheets.worked_column", name=right.name)]
    worked = frame.steps.table(
        "worked_entry", (left.shape[0], 3), rows=frame.terms, examples=(2,), is_by_hand=True
    )
    worked.labels.columns = [*columns, say("sheets.worked_product")]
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


def check_inverse(frame: Frame, normal: NormalEquation, failure: str = "failed") -> None:
    """The inverse times the matrix is I, measured so that the columns' units do not matter."""
    matrix, inverse = normal.system, normal.inverse
    unit = frame.checks.step(
        "should_be_identity",
        inverse @ matrix,
        role="check",
        rows=matrix.labels.rows,
        columns=matrix.labels.columns,
    )
    sizes = 1 + absolute(inverse) @ absolute(matrix)
    frame.check("inverse", largest(absolute(unit - identity(unit.shape[0])) / sizes), failure)
