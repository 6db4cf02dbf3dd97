"""Values that carry a bound on their rounding error, and the arithmetic that keeps the bound.

A bound says how far any sound double-precision implementation may land from the value.
NaN stands for a cell that holds no number; an infinite bound for "nothing can be said".
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]

ROUNDOFF = 2.0**-53
# numpy and the engine each make their own error, and the bounds are of first order.
SAFETY = 4.0
# Excel and LibreOffice turn a difference this small, relative to its operands, into zero.
SNAP = 2.0**-48
EXACT: Array = np.zeros(())


class Bounded(NamedTuple):
    value: Array
    error: Array = EXACT
    # True where an engine may fairly answer with an error value: a nearly singular inverse.
    fragile: bool = False

    @property
    def spread(self) -> Array:
        return np.broadcast_to(self.error, self.value.shape)


def add(a: Bounded, b: Bounded) -> Bounded:
    total = a.value + b.value
    size, inherited = np.abs(total), a.error + b.error
    may_snap = size <= 2 * SNAP * np.abs(a.value) + inherited
    return Bounded(total, inherited + np.where(may_snap, size, ROUNDOFF * size))


def negate(a: Bounded) -> Bounded:
    return Bounded(-a.value, a.error)


def multiply(a: Bounded, b: Bounded) -> Bounded:
    result = a.value * b.value
    inherited = a.error * (np.abs(b.value) + b.error) + np.abs(a.value) * b.error
    return Bounded(result, inherited + ROUNDOFF * np.abs(result))


def divide(a: Bounded, b: Bounded) -> Bounded:
    result = a.value / b.value
    margin = np.abs(b.value) - SAFETY * b.error
    error = (a.error + np.abs(result) * b.error) / margin + ROUNDOFF * np.abs(result)
    return Bounded(result, np.where((margin <= 0) & (b.error > 0), np.inf, error))


def power(a: Bounded, b: Bounded) -> Bounded:
    result = a.value**b.value
    by_base = np.abs(b.value) * (np.abs(a.value) + a.error) ** (b.value - 1) * a.error
    by_exponent = np.abs(result * np.log(np.abs(a.value))) * b.error
    # Some engines raise to a whole power by multiplying again and again.
    own = (2 + np.abs(b.value)) * ROUNDOFF * np.abs(result)
    return Bounded(result, np.where(a.error > 0, by_base, 0) + np.where(result != 0, by_exponent, 0) + own)


def smooth(function: Callable[..., Array], accuracy: float = 4 * ROUNDOFF) -> Callable[..., Bounded]:
    """Bound a function that is monotone nearby, by trying both ends of its first argument."""

    def apply(a: Bounded, *rest: Bounded) -> Bounded:
        others = [other.value for other in rest]
        result = function(a.value, *others)
        error = accuracy * np.abs(result)
        if a.error.any():
            low, high = (np.abs(function(a.value + side * a.error, *others) - result) for side in (-1, 1))
            error = error + np.where(np.isfinite(a.error), np.fmax(low, high), np.inf)
        return Bounded(result, error)

    return apply


def stepwise(function: Callable[[Array], Array]) -> Callable[[Bounded], Bounded]:
    """Bound INT or SIGN: exact, unless the argument may lie on either side of a jump."""

    def apply(a: Bounded) -> Bounded:
        reach = SAFETY * (a.error + SNAP * np.abs(a.value))
        jump = function(a.value + reach) - function(a.value - reach)
        # Every engine takes a number a hair under a whole number for that number.
        settled = (a.value == np.round(a.value)) & (a.value != 0) & (reach < 0.5)
        return Bounded(function(a.value), np.where(settled, 0.0, jump))

    return apply


def compare(relation: np.ufunc) -> Callable[[Bounded, Bounded], Bounded]:
    def apply(a: Bounded, b: Bounded) -> Bounded:
        gap = np.abs(a.value - b.value)
        slack = SAFETY * (a.error + b.error) + np.where(gap > 0, SAFETY * SNAP * np.abs(a.value), 0)
        result = np.where(np.isnan(gap), np.nan, relation(a.value, b.value))
        # Counts, such as a period's season, come out exactly.
        is_settled = (gap == 0) & (a.value == np.round(a.value)) & (a.value != 0) & (slack < 1e-6)
        return Bounded(result, ((slack > 0) & ~(gap > slack) & ~is_settled).astype(float))

    return apply


def choose(condition: Bounded, yes: Bounded, no: Bounded) -> Bounded:
    taken = condition.value != 0
    result = np.where(np.isnan(condition.value), np.nan, np.where(taken, yes.value, no.value))
    either = np.nan_to_num(np.abs(yes.value - no.value) + yes.error + no.error, nan=np.inf, posinf=np.inf)
    undecided = (condition.error > 0) & (np.abs(condition.value) <= condition.error)
    return Bounded(result, np.where(undecided, either, np.where(taken, yes.error, no.error)))


def if_error(attempt: Bounded, fallback: Bounded) -> Bounded:
    failed = ~np.isfinite(attempt.value)
    error = np.where(failed & ~np.isinf(attempt.error), fallback.error, attempt.error)
    return Bounded(np.where(failed, fallback.value, attempt.value), error)


def total(a: Bounded) -> Bounded:
    error = a.spread.sum() + (a.value.size * ROUNDOFF + SNAP) * np.abs(a.value).sum()
    return Bounded(a.value.sum(keepdims=True), np.full((1, 1), error))


def largest(*parts: Bounded) -> Bounded:
    values = np.concatenate([part.value.ravel() for part in parts])
    errors = np.concatenate([part.spread.ravel() for part in parts])
    top = values.max()
    return Bounded(np.full((1, 1), top), np.full((1, 1), (values + errors).max() - top + ROUNDOFF * abs(top)))


def transpose(a: Bounded) -> Bounded:
    return Bounded(a.value.T, a.spread.T if a.error.ndim else a.error)


def product(a: Bounded, b: Bounded) -> Bounded:
    """A·B, within n·u·|A||B| for an inner dimension n."""
    size_a, size_b = np.abs(a.value), np.abs(b.value)
    error = (b.value.shape[0] + 1) * ROUNDOFF * (size_a @ size_b)
    if a.error.any():
        error += a.spread @ (size_b + b.error)
    if b.error.any():
        error += size_a @ b.spread
    return Bounded(a.value @ b.value, error)


def inverse(a: Bounded) -> Bounded:
    """A⁻¹, within p·u·|A⁻¹|·P|L||U|·|A⁻¹| for A = PLU."""
    unknown = np.full(a.value.shape, np.nan)
    if not np.isfinite(a.value).all():
        return Bounded(unknown)
    growth, smallest_pivot = _elimination(a.value)
    try:
        result = np.linalg.inv(a.value).astype(float)
    except np.linalg.LinAlgError:
        result = unknown
    size = np.abs(result)
    shift = size @ ((len(result) + 1) * ROUNDOFF * growth + a.error)
    # The trace does not depend on the columns' units. Near 1, a first-order bound says nothing.
    if not np.trace(shift) < 0.01:
        return Bounded(result, np.full(result.shape, np.inf), fragile=True)
    # IronCalc refuses a pivot that is small in absolute terms; others, a large condition number.
    fragile = smallest_pivot < 1e-14 or size.max() * np.abs(a.value).max() > 1e13
    return Bounded(result, shift @ size, bool(fragile))


def _elimination(matrix: Array) -> tuple[Array, float]:
    """P|L||U| and the smallest pivot of Gaussian elimination with partial pivoting."""
    rest, growth = matrix.copy(), np.zeros(matrix.shape)
    smallest = np.inf
    for column in range(len(matrix)):
        pivot_row = rest[np.abs(rest[:, column]).argmax()].copy()
        smallest = min(smallest, abs(pivot_row[column]))
        if smallest == 0:
            break
        removed = np.outer(rest[:, column] / pivot_row[column], pivot_row)
        growth += np.abs(removed)
        rest -= removed
        rest[:, column] = 0
    return growth, float(smallest)


def first_true(cells: NDArray[np.bool_]) -> tuple[int, int] | None:
    """The row and column of the first cell that is true."""
    return divmod(int(cells.argmax()), cells.shape[1]) if cells.any() else None
