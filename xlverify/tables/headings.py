"""Column names: one for every column, and no two alike."""

import re
from typing import NamedTuple

from xlverify.tables.cells import Row, text_of

_UNNAMED = re.compile(r"(?:Unnamed: \d+)?")  # pandas writes this where it read no name


class ColumnName(NamedTuple):
    name: str
    is_index: bool = False


def default_headings(count: int) -> list[ColumnName]:
    return [ColumnName("y" if number == count else f"x{number}") for number in range(1, count + 1)]


def headings_from(cells: Row) -> list[ColumnName]:
    """The names that are made up here are typed as options, so they are the same in every language."""
    given = [" ".join(text_of(cell).split()) for cell in cells]
    reserved, taken = set(given), set()
    headings = []
    for position, text in enumerate(given):
        is_unnamed = bool(_UNNAMED.fullmatch(text))
        stem = text or (f"column{position + 1}" if position else "index")
        name, copy = stem, 1
        while name in taken or (name != text and name in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        taken.add(name)
        headings.append(ColumnName(name, is_unnamed and (position == 0 or text == "Unnamed: 0")))
    return headings
