"""What a route to θ hands on, for fitted values, predictions and statistics."""

from collections.abc import Callable
from dataclasses import dataclass

from xlverify.algebra.expr import Expr
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section


def _as_they_are(section: Section, rows: Block) -> Block:
    return rows


@dataclass(frozen=True)
class Solution:
    """Fitted values are `basis @ weights`: X_b and θ, or a better-conditioned pair that equals them."""

    theta: Block
    basis: Block
    weights: Expr
    # Turns further rows of the design matrix into rows of the basis.
    rebase: Callable[[Section, Block], Block] = _as_they_are
    # Where y less the fitted values would lose the digits of a very close fit.
    residuals: Expr | None = None


@dataclass(frozen=True)
class Uncertainty:
    """What the statistics need of (XᵀX)⁻¹, in the form that the route gives most accurately."""

    # Its diagonal, in the data's units.
    variances: Expr
    # x(XᵀX)⁻¹xᵀ for each of some rows of the basis. The n × n hat matrix is never formed.
    leverage: Callable[[Block], Expr]
    rank: Expr
    # XᵀX, where θ rests on it anyway. Its sums save going through the rows again.
    gram: Block | None = None
