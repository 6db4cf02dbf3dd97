"""A least-squares fit that was found in a workbook: its X, its y and its θ, wherever they stand."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.checks.structure import finding_at
from xlverify.handmade.sources import Source
from xlverify.handmade.tracing import Leaf, Trace
from xlverify.quantities.least_squares import LeastSquaresReference, least_squares_of
from xlverify.text import say
from xlverify.text.findings import Finding, Verdict
from xlverify.workbook.area import Area


class Data(NamedTuple):
    """A matrix with a row for each observation, however it lies on the sheet."""

    values: Array
    area: Area | None
    lies_across: bool = False
    # Without an area: the ranges that its formula uses.
    ranges: tuple[Area, ...] = ()

    @classmethod
    def of(cls, leaf: Leaf, lies_across: bool | None = None) -> "Data":
        across = leaf.values.shape[1] > len(leaf.values) if lies_across is None else lies_across
        return cls(leaf.values.T if across else leaf.values, leaf.area, across, leaf.ranges)

    def cell(self, observation: int, column: int) -> Area | None:
        """It may lie just outside the data, as a header does. None if that is off the sheet."""
        if self.area is None:
            return None
        cell = (
            self.area.part(column, observation) if self.lies_across else self.area.part(observation, column)
        )
        return cell if cell.row > 0 and cell.column > 0 else None


StepName = Literal["X", "XtX", "inverse", "pinv", "Xty", "theta"]
Likeness = Literal["same", "rounded", "stale", "wrong"]


class Copy(NamedTuple):
    """A block that holds a step's numbers without that step's matrix formula."""

    leaf: Leaf
    step: StepName
    likeness: Likeness


@dataclass
class Regression:
    X: Data
    y: Data
    # The cell of each coefficient: one for each column of X, after the intercept's if X has no ones.
    cells: list[Area]
    adds_intercept: bool = False
    trace: Trace | None = None
    copies: list[Copy] = field(default_factory=list)
    is_linest: bool = False

    @cached_property
    def ones_column(self) -> int | None:
        is_ones = (np.nan_to_num(self.X.values, nan=1) == 1).all(axis=0) & ~np.isnan(self.X.values).all(
            axis=0
        )
        return None if self.adds_intercept or not is_ones.any() else int(is_ones.argmax())

    @property
    def features(self) -> list[int]:
        return [column for column in range(self.X.values.shape[1]) if column != self.ones_column]

    @property
    def has_intercept(self) -> bool:
        return self.adds_intercept or self.ones_column is not None

    @property
    def ordered_cells(self) -> list[Area]:
        """Intercept first."""
        ones = self.ones_column
        return (
            self.cells
            if ones is None
            else [self.cells[ones], *(self.cells[column] for column in self.features)]
        )

    def theta(self, source: Source) -> Array:
        return np.array([source.grid(cell).numbers.item() for cell in self.ordered_cells])

    @property
    def place(self) -> Area:
        rows, columns = [cell.row for cell in self.cells], [cell.column for cell in self.cells]
        return Area(
            self.cells[0].sheet,
            min(rows),
            min(columns),
            max(rows) - min(rows) + 1,
            max(columns) - min(columns) + 1,
        )

    @property
    def is_complete(self) -> bool:
        return len(self.X.values) == len(self.y.values) and bool(
            np.isfinite(np.c_[self.X.values, self.y.values]).all()
        )

    def finding(
        self, code: str, key: str, area: Area | None = None, verdict: Verdict = "mismatch", **values: object
    ) -> Finding:
        """At θ, unless `area` says where."""
        area = area or self.place
        return finding_at(area, code, say(f"handmade.{key}", place=area, **values), None, verdict)

    def refit(self, rows: slice = slice(None)) -> LeastSquaresReference | None:
        return least_squares_of(
            self.X.values[rows][:, self.features], self.y.values[rows], self.has_intercept
        )


def is_rounded(found: Array, truth: Array) -> bool:
    """Whether the numbers are the true ones cut to a few decimals, or to a few significant digits."""
    if found.shape != truth.shape or not (
        np.isfinite(found).all() and np.isfinite(truth).all() and found.any()
    ):
        return False
    with np.errstate(all="ignore"):
        sizes = 10 ** np.floor(np.log10(np.where(truth != 0, np.abs(truth), 1)))
        for unit in [
            *(10.0**-places for places in range(13)),
            *(sizes / 10**digits for digits in range(1, 12)),
        ]:
            steps = found / unit
            if (np.abs(steps - np.round(steps)) < 1e-3).all() and (
                np.abs(found - truth) <= 0.5001 * unit
            ).all():
                return True
    return False
