"""What the cells around a fit say: headers, labels, and data that the ranges leave out."""

import re

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.data.observations import cell_text
from xlverify.data.table import fold
from xlverify.foreign.book import Book
from xlverify.foreign.regression import Data, Regression
from xlverify.foreign.terms import Ref
from xlverify.foreign.translation import Source
from xlverify.workbook.area import LAST_COLUMN, LAST_ROW, Area

_INTERCEPT = re.compile(r"(y-?)?intercept|constant|const|bias|y?절편|상수항?")
_TERM_ZERO = re.compile(r"(b|a|w|beta|theta|β|θ)_?0")
_SLOPE = re.compile(r"slope|기울기")
_SUMMARY = re.compile(
    r"\b(SUM\w*|AVERAGE|COUNT\w*|MEDIAN|STDEV[.\w]*|SUBTOTAL|MIN|MAX|MMULT|FORECAST[.\w]*|TREND)\(", re.I
)
_FURTHEST = 5000


class Surroundings:
    def __init__(self, book: Book, source: Source, fit: Regression) -> None:
        self.book, self.source, self.fit = book, source, fit

    def _text(self, cell: Area | None) -> str:
        return (
            cell_text(self.source.grid(cell).texts.get((0, 0), ""))
            if cell and min(cell.row, cell.column) > 0
            else ""
        )

    def header(self, data: Data, column: int) -> str:
        return self._text(data.cell(-1, column))

    def names(self) -> tuple[list[str], str]:
        """The terms' names and the target's, from their headers where they have any."""
        features = [
            self.header(self.fit.X, column) or f"x{at}" for at, column in enumerate(self.fit.features, 1)
        ]
        return ["intercept"] * self.fit.has_intercept + features, self.header(self.fit.y, 0) or "y"

    def has_swapped_headers(self) -> bool:
        names, target = self.names()
        return len(self.fit.features) == 1 and (fold(names[-1]), fold(target)) == ("y", "x")

    def mislabelled(self) -> tuple[Area, str] | None:
        """A slope's cell that is labelled as the intercept, or the reverse."""
        cells = self.fit.ordered_cells
        if not self.fit.has_intercept or len(cells) < 2:
            return None
        sides = [(-1, 0), (1, 0)] if cells[0].row == cells[1].row else [(0, -1), (0, 1)]
        for at, cell in enumerate(cells):
            label = next(filter(None, (self._text(cell.part(*side)) for side in sides)), "")
            word = re.sub(r"\(.*\)|[:=]", "", fold(label))
            # θ0 may only number the rows of a chain, but beside LINEST it means the intercept.
            is_intercept = _INTERCEPT.fullmatch(word) or (self.fit.is_linest and _TERM_ZERO.fullmatch(word))
            if is_intercept if at else _SLOPE.fullmatch(word):
                return cell, label
        return None

    def rows_left_out(self, direction: int) -> int:
        """How many more observations follow the ranges (1), or come before them (−1)."""
        fit, count = self.fit, 0
        columns = [(fit.y, 0), *((fit.X, column) for column in fit.features)]
        while count < _FURTHEST:
            cells = [self._beyond(data, column, direction, count + 1) for data, column in columns]
            if not all(cell and self._is_observation(cell) for cell in cells):
                break
            row = np.array([self.source.grid(cell).numbers.item() for cell in cells if cell])
            if count == 0 and self._is_total(row):
                break
            count += 1
        return count

    def _beyond(self, data: Data, column: int, direction: int, distance: int) -> Area | None:
        """The cell past the end of a column, or past the end of the column that it copies."""
        end = len(data.values) - 1 if direction > 0 else 0
        last, beyond = data.cell(end, column), data.cell(end + direction * distance, column)
        formula = last and self.book.formula_at(last)
        if last and formula and isinstance(copied := self.book.term(formula), Ref):
            step = direction * distance
            origin = copied.area.part(last.row - formula.area.row, last.column - formula.area.column)
            return origin.part(0, step) if data.lies_across else origin.part(step, 0)
        return beyond

    def _is_observation(self, cell: Area) -> bool:
        if not (0 < cell.row <= LAST_ROW and 0 < cell.column <= LAST_COLUMN):
            return False
        formula = self.book.formula_at(cell)
        is_number = bool(np.isfinite(self.source.grid(cell).numbers).all())
        return is_number and not (formula and (_SUMMARY.search(formula.text) or cell in self.fit.cells))

    def _is_total(self, row: Array) -> bool:
        rows = min(len(self.fit.X.values), len(self.fit.y.values))
        data = np.c_[self.fit.y.values[:rows], self.fit.X.values[:rows, self.fit.features]]
        return any(np.allclose(row, summary, rtol=1e-3) for summary in (data.sum(axis=0), data.mean(axis=0)))
