"""Observations that stand next to a fit's ranges, and that it leaves out by mistake."""

import re
from collections.abc import Sequence

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.handmade.book import Book
from xlverify.handmade.regression import Data, Regression
from xlverify.handmade.sources import ranges
from xlverify.handmade.surroundings import Surroundings
from xlverify.text import say
from xlverify.workbook.area import LAST_COLUMN, LAST_ROW, Area, column_letters

_SPLIT = re.compile(
    r"\b((train(ing)?|test|validation) (set|data|rows|sample)|hold-?out|out-of-sample)\b|^train(ing)?$|"
    r"(훈련|학습|테스트|검증)(용| ?데이터| ?세트| ?셋)",
    re.I,
)
_EXCLUSION = re.compile(r"\b(excluded|left out|without the outlier)|이상[치값].{0,2}(제외|제거)", re.I)
_ADDRESS = re.compile(r"\$?\b[A-Z]{1,3}\$?\d+\b")
_FURTHEST, _DEEPEST, _BESIDE = 5000, 3, 8


def _lines(area: Area, length: int) -> list[Area]:
    """An area's columns, or its rows, if they have a cell for each observation."""
    if area.height == length:
        return [area.part(0, at, length) for at in range(area.width)]
    return [area.part(at, 0, 1, length) for at in range(area.height)] if area.width == length else []


def _along(line: Area, position: int) -> Area:
    return line.part(position, 0) if line.width == 1 else line.part(0, position)


def position(line: Area, observation: int) -> str:
    """An observation's row or column on the sheet, in words."""
    if line.width == 1:
        return say("handmade.row", name=line.row + observation)
    return say("handmade.column", name=column_letters(line.column + observation))


def _origins(book: Book, line: Area, depth: int = 0) -> list[Area]:
    """The lines from which this one is calculated, cell by cell. Without any, the line itself."""
    length = max(line.shape)
    first, last = (book.formula_at(_along(line, at)) for at in (0, length - 1))
    if not (first and last) or depth > _DEEPEST:
        return [line]
    used = ranges(book.term(first))
    if first != last:
        used = [
            top.part(0, 0, bottom.row - top.row + 1, bottom.column - top.column + 1)
            for top, bottom in zip(used, ranges(book.term(last)), strict=False)
        ]
        used = [area for area in used if min(area.shape) == 1]
    found = [each for area in used for each in _lines(area, length) if not each.overlap(line)]
    return [origin for each in found for origin in _origins(book, each, depth + 1)] or [line]


def data_lines(book: Book, fit: Regression) -> list[Area]:
    """The columns that a fit's data comes from, X's first."""

    def of(data: Data, columns: Sequence[int]) -> list[Area]:
        rows = len(data.values)
        if data.area is None:
            return [line for area in data.ranges for line in _lines(area, rows)]
        shape = (1, rows) if data.lies_across else (rows, 1)
        return [top.part(0, 0, *shape) for column in columns if (top := data.cell(0, column))]

    X = [origin for line in of(fit.X, fit.features) for origin in _origins(book, line)]
    y = [origin for line in of(fit.y, [0]) for origin in _origins(book, line)]
    # A y that is made up from x ends where its own formulas end.
    return list(dict.fromkeys([*X, *(of(fit.y, [0]) if set(y) <= set(X) else y)]))


class LeftOut:
    """`direction` is 1 for the rows after the ranges, and −1 for those before."""

    def __init__(self, around: Surroundings, lines: Sequence[Area], direction: int) -> None:
        self.around, self.lines, self.direction = around, lines, direction
        self.book, self.source, self.fit = around.book, around.source, around.fit
        self.end = len(self.fit.y.values) - 1 if direction > 0 else 0
        self.count = self._count()

    def _count(self) -> int:
        for count in range(_FURTHEST):
            cells = self._beyond(count + 1)
            if not all(map(self._is_like, cells, self._beyond(0))):
                return count
            row = np.array([self.source.grid(cell).numbers.item() for cell in cells])
            if (count == 0 and self._is_total(row)) or self._is_header(row, count + 1):
                return count
        return _FURTHEST

    def _beyond(self, distance: int) -> list[Area]:
        return [_along(line, self.end + self.direction * distance) for line in self.lines]

    def _is_like(self, cell: Area, end: Area) -> bool:
        """A typed number, or the same formula filled on. A total or a prediction is neither."""
        if not (0 < cell.row <= LAST_ROW and 0 < cell.column <= LAST_COLUMN) or cell in self.fit.cells:
            return False
        own, last = (
            formula and _ADDRESS.sub("", formula.text) for formula in map(self.book.formula_at, (cell, end))
        )
        return own in (None, last) and bool(np.isfinite(self.source.grid(cell).numbers).all())

    def _is_total(self, row: Array) -> bool:
        data = np.array([self.source.grid(line).numbers.ravel() for line in self.lines])
        return any(np.allclose(row, summary, rtol=1e-3) for summary in (data.sum(axis=1), data.mean(axis=1)))

    def _is_header(self, row: Array, distance: int) -> bool:
        """Numbers can be headers too, such as 0, 1, 2 or years."""
        if self.direction > 0 or any(map(self.around.content, self._beyond(distance + 1))):
            return False
        ones = self.fit.ones_column
        if over_ones := "" if ones is None else self.around.content(self.fit.X.cell(-distance, ones)):
            return over_ones != "1.0"
        return bool((row == row.round()).all() and (np.diff(np.sort(row)) == 1).all())

    def is_meant(self, others: Sequence[Regression]) -> bool:
        """Whether the workbook shows that the fit is of a subset on purpose."""
        if any(map(self._is_taken_up_by, others)) or self._sheet_says(_EXCLUSION):
            return True
        return self.count > 1 and (self._ends_a_group() or self._sheet_says(_SPLIT))

    def _is_taken_up_by(self, other: Regression) -> bool:
        """A chain that has a row less than the LINEST beside it is no deliberate subset."""
        theirs = [line for line in data_lines(self.book, other) if line.overlap(self._beyond(1)[-1])]
        is_alike, is_large_share = (
            other.is_linest == self.fit.is_linest,
            2 * self.count >= len(self.fit.y.values),
        )
        return any(is_alike or is_large_share or not line.overlap(self.lines[-1]) for line in theirs)

    def _ends_a_group(self) -> bool:
        """Whether a column beside the data has one label all along the fit, and another beyond it."""
        line, content = self.lines[-1], self.around.content
        for offset in range(-_BESIDE - len(self.lines), _BESIDE + len(self.lines)):
            beside = line.part(*((0, offset) if line.width == 1 else (offset, 0)), *line.shape)
            label, beyond = (content(_along(beside, self.end + step)) for step in (0, self.direction))
            if (
                label
                and beyond not in ("", label)
                and all(content(cell) == label for cell in beside.each_cell())
            ):
                return True
        return False

    def _sheet_says(self, words: re.Pattern[str]) -> bool:
        package, sheets = self.book.package, {self.lines[-1].sheet, self.fit.place.sheet}
        texts = (text for sheet in sheets for text in package.stored(package.used_area(sheet)).texts.values())
        return any(map(words.search, texts))
