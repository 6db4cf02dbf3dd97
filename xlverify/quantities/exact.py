"""The reference for least squares: XᵀX and Xᵀy as exact integers, then solved in 150 digits.

numpy's own routes keep no digits on hard data. This one shares no arithmetic with them or with
the workbook, and forms the powers itself, so its answer is right to the last digit of a double.
"""

from collections.abc import Iterable, Sequence
from decimal import Context, Decimal, localcontext

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array

Decimals = NDArray[np.object_]

PRECISION = Context(prec=150, Emax=10**6, Emin=-(10**6))
# Products of 16-bit pieces add up without rounding in a double, over as many as 2²¹ rows.
_BITS = 16
# Bits further than this below a column's largest entry cannot affect a double.
_DEPTH = 12 * _BITS
_ROWS_AT_ONCE = 8192


def gram(bases: Array, powers: Sequence[int]) -> Decimals:
    """The matrix of all dot products between the columns `base ** power`."""
    cut = [_power_pieces(base, power) for base, power in zip(bases.T, powers, strict=True)]
    sums = np.zeros((sum(len(pieces) for pieces, _ in cut),) * 2)
    for top in range(0, len(bases), _ROWS_AT_ONCE):
        band = np.concatenate([pieces[:, top : top + _ROWS_AT_ONCE] for pieces, _ in cut], dtype=float)
        sums += band @ band.T
    starts = np.cumsum([0] + [len(pieces) for pieces, _ in cut[:-1]])
    weights = np.array([1 << (_BITS * at) for pieces, _ in cut for at in range(len(pieces))], dtype=object)
    weighted = sums.astype(np.int64).astype(object) * weights
    whole = np.add.reduceat(np.add.reduceat(weighted, starts, axis=1) * weights[:, None], starts, axis=0)
    with localcontext(PRECISION):
        units = np.array([Decimal(2) ** exponent for _, exponent in cut])
        return np.asarray(whole * np.outer(units, units))


def _pieces(column: Array) -> tuple[NDArray[np.int32], int]:
    """Integers p and an exponent e with column = 2ᵉ · Σ p[k]·2^(16k)."""
    exponent = int(np.frexp(np.abs(column).max())[1])
    rest, pieces = np.ldexp(column, -exponent), list[NDArray[np.int32]]()
    while not pieces or (rest.any() and len(pieces) * _BITS < _DEPTH):
        rest *= 2.0**_BITS
        pieces.append(rest.astype(np.int32))
        rest -= pieces[-1]
    return np.array(pieces[::-1]), exponent - _BITS * len(pieces)


def _power_pieces(base: Array, power: int) -> tuple[NDArray[np.int32], int]:
    if power <= 1:
        return _pieces(base**power)
    pieces, exponent = _pieces(base)
    size = len(pieces) * power
    integers: Iterable[int] = map(int, np.ldexp(np.abs(base), -exponent).tolist())
    digits = b"".join([(integer**power).to_bytes(2 * size, "little") for integer in integers])
    signs = (np.sign(base) ** power).astype(np.int32)
    return np.frombuffer(digits, "<u2").reshape(-1, size).T * signs, exponent * power


def decimals(values: Array) -> Decimals:
    return np.array([Decimal(value) for value in values.ravel().tolist()]).reshape(values.shape)


def solve(matrix: Decimals, right: Decimals) -> Decimals:
    """Gauss-Jordan elimination on a positive definite matrix, which needs no pivoting."""
    with localcontext(PRECISION):
        rows = np.c_[matrix, right]
        for column in range(len(matrix)):
            pivot_row = rows[column, column:] / rows[column, column]
            rows[:, column:] -= np.outer(rows[:, column], pivot_row)
            rows[column, column:] = pivot_row
        return np.asarray(rows[:, len(matrix) :])


def least_squares(products: Decimals, independent: Sequence[int]) -> Array:
    """The shortest θ that minimises the error, from `gram` of the design with y as its last column."""
    terms = len(products) - 1
    dependent = [term for term in range(terms) if term not in independent]
    solved = solve(
        products[np.ix_(independent, independent)], products[np.ix_(independent, [*dependent, terms])]
    )
    theta = decimals(np.zeros((terms, 1)))
    theta[independent, 0] = solved[:, -1]
    if dependent:
        with localcontext(PRECISION):
            # Each column of `free` changes θ and leaves Xθ as it is.
            free = decimals(np.eye(terms)[:, dependent])
            free[independent] = -solved[:, :-1]
            theta -= free @ solve(free.T @ free, free.T @ theta)
    return theta.astype(float).ravel()
