"""The pseudo-inverse: θ = X⁺y, the shortest θ with the least error, from X = UΣVᵀ.

X = QR leaves a small R with the same singular values. Jacobi rotations make the columns of Rᵀ
orthogonal, which turns them into VΣ, and the same rotations turn yᵀQ into yᵀU.
"""

import math

import numpy as np

from xlverify.algebra.distributions import kth_smallest
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import (
    absolute,
    arctan,
    cos,
    identity,
    largest,
    ones_beside,
    row_count,
    row_sums,
    sign,
    sin,
    sqrt,
    total,
    where,
)
from xlverify.algebra.matrices import Region
from xlverify.models.linear.qr import gram_schmidt
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.solution import Solution, Uncertainty
from xlverify.text import say
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section

MOST_TERMS = 24


def solve_by_svd(frame: Frame, X_b: Block, y: Block) -> tuple[Solution, Uncertainty]:
    step, terms, p = frame.steps.step, frame.terms, X_b.shape[1]
    cutoff = frame.settings.setting("cutoff", 1e-12, symbol=r"\tau", number_format="general")
    Q, R = gram_schmidt(frame, frame.steps, X_b, cutoff)
    ytQ = step("ytQ", y.T @ Q, symbol="c", columns=terms)
    turned = _jacobi(frame, frame.steps.sheet.section(long="rotations"), R, ytQ)

    section = frame.steps.sheet.section()
    A, ytU = turned[:p], turned[p]
    sigma = section.step("sigma", sqrt(_column_sums(A, A**2)), symbol=r"\sigma")
    reciprocals = section.step("sigma_plus", where(sigma > 0, 1 / sigma, 0), symbol="w")
    V = section.step("right_vectors", A * reciprocals, symbol=r"V_\sigma", rows=terms)
    theta = section.step(
        "theta", V @ (reciprocals * ytU).T, key="theta_svd", symbol=r"\theta", rows=terms, role="answer"
    )

    listed = frame.summary.section(
        "singular_values", [str(at + 1) for at in range(p)], before=frame.predictions
    )
    listed.column(
        "singular_values", [kth_smallest(sigma, p - at) for at in range(p)], number_format="precise"
    )
    rank = frame.fit.step("matrix_rank", total(where(sigma > 0, 1, 0)))
    frame.check("rotated", largest(absolute(V.T @ V - identity(p) * (sigma > 0))))
    is_short = row_count(theta) - rank > 0.5
    frame.headline.message(
        "rank_status", (is_short, say("sheets.status.deficient")), otherwise=say("sheets.status.full_rank")
    )
    factor = V * reciprocals
    return Solution(theta, X_b, theta), Uncertainty(
        row_sums(factor**2), lambda rows: row_sums((rows @ factor) ** 2), rank
    )


def _column_sums(cells: Region, values: Expr) -> Expr:
    return ones_beside(cells).T @ values


def _jacobi(frame: Frame, section: Section, R: Block, ytQ: Block) -> Region:
    """Rounds of a tournament: each column turns against a partner, and then they change seats."""
    p = R.shape[0]
    # With an even number of columns, the last keeps its seat and meets whoever is in the middle.
    circle = p - 1 + p % 2
    partner = np.r_[np.arange(circle)[::-1], circle // 2][:p]
    partner[circle // 2] = p - 1 if p > circle else circle // 2
    next_seat = np.r_[np.roll(np.arange(circle), 1), circle][:p]
    numbers = [str(at + 1) for at in range(p)]
    partners = section.constant("partners", np.eye(p)[:, partner], symbol="P", rows=numbers)
    seats = section.constant("next_seats", np.eye(p)[:, next_seat], symbol="N", rows=numbers)
    ties = section.constant("tie_angles", np.sign(partner - np.arange(p)) * math.pi / 4, symbol="t")

    rounds = circle * (3 if p <= 2 else 7 if p <= 6 else 9 if p <= 12 else 11)
    products = section.table("pair_products", (rounds, p), symbol=r"\gamma")
    differences = section.table("pair_differences", (rounds, p), symbol=r"\delta")
    angles = section.table("angles", (rounds, p), symbol=r"\varphi")
    rotated = section.table("rotated", ((rounds + 1) * (p + 1), p), symbol="A", examples=(0, 2))
    rotated.labels.row_titles = [
        f"{turn}: {term}" for turn in range(rounds + 1) for term in (*frame.terms, "y")
    ]
    rotated[:p], rotated[p] = R.T, ytQ
    stages = [rotated[turn * (p + 1) : (turn + 1) * (p + 1)] for turn in range(rounds + 1)]
    for turn, stage in enumerate(stages[:-1]):
        A, gamma, delta, angle = stage[:p], products[turn], differences[turn], angles[turn]
        products[turn] = _column_sums(A, A * (A @ partners))
        differences[turn] = _column_sums(A, A**2 - (A @ partners) ** 2)
        angles[turn] = where(delta.equals(0), ties * sign(gamma), arctan(2 * gamma / delta) / 2)
        rotated[stages[turn + 1].window] = (stage * cos(angle) + stage @ partners * sin(angle)) @ seats
    return stages[-1]
