"""Cells as a source gives them, and what they say as text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from xlverify.text import say

Cell = str | int | float | datetime  # an empty cell is ""
Row = Sequence[Cell]

# Case counts: Na and Nan are people's names, and None is a level of many factors.
MISSING = frozenset(
    {"", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"}
    | {"?", ".", "..", "...", "…", "-", "--", "---", "–", "—", "−", "－", "결측", "결측치", "결측값"}
    | {"*" * count for count in range(1, 9)}
)

_INVISIBLE = re.compile("[\x00\x1a\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_LONGEST_QUOTATION = 60
_LONGEST_LIST = 30


@dataclass(frozen=True)
class RawRows:
    """Every row of a file, from its first, before the table has been found in it."""

    rows: Sequence[Row]
    separator: str | None  # None in a workbook or a file of one column
    description: str
    hint: str = ""  # what to try if a column is not found
    formula_rows: frozenset[int] = frozenset()  # those with a formula over several rows


@dataclass(frozen=True, eq=False)
class Place:
    """Where a column's cells came from, for messages."""

    source: str
    column: str
    row_numbers: NDArray[np.int64]

    def at(self, position: int) -> str:
        return say("data.place", source=self.source, row=self.row_numbers[position], column=self.column)


def fold(text: str) -> str:
    """A name without its case, spacing and Unicode normalisation."""
    return "".join(normalize("NFKC", _INVISIBLE.sub("", text)).casefold().split())


def text_of(cell: Cell) -> str:
    """The cell as its author sees it: stripped, composed, and 3 for a workbook's 3.0."""
    if isinstance(cell, str):
        return normalize("NFC", _INVISIBLE.sub("", cell)).replace("\xa0", " ").strip()
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat(" ")
    return str(cell).removesuffix(".0")


def label_of(cell: Cell) -> str | None:
    text = text_of(cell)
    return None if text in MISSING else text


def is_blank(row: Row) -> bool:
    return not any(map(text_of, row))


def quoted(cell: Cell) -> str:
    """The cell on one short line, in quotes."""
    text = " ".join(text_of(cell).split())
    return f'"{text}"' if len(text) <= _LONGEST_QUOTATION else f'"{text[:_LONGEST_QUOTATION]}…"'


def listed(names: Iterable[str]) -> str:
    shown = [quoted(name) for name in names]
    return ", ".join(shown if len(shown) <= _LONGEST_LIST else [*shown[:_LONGEST_LIST], "…"])
