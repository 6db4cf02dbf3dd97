"""Bounds hold against exact arithmetic, and stay tight enough to mean something."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlverify.algebra import bounds
from xlverify.algebra.bounds import Bounded
from xlverify.algebra.expr import ShapeError, Written
from xlverify.algebra.functions import inv
from xlverify.quantities import exact
from xlverify.workbook.blocks import Block

seeds = st.integers(0, 10**6)
fractions = np.vectorize(Fraction, otypes=[object])


def solved_exactly(matrix, right):
    rows = np.c_[matrix, right]
    for column in range(len(matrix)):
        pivot = rows[column] / rows[column, column]
        rows = rows - np.outer(rows[:, column], pivot)
        rows[column] = pivot
    return rows[:, len(matrix) :]


@given(seeds)
def test_product_and_inverse_bounds(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(12, 3)) * 10 ** random.uniform(-6, 6, 3)
    gram = bounds.product(Bounded(X.T), Bounded(X))
    assert (abs(fractions(gram.value) - fractions(X.T) @ fractions(X)) <= gram.error).all()
    inverse = bounds.inverse(Bounded(gram.value))
    truth = solved_exactly(fractions(gram.value), fractions(np.eye(3)))
    assert (abs(fractions(inverse.value) - truth) <= inverse.error).all()
    assert (np.diag(inverse.error) < 1e-12 * np.diag(inverse.value)).all()


@given(seeds, st.integers(1, 5))
def test_the_reference_is_exact_on_timestamps(seed, degree):
    random = np.random.default_rng(seed)
    x, y = 1.7e9 + random.normal(size=9) * 100, random.normal(size=9)
    powers = list(range(degree + 1))
    products = exact.gram(np.c_[np.tile(x[:, None], degree + 1), y], [*powers, 1])
    X = np.array([[Fraction(value) ** power for power in powers] for value in x.tolist()])
    truth = solved_exactly(X.T @ X, X.T @ fractions(y)).astype(float).ravel()
    theta = exact.solve(products[:-1, :-1], products[:-1, -1:])
    assert np.array_equal(theta.astype(float).ravel(), truth)
    fitted = (X @ solved_exactly(X.T @ X, X.T @ fractions(y))).astype(float)
    assert exact.product(np.tile(x[:, None], degree + 1), powers, theta) == pytest.approx(fitted, abs=1e-11)


A, B = Block("A", (2, 2)), Block("B", (2, 2))


@pytest.mark.parametrize(
    ("expr", "formula", "numpy"),
    [
        (-(A**2), "-(A^2)", "-(A ** 2)"),
        ((-A) ** 2, "(-A)^2", "(-A) ** 2"),
        (A - (B - A), "A-(B-A)", "A - (B - A)"),
        (A / (B * 2), "A/(B*2)", "A / (B * 2)"),
        (
            inv(A.T @ A) @ (B * A),
            "MMULT(MINVERSE(MMULT(TRANSPOSE(A), A)), B*A)",
            "np.linalg.inv(A.T @ A) @ (B * A)",
        ),
    ],
)
def test_brackets(expr, formula, numpy):
    written = [
        expr.write(notation, lambda cells: Written(cells.name)).text for notation in ("formula", "numpy")
    ]
    assert written == [formula, numpy]


def test_a_product_cell_by_cell_is_typeset_apart():
    latex = (A.T @ (A * B)).write("latex", lambda cells: Written(cells.name)).text
    assert latex == r"A^{\top} \, (A \odot B)"


def test_shapes_must_fit():
    with pytest.raises(ShapeError):
        A[0] @ B[0]
