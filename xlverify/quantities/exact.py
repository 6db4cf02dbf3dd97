"""Linear algebra without rounding that matters: sums of products as exact integers, then 150 digits.

numpy's own routes keep no digits on hard data. These share no arithmetic with them or with the
workbook, and form the powers themselves.
"""

from collections.abc import Sequence
from decimal import Context, Decimal, localcontext

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import ROUNDOFF, Array
from xlverify.design.terms import raised

Decimals = NDArray[np.object_]

PRECISION = Context(prec=150, Emax=10**6, Emin=-(10**6))
# Products of 16-bit pieces add up without rounding in a double, over as many as 2²¹ rows.
_BITS = 16
# Bits further than this below a column's largest entry cannot affect a double.
_DEPTH = 12 * _BITS
_ROWS_AT_ONCE = 8192
# How many pieces of a coefficient are kept, and the accuracy at which numpy's product is good enough.
_COEFFICIENT_PIECES, _GOOD_ENOUGH = 16, 1e-11
# Integers p and an exponent e that stand for the column 2ᵉ · Σ p[k]·2^(16k).
_Pieces = tuple[NDArray[np.int32], int]


def gram(bases: Array, powers: Sequence[int], weights: Array | None = None) -> Decimals:
    """The matrix of all dot products between the columns `base ** power`, with a weight for each row."""
    columns = [[(base, power)] for base, power in zip(bases.T, powers, strict=True)]
    right = list(map(_product_pieces, columns))
    left = right if weights is None else [_product_pieces([*column, (weights, 1)]) for column in columns]
    sums = np.zeros((sum(len(pieces) for pieces, _ in left), sum(len(pieces) for pieces, _ in right)))
    for top in range(0, len(bases), _ROWS_AT_ONCE):
        band = _band(right, top)
        sums += (band if left is right else _band(left, top)) @ band.T
    whole = _put_together(_put_together(sums.astype(np.int64).astype(object), right).T, left).T
    with localcontext(PRECISION):
        units = [np.array([Decimal(2) ** exponent for _, exponent in side]) for side in (left, right)]
        return np.asarray(whole * np.outer(*units))


def _band(columns: Sequence[_Pieces], top: int) -> Array:
    return np.concatenate([pieces[:, top : top + _ROWS_AT_ONCE] for pieces, _ in columns], dtype=float)


def _put_together(sums: Decimals, columns: Sequence[_Pieces]) -> Decimals:
    starts = np.cumsum([0] + [len(pieces) for pieces, _ in columns[:-1]])
    places = np.array([1 << (_BITS * at) for pieces, _ in columns for at in range(len(pieces))], dtype=object)
    return np.add.reduceat(sums * places, starts, axis=1)


def product(bases: Array, powers: list[int], coefficients: Decimals) -> Array:
    """The columns `base ** power` times a matrix, right even where the terms cancel."""
    X, rough = raised(bases, powers), coefficients.astype(float)
    result = X @ rough
    doubt = (len(powers) + max(powers)) * ROUNDOFF * (np.abs(X).max(axis=0) @ np.abs(rough))
    columns = None
    for at in np.flatnonzero(doubt > _GOOD_ENOUGH * np.sqrt(np.mean(result**2, axis=0))):
        columns = columns or [_product_pieces([factor]) for factor in zip(bases.T, powers, strict=True)]
        result[:, at] = _mixture(columns, coefficients[:, at])
    return np.asarray(result)


