"""What a quantity is, and its right value for one fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import ROUNDOFF, Array, Bounded
from xlverify.algebra.matrices import Values
from xlverify.quantities.reference import NoReference, Reference
from xlverify.quantities.system import System

Figure = Array | float | np.number
Formula = Callable[["Truth"], Figure]
# On well-conditioned data, every right formula comes this near.
_ANY_ROUTE = 1e-8


@dataclass(frozen=True)
class Quantity:
    # NaN is a cell that shows a dash. With a bound, any value that near is right.
    reference: Callable[[Truth], Figure | Bounded]
    # An entry smaller than this has its error measured against this, since it may be zero.
    size: Formula = lambda truth: 0.0
    # The usual mistakes, each with its code and the value that it gives.
    slips: Sequence[tuple[str, Formula]] = ()
    # A step on the way may lose digits to rounding, as long as the results do not.
    is_step: bool = False


class Truth:
    """The catalogue's values for one fit, by name.

    Of the workbook's `cells`, it uses only inputs and choices, such as the x at which a curve is drawn.
    """

    def __init__(self, catalogue: Mapping[str, Quantity], reference: Reference, cells: Values) -> None:
        self._catalogue, self._known = catalogue, dict[str, Bounded]()
        self.reference, self.cells, self.problem, self.design = (
            reference,
            cells,
            reference.problem,
            reference.design,
        )
        self.X, self.y, self.weights = self.problem.X, self.problem.y[:, None], self.problem.weights[:, None]
        self.n = self.problem.rows

    def __getitem__(self, name: str) -> Array:
        return self.bounded(name).value

    def bounded(self, name: str) -> Bounded:
        if name not in self._known:
            with np.errstate(all="ignore"):
                found = self._catalogue[name].reference(self)
            value, error = found[:2] if isinstance(found, Bounded) else (found, np.zeros(()))
            self._known[name] = Bounded(_as_matrix(value), _as_matrix(error))
        return self._known[name]

    def size(self, name: str) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(np.fmax(np.abs(self[name]), _as_matrix(self._catalogue[name].size(self))))

    def error(self, name: str, found: Array) -> Array:
        """Each cell's relative error: infinite for a missing number, or one where none belongs."""
        right, room, _ = self.bounded(name)
        if found.shape != right.shape:
            return np.full(found.shape, np.inf)
        with np.errstate(all="ignore"):
            excess = np.abs(found - right) - room
            is_right = (excess <= 0) | np.isinf(room) | (np.isnan(found) & np.isnan(right))
            return np.where(is_right, 0.0, np.nan_to_num(excess / self.size(name), nan=np.inf, posinf=np.inf))

    def is_near(self, name: str, found: Array, other: Array | None = None) -> bool:
        """Whether the numbers are the quantity's or, given `other`, those, by whatever route."""
        value = self[name] if other is None else other
        if not found.shape == value.shape == self[name].shape:
            return False
        return bool((np.abs(found - value) <= _ANY_ROUTE * np.fmax(self.size(name), np.abs(value))).all())

    def slips(self, name: str) -> Iterator[tuple[str, Array]]:
        for code, slip in self._catalogue[name].slips:
            # Not every slip can be made in every model.
            with suppress(LookupError, ValueError, NoReference), np.errstate(all="ignore"):
                yield code, _as_matrix(slip(self))
        yield "wrong-sign", -self[name]

    def total(self, column: Array) -> float:
        """Over the rows, each with its weight."""
        return float((self.weights * column).sum())

    @cached_property
    def system(self) -> System:
        return System(self.reference, self.cells)

    @cached_property
    def y_size(self) -> float:
        return float(np.sqrt(np.mean(self.reference.target**2))) or 1.0

    @cached_property
    def y_spread(self) -> float:
        return float(self.reference.target.std()) or self.y_size

    @cached_property
    def may_be_exact(self) -> bool:
        """Whether the residuals are no more than the rounding of the data to doubles explains."""
        bases, powers = self.problem.bases, np.array(self.design.powers)
        firsts = np.flatnonzero(powers <= 1)
        # How far the fit moves when a column is off by a share of itself. Whole numbers are not rounded.
        moves = np.add.reduceat(self.X * powers * self.reference.theta, firsts, axis=1)
        is_rounded = [(column != column.round()).any() for column in (*bases[:, firsts].T, self.y)]
        rounding = np.abs(np.c_[moves, self.y]) @ is_rounded + len(powers) * self.y_spread
        return bool(np.linalg.norm(self.reference.residuals) <= 2 * ROUNDOFF * np.linalg.norm(rounding))

    @cached_property
    def is_exact(self) -> bool:
        """Within the data's rounding, a workbook may call the fit exact, or measure what noise there is."""
        is_zero = np.abs(self.reference.residuals).max() < 1e-40 * self.y_size
        return bool(is_zero or (self.may_be_exact and np.all(self.cells.get("is_exact", 1) == 1)))

    @cached_property
    def noise(self) -> float:
        """What a residual's error is measured against."""
        typical = float(np.sqrt(np.mean(self.reference.residuals**2)))
        return self.y_size if self.may_be_exact else max(typical, 1e-6 * self.y_spread)


def _as_matrix(value: Figure) -> Array:
    """A single number as 1 × 1, and a list as a column."""
    matrix = np.asarray(value, dtype=float)
    return matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix


def same_as(quantities: Mapping[str, Quantity], **copies: str) -> dict[str, Quantity]:
    """A result that is shown in a second place."""
    return {copy: quantities[original] for copy, original in copies.items()}
