"""Observations that stand next to a fit's ranges, and that it leaves out by mistake."""

import re
from collections.abc import Sequence

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.foreign.regression import Data, Regression
from xlverify.foreign.surroundings import Surroundings
from xlverify.foreign.terms import Ref
from xlverify.workbook.area import LAST_COLUMN, LAST_ROW, Area

_SPLIT = re.compile(
    r"\b(train(ing)?|test (set|data|rows?)|validation|hold-?out|out-of-sample)\b|^test$|"
    "훈련|학습용|테스트|검증용",
    re.I,
)
_ADDRESS = re.compile(r"\$?\b[A-Z]{1,3}\$?\d+\b")
_FURTHEST = 5000


class LeftOut:
    """`direction` is 1 for the rows after the ranges, and −1 for those before."""

    def __init__(self, around: Surroundings, direction: int) -> None:
        self.around, self.direction = around, direction
        self.book, self.source, self.fit = around.book, around.source, around.fit
        self._columns = [(self.fit.y, 0), *((self.fit.X, column) for column in self.fit.features)]
        self.count = self._count()

    def _count(self) -> int:
        ends = self._line(0)
        for count in range(_FURTHEST):
            cells = self._line(count + 1)
            if not all(
                cell and end and self._is_like(cell, end) for cell, end in zip(cells, ends, strict=True)
            ):
                return count
            row = np.array([self.source.grid(cell).numbers.item() for cell in cells if cell])
            if (count == 0 and self._is_total(row)) or self._is_header(row, count + 1):
                return count
        return _FURTHEST

    def _line(self, distance: int) -> list[Area | None]:
        return [self._beyond(data, column, distance) for data, column in self._columns]

    def _beyond(self, data: Data, column: int, distance: int) -> Area | None:
        """The cell past the end of a column, or past the end of the column that it copies."""
        end, step = len(data.values) - 1 if self.direction > 0 else 0, self.direction * distance
        last = data.cell(end, column)
        formula = last and self.book.formula_at(last)
        if last and formula and isinstance(copied := self.book.term(formula), Ref):
            origin = copied.area.part(last.row - formula.area.row, last.column - formula.area.column)
            return origin.part(0, step) if data.lies_across else origin.part(step, 0)
        return data.cell(end + step, column)

    def _is_like(self, cell: Area, end: Area) -> bool:
        """Typed under typed, or the same formula filled on. A total or a prediction is neither."""
        if not (0 < cell.row <= LAST_ROW and 0 < cell.column <= LAST_COLUMN) or cell in self.fit.cells:
            return False
        formulas = [self.book.formula_at(each) for each in (cell, end)]
        patterns = {formula and _ADDRESS.sub("", formula.text) for formula in formulas}
        return len(patterns) == 1 and bool(np.isfinite(self.source.grid(cell).numbers).all())

    def _is_total(self, row: Array) -> bool:
        data = np.c_[self.fit.y.values, self.fit.X.values[:, self.fit.features]]
        return any(np.allclose(row, summary, rtol=1e-3) for summary in (data.sum(axis=0), data.mean(axis=0)))

    def _is_header(self, row: Array, distance: int) -> bool:
        """Numbers can be headers too, such as 0, 1, 2 or years."""
        fit, ones = self.fit, self.fit.ones_column
        if self.direction > 0 or any(map(self.around.content, self._line(distance + 1))):
            return False
        over_ones = None if ones is None else fit.X.cell(-distance, ones)
        if self.around.content(over_ones):
            return self.around.content(over_ones) != "1.0"
        return bool((row == row.round()).all() and (np.diff(np.sort(row)) == 1).all())

    def is_meant(self, others: Sequence[Regression]) -> bool:
        """Whether the workbook shows that the fit is of a subset on purpose."""
        first, own = self._line(1)[0], self.fit.y.area
        covering = [each.y.area for each in others if first and each.y.area and each.y.area.overlap(first)]
        is_large_share = 2 * self.count >= len(self.fit.y.values)
        is_fitted_elsewhere = any(is_large_share or not (own and area.overlap(own)) for area in covering)
        return is_fitted_elsewhere or self._ends_a_group() or self._speaks_of_a_split()

    def _ends_a_group(self) -> bool:
        """Whether a column beside the data has one label all along the fit, and another beyond it."""
        rows = len(self.fit.y.values)
        for data in (self.fit.X, self.fit.y):
            for column in (-2, -1, data.values.shape[1], data.values.shape[1] + 1):
                within = {self.around.content(data.cell(row, column)) for row in {0, rows // 2, rows - 1}}
                beyond = self.around.content(data.cell(rows if self.direction > 0 else -1, column))
                if len(within) == 1 and beyond and within not in ({beyond}, {""}):
                    return True
        return False

    def _speaks_of_a_split(self) -> bool:
        names, target = self.around.names()
        sheets = {area.sheet for area in (self.fit.y.area, self.fit.place) if area}
        package = self.book.package
        texts = {text for sheet in sheets for text in package.stored(package.used_area(sheet)).texts.values()}
        return any(map(_SPLIT.search, texts - {*names, target}))