def _mixture(columns: Sequence[_Pieces], coefficients: Decimals) -> Array:
    with localcontext(PRECISION):
        multipliers = [
            coefficient * Decimal(2) ** (exponent + _BITS * at)
            for (pieces, exponent), coefficient in zip(columns, coefficients, strict=True)
            for at in range(len(pieces))
        ]
        exponent = int(np.frexp(float(max(map(abs, multipliers))))[1]) - _BITS * _COEFFICIENT_PIECES
        digits = _cut([int(each / Decimal(2) ** exponent) for each in multipliers], _COEFFICIENT_PIECES)
    sums = np.hstack(
        [digits @ _band(columns, top) for top in range(0, columns[0][0].shape[1], _ROWS_AT_ONCE)]
    )
    # From the largest place down, the sum stays exact for as long as the terms cancel.
    total = np.zeros(sums.shape[1])
    for place in sums[::-1]:
        total = total * 2.0**_BITS + place
    return np.ldexp(total, exponent)


def _pieces(column: Array) -> _Pieces:
    exponent = int(np.frexp(np.abs(column).max())[1])
    rest, pieces = np.ldexp(column, -exponent), list[NDArray[np.int32]]()
    while not pieces or (rest.any() and len(pieces) * _BITS < _DEPTH):
        rest *= 2.0**_BITS
        pieces.append(rest.astype(np.int32))
        rest -= pieces[-1]
    return np.array(pieces[::-1]), exponent - _BITS * len(pieces)


def _product_pieces(factors: Sequence[tuple[Array, int]]) -> _Pieces:
    """Of the product of some columns, each to a power."""
    if len(factors) == 1 and factors[0][1] <= 1:
        return _pieces(factors[0][0] ** factors[0][1])
    integers, size, total_exponent = [1] * len(factors[0][0]), 1, 0
    for base, power in factors:
        pieces, exponent = _pieces(base)
        scaled = np.ldexp(base, -exponent).tolist()
        integers = [so_far * int(value) ** power for so_far, value in zip(integers, scaled, strict=True)]
        size, total_exponent = size + len(pieces) * power, total_exponent + exponent * power
    return _cut(integers, size), total_exponent


def _cut(integers: Sequence[int], size: int) -> NDArray[np.int32]:
    digits = b"".join([abs(integer).to_bytes(2 * size, "little") for integer in integers])
    signs = np.array([-1 if integer < 0 else 1 for integer in integers], dtype=np.int32)
    return np.asarray(np.frombuffer(digits, "<u2").reshape(-1, size).T * signs)


def decimals(values: Array) -> Decimals:
    return np.array([Decimal(value) for value in values.ravel().tolist()]).reshape(values.shape)


def inverse_root(matrix: Decimals) -> Decimals:
    """W with W·Wᵀ = matrix⁻¹, by elimination. The matrix is positive definite, so it needs no pivoting."""
    size = len(matrix)
    with localcontext(PRECISION):
        rows = np.c_[matrix, decimals(np.eye(size))]
        for at in range(size):
            # Further to the right, the identity's columns are still zero.
            live = slice(at, size + at + 1)
            rows[at, live] /= rows[at, at].sqrt()
            rows[at + 1 :, live] -= np.outer(rows[at, at + 1 : size], rows[at, live])
    return np.asarray(rows[:, size:].T)


def solve(matrix: Decimals, right: Decimals) -> Decimals:
    root = inverse_root(matrix)
    return times(root, times(root.T, right))


def times(left: Decimals, right: Decimals) -> Decimals:
    with localcontext(PRECISION):
        return np.asarray(left @ right)


def pseudo_inverse_root(matrix: Decimals, independent: Sequence[int]) -> Decimals:
    """The same for the pseudo-inverse of XᵀX, where the other columns of X depend on these."""
    dependent = [term for term in range(len(matrix)) if term not in independent]
    root = decimals(np.zeros((len(matrix), len(independent))))
    root[independent] = inverse_root(matrix[np.ix_(independent, independent)])
    if not dependent:
        return root
    with localcontext(PRECISION):
        # Each column of `free` changes θ and leaves Xθ as it is.
        free = decimals(np.eye(len(matrix))[:, dependent]) - root @ (root.T @ matrix[:, dependent])
        return np.asarray(root - free @ solve(free.T @ free, free.T @ root))
