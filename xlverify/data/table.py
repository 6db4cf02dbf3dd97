"""A table as it was read: named columns whose cells are interpreted only when they are asked for."""

from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from xlverify.errors import InputError
from xlverify.text import say


def fold(text: str) -> str:
    """A name without its case, spacing and Unicode normalisation."""
    return "".join(normalize("NFKC", text).casefold().split())


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    is_index: bool
    cells: tuple[str, ...]

    @property
    def is_numeric(self) -> bool:
        try:
            self.numbers()
        except ValueError:
            return False
        return True

    @property
    def is_dates(self) -> bool:
        return False

    def numbers(self) -> NDArray[np.float64]:
        return np.array([float(label or "nan") for label in self.labels()])

    def labels(self) -> list[str | None]:
        return [None if cell in ("", "NA", "nan", "?", "***") else cell for cell in self.cells]

    def dates(self) -> list[datetime | None]:
        return [datetime.fromisoformat(label) if label else None for label in self.labels()]


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    columns: tuple[Column, ...]
    row_numbers: NDArray[np.int64]
    how_read: str
    skipped: tuple[tuple[int, str], ...] = ()

    def find(self, name: str) -> Column:
        names = [column.name for column in self.columns]
        for column in sorted(self.columns, key=lambda column: column.name != name):
            if fold(column.name) == fold(name):
                return column
        nearest = get_close_matches(name, names, 1, 0)[0]
        raise InputError(
            say(
                "data.unknown_column_near",
                source=self.source,
                name=name,
                nearest=nearest,
                columns=", ".join(names),
            )
        )
