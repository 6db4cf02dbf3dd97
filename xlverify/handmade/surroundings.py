"""What the cells around a fit say: headers and labels."""

import re

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.handmade.book import Book
from xlverify.handmade.regression import Data, Regression
from xlverify.handmade.sources import Source
from xlverify.tables.table import fold
from xlverify.text.names import cell_text
from xlverify.workbook.area import Area, Grid

_SYMBOL = r",?(([a-zα-ω]|beta|theta)_?[\d₀₁]?)?"
_INTERCEPT = re.compile(r"((y-?)?intercept|constant|const|bias|y?절편|상수항?)" + _SYMBOL)
_TERM_ZERO = re.compile(r"(b|a|w|beta|theta|β|θ)_?0")
_SLOPE = re.compile(r"(slope|기울기)" + _SYMBOL)
_WIDEST = 30


class Surroundings:
    def __init__(self, book: Book, source: Source, fit: Regression) -> None:
        self.book, self.source, self.fit = book, source, fit

    def _grid(self, cell: Area | None) -> Grid:
        is_on_sheet = cell and min(cell.row, cell.column) > 0
        return self.source.grid(cell) if cell and is_on_sheet else Grid(np.full((1, 1), np.nan))

    def text(self, cell: Area | None) -> str:
        return cell_text(self._grid(cell).texts.get((0, 0), ""))

    def content(self, cell: Area | None) -> str:
        """A text, a number as text, or nothing."""
        number = self._grid(cell).numbers.item()
        return self.text(cell) if np.isnan(number) else repr(number)

    def header(self, data: Data, column: int) -> str:
        return self.text(data.cell(-1, column))

    def names(self) -> tuple[list[str], str]:
        """The terms' names and the target's, from their headers where they have any."""
        features = [
            self.header(self.fit.X, column) or f"x{at}" for at, column in enumerate(self.fit.features, 1)
        ]
        return ["intercept", *features] if self.fit.has_intercept else features, self.header(
            self.fit.y, 0
        ) or "y"

    def has_swapped_headers(self) -> bool:
        names, target = self.names()
        return len(self.fit.features) == 1 and (fold(names[-1]), fold(target)) == ("y", "x")

    def mislabelled(self) -> tuple[Area, str] | None:
        """A coefficient's cell that has another coefficient's label."""
        cells, (names, _) = self.fit.ordered_cells, self.names()
        if not self.fit.has_intercept or len(cells) < 2:
            return None
        before, after = [(-1, 0), (1, 0)] if cells[0].row == cells[1].row else [(0, -1), (0, 1)]
        labels = [self.text(cell.part(*before)) for cell in cells]
        # A text below or to the right may belong to something else, unless each coefficient has one.
        if not any(labels) and all(trailing := [self.text(cell.part(*after)) for cell in cells]):
            beyond = [cell.part(*after).part(*after) for cell in cells]
            labels = labels if any(map(self.content, beyond)) else trailing
        words = [re.sub(r"\(.*\)|[:=]", "", fold(label)) for label in labels]
        features = [fold(name) for name in names[1:]]
        is_by_name = sorted(word for word in words if word in features) == sorted(features)
        for at, (cell, label, word) in enumerate(zip(cells, labels, words, strict=True)):
            # θ0 may only number the rows of a chain, but beside LINEST it means the intercept.
            is_intercept = _INTERCEPT.fullmatch(word) or (self.fit.is_linest and _TERM_ZERO.fullmatch(word))
            is_another = is_by_name and word in features and word != fold(names[at])
            if is_another or (is_intercept if at else _SLOPE.fullmatch(word)):
                return cell, label
        return None

    def column_holding(self, values: Array) -> Area | None:
        """A column of formulas beside the data that has these values."""
        y = self.fit.y
        for offset in range(-_WIDEST, _WIDEST) if y.area and not y.lies_across else ():
            top = y.cell(0, offset)
            if top and self.book.formula_at(top):
                column = top.part(0, 0, len(values))
                if np.allclose(self.source.grid(column).numbers.ravel(), values, rtol=1e-9, atol=0):
                    return column
        return None
