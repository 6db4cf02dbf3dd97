"""A table as it was read: named columns whose cells are interpreted only when they are asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xlverify.tables import numeric
from xlverify.tables.cells import Cell, Place, fold, label_of, listed, quoted, text_of
from xlverify.tables.dates import is_mostly_dates, read_dates
from xlverify.tables.numerals import parse_numeral
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.figures import some_of
from xlverify.text.findings import Finding

__all__ = ["Column", "Table", "fold"]

_SYMBOL = re.compile(r"[-–—−－]+|\*+")
_MOST_LISTED = 12


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    is_index: bool
    cells: Sequence[Cell] = field(repr=False)
    place: Place = field(repr=False)
    convention: numeric.Convention = field(repr=False)
    date_order: str | None = field(repr=False)

    @cached_property
    def is_numeric(self) -> bool:
        if self._plain is not None:
            return not np.isnan(self._plain).all()
        return numeric.is_mostly_numbers(self.cells)

    @cached_property
    def is_dates(self) -> bool:
        """False for 2025, 2025.04 and 20250401, which are numbers first, although `dates` reads them."""
        return is_mostly_dates(self.cells) and not self.is_numeric

    def numbers(self) -> NDArray[np.float64]:
        """NaN where the value is missing."""
        return self._numbers.copy()

    def labels(self) -> list[str | None]:
        """None where the value is missing. Among labels such as + or ***, a dash or a star is one too."""
        labels = [label_of(cell) for cell in self.cells]
        if None not in labels or not any(labels) or self.is_numeric or self.is_dates:
            return labels
        texts = map(text_of, self.cells)
        return [text if _SYMBOL.fullmatch(text) else label for text, label in zip(texts, labels, strict=True)]

    def rough_numbers(self) -> NDArray[np.float64]:
        """Good enough to compare rows with one another, and NaN for whatever is no number."""
        try:
            return self._numbers
        except InputError:
            numerals = {cell: parse_numeral(cell) for cell in set(self.cells)}
        values = {
            cell: each.comma if each.point is None else each.point for cell, each in numerals.items() if each
        }
        return np.array([values.get(cell) for cell in self.cells], dtype=float)

    def dates(self) -> list[datetime | None]:
        """Without a time zone. A month, a quarter or a year is its first day."""
        return read_dates(self.cells, self.date_order, self.place)

    @cached_property
    def _plain(self) -> NDArray[np.float64] | None:
        return numeric.plain_numbers(self.cells)

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        plain = self._plain
        if (
            plain is None
            or np.isinf(plain).any()
            or not numeric.needs_no_decision(self.cells, self.convention)
        ):
            return numeric.spelled_numbers(self.cells, self.convention, self.place)
        return plain


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    columns: tuple[Column, ...]
    row_numbers: NDArray[np.int64]
    how_read: str
    skipped: tuple[tuple[int, str], ...] = ()
    hint: str = ""  # what to try if a column is not found
    # Rows that may be summaries, each with the reason.
    doubts: tuple[tuple[int, str], ...] = ()

    def refuse_doubts(self, used: Sequence[Column]) -> None:
        """A doubtful row matters only if it has a value in every column that is used."""
        positions = np.searchsorted(self.row_numbers, [row for row, _ in self.doubts])
        doubts = [
            doubt
            for doubt, position in zip(self.doubts, positions.tolist(), strict=True)
            if all(label_of(column.cells[position]) for column in used)
        ]
        if not doubts:
            return
        (row, reason), rows = doubts[0], [row for row, _ in doubts]
        listing = ",".join(map(str, rows)) if len(rows) <= _MOST_LISTED else "doubtful"
        message = say("data.summary.question", source=self.source, row=row, reason=reason, rows=listing)
        if len(rows) > 1:
            message += " " + say("data.summary.more", rows=some_of(rows[1:]))
        raise InputError(message)

    @property
    def remarks(self) -> list[Finding]:
        return [Finding("input", self.how_read)] if self.how_read else []

    def find(self, name: str) -> Column:
        """The column of exactly this name or, failing that, of one that `fold` makes the same."""
        matches = [column for column in self.columns if column.name == name]
        matches = matches or [column for column in self.columns if fold(column.name) == fold(name)]
        if len(matches) > 1:
            columns = listed(column.name for column in matches)
            raise InputError(
                say("data.ambiguous_column", source=self.source, name=quoted(name), columns=columns)
            )
        if not matches:
            raise InputError(self._not_found(name))
        return matches[0]

    def _not_found(self, name: str) -> str:
        names = {fold(column.name): column.name for column in self.columns}
        nearest = get_close_matches(fold(name), names, n=1) or [key for key in names if fold(name) in key]
        if "," in name and all(fold(each) in names for each in name.split(",")):
            return say(
                "data.one_at_a_time",
                name=quoted(name),
                options=" ".join(f"--x {each.strip()}" for each in name.split(",")),
            )
        sentences = (
            say("data.unknown_column", source=self.source, name=quoted(name)),
            say("data.nearest_column", name=quoted(names[nearest[0]])) if nearest else "",
            say("data.columns", columns=listed(column.name for column in self.columns)),
            self.hint,
        )
        return " ".join(filter(None, sentences))
