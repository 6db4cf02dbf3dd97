"""Least squares by QR: Z = QR, then Rβ = Qᵀy. XᵀX is never formed, so its lost digits are never lost."""

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, identity, largest, length, row_count, row_sums, where
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.rescaling import HALF_BITS, Rescaling, shortened
from xlverify.models.shared.solution import Solution, Uncertainty
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section


def gram_schmidt(
    frame: Frame, section: Section, Z: Block, cutoff: Block | None = None
) -> tuple[Block, Block]:
    """Q and R. With a cutoff, a column that the earlier ones explain gives zeros in both."""
    terms, p = frame.terms, Z.shape[1]
    square = {"rows": terms, "columns": terms, "examples": (1,)}
    first = section.table("overlaps", (p, p), symbol="C", **square)
    V = section.table("projected", Z.shape, symbol="V", columns=terms, examples=(0, 2))
    second = section.table("overlaps_again", (p, p), symbol="E", **square)
    lengths = section.table("lengths_left", (1, p), symbol="d", columns=terms, examples=(2,))
    Q = section.table("Q_factor", Z.shape, symbol="Q", columns=terms, examples=(2,))
    first[:] = second[:] = 0
    for j in range(p):
        rest: Expr = V[:, j]
        if j == 0:
            V[:, j] = Z[:, j]
        else:
            first[:j, j] = Q[:, :j].T @ Z[:, j]
            V[:, j] = Z[:, j] - Q[:, :j] @ first[:j, j]
            second[:j, j] = Q[:, :j].T @ V[:, j]
            rest = V[:, j] - Q[:, :j] @ second[:j, j]
        if cutoff:
            lengths[0, j] = where(length(rest) > cutoff * length(Z[:, j]), length(rest), 0)
            Q[:, j] = where(lengths[0, j] > 0, rest / lengths[0, j], 0 * rest)
        else:
            lengths[0, j] = length(rest)
            Q[:, j] = rest / lengths[0, j]
    R = section.step(
        "R_factor", first + second + identity(p) * lengths, symbol="R", rows=terms, columns=terms
    )
    unit = frame.checks.step("QtQ", Q.T @ Q, rows=terms, columns=terms, role="check")
    frame.check("orthonormal", largest(absolute(unit - identity(p) * (lengths > 0))))
    return Q, R


def back_substitute(solved: Block, R: Block, right: Block) -> Block:
    """Fill `solved` so that R·solved = right, from the last row up."""
    solved.labels.examples = (0, 1)
    solved[-1] = right[-1] / R[-1, -1]
    for row in reversed(range(R.shape[0] - 1)):
        solved[row] = (right[row] - R[row, row + 1 :] @ solved[row + 1 :]) / R[row, row]
    return solved


def solve_by_qr(frame: Frame, section: Section, X_b: Block, y: Block) -> tuple[Solution, Uncertainty]:
    step, terms, p = section.step, frame.terms, X_b.shape[1]
    is_split = frame.recipe.plan.get("split", False)
    rescaling = Rescaling(frame, section, X_b, exactly=is_split)
    Z, T = rescaling.Z, rescaling.to_units
    Q, R = gram_schmidt(frame, section, Z)
    Qty = step("Qty", Q.T @ y, symbol="c", rows=terms)
    rough = back_substitute(section.table("beta_rough", (p, 1), symbol="b", rows=terms), R, Qty)

    unit = step("identity_matrix", identity(p), symbol="I", rows=terms, columns=terms)
    R_inv = back_substitute(section.table("R_inv", (p, p), symbol="W", rows=terms, columns=terms), R, unit)
    if is_split:
        # The short parts multiply exactly, so the misfit keeps digits that y's own rounding would hide.
        short = shortened(section, "beta_short", rough, HALF_BITS, symbol=r"\beta_0", rows=terms)
        Z_short = shortened(section, "Z_short", Z, HALF_BITS, symbol="Z_0", columns=terms)
        rest = y - Z_short @ short - (Z - Z_short) @ short
    else:
        short = shortened(section, "beta_short", rough, symbol=r"\beta_0", rows=terms)
        # Taking the intercept off first is exact, and leaves smaller numbers to round.
        rest = y - short[0] - Z[:, 1:] @ short[1:] if frame.design.intercept else y - Z @ short
    misfit = step("misfit", rest, symbol="r")
    correction = step("correction", R_inv @ (Q.T @ misfit), symbol=r"\delta", rows=terms)
    head = shortened(section, "misfit_short", misfit, symbol="r_0")
    slope = step("slope_left", Z.T @ head + Z.T @ (misfit - head - Z @ correction), symbol="g", rows=terms)
    refined = step("refined", correction + R_inv @ (R_inv.T @ slope), symbol=r"\varepsilon", rows=terms)
    beta = step("beta", short + refined, symbol=r"\beta", rows=terms)
    theta = step(
        "theta", T @ short + T @ refined, key="theta_qr", symbol=r"\theta", rows=terms, role="answer"
    )

    spread = Uncertainty(
        row_sums((T @ R_inv) ** 2), lambda rows: row_sums((rows @ R_inv) ** 2), row_count(theta)
    )
    return Solution(theta, Z, beta, rescaling.apply, misfit - Z @ refined if is_split else None), spread
