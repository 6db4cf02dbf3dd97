"""The normal equation: θ = (XᵀX)⁻¹Xᵀy."""

from xlverify.algebra.blocks import Block, beside
from xlverify.algebra.derivation import Section
from xlverify.algebra.functions import absolute, diagonal, identity, inv, largest, row_count, row_sums, total
from xlverify.models.frame import Frame
from xlverify.models.solution import Uncertainty
from xlverify.text import say

# A sheet has 16,384 columns, and Xᵀ needs one for each row of data.
WIDEST_TRANSPOSE = 16_000


def normal_equation(frame: Frame, section: Section, X_b: Block, y: Block, name: str = "theta") -> Block:
    if X_b.shape[0] > WIDEST_TRANSPOSE:
        section.sheet.notes.append("too_wide")
        return short_normal_equation(frame, section, X_b, y, name)
    step, terms = section.step, frame.terms
    X_t = step("X_t", X_b.T, symbol="", rows=terms)
    XtX = step("XtX", X_t @ X_b, symbol="", rows=terms, columns=terms)
    XtX_inv = step("XtX_inv", inv(XtX), symbol="", rows=terms, columns=terms)
    X_pinv = step("X_pinv", XtX_inv @ X_t, symbol="", rows=terms)
    return step(name, X_pinv @ y, key="theta", symbol=r"\theta", rows=terms, role=role_of(name))


def short_normal_equation(frame: Frame, section: Section, X_b: Block, y: Block, name: str) -> Block:
    """The same θ with no block as wide as the data is long."""
    step, terms = section.step, frame.terms
    XtX = step("XtX", X_b.T @ X_b, symbol="", rows=terms, columns=terms)
    XtX_inv = step("XtX_inv", inv(XtX), symbol="", rows=terms, columns=terms)
    Xty = step("Xty", X_b.T @ y, symbol="", rows=terms)
    return step(name, XtX_inv @ Xty, key="theta_wide", symbol=r"\theta", rows=terms, role=role_of(name))


def role_of(name: str) -> str:
    return "answer" if name == "theta" else "step"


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
