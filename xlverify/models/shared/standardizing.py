"""Give every term mean 0 and standard deviation 1, as scikit-learn's StandardScaler does."""

from typing import NamedTuple

from xlverify.algebra.expr import Expr, Number
from xlverify.algebra.functions import absolute, identity, ones_beside, row_count, sqrt, where
from xlverify.algebra.matrices import beside
from xlverify.models.shared.frame import Frame
from xlverify.quantities.problem import CONSTANT
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section


class Standardized(NamedTuple):
    Z: Block
    # θ in the data's units is this matrix times the coefficients of Z.
    to_units: Block
    # One per term after the intercept.
    spreads: Block


def standardize(frame: Frame, section: Section, X_b: Block) -> Standardized:
    """Without an intercept nothing could take up the means, so the terms are only scaled."""
    first, terms = int(frame.design.intercept), frame.terms
    X, rows = X_b[:, first:], row_count(X_b)
    ones = (X_b[:, 0] if first else ones_beside(X_b)).T
    means = section.step("term_means", ones @ X / rows, symbol=r"\mu", columns=terms[first:])
    deviations = section.step(
        "term_deviations", sqrt(ones @ (X - means) ** 2 / rows), symbol="d", columns=terms[first:]
    )
    spread = where(deviations > CONSTANT * absolute(means), deviations, 1)
    spreads = section.step("term_spreads", spread, symbol="s", columns=terms[first:])
    scaled: Expr = beside(Number(1, (X.shape[0], 1)), (X - means) / spreads) if first else X / spreads
    Z = section.step("Z_scaled", scaled, symbol="Z", columns=terms)

    to_units = section.table(
        "to_units", (len(terms),) * 2, symbol="T", rows=terms, columns=terms, examples=(0, 1)
    )
    if first:
        to_units[1:, 0], to_units[0, 0] = 0, 1
        to_units[0, 1:] = -means / spreads
    to_units[first:, first:] = identity(len(terms) - first) / spreads
    return Standardized(Z, to_units, spreads)
