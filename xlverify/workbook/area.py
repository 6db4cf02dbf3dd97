"""Cell addresses, and the contents of a rectangle of cells."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson

from xlverify.algebra.bounds import Array

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
ERRORS = ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A")

_CELL = r"\$?([A-Za-z]{1,3})\$?(\d+)"
_REFERENCE = re.compile(rf"(?:(?:'((?:[^']|'')+)'|([^'!:,()\[\]]+))!)?{_CELL}(?::{_CELL})?")

# By column, what a cell holds for each level of a category.
Levels = Mapping[int, Sequence[str | float]]


@cache
def column_letters(number: int) -> str:
    higher, last = divmod(number - 1, 26)
    return (column_letters(higher) if higher else "") + chr(ord("A") + last)


@cache
def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


class Area(NamedTuple):
    sheet: str
    row: int
    column: int
    height: int = 1
    width: int = 1

    @classmethod
    def parse(cls, text: str, sheet: str = "") -> Area | None:
        """The area that a reference such as Data!$B$2:$C$9 means, or None for anything else."""
        match = _REFERENCE.fullmatch(text.strip().removeprefix("="))
        if not match:
            return None
        quoted, plain, left, top, right, bottom = match.groups()
        rows = sorted([int(top), int(bottom or top)])
        columns = sorted([column_number(left), column_number(right or left)])
        if not (rows[0] >= 1 and rows[1] <= LAST_ROW and columns[1] <= LAST_COLUMN):
            return None
        title = quoted.replace("''", "'") if quoted else plain or sheet
        return cls(title, rows[0], columns[0], rows[1] - rows[0] + 1, columns[1] - columns[0] + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def last_row(self) -> int:
        return self.row + self.height - 1

    @property
    def last_column(self) -> int:
        return self.column + self.width - 1

    def part(self, row: int, column: int, height: int = 1, width: int = 1) -> Area:
        return Area(self.sheet, self.row + row, self.column + column, height, width)

    def each_cell(self) -> list[Area]:
        return [self.part(row, column) for row in range(self.height) for column in range(self.width)]

    def overlap(self, other: Area) -> Area | None:
        row, column = max(self.row, other.row), max(self.column, other.column)
        height = min(self.last_row, other.last_row) - row + 1
        width = min(self.last_column, other.last_column) - column + 1
        touches = self.sheet == other.sheet and height > 0 and width > 0
        return Area(self.sheet, row, column, height, width) if touches else None

    def window(self, inner: Area) -> tuple[slice, slice]:
        """Where an area inside this one lies in this one's matrix."""
        row, column = inner.row - self.row, inner.column - self.column
        return slice(row, row + inner.height), slice(column, column + inner.width)

    def cells(self, anchor: str = "") -> str:
        first = f"{anchor}{column_letters(self.column)}{anchor}{self.row}"
        last = f"{anchor}{column_letters(self.last_column)}{anchor}{self.last_row}"
        return first if first == last else f"{first}:{last}"

    def reference(self, anchor: str = "$") -> str:
        title = self.sheet
        if not re.fullmatch("[A-Za-z]{4,}", title):
            title = "'" + title.replace("'", "''") + "'"
        return f"{title}!{self.cells(anchor)}"

    def __str__(self) -> str:
        return f"{self.sheet}!{self.cells()}"


@dataclass(frozen=True)
class Grid:
    """Cell contents: NaN in `numbers` is a cell that is empty or, if it is in `texts`, text or an error."""

    numbers: Array
    texts: Mapping[tuple[int, int], str] = field(default_factory=dict)

    @classmethod
    def from_columns(cls, columns: Sequence[Sequence[object]]) -> Grid:
        numbers = np.full((len(columns[0]), len(columns)), np.nan, order="F")
        texts = {}
        for across, column in enumerate(columns):
            if set(map(type, column)) == {float}:
                numbers[:, across] = column
                continue
            for down, value in enumerate(column):
                if isinstance(value, bool):
                    texts[down, across] = str(value).upper()
                elif isinstance(value, int | float):
                    numbers[down, across] = value
                elif value is not None and value != "":
                    texts[down, across] = str(value)
        # Gnumeric stores an overflow as infinity.
        for down, across in np.argwhere(np.isinf(numbers)).tolist():
            numbers[down, across], texts[down, across] = np.nan, "#NUM!"
        return cls(numbers, texts)

    @classmethod
    def from_codes(cls, codes: Array, levels: Levels) -> Grid:
        """Cells for a matrix in which some columns hold positions in a list of levels."""
        if not levels:
            return cls(codes)
        columns = codes.T.tolist()
        for across, names in levels.items():
            columns[across] = [names[int(code)] if code == code else None for code in columns[across]]
        return cls.from_columns(columns)

    def codes(self, levels: Levels) -> Array:
        """The inverse of `from_codes`. Like a spreadsheet's =, it ignores letter case."""
        codes = self.numbers.copy() if levels else self.numbers
        for across, names in levels.items():
            known = {
                name.casefold() if isinstance(name, str) else name: code for code, name in enumerate(names)
            }
            for down, number in enumerate(self.numbers[:, across].tolist()):
                text = self.texts.get((down, across))
                codes[down, across] = known.get(number if text is None else text.casefold(), np.nan)
        return codes


def as_entered(levels: Sequence[str]) -> list[str | float]:
    """Levels such as 3 and 4 are numbers, as typing gives. Beside 1-2 or 5+ they are text."""
    number = re.compile(r"0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,6})\.\d{0,6}[1-9]")
    return list(map(float, levels)) if all(map(number.fullmatch, levels)) else list(levels)


def decimal_texts(values: Array) -> list[str]:
    """The shortest decimals that read back as the same doubles."""
    flat = np.ascontiguousarray(values, dtype=float).ravel()
    listed = orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()
    return (listed + ",").replace(".0,", ",").split(",")[:-1]
